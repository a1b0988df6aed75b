"""NumPyro's NUTS kernel, compiled for one chain with the data as arguments, and run a chunk of steps at a time.

`MCMC.run` would compile on every call, and needs a device count that cannot be set once JAX has run.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer.hmc import hmc
from numpyro.infer.hmc_util import dual_averaging

from bayes_zp.sampling.devices import in_threads
from bayes_zp.sampling.dynamics import ExactGradient
from bayes_zp.sampling.target import Arrays, Target
from bayes_zp.sampling.tracing import ModelFunction
from bayes_zp.sampling.whitening import Whitening

CHUNK = 25
AVERAGING_GAMMA = 0.15
"""Gentler than Stan's 0.05, since after whitening the first step size is about right."""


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


def new_chain(point: np.ndarray, rng: np.random.Generator, step_size: float) -> Chain:
    log_step = np.float64(np.log(step_size))
    averaging = (log_step, log_step, np.float64(0), np.int64(0), log_step)
    return Chain(point, rng.integers(2**32, size=2, dtype=np.uint32), averaging, np.float64(-np.inf))


def _chunk(
    target: Target, chain: Chain, tuning: Tuning, whitening: Whitening, arrays: Arrays, dynamics: ExactGradient
) -> Any:
    start, transition = hmc(partial(dynamics.energy, target, whitening, arrays), algo="NUTS")
    state = start(chain.point, 0, adapt_step_size=False, adapt_mass_matrix=False, rng_key=chain.key)
    average = dual_averaging(gamma=AVERAGING_GAMMA)[1]

    def iterate(carry: Any, _: None) -> Any:
        before, averaging, excess = carry
        step_size = jnp.exp(jnp.where(tuning.adapt, averaging[0], averaging[1]))
        moved = transition(before._replace(adapt_state=before.adapt_state._replace(step_size=step_size)))
        state, excess = dynamics.correct(partial(whitening.potential, target, arrays), before, moved, excess)
        adapted = average(tuning.target_accept - state.accept_prob, averaging)
        statistics = {
            "lp": excess - state.potential_energy,
            "energy": state.energy,
            "diverging": state.diverging,
            "n_steps": state.num_steps,
            "acceptance_rate": state.accept_prob,
            "step_size": step_size,
        }
        averaging = jax.tree.map(partial(jnp.where, tuning.adapt), adapted, averaging)
        return (state, averaging, excess), (state.z, statistics)

    (state, *rest), record = jax.lax.scan(iterate, (state, chain.averaging, chain.excess), length=CHUNK)
    return Chain(state.z, state.rng_key, *rest), record


_one_chain = ModelFunction(_chunk)


@ModelFunction
def _all_chains(target: Target, chains: Chain, *shared: Any) -> Any:
    return jax.vmap(lambda chain: _chunk(target, chain, *shared))(chains)


class ChainRunner(NamedTuple):
    target: Target
    arrays: Arrays
    dynamics: ExactGradient
    device: Any
    vectorised: bool
    advance: Callable[[int], None]
    """Told of every finished chunk. It raises to stop the chains."""

    def run(self, chains: list[Chain], whitening: Whitening, tuning: Tuning, steps: int) -> tuple[list[Chain], Any]:
        """The chains afterwards, and their points and statistics by chain and step."""
        shared = (tuning, jax.device_put(whitening), self.arrays, self.dynamics)

        def follow(chunk: Any, chain: Chain, width: int) -> tuple[Chain, Any]:
            records = []
            for _ in range(0, steps, CHUNK):
                chain, record = jax.device_get(chunk(chain, *shared))
                records.append(record)
                self.advance(CHUNK * width)
            return chain, records

        def stack(*parts: Any) -> np.ndarray:
            return np.stack(parts)

        if self.vectorised:
            together, records = follow(partial(_all_chains, self.target), jax.tree.map(stack, *chains), len(chains))
            chains = [jax.tree.map(lambda x, i=i: x[i], together) for i in range(len(chains))]
        else:
            compiled = _one_chain.compile(self.target, chains[0], *shared)
            results = in_threads(lambda chain: follow(compiled, chain, 1), chains, self.device)
            chains, records = [chain for chain, _ in results], jax.tree.map(stack, *(records for _, records in results))
        return chains, jax.tree.map(lambda *parts: np.concatenate(parts, axis=1)[:, :steps], *records)
