"""NumPyro's NUTS kernel, compiled for one chain with the data as arguments, and run a chunk of steps at a time.

A CPU runs the chains in threads. A GPU runs them in one `vmap`, with those of every model of the same shape.
`MCMC.run` would compile on every call, and needs a device count that cannot be set once JAX has run.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer.hmc import hmc
from numpyro.infer.hmc_util import dual_averaging
from numpyro.infer.util import ParamInfo

from bayes_zp.deferred import Array
from bayes_zp.progress import Meter
from bayes_zp.sampling.density import AnyArrays, Target
from bayes_zp.sampling.devices import in_threads
from bayes_zp.sampling.dynamics import Data, DataSource, ExactGradient
from bayes_zp.sampling.sharing import Program
from bayes_zp.sampling.tracing import ModelFunction, shape_of
from bayes_zp.sampling.whitening import Whitening

CHUNK = 25
UNKNOWN_ENERGY = 1e30
AVERAGING_GAMMA = 0.15
"""Gentler than Stan's 0.05, since after whitening the first step size is about right."""
Draws = tuple[np.ndarray, dict[str, np.ndarray]]
"""The points and their statistics, by chain and step."""


class Tuning(NamedTuple):
    adapt: bool
    target_accept: float


class Chain(NamedTuple):
    point: Any
    key: Any
    averaging: Any
    """The state of the step size's dual averaging."""

    @property
    def step_size(self) -> float:
        return float(np.exp(self.averaging[1]))


class Stage(NamedTuple):
    """Warm-up draws `learn` the posterior's shape or `tune` the step size. Then come those that we `keep`."""

    purpose: Literal["learn", "tune", "keep"]
    draws: int
    thinning: int = 1
    """How many steps make one draw."""


@dataclass
class SamplerState:
    """One model's chains, and all that moves them."""

    program: Program
    source: DataSource
    data: Data
    whitening: Whitening
    dynamics: ExactGradient
    rng: np.random.Generator
    start: tuple[Whitening, np.ndarray]
    """The first whitening, and each chain's first point."""
    rivals: list[dict[str, float]]
    """The peaks that are about as high as the one where the chains start."""
    target_accept: float = ExactGradient.target_accept
    chains: list[Chain] = field(default_factory=list)
    stages: list[Stage] = field(default_factory=list)
    """Those that are still to come."""
    seen: list[np.ndarray] = field(default_factory=list)
    """The points that the whitening was learnt from, by chain and draw."""
    runs: int = 1
    warmup: int = 0

    @property
    def arguments(self) -> tuple[Any, ...]:
        """What `chunk` takes after the chain."""
        tuning = Tuning(self.stages[0].purpose != "keep", self.target_accept)
        return tuning, self.program.wide_whitening(self.whitening), self.data.arrays, self.dynamics

    @property
    def shape(self) -> Hashable:
        arrays, structure = jax.tree.flatten(self.arguments)
        return shape_of(self.program.target), self.stages[0], len(self.chains), structure, tuple(map(np.shape, arrays))


def new_chain(point: np.ndarray, rng: np.random.Generator, step_size: float) -> Chain:
    log_step = np.float64(np.log(step_size))
    averaging = (log_step, log_step, np.float64(0), np.int64(0), log_step)
    return Chain(point, rng.integers(2**32, size=2, dtype=np.uint32), averaging)


def chunk(
    target: Target, chain: Chain, tuning: Tuning, whitening: Whitening, arrays: AnyArrays, dynamics: ExactGradient
) -> Any:
    start, transition = hmc(dynamics.energy(target, whitening, arrays), algo="NUTS")
    unknown = ParamInfo(chain.point, jnp.array(UNKNOWN_ENERGY), jnp.zeros_like(chain.point))
    state = start(unknown, 0, adapt_step_size=False, adapt_mass_matrix=False, rng_key=chain.key)
    average = dual_averaging(gamma=AVERAGING_GAMMA)[1]

    def iterate(carry: Any, moves: Array) -> Any:
        before, averaging, excess = carry
        step_size = moves * jnp.exp(jnp.where(tuning.adapt, averaging[0], averaging[1]))
        # Without momentum, an idle coordinate stays at rest (see sharing.py).
        tuned = before.adapt_state._replace(step_size=step_size, mass_matrix_sqrt=moves * jnp.sign(whitening.scales))
        moved = transition(before._replace(adapt_state=tuned))
        state, excess = dynamics.correct(partial(whitening.potential, target, arrays), before, moved, excess)
        adapted = average(tuning.target_accept - moved.accept_prob, averaging)
        # Less the excess, the density and the energy are the exact model's, whatever NUTS followed.
        statistics = {
            "lp": excess - state.potential_energy,
            "energy": state.energy - excess,
            "diverging": state.diverging,
            "n_steps": state.num_steps,
            "acceptance_rate": state.accept_prob,
            "step_size": step_size,
        }
        averaging = jax.tree.map(partial(jnp.where, tuning.adapt & moves), adapted, averaging)
        return (state, averaging, excess), (state.z, statistics)

    # A first transition stays in place, and only finds the energy and gradient there. So they are compiled just once.
    (state, averaging, _), record = jax.lax.scan(iterate, (state, chain.averaging, -jnp.inf), np.arange(CHUNK + 1) > 0)
    return Chain(state.z, state.rng_key, averaging), jax.tree.map(lambda each: each[1:], record)


_one_chain = ModelFunction(chunk)


@ModelFunction
def _all_chains(target: Target, chains: Chain, *shared: Any) -> Any:
    return jax.vmap(lambda chain: chunk(target, chain, *shared))(chains)


def step(states: list[SamplerState], vectorised: bool, bar: Meter) -> list[Draws]:
    """Run the next stage of models of one shape."""
    starts = [_moved(_stacked(each.chains), each.program.wide_points) for each in states]
    if vectorised:
        targets, stage = [each.program.target for each in states], states[0].stages[0]
        shared = jax.device_put(_stacked([each.arguments for each in states]))
        ends = _unstacked(_in_chunks(lambda x: _all_chains.for_each(targets, x, *shared), stage, bar, _stacked(starts)))
    else:
        ends = [_in_threads(each, _unstacked(start), bar) for each, start in zip(states, starts, strict=True)]
    draws = []
    for state, (chains, (points, statistics)) in zip(states, ends, strict=True):
        state.chains = _unstacked(_moved(chains, state.program.own_points))
        draws.append((state.program.own_points(points), statistics))
    return draws


def _moved(chains: Chain, move: Callable[[np.ndarray], np.ndarray]) -> Chain:
    return chains._replace(point=move(chains.point))


def _in_threads(state: SamplerState, chains: list[Chain], bar: Meter) -> tuple[Chain, Draws]:
    shared = jax.device_put(state.arguments)
    compiled = _one_chain.compile(state.program.target, chains[0], *shared)
    run_chain = partial(_in_chunks, lambda chain: compiled(chain, *shared), state.stages[0], bar)
    return _stacked(in_threads(run_chain, chains))


def _in_chunks(move: Callable[[Chain], Any], stage: Stage, bar: Meter, chains: Chain) -> tuple[Chain, Draws]:
    """`chains` is one chain, or a stack of them with any number of axes. In the draws, the steps' axis comes next."""
    stack, points, records = np.shape(chains.point)[:-1], [], []
    axis, steps = len(stack), stage.draws * stage.thinning
    for start in range(0, steps, CHUNK):
        chains, (moved, record) = jax.device_get(move(chains))
        points.append(moved.compress((start + 1 + np.arange(min(CHUNK, steps - start))) % stage.thinning == 0, axis))
        records.append(record)
        bar.advance(CHUNK * int(np.prod(stack)))
    by_draw = jax.tree.map(
        lambda *parts: np.concatenate(parts, axis)[..., :steps].reshape(*stack, stage.draws, -1), *records
    )
    # A divergence counts even in a step that is thinned away.
    totals = {"diverging": by_draw["diverging"].any(-1), "n_steps": by_draw["n_steps"].sum(-1)}
    return chains, (np.concatenate(points, axis), {name: each[..., -1] for name, each in by_draw.items()} | totals)


def _stacked(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *parts: np.stack(parts), *trees)


def _unstacked(stack: Any) -> list[Any]:
    return [jax.tree.map(itemgetter(number), stack) for number in range(len(jax.tree.leaves(stack)[0]))]
