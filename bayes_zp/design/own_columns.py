"""The user's columns, as her own cost function reads them."""

from dataclasses import dataclass
from typing import Any

import jax
import pandas as pd

from bayes_zp.design import predictors
from bayes_zp.design.columns import labels, refuse_if_outcome
from bayes_zp.design.grid import Grid
from bayes_zp.errors import InputError


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class OwnColumns:
    """By name, a column's numbers or truth values. A column of words holds its levels in the same way."""

    arrays: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        if name not in self.arrays:
            raise InputError(
                f"the cost function reads {name!r}, where there is {', '.join(self.arrays) or 'nothing'}; "
                "name each column that it reads in Model(columns=[...])"
            )
        return self.arrays[name]

    def __eq__(self, other: object) -> bool:
        raise InputError('a column of words is read by level, as in choices.columns["mood"]["asks"]')


def levels_of(choices: pd.DataFrame, columns: tuple[str, ...]) -> dict[str, list[str]]:
    """A numeric column has none."""
    for column in columns:
        refuse_if_outcome(choices, column, "column of a cost function")
    return {
        column: [] if predictors.is_numeric(choices, column) else sorted(labels(choices, column).unique())
        for column in columns
    }


def on_grid(choices: pd.DataFrame, levels: dict[str, list[str]], grid: Grid) -> OwnColumns:
    def read(column: str, known: list[str]) -> Any:
        if not known:
            return grid.to_grid(predictors.numbers_in(choices, column))
        values = predictors.known_labels(choices, column, known)
        if set(known) <= {"false", "true"}:
            return grid.to_grid(values == "true", bool)
        return OwnColumns({level: grid.to_grid(values == level, bool) for level in known})

    return OwnColumns({column: read(column, known) for column, known in levels.items()})
