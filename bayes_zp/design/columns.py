"""The user's own columns as text, and the guards that keep the outcome out of predictors and groups."""

import re
from collections.abc import Collection
from difflib import get_close_matches

import numpy as np
import pandas as pd

from bayes_zp.corpus.cells import TRUTH, as_text, folded, to_number
from bayes_zp.corpus.table import OVERT_ONLY, SEPARATION_NEEDS, filled_for_one_outcome
from bayes_zp.errors import InputError

MISSING = "(none)"
CHOICES_PER_LEVEL = 10
MOST_COVERAGE_GAP = 0.05
PRONOUN_FEATURES = ("participant", "person", "number", "gender", "animacy")


def labels(choices: pd.DataFrame, column: str, known: Collection[str] = ()) -> pd.Series:
    """A column as text. A value that means the same as one of the `known` levels gets that level's spelling.

    One empty cell turns a column's 0 into 0.0, and a spreadsheet turns 007 into 7. Neither may make a new level.
    """
    if column not in choices:
        raise InputError(f"the corpus has no column {column!r}; it has {', '.join(choices)}")
    values = as_text(choices[column]).fillna(MISSING)
    # A referent's name means something only within its document, if the table has documents.
    if column == "referent" and not choices["document"].equals(choices["id"]):
        return choices["document"] + ":" + values

    known, found, first_spelling = dict.fromkeys(known), sorted(values.unique()), dict[float | str, str]()
    # One file may have TRUE and FALSE where another has 1 and 0.
    is_truth = all(label == MISSING or label.lower() in TRUTH for label in found)
    key = _meaning if is_truth else _plain
    for label in (*known, *found):
        first_spelling.setdefault(key(label), label.lower() if label.lower() in ("true", "false") else label)
    spelling = {label: label if label in known else first_spelling[key(label)] for label in found}

    # Looser matches count only for a level that is otherwise absent, and only if there is just one.
    absent: dict[float | str, list[str]] = {}
    for level in set(known).difference(spelling.values()):
        absent.setdefault(_meaning(level), []).append(level)
    for label in found:
        if spelling[label] not in known and len(same := absent.get(_meaning(label), [])) == 1:
            spelling[label] = same[0]
    return values.map(spelling)


def column_named(choices: pd.DataFrame, name: str) -> str:
    """The reader spells the columns that it knows in lower case, so `Role` may stand for `role`."""
    if name in choices:
        return name
    if len(alike := [each for each in choices if each.casefold() == name.strip().casefold()]) == 1:
        return alike[0]
    nearest = get_close_matches(name, list(choices), 1)
    advice = f"did you mean {nearest[0]!r}? It" if nearest else "it"
    raise InputError(f"the corpus has no column {name!r}; {advice} has {', '.join(choices)}")


def split_columns(choices: pd.DataFrame, name: str) -> list[str]:
    """The columns of a grouping such as `language:speaker`."""
    return [name] if name in choices else [column_named(choices, each) for each in name.split(":")]


def group_labels(choices: pd.DataFrame, name: str, known: Collection[str] = ()) -> pd.Series:
    if len(parts := split_columns(choices, name)) == 1:
        return labels(choices, parts[0], known)
    spellings = {part for level in known for part in level.split(":")}
    first, *others = (labels(choices, column, spellings) for column in parts)
    return first.str.cat(others, sep=":")


def _plain(label: str) -> str:
    """Without the differences that a column's type makes."""
    return label.lower() if label.lower() in ("true", "false") else re.sub(r"^(-?\d+)\.0$", r"\1", label)


def _meaning(label: str) -> float | str:
    """The number or truth value that a label stands for. Single letters may be anything, such as f for feminine."""
    if len(label) > 1 and label.lower() in TRUTH:
        return float(TRUTH[label.lower()])
    if label == "NA":  # the reader takes it for missing only in a table that has no empty cell
        return MISSING
    return number if np.isfinite(number := to_number(label)) else label


def lookalike_levels(column: str, levels: list[str]) -> list[str]:
    """A note on the first two levels that may be meant as one, such as 01 and 1, or Ana and ana."""
    seen: dict[float | str, str] = {}
    for level in levels if column != "referent" else ():  # the reader has looked at those
        if (other := seen.setdefault(_meaning(folded(level)), level)) != level:
            return [f"{column} {other!r} and {level!r} look alike but count as two; spell them alike if they are one."]
    return []


def split_by(by: str, columns: Collection[str]) -> tuple[str, list[str]]:
    """From `speaker:cost,decay` to the column and the parameters after it. A column's own name may hold a colon."""
    if by.strip() in columns or ":" not in by:
        return by.strip(), []
    column, _, listed = (part.strip() for part in by.rpartition(":"))
    return column, list(dict.fromkeys(name.strip() for name in listed.split(","))) if listed else []


def gives_outcome_away(choices: pd.DataFrame, column: str) -> bool:
    """Whether only one kind of mention has this column, or its values tell every zero from every overt form."""
    if column in (*OVERT_ONLY, "no_choice"):
        return True
    values, zero = labels(choices, column), (choices["form"] == "zero").to_numpy()
    of_zeros, of_overt = set(values[zero]), set(values[~zero])
    # Values that occur once or twice, as ids do, keep the outcomes apart by chance.
    recur = 1 in (len(of_zeros), len(of_overt)) or len(of_zeros | of_overt) <= len(values) / CHOICES_PER_LEVEL
    marks = len(values) >= SEPARATION_NEEDS and bool(of_zeros and of_overt) and recur and not of_zeros & of_overt
    return marks or filled_for_one_outcome((values != MISSING).to_numpy(), zero)


def refuse_if_outcome(choices: pd.DataFrame, column: str, use: str) -> None:
    if gives_outcome_away(choices, column):
        raise InputError(
            f"{column} cannot be a {use}: it gives the outcome away. Zeros and overt forms alike need a value "
            "that is known before the form is chosen."
        )


def pronoun_features(choices: pd.DataFrame) -> list[str]:
    """The features that are annotated for every form alike. If only some forms had one, it would give them away."""

    def alike(column: str) -> bool:
        coverage = choices[column].notna().groupby([choices["participant"], choices["form"]]).mean()
        gaps = coverage.groupby(level=0).max() - coverage.groupby(level=0).min()
        return coverage.max() > 0 and gaps.max() < MOST_COVERAGE_GAP and not gives_outcome_away(choices, column)

    return [column for column in PRONOUN_FEATURES if column in choices and alike(column)]
