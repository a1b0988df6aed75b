"""The user's own columns as levels or numbers, and the guards that keep the outcome out of predictors and groups."""

import re
from collections.abc import Collection
from difflib import get_close_matches

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, is_numeric_dtype

from bayes_zp.corpus.cells import TRUTH, UNCLEAR_MARK, as_text, folded, to_number, to_numbers
from bayes_zp.corpus.hints import option, value_hint
from bayes_zp.corpus.table import LABELS, OVERT_ONLY, SEPARATION_NEEDS, filled_for_one_outcome
from bayes_zp.errors import InputError

MISSING = "(none)"
NO_VALUE = re.compile(r"\W*|#.*|<?n\W?a\W?|nan|null", re.IGNORECASE)
"""Such as ?, n.a. and a spreadsheet's #DIV/0!"""
MOST_LEVELS = 30
MOST_NUMBERED_LEVELS = 6
"""A column with words in it may have so many numbers among its levels, as in 1, 2, 3 and `other`."""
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


def holds_numbers(values: list[str]) -> bool:
    """Whether the column is meant as numbers, even if a few cells hold something else."""
    values = list(map(_without_percent, values))
    numbers = [number for number in map(to_number, values) if np.isfinite(number)]
    strays = [value for value in values if value != MISSING and not np.isfinite(to_number(value))]
    if not strays:
        return len(values) > 2
    words = [value for value in strays if not NO_VALUE.fullmatch(value)]
    measured = len(numbers) > MOST_NUMBERED_LEVELS or any(number % 1 for number in numbers)
    return len(numbers) > max(2, len(words)) and (measured or not words)


def _without_percent(value: str) -> str:
    """A workbook holds 0.05 where the CSV file that it saves has 5%."""
    return re.sub(r"(?<=\d)\s*%$", "e-2", value)


def is_numeric(choices: pd.DataFrame, column: str) -> bool:
    """Whether a formula takes the column for a number. Unlike a predictor, it does so for two values too, as R does."""
    if column in LABELS or choices[column].dtype == "category":
        return False
    return is_any_real_numeric_dtype(choices[column]) or holds_numbers(labels(choices, column).unique().tolist())


def numbers_in(choices: pd.DataFrame, column: str) -> pd.Series:
    if column in choices and is_numeric_dtype(choices[column]) and np.isfinite(choices[column].astype(float)).all():
        return choices[column].astype(float)
    values = labels(choices, column)
    distinct = values.unique().tolist()
    plain = list(map(_without_percent, distinct))
    numbers, unclear = to_numbers(plain, lambda: False)
    if not is_numeric_dtype(choices[column]):  # the reader left it as text, so either mark may be meant
        unclear += to_numbers(plain, lambda: True)[1]
    for value, number in zip(distinct, numbers, strict=True):
        if value in unclear or not np.isfinite(number):
            cause = UNCLEAR_MARK if value in unclear else "where it needs a number"
            raise _refusal(choices, column, values == value, value, cause)
    return values.map(dict(zip(distinct, numbers, strict=True))).astype(float)


def _refusal(choices: pd.DataFrame, column: str, wrong: pd.Series, value: str, cause: str) -> InputError:
    shown, typed = ("empty", "") if value == MISSING else (repr(value), value)
    where = "" if "," in typed else f" To leave such choices out, add {option('--where', f'{column}!={typed}')}"
    first, more = choices["id"][wrong].iloc[0], f" and {wrong.sum() - 1:,} more" * int(wrong.sum() > 1)
    return InputError(f"the predictor {column} is {shown} for {first!r}{more}, {cause}.{where}")


def known_labels(choices: pd.DataFrame, column: str, levels: list[str]) -> pd.Series:
    values = labels(choices, column, levels)
    if len(unseen := values[~values.isin(levels)]):
        cause = f"a level that the fit has not seen; it knows {', '.join(levels)}"
        raise _refusal(choices, column, values == unseen.iloc[0], unseen.iloc[0], cause)
    return values


def is_filled(choices: pd.DataFrame, column: str) -> bool:
    return column in choices and choices[column].notna().any()


def with_codes(choices: pd.DataFrame, codes_by_column: dict[str, tuple[str, ...]]) -> pd.DataFrame:
    """The choices with some columns spelt as the terms expect. An absent one is empty, and other codes are refused."""
    coded = {}
    for column, codes in codes_by_column.items():
        if not is_filled(choices, column):
            coded[column] = MISSING
            continue
        coded[column] = values = labels(choices, column, codes).str.lower()
        # Outside subjects and objects, a function has many codes, and none of them has a factor.
        unknown = ~values.isin(codes) & ((choices["role"] != "other") | (column != "function"))
        if unknown.any():
            given, first = labels(choices, column)[unknown].replace(MISSING, ""), choices["id"][unknown].iloc[0]
            raise InputError(
                f"the term {column} needs one of {', '.join(codes)} for every choice, but {first!r} has "
                f"{repr(given.iloc[0]) if given.iloc[0] else 'none'}; "
                + value_hint(column, given.unique().tolist(), values[~unknown].unique().tolist())
            )
    return choices.assign(**coded)
