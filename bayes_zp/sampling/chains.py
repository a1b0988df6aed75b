"""NumPyro's NUTS kernel, compiled for one chain with the data as arguments, and run a chunk of steps at a time.

A CPU runs the chains in threads. A GPU runs them in one `vmap`, with those of every model of the same shape.
`MCMC.run` would compile on every call, and needs a device count that cannot be set once JAX has run.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer.hmc import hmc
from numpyro.infer.hmc_util import dual_averaging

from bayes_zp.sampling.density import AnyArrays, Target
from bayes_zp.sampling.devices import in_threads
from bayes_zp.sampling.dynamics import Data, DataSource, ExactGradient
from bayes_zp.sampling.progress import Meter
from bayes_zp.sampling.tracing import ModelFunction, shape_of
from bayes_zp.sampling.whitening import Whitening

CHUNK = 25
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
    excess: Any
    """The energy that NUTS follows minus the exact potential, at the point. Starting at -inf accepts the first move."""

    @property
    def step_size(self) -> float:
        return float(np.exp(self.averaging[1]))


@dataclass
class SamplerState:
    """One model's chains, and all that moves them."""

    target: Target
    source: DataSource
    data: Data
    whitening: Whitening
    dynamics: ExactGradient
    target_accept: float
    rng: np.random.Generator
    chains: list[Chain] = field(default_factory=list)
    runs: int = 0

    def arguments(self, adapt: bool) -> tuple[Any, ...]:
        """What `chunk` takes after the chain."""
        return Tuning(adapt, self.target_accept), self.whitening, self.data.arrays, self.dynamics

    @property
    def shape(self) -> Hashable:
        arrays, structure = jax.tree.flatten(self.arguments(True))
        return shape_of(self.target), structure, tuple(map(np.shape, arrays))


def new_chain(point: np.ndarray, rng: np.random.Generator, step_size: float) -> Chain:
    log_step = np.float64(np.log(step_size))
    averaging = (log_step, log_step, np.float64(0), np.int64(0), log_step)
    return Chain(point, rng.integers(2**32, size=2, dtype=np.uint32), averaging, np.float64(-np.inf))


def chunk(
    target: Target, chain: Chain, tuning: Tuning, whitening: Whitening, arrays: AnyArrays, dynamics: ExactGradient
) -> Any:
    start, transition = hmc(partial(dynamics.energy, target, whitening, arrays), algo="NUTS")
    state = start(chain.point, 0, adapt_step_size=False, adapt_mass_matrix=False, rng_key=chain.key)
    average = dual_averaging(gamma=AVERAGING_GAMMA)[1]

    def iterate(carry: Any, _: None) -> Any:
        before, averaging, excess = carry
        step_size = jnp.exp(jnp.where(tuning.adapt, averaging[0], averaging[1]))
        moved = transition(before._replace(adapt_state=before.adapt_state._replace(step_size=step_size)))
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
        averaging = jax.tree.map(partial(jnp.where, tuning.adapt), adapted, averaging)
        return (state, averaging, excess), (state.z, statistics)

    (state, *rest), record = jax.lax.scan(iterate, (state, chain.averaging, chain.excess), length=CHUNK)
    return Chain(state.z, state.rng_key, *rest), record


_one_chain = ModelFunction(chunk)


@ModelFunction
def _all_chains(target: Target, chains: Chain, *shared: Any) -> Any:
    return jax.vmap(lambda chain: chunk(target, chain, *shared))(chains)


def step(states: list[SamplerState], steps: int, adapt: bool, vectorised: bool, bar: Meter) -> list[Draws]:
    """Move the chains of models of one shape."""
    if vectorised:
        targets, shared = (
            [each.target for each in states],
            jax.device_put(_stacked([each.arguments(adapt) for each in states])),
        )
        start = _stacked([_stacked(each.chains) for each in states])
        ends = _unstacked(_in_chunks(lambda chains: _all_chains.for_each(targets, chains, *shared), steps, bar, start))
    else:
        ends = [_in_threads(each, steps, adapt, bar) for each in states]
    for state, (chains, _) in zip(states, ends, strict=True):
        state.chains = _unstacked(chains)
    return [draws for _, draws in ends]


def _in_threads(state: SamplerState, steps: int, adapt: bool, bar: Meter) -> tuple[Chain, Draws]:
    shared = replace(state, whitening=jax.device_put(state.whitening)).arguments(adapt)
    compiled = _one_chain.compile(state.target, state.chains[0], *shared)
    return _stacked(in_threads(partial(_in_chunks, lambda chain: compiled(chain, *shared), steps, bar), state.chains))


def _in_chunks(move: Callable[[Chain], Any], steps: int, bar: Meter, chains: Chain) -> tuple[Chain, Draws]:
    """`chains` is one chain, or a stack of them with any number of axes. In the draws, the steps' axis comes next."""
    stack, records = np.shape(chains.excess), []
    for _ in range(0, steps, CHUNK):
        chains, record = jax.device_get(move(chains))
        records.append(record)
        bar.advance(CHUNK * int(np.prod(stack)))
    axis = len(stack)
    return chains, jax.tree.map(lambda *parts: np.concatenate(parts, axis).take(range(steps), axis), *records)


def _stacked(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *parts: np.stack(parts), *trees)


def _unstacked(stack: Any) -> list[Any]:
    return [jax.tree.map(itemgetter(number), stack) for number in range(len(jax.tree.leaves(stack)[0]))]
