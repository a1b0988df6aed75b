"""Three ways to move a chain. All have the same posterior; the last two take cheaper steps where they apply.

Each says what `energy` NUTS follows, and how to `correct` a move. `choose_dynamics` picks one. The constants were
tuned with analysis/speed.py and analysis/timings.py, and change only the speed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from bayes_zp.deferred import Array
from bayes_zp.sampling.target import Arrays, Data, DataSource, Target
from bayes_zp.sampling.tracing import ModelFunction
from bayes_zp.sampling.whitening import Whitening, parameters_at

Potential = Callable[[Arrays, Array], Array]

LARGE = 5_000
"""With fewer observations, compiling takes longer than sampling, and no shortcut pays."""
PROBE_WIDTH = 1.3
"""Shortcuts are tried at points so many times as spread out as the Laplace approximation, to reach the tails."""
MOST_GAUSSIAN_MISFIT, MOST_SURROGATE_MISFIT = 0.4, 0.25
"""The standard deviation, in nats, by which a stand-in may differ from the true log density at those points."""
LEAST_RANK_FOR_SURROGATE = 18
LONGEST_STAY = 25


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ExactGradient:
    """NUTS as usual."""

    warmup: ClassVar[int] = 300
    target_accept: ClassVar[float] = 0.9
    first_step: ClassVar[float] = 0.7
    learns_whitening: ClassVar[bool] = True

    def energy(self, potential: Potential, arrays: Arrays, point: Array) -> Array:
        return potential(arrays, point)

    def correct(self, exact: Callable[[Array], Array], before: Any, after: Any, excess: Array) -> tuple[Any, Array]:
        """The state to go on from, and by how much its energy exceeds the exact potential."""
        return after, jnp.zeros_like(excess)

    def has_failed(self, points: np.ndarray) -> bool:
        """Whether these draws, by chain and step, show that the exact gradient is needed."""
        return False


@dataclass(frozen=True)
class DelayedAcceptance(ExactGradient):
    """NUTS moves on a cheaper density, and one Metropolis test on the exact density judges the move."""

    def correct(self, exact: Callable[[Array], Array], before: Any, after: Any, excess: Array) -> tuple[Any, Array]:
        key, coin = jax.random.split(after.rng_key)
        new_excess = after.potential_energy - exact(after.z)
        pick: Any = partial(jnp.where, jnp.log(jax.random.uniform(coin)) < new_excess - excess)
        kept = {name: pick(getattr(after, name), getattr(before, name)) for name in ("z", "z_grad", "potential_energy")}
        return after._replace(rng_key=key, **kept), pick(new_excess, excess)

    def has_failed(self, points: np.ndarray) -> bool:
        """A chain sticks where the cheaper density is far too low, and such a place is then visited too seldom."""
        moves = (np.flatnonzero([True, *np.diff(chain, axis=0).any(1), True]) for chain in points)
        return max(np.diff(each).max() for each in moves) > LONGEST_STAY


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class GaussianForce(DelayedAcceptance):
    """Where the posterior is nearly normal, the cheaper density is that normal."""

    warmup: ClassVar[int] = 50
    target_accept: ClassVar[float] = 0.8
    first_step: ClassVar[float] = 1.0
    learns_whitening: ClassVar[bool] = False

    def energy(self, potential: Potential, arrays: Arrays, point: Array) -> Array:
        return point @ point / 2


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Surrogate(DelayedAcceptance):
    """The cheaper density has a salience of lower rank."""

    arrays: Arrays

    def energy(self, potential: Potential, arrays: Arrays, point: Array) -> Array:
        return potential(self.arrays, point)


@ModelFunction
def _potential(target: Target, whitening: Whitening, arrays: Arrays, point: Array) -> Array:
    return whitening.potential(target, arrays, point)


def choose_dynamics(
    target: Target, source: DataSource, data: Data, whitening: Whitening, rng: np.random.Generator
) -> ExactGradient:
    def potentials(arrays: Arrays, points: np.ndarray) -> np.ndarray:
        return np.array([_potential(target, whitening, arrays, point) for point in points])

    if source.size >= LARGE and not target.table.groupings:
        points = PROBE_WIDTH * rng.normal(size=(60, target.table.dimension))
        if np.std(potentials(data.arrays, points) - (points**2).sum(1) / 2) < MOST_GAUSSIAN_MISFIT:
            return GaussianForce()
    if source.size >= LARGE and data.rank >= LEAST_RANK_FOR_SURROGATE:
        points = PROBE_WIDTH * rng.normal(size=(250, target.table.dimension))
        cheap = source.cheap(parameters_at(target.table, points, whitening)[0]).arrays
        if np.std(potentials(data.arrays, points[:30]) - potentials(cheap, points[:30])) < MOST_SURROGATE_MISFIT:
            return Surrogate(cheap)
    return ExactGradient()
