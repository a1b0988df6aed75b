"""NumPyro's NUTS kernel, compiled for one chain with the data as arguments, and run a chunk of steps at a time.

`MCMC.run` would compile on every call, and needs a device count that cannot be set once JAX has run.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer.hmc import hmc
from numpyro.infer.hmc_util import dual_averaging

from bayes_zp.sampling.dynamics import ExactGradient
from bayes_zp.sampling.target import Arrays, Target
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


def chunk(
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
