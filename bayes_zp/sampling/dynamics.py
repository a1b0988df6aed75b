"""Three ways to move a chain. All have the same posterior; the last two take cheaper steps where they apply.

Each says what `energy` NUTS follows, and how to `correct` a move. `choose_dynamics` picks one. The constants were
tuned with benchmarks/speed.py and benchmarks/tricks.py, and change only the speed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, ClassVar, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
import numpy as np

from bayes_zp.deferred import Array
from bayes_zp.model.parameters import Values
from bayes_zp.sampling.density import AnyArrays, Target
from bayes_zp.sampling.sharing import Program
from bayes_zp.sampling.tracing import ModelFunction, with_numbers
from bayes_zp.sampling.whitening import Whitening

TINY, LARGE = 1_000, 5_000
"""With so few observations no shortcut pays, and only with so many does it pay to try each first."""
PROBES, PROBE_WIDTH = 60, 1.3
"""Shortcuts are tried at points so many times as spread out as the Laplace approximation, to reach the tails."""
MOST_GAUSSIAN_MISFIT, MOST_SURROGATE_MISFIT = 0.4, 0.25
"""The standard deviation, in nats, by which a stand-in may differ from the true log density at those points."""
LEAST_RANK_TO_LOWER = 18
LONGEST_STAY = 25
Energy = Callable[[Array], Array]


@runtime_checkable
class Data(Protocol):
    """The data in a compressed form, which is accurate over some range of the parameters."""

    @property
    def arrays(self) -> AnyArrays: ...

    @property
    def rank(self) -> int:
        """The time that the density takes grows with it."""

    def error(self, draws: Values) -> float: ...


@runtime_checkable
class DataSource(Protocol):
    size: int
    accepted_error: float

    def coarse(self) -> Data:
        """Good enough to find the mode."""

    def accurate(self, draws: Values, margin: int = 0) -> Data:
        """Within the accepted error at these draws. A larger margin covers more around them."""

    def cheap(self, draws: Values, margin: int = 0) -> Data:
        """Good enough to propose moves among these draws. A larger margin is more accurate."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ExactGradient:
    """NUTS as usual."""

    name: ClassVar[str] = "exact"
    warmup: ClassVar[int] = 300
    target_accept: ClassVar[float] = 0.9
    first_step: ClassVar[float] = 0.7
    learns_whitening: ClassVar[bool] = True

    def energy(self, target: Target, whitening: Whitening, arrays: AnyArrays) -> Energy:
        return partial(whitening.potential, target, arrays)

    def correct(self, exact: Energy, before: Any, after: Any, excess: Array) -> tuple[Any, Array]:
        """The state to go on from, and by how much its energy exceeds the exact potential."""
        return after, jnp.zeros_like(excess)

    def has_failed(self, points: np.ndarray) -> bool:
        """Whether these draws, by chain and step, show that the exact gradient is needed."""
        return False


@dataclass(frozen=True)
class DelayedAcceptance(ExactGradient):
    """NUTS moves on a cheaper density, and one Metropolis test on the exact density judges the move."""

    def correct(self, exact: Energy, before: Any, after: Any, excess: Array) -> tuple[Any, Array]:
        key, coin = jax.random.split(after.rng_key)
        new_excess = after.potential_energy - exact(after.z)
        pick: Any = partial(jnp.where, jnp.log(jax.random.uniform(coin)) < new_excess - excess)
        kept = {name: pick(getattr(after, name), getattr(before, name)) for name in ("z", "z_grad", "potential_energy")}
        passes = jnp.nan_to_num(jnp.exp(jnp.minimum(new_excess - excess, 0)))
        return after._replace(rng_key=key, accept_prob=after.accept_prob * passes, **kept), pick(new_excess, excess)

    def has_failed(self, points: np.ndarray) -> bool:
        """A chain sticks where the cheaper density is far too low, and such a place is then visited too seldom."""
        moves = (np.flatnonzero([True, *np.diff(chain, axis=0).any(1), True]) for chain in points)
        return max(np.diff(each).max() for each in moves) >= LONGEST_STAY


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Gaussian(DelayedAcceptance):
    """Where the posterior is nearly normal, the cheaper density is that normal."""

    name: ClassVar[str] = "normal"
    warmup: ClassVar[int] = 50
    target_accept: ClassVar[float] = 0.8
    first_step: ClassVar[float] = 1.0
    learns_whitening: ClassVar[bool] = False

    def energy(self, target: Target, whitening: Whitening, arrays: AnyArrays) -> Energy:
        return lambda point: point @ point / 2


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Surrogate(DelayedAcceptance):
    """The cheaper density is computed in float32, and from data of a lower rank if that rank is high."""

    name: ClassVar[str] = "float32"
    arrays: AnyArrays

    def energy(self, target: Target, whitening: Whitening, arrays: AnyArrays) -> Energy:
        whitening, arrays = in_float32((whitening, self.arrays))
        potential = partial(whitening.potential, with_numbers(target, in_float32), arrays)

        def energy(point: Array) -> Array:
            here = jax.lax.stop_gradient(point)
            rounded = in_float32(here)
            # Outside this block JAX would differentiate in float64, so take the gradient here and attach it.
            with jax.enable_x64(False), jax.default_matmul_precision("highest"):
                value, gradient = jax.value_and_grad(potential)(rounded)
            return value.astype(float) + (point - here) @ gradient.astype(float)

        return energy


def in_float32(tree: Any) -> Any:
    narrower = {jnp.dtype("float64"): jnp.float32, jnp.dtype("int64"): jnp.int32}
    return jax.tree.map(lambda x: jnp.asarray(x, narrower.get(jnp.result_type(x))), tree)


@ModelFunction
def _energy(target: Target, dynamics: ExactGradient, whitening: Whitening, arrays: AnyArrays, point: Array) -> Array:
    return dynamics.energy(target, whitening, arrays)(point)


def choose_dynamics(
    program: Program, source: DataSource, data: Data, whitening: Whitening, rng: np.random.Generator
) -> ExactGradient:
    if source.size < LARGE and (source.size < TINY or program.table.groupings or data.rank < LEAST_RANK_TO_LOWER):
        return ExactGradient()
    points = PROBE_WIDTH * rng.normal(size=(250, program.table.dimension))

    if source.size < LARGE:  # trying it first would take longer than the fall back if it fails
        return Surrogate(in_float32(source.cheap(program.parameters_at(2 * points, whitening, data.arrays)[0]).arrays))

    def energies(dynamics: ExactGradient) -> np.ndarray:
        wide, probes = program.wide_whitening(whitening), program.wide_points(points[:PROBES])
        return np.array([_energy(program.target, dynamics, wide, data.arrays, point) for point in probes])

    exact = energies(ExactGradient())
    if not program.table.groupings and np.std(exact - energies(Gaussian())) < MOST_GAUSSIAN_MISFIT:
        return Gaussian()
    draws = program.parameters_at(points, whitening, data.arrays)[0]
    cheaper = (source.cheap(draws, margin) for margin in range(3 if data.rank >= LEAST_RANK_TO_LOWER else 0))
    for each in chain(cheaper, [data]):
        if np.std(exact - energies(surrogate := Surrogate(in_float32(each.arrays)))) < MOST_SURROGATE_MISFIT:
            return surrogate
    return ExactGradient()
