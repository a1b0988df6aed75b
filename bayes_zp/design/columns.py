"""The user's own columns as predictors and groups."""

import re
from typing import Any

import numpy as np
import pandas as pd

from bayes_zp.corpus.table import LABELS, OVERT_ONLY
from bayes_zp.errors import InputError
from bayes_zp.model.parameters import Parameter, factor, slug

MISSING = "(none)"
MOST_LEVELS = 30
SEPARATION_NEEDS = 20
MOST_COVERAGE_GAP = 0.05
PRONOUN_FEATURES = ("participant", "person", "number", "gender", "animacy")


def labels(choices: pd.DataFrame, column: str) -> pd.Series:
    """A column as text. Referents' names mean something only within their document."""
    if column not in choices:
        raise InputError(f"the corpus has no column {column!r}; it has {', '.join(choices)}")
    values = choices[column].astype("str").fillna(MISSING)
    if column == "referent":
        return choices["document"] + ":" + values
    return values.replace({"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"})


def filled_for_one_outcome(filled: np.ndarray, zero: np.ndarray) -> bool:
    """Whether zeros have a value and overt forms never or hardly ever do, or the other way round."""
    if zero.all() or not zero.any():
        return False
    rarer, commoner = sorted((filled[zero].mean(), filled[~zero].mean()))
    return rarer < commoner / 10 and (rarer == 0 or filled.sum() >= SEPARATION_NEEDS)


def gives_outcome_away(choices: pd.DataFrame, column: str) -> bool:
    """Whether only one kind of mention has this column, or one of its values marks exactly the zeros."""
    if column in (*OVERT_ONLY, "no_choice"):
        return True
    values, zero = labels(choices, column), (choices["form"] == "zero").to_numpy()
    marks = len(values) >= SEPARATION_NEEDS and any(
        values[rows].nunique() == 1 and not values[~rows].isin(values[rows]).any() and not rows.all()
        for rows in (zero, ~zero)
    )
    return marks or filled_for_one_outcome((values != MISSING).to_numpy(), zero)


def refuse_if_outcome(choices: pd.DataFrame, column: str, use: str) -> None:
    if gives_outcome_away(choices, column):
        raise InputError(
            f"{column} cannot be a {use}: it gives the outcome away. Zeros and overt forms alike need a value "
            "that is known before the form is chosen."
        )


def encode_predictor(choices: pd.DataFrame, column: str) -> dict[str, dict[str, Any]]:
    """How a column becomes factors, by their names: a number is standardised, and levels face the commonest one."""
    refuse_if_outcome(choices, column, "predictor")
    values, name = labels(choices, column), f"cost_{slug(column)}"
    if values.nunique() < 2:
        raise InputError(f"{column} cannot be a predictor: it is the same for every choice")
    numbers = pd.to_numeric(values.where(values != MISSING), errors="coerce")
    if column not in LABELS and values.nunique() > 2 and np.isfinite(numbers[values != MISSING]).all():
        if numbers.isna().any():
            raise InputError(f"the predictor {column} is empty for {choices['id'][numbers.isna()].iloc[0]!r}")
        return {name: {"column": column, "mean": float(numbers.mean()), "sd": float(numbers.std())}}
    levels = values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    if len(levels) > MOST_LEVELS:
        raise InputError(f"{column} has {len(levels):,} values, too many for a predictor; use --by {column}:cost")
    encoded: dict[str, dict[str, Any]] = {}
    for level in levels[1:]:
        signed = re.sub(r"^[-−]|[-−]$", " minus ", level.replace("+", " plus "))  # as in +human and -human
        parameter = f"{name}_{slug(signed)}"
        while parameter in encoded:
            parameter += "_"
        encoded[parameter] = {"column": column, "level": level, "reference": levels[0]}
    return encoded


def predictor_feature(choices: pd.DataFrame, encoding: dict[str, Any]) -> pd.Series:
    values = labels(choices, encoding["column"])
    if "level" in encoding:
        return values == encoding["level"]
    numbers = pd.to_numeric(values, errors="coerce")
    if not np.isfinite(numbers).all():
        wrong = choices["id"][~np.isfinite(numbers)].iloc[0]
        raise InputError(f"the predictor {encoding['column']} is no number for {wrong!r}")
    return (numbers - encoding["mean"]) / encoding["sd"]


def pronoun_features(choices: pd.DataFrame) -> list[str]:
    """The features that are annotated for every form alike. If only some forms had one, it would give them away."""

    def alike(column: str) -> bool:
        coverage = choices[column].notna().groupby([choices["participant"], choices["form"]]).mean()
        gaps = coverage.groupby(level=0).max() - coverage.groupby(level=0).min()
        return coverage.max() > 0 and gaps.max() < MOST_COVERAGE_GAP and not gives_outcome_away(choices, column)

    return [column for column in PRONOUN_FEATURES if column in choices and alike(column)]


def predictor_row(name: str, coding: dict[str, Any]) -> Parameter:
    if "level" in coding:
        return factor(name, f"{coding['column']} = {coding['level']}, against {coding['reference']}")
    return factor(name, f"one standard deviation more of {coding['column']}")


def split_by(by: str) -> tuple[str, list[str]]:
    """From `speaker:cost,decay` to the column and the parameters that are listed after it."""
    column, _, listed = (part.strip() for part in by.partition(":"))
    return column, list(dict.fromkeys(name.strip() for name in listed.split(","))) if listed else []


def describe_coding(name: str, coding: dict[str, Any]) -> str:
    column = coding["column"]
    if "level" in coding:
        return f"{name} sets {column} = {coding['level']} against {coding['reference']}."
    return f"{name} is for each standard deviation ({coding['sd']:.3g}) of {column} above its mean."
