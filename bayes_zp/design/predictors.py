"""The user's own columns as factors of the cost."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, is_numeric_dtype

from bayes_zp.corpus import cells
from bayes_zp.corpus.cells import to_number, to_numbers
from bayes_zp.corpus.hints import option
from bayes_zp.corpus.table import LABELS
from bayes_zp.design.columns import MISSING, labels, refuse_if_outcome
from bayes_zp.errors import InputError
from bayes_zp.model.parameters import Parameter, factor, slug

Codings = dict[str, dict[str, Any]]
"""By factor: its `column`, and either a number's `mean` and `sd`, or a `level` and the `reference` level."""
NO_VALUE = re.compile(r"\W*|#.*|<?n\W?a\W?|nan|null", re.IGNORECASE)
"""Such as ?, n.a. and a spreadsheet's #DIV/0!"""
MOST_LEVELS = 30
MOST_NUMBERED_LEVELS = 6
"""A column with words in it may have so many numbers among its levels, as in 1, 2, 3 and `other`."""


def encode(choices: pd.DataFrame, columns: Sequence[str], taken: Collection[str]) -> Codings:
    """A number is standardised. Any other column gets a factor for each level but the commonest."""
    codings: Codings = {}
    # Of `freq` and `freq%`, the first keeps the name cost_freq in whichever order they come.
    for column in sorted(columns, key=lambda column: slug(column) != column):
        for suffix, coding in _encode_column(choices, column):
            name = f"cost_{slug(column)}{suffix}"
            while name in (*taken, *codings):
                name += "_"
            codings[name] = {"column": column} | coding
    return dict(sorted(codings.items(), key=lambda item: columns.index(item[1]["column"])))


def _encode_column(choices: pd.DataFrame, column: str) -> list[tuple[str, dict[str, Any]]]:
    refuse_if_outcome(choices, column, "predictor")
    values = labels(choices, column)
    if values.nunique() < 2:
        raise InputError(f"{column} cannot be a predictor: it is the same for every choice")
    if column not in LABELS and _holds_numbers(values.unique().tolist()):
        if (numbers := numbers_in(choices, column)).nunique() < 2:
            raise InputError(f"{column} cannot be a predictor: it is the same number for every choice")
        return [("", {"mean": float(numbers.mean()), "sd": float(numbers.std())})]
    reference, *levels = values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    if len(levels) >= MOST_LEVELS:
        advice = f"use {option('--by', f'{column}:cost')} in its place"
        raise InputError(f"{column} has {len(levels) + 1:,} values, too many for a predictor; {advice}")
    return [(f"_{slug(_signs_in_words(level))}", {"level": level, "reference": reference}) for level in levels]


def _signs_in_words(level: str) -> str:
    """So that +human and -human get different names."""
    return re.sub(r"^[-−]|[-−]$", " minus ", level.replace("+", " plus "))


def _holds_numbers(values: list[str]) -> bool:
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
    """Whether a formula takes the column for a number. Unlike `encode`, it does so for two values too, as R does."""
    if column in LABELS or choices[column].dtype == "category":
        return False
    return is_any_real_numeric_dtype(choices[column]) or _holds_numbers(labels(choices, column).unique().tolist())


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
            cause = cells.UNCLEAR_MARK if value in unclear else "where it needs a number"
            raise _refusal(choices, column, values == value, value, cause)
    return values.map(dict(zip(distinct, numbers, strict=True))).astype(float)


def _refusal(choices: pd.DataFrame, column: str, wrong: pd.Series, value: str, cause: str) -> InputError:
    shown, typed = ("empty", "") if value == MISSING else (repr(value), value)
    where = "" if "," in typed else f" To leave such choices out, add {option('--where', f'{column}!={typed}')}"
    first, more = choices["id"][wrong].iloc[0], f" and {wrong.sum() - 1:,} more" * int(wrong.sum() > 1)
    return InputError(f"the predictor {column} is {shown} for {first!r}{more}, {cause}.{where}")


def levels_of(codings: Codings, column: str) -> list[str]:
    """The levels that the fit has seen, the reference first. A numeric column has none."""
    own = [coding for coding in codings.values() if coding["column"] == column and "level" in coding]
    return [own[0]["reference"], *(coding["level"] for coding in own)] if own else []


def known_labels(choices: pd.DataFrame, column: str, levels: list[str]) -> pd.Series:
    values = labels(choices, column, levels)
    if len(unseen := values[~values.isin(levels)]):
        cause = f"a level that the fit has not seen; it knows {', '.join(levels)}"
        raise _refusal(choices, column, values == unseen.iloc[0], unseen.iloc[0], cause)
    return values


def features(choices: pd.DataFrame, codings: Codings) -> dict[str, pd.Series]:
    """By factor, a value for each choice. A level that the fit has not seen is refused."""
    read = {}
    for column in dict.fromkeys(coding["column"] for coding in codings.values()):
        levels = levels_of(codings, column)
        read[column] = known_labels(choices, column, levels) if levels else numbers_in(choices, column)
    return {
        name: read[coding["column"]] == coding["level"]
        if "level" in coding
        else (read[coding["column"]] - coding["mean"]) / coding["sd"]
        for name, coding in codings.items()
    }


def row(name: str, coding: dict[str, Any]) -> Parameter:
    if "level" in coding:
        return factor(name, f"{coding['column']} = {coding['level']}, against {coding['reference']}")
    return factor(name, f"one standard deviation more of {coding['column']}")


def describe(name: str, coding: dict[str, Any]) -> str:
    column = coding["column"]
    if "level" in coding:
        return f"{name} sets {column} = {coding['level']} against {coding['reference']}."
    return f"{name} is for each standard deviation ({coding['sd']:.3g}) of {column} above its mean."
