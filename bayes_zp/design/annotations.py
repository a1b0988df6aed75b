"""The columns that some terms read and that a corpus may lack, such as `animacy`."""

from collections.abc import Iterator

import pandas as pd

from bayes_zp.corpus.hints import value_hint
from bayes_zp.design.columns import MISSING, labels, refuse_if_outcome
from bayes_zp.errors import InputError
from bayes_zp.model.specification import Specification
from bayes_zp.model.terms import TERMS


def _is_there(choices: pd.DataFrame, column: str) -> bool:
    return column in choices and choices[column].notna().any()


def _columns(model: Specification) -> list[str]:
    """Such a term has the name of its column."""
    return [term for term in model.terms if TERMS[term].codes]


def with_codes(model: Specification, choices: pd.DataFrame) -> pd.DataFrame:
    """The choices with those columns spelt as the terms expect. An absent one is empty, and other codes are refused."""
    coded = {}
    for column in _columns(model):
        if not _is_there(choices, column):
            coded[column] = MISSING
            continue
        codes = TERMS[column].codes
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


def checked_for_fitting(model: Specification, choices: pd.DataFrame) -> Iterator[str]:
    """Refuses a column that gives the outcome away, and gives a note on those that are absent."""
    for column in (each for each in _columns(model) if _is_there(choices, each)):
        refuse_if_outcome(choices, column, "term")
    if absent := [column for column in _columns(model) if not _is_there(choices, column)]:
        yield f"These terms are left out, since the corpus has no columns of their names: {', '.join(absent)}."


def require_fitted_columns(model: Specification, factors: list[str], choices: pd.DataFrame) -> None:
    for column in _columns(model):
        if not _is_there(choices, column) and any(row.name in factors for row in TERMS[column].parameters):
            raise InputError(f"this fit has the term {column}, so the corpus needs that column")
