"""Batching inputs of similar length, to keep padding small."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

import numpy as np


class Tokenised(Protocol):
    @property
    def ids(self) -> tuple[int, ...]: ...


T = TypeVar("T", bound=Tokenised)


def batches(inputs: Sequence[T], tokens: int, random: np.random.Generator | None = None) -> list[list[T]]:
    """Each batch has at most `tokens` tokens, padding included. `random` varies the grouping and the order."""
    lengths = np.array([len(each.ids) for each in inputs])
    jitter = 1 if random is None else random.uniform(0.9, 1.1, len(inputs))
    packed: list[list[T]] = []
    longest = 0
    for index in np.argsort(lengths * jitter, kind="stable"):
        longest = max(longest, lengths[index])
        if not packed or longest * (len(packed[-1]) + 1) > tokens:
            packed.append([])
            longest = lengths[index]
        packed[-1].append(inputs[index])
    return packed if random is None else [packed[index] for index in random.permutation(len(packed))]
