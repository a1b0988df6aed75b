"""The user's own columns as predictors and groups."""

from typing import Any

import numpy as np
import pandas as pd

from bayes_zp.corpus.table import OVERT_ONLY
from bayes_zp.errors import InputError
from bayes_zp.model.plan import slug

MISSING = "(none)"
MOST_LEVELS = 30
SEPARATION_NEEDS = 20
PRONOUN_FEATURES = ("participant", "person", "number", "gender", "animacy")


def labels(choices: pd.DataFrame, column: str) -> pd.Series:
    """A column as text. Referents' names mean something only within their document."""
    if column not in choices:
        raise InputError(f"the corpus has no column {column!r}; it has {', '.join(choices)}")
    values = choices[column].astype("str").fillna(MISSING)
    if column == "referent":
        return choices["document"] + ":" + values
    return values.replace({"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"})


def gives_outcome_away(choices: pd.DataFrame, column: str) -> bool:
    """Whether only overt mentions have this column, or one of its values marks exactly the zeros."""
    if column in (*OVERT_ONLY, "no_choice"):
        return True
    values, zero = labels(choices, column), choices["form"] == "zero"
    of_zeros, of_overt = values[zero], values[~zero]
    if of_zeros.empty or of_overt.empty:
        return False
    for one, other in ((of_zeros, of_overt), (of_overt, of_zeros)):
        if one.nunique() == 1:
            shared = (other == one.iloc[0]).mean()
            if (one.iloc[0] == MISSING and shared < 1) or (shared == 0 and len(values) >= SEPARATION_NEEDS):
                return True
    return False


def refuse_if_outcome(choices: pd.DataFrame, column: str, use: str) -> None:
    if gives_outcome_away(choices, column):
        raise InputError(f"{column} cannot be a {use}: it is known only once the form is, so it gives the outcome away")


def encode_predictor(choices: pd.DataFrame, column: str) -> dict[str, dict[str, Any]]:
    """By parameter name: a number's mean and standard deviation, or a level that is set against the commonest."""
    refuse_if_outcome(choices, column, "predictor")
    values, name = labels(choices, column), f"cost_{slug(column)}"
    if values.nunique() < 2:
        raise InputError(f"{column} cannot be a predictor: it is the same for every choice")
    numbers = pd.to_numeric(values.where(values != MISSING), errors="coerce")
    if column != "person" and values.nunique() > 2 and np.isfinite(numbers[values != MISSING]).all():
        if numbers.isna().any():
            raise InputError(f"the predictor {column} is empty for {choices['id'][numbers.isna()].iloc[0]!r}")
        return {name: {"column": column, "mean": float(numbers.mean()), "sd": float(numbers.std())}}
    levels = values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    if len(levels) > MOST_LEVELS:
        raise InputError(f"{column} has {len(levels):,} values, too many for a predictor; use --by {column}:cost")
    encoded: dict[str, dict[str, Any]] = {}
    for level in levels[1:]:
        parameter = f"{name}_{slug(level)}"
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
    """Those that are annotated for zeros as for overt forms."""
    zero = choices["form"] == "zero"

    def alike(column: str) -> bool:
        known = choices[column].notna()
        return known.any() and abs(known[zero].mean() - known[~zero].mean()) < 0.2

    return [column for column in PRONOUN_FEATURES if column in choices and alike(column)]
