"""Moves chains: in threads on a CPU, or on a GPU in one `vmap` over chains and over the models that share a shape.

The sampler is written for one model, as a generator that yields each leg of its way and is sent the result. So
`follow` can hold several at once, and run their legs together.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from bayes_zp.sampling.devices import in_threads
from bayes_zp.sampling.dynamics import ExactGradient
from bayes_zp.sampling.nuts import CHUNK, Chain, Tuning, chunk
from bayes_zp.sampling.target import Arrays, Target
from bayes_zp.sampling.tracing import ModelFunction, shape_of
from bayes_zp.sampling.whitening import Whitening


class Leg(NamedTuple):
    """So many steps of one model's chains."""

    target: Target
    arrays: Arrays
    dynamics: ExactGradient
    chains: list[Chain]
    whitening: Whitening
    tuning: Tuning
    steps: int

    @property
    def shared(self) -> tuple[Any, ...]:
        """What `chunk` takes after the chain."""
        return self.tuning, self.whitening, self.arrays, self.dynamics


class Moved(NamedTuple):
    chains: list[Chain]
    points: np.ndarray
    statistics: dict[str, np.ndarray]
    """By chain and step, as the points are."""


T = TypeVar("T")
Plan = Generator[Leg, Moved, T]
Advance = Callable[[int], None]
"""Told of every finished chunk. It raises to stop the chains."""

_one_chain = ModelFunction(chunk)


@ModelFunction
def _all_chains(target: Target, chains: Chain, *shared: Any) -> Any:
    return jax.vmap(lambda chain: chunk(target, chain, *shared))(chains)


def follow(plans: Sequence[Plan[T]], vectorised: bool, advance: Advance) -> list[T]:
    """What each plan returns."""
    results: dict[int, T] = {}
    moved: dict[int, Any] = dict.fromkeys(range(len(plans)))
    while moved:
        alike: dict[Hashable, dict[int, Leg]] = defaultdict(dict)
        for number, last in moved.items():
            try:
                leg = plans[number].send(last)
            except StopIteration as end:
                results[number] = end.value
            else:
                alike[_shape(leg)][number] = leg
        moved = {}
        for group in alike.values():
            legs = list(group.values())
            ends = _in_one_vmap(legs, advance) if vectorised else [_in_threads(leg, advance) for leg in legs]
            moved |= dict(zip(group, ends, strict=True))
    return [results[number] for number in range(len(plans))]


def _shape(leg: Leg) -> Hashable:
    arrays, structure = jax.tree.flatten(leg.shared)
    return shape_of(leg.target), leg.steps, structure, tuple(map(np.shape, arrays))


def _in_threads(leg: Leg, advance: Advance) -> Moved:
    shared = leg._replace(whitening=jax.device_put(leg.whitening)).shared
    compiled = _one_chain.compile(leg.target, leg.chains[0], *shared)
    ends = in_threads(partial(_in_chunks, lambda chain: compiled(chain, *shared), leg.steps, advance), leg.chains)
    return _moved(*_stacked(ends))


def _in_one_vmap(legs: list[Leg], advance: Advance) -> list[Moved]:
    targets, shared = [leg.target for leg in legs], jax.device_put(_stacked([leg.shared for leg in legs]))
    ends = _in_chunks(
        lambda chains: _all_chains.for_each(targets, chains, *shared),
        legs[0].steps,
        advance,
        _stacked([_stacked(leg.chains) for leg in legs]),
    )
    return [_moved(*_entry(ends, number)) for number in range(len(legs))]


def _in_chunks(move: Callable[[Chain], Any], steps: int, advance: Advance, chains: Chain) -> tuple[Chain, Any]:
    """`chains` is one chain, or a stack of them with any number of axes. In the record, the steps' axis comes next."""
    stack, records = np.shape(chains.excess), []
    for _ in range(0, steps, CHUNK):
        chains, record = jax.device_get(move(chains))
        records.append(record)
        advance(CHUNK * int(np.prod(stack)))
    axis = len(stack)
    return chains, jax.tree.map(lambda *parts: np.concatenate(parts, axis).take(range(steps), axis), *records)


def _moved(chains: Chain, record: Any) -> Moved:
    return Moved([_entry(chains, number) for number in range(len(chains.point))], *record)


def _stacked(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *parts: np.stack(parts), *trees)


def _entry(stack: Any, number: int) -> Any:
    return jax.tree.map(lambda array: array[number], stack)
