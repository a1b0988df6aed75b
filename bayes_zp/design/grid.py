"""Lays the choices out in rows of equal width.

A row that holds only one group's choices needs that group's parameters once, not once for each choice. The number of
rows is rounded up, so that corpora of about the same size share their compiled code.
"""

from typing import Any

import numpy as np
from jaxtyping import Int

WIDTH, ROWS_MULTIPLE = 64, 8


class Grid:
    def __init__(self, size: int, groupings: list[Int[np.ndarray, " choices"]]) -> None:
        cells = np.zeros(size, int)
        for groups in sorted(groupings, key=np.max):
            finer = np.unique(cells * (groups.max() + 1) + groups, return_inverse=True)[1]
            groups_fill_rows = (finer.max() + 1) * WIDTH <= size
            cells = finer if groups_fill_rows else cells
        runs = np.split(np.argsort(cells, kind="stable"), np.cumsum(np.bincount(cells))[:-1])
        places = np.concatenate([np.append(run, np.full(-len(run) % WIDTH, -1)) for run in runs]).reshape(-1, WIDTH)

        self.size = size
        self.places = np.pad(places, ((0, -len(places) % ROWS_MULTIPLE), (0, 0)), constant_values=-1)
        """The number of the choice in each cell, or -1 for padding."""
        self.filled = np.where(self.places >= 0, self.places, np.maximum(self.places[:, :1], 0))
        """The same with a real choice in place of padding, so that nothing undefined is computed there."""

    def to_grid(self, values: Any, dtype: Any = float) -> np.ndarray:
        """From one value for each choice, or one for all, to rows × width."""
        return np.broadcast_to(np.asarray(values, dtype), self.size)[self.filled]

    def from_grid(self, values: Any) -> np.ndarray:
        """From rows × width back to the order of the choices."""
        values, real = np.asarray(values), self.places >= 0
        result = np.empty((self.size, *values.shape[2:]), values.dtype)
        result[self.places[real]] = values[real]
        return result
