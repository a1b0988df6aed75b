"""The conditions of `--where`, such as `form=zero,pronoun`, `genre!=nw` and `distance<=3`."""

import math
import operator
import re

import pandas as pd

from bayes_zp.corpus.cells import TRUTH
from bayes_zp.corpus.numerals import to_number
from bayes_zp.corpus.table import FORMS, ROLES
from bayes_zp.errors import InputError

RELATION = "(!=|<=|>=|==|=|<|>)"
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
ALWAYS_VALID = {"form": FORMS, "previous_form": FORMS, "role": ROLES, "previous_role": ROLES, "person": ("1", "2", "3")}


def select(mentions: pd.DataFrame, condition: str) -> tuple[str, pd.Series]:
    """The column that the condition names, and the rows that meet it."""
    try:
        # A column's own name may hold = or <, as in `age<30`.
        own_names = "".join(rf"\s*{re.escape(str(name))}\s*|" for name in sorted(mentions, key=len, reverse=True))
        if not (parts := re.fullmatch(f"({own_names}.+?){RELATION}(.*)", condition, re.DOTALL)):
            raise InputError("write COLUMN=VALUE, COLUMN=A,B, COLUMN!=VALUE or COLUMN<=NUMBER")
        name, relation, values = (part.strip() for part in parts.groups())
        if not (column := _spelt(name, list(mentions))):
            raise InputError(f"no column {name}; the columns are {', '.join(mentions)}")
        cells = mentions[column[0]]
        if relation in ORDERINGS:
            if not pd.api.types.is_any_real_numeric_dtype(cells):
                raise InputError(f"{cells.name} does not hold numbers")
            return column[0], ORDERINGS[relation](cells.astype(float), _number(values))
        listed = [value.strip() for value in values.replace("，", ",").split(",")]
        meets = cells.isin([each for value in listed if value for each in _meanings(value, cells)]).astype(bool)
        meets |= cells.isna() & ("" in listed)
        return column[0], ~meets if relation == "!=" else meets
    except InputError as error:
        raise InputError(f"--where {condition}: {error}") from None


def _spelt(name: str, known: list[str]) -> list[str]:
    return [name] if name in known else [each for each in known if str(each).casefold() == name.casefold()]


def _number(value: str) -> float:
    if "," in value or math.isnan(number := to_number(value)):
        raise InputError(f"{value!r} is not a number")
    return number


def _meanings(value: str, cells: pd.Series) -> list:
    """The cell values that a typed value matches. A label that no row has is refused, as it is probably misspelt."""
    if pd.api.types.is_bool_dtype(cells):
        if value.lower() not in TRUTH:
            raise InputError(f"{cells.name} is true or false")
        return [TRUTH[value.lower()]]
    if pd.api.types.is_numeric_dtype(cells):
        return [_number(value)]
    labels = list(dict.fromkeys([*ALWAYS_VALID.get(str(cells.name), ()), *cells.dropna().unique()]))
    if not (found := _spelt(value, cells.dropna().unique().tolist()) or _spelt(value, labels)):
        shown = ", ".join(sorted(map(str, labels))[:12]) + (", ..." if len(labels) > 12 else "")
        raise InputError(f"no mention has {cells.name} {value!r}; there are {shown or 'no values'}")
    return found
