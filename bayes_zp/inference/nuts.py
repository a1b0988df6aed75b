"""NumPyro's NUTS kernel, compiled for one chain with the data as arguments and run in chunks.

`MCMC.run` would compile on every call and needs a device count that cannot be set once JAX has run.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro.infer.hmc import hmc
from numpyro.infer.hmc_util import dual_averaging

from bayes_zp.inference.density import potential
from bayes_zp.inference.devices import in_threads
from bayes_zp.inference.laplace import Frame
from bayes_zp.model.choices import Choices
from bayes_zp.model.plan import Plan

CHUNK = 25


class Tuning(NamedTuple):
    adapt: bool
    target_accept: float


class Chain(NamedTuple):
    point: Any
    key: Any
    averaging: Any
    """The state of the step size's dual averaging."""
    correction: Any
    """The exact log density at the point minus the guide's."""


def new_chain(point: np.ndarray, seed: np.random.Generator, step_size: float) -> Chain:
    log_step, zero = np.float64(np.log(step_size)), np.float64(0)
    averaging = (log_step, log_step, zero, np.int64(0), log_step)
    return Chain(point, seed.integers(2**32, size=2, dtype=np.uint32), averaging, np.float64(-np.inf))


def step_size_of(chain: Chain) -> float:
    return float(np.exp(chain.averaging[1]))


def _chunk(
    plan: Plan,
    gaussian_force: bool,
    chain: Chain,
    tuning: Tuning,
    frame: Frame,
    choices: Choices,
    guide: Choices | None,
) -> Any:
    def exact(point: Array) -> Array:
        return potential(plan, frame.position(point), choices, frame.evidence)

    def energy(point: Array) -> Array:
        if guide is not None:
            return potential(plan, frame.position(point), guide, frame.evidence)
        if not gaussian_force:
            return exact(point)
        # Leapfrog is reversible and keeps volume under any force, and NUTS weighs its points by their exact energy.
        # So the standard normal's gradient can stand in for the true one without changing the posterior.
        well = point @ point / 2
        return exact(jax.lax.stop_gradient(point)) + (well - jax.lax.stop_gradient(well))

    start, transition = hmc(energy, algo="NUTS")
    state = start(chain.point, 0, adapt_step_size=False, adapt_mass_matrix=False, rng_key=chain.key)
    average = dual_averaging(gamma=0.15)[1]  # gentler than the usual 0.05, since the first step size is about right

    def iterate(carry: Any, _: None) -> Any:
        before, averaging, correction = carry
        step_size = jnp.exp(jnp.where(tuning.adapt, averaging[0], averaging[1]))
        state = transition(before._replace(adapt_state=before.adapt_state._replace(step_size=step_size)))
        if guide is not None:
            state, correction = _corrected(before, correction, state, state.potential_energy - exact(state.z))
        adapted = average(tuning.target_accept - state.accept_prob, averaging)
        statistics = {
            "lp": (0 if guide is None else correction) - state.potential_energy,
            "energy": state.energy,
            "diverging": state.diverging,
            "n_steps": state.num_steps,
            "acceptance_rate": state.accept_prob,
            "step_size": step_size,
        }
        averaging = jax.tree.map(partial(jnp.where, tuning.adapt), adapted, averaging)
        return (state, averaging, correction), (state.z, statistics)

    (state, *rest), record = jax.lax.scan(iterate, (state, chain.averaging, chain.correction), length=CHUNK)
    return Chain(state.z, state.rng_key, *rest), record


def _corrected(before: Any, correction_before: Array, after: Any, correction_after: Array) -> tuple[Any, Array]:
    """NUTS has moved on the guide's density. The move is reversible, so one Metropolis test makes it exact."""
    key, coin = jax.random.split(after.rng_key)
    keep: Any = partial(jnp.where, jnp.log(jax.random.uniform(coin)) < correction_after - correction_before)
    place = {name: keep(getattr(after, name), getattr(before, name)) for name in ("z", "z_grad", "potential_energy")}
    return after._replace(rng_key=key, **place), keep(correction_after, correction_before)


_one_chain = jax.jit(_chunk, static_argnums=(0, 1))


@partial(jax.jit, static_argnums=(0, 1))
def _all_chains(plan: Plan, gaussian_force: bool, chains: Chain, *shared: Any) -> Any:
    return jax.vmap(lambda chain: _chunk(plan, gaussian_force, chain, *shared))(chains)


class Runner(NamedTuple):
    plan: Plan
    choices: Choices
    guide: Choices | None
    """The same choices with fewer anchors, for cheaper leapfrog steps."""
    gaussian_force: bool
    device: Any
    vectorised: bool
    advance: Callable[[int], None]
    """Told of every finished chunk. It raises to stop the chains."""

    def run(self, chains: list[Chain], frame: Frame, tuning: Tuning, iterations: int) -> tuple[list[Chain], Any]:
        """The chains afterwards, and their points and statistics by chain and iteration."""
        shared = (tuning, jax.device_put(frame), self.choices, self.guide)

        def follow(step: Any, chain: Chain, width: int) -> tuple[Chain, Any]:
            records = []
            for _ in range(0, iterations, CHUNK):
                chain, record = jax.device_get(step(chain, *shared))
                records.append(record)
                self.advance(CHUNK * width)
            return chain, records

        def stack(*parts: Any) -> np.ndarray:
            return np.stack(parts)

        if self.vectorised:
            step: Any = partial(_all_chains, self.plan, self.gaussian_force)
            together, records = follow(step, jax.tree.map(stack, *chains), len(chains))
            chains = [jax.tree.map(lambda x, i=i: x[i], together) for i in range(len(chains))]
        else:
            step = _one_chain.lower(self.plan, self.gaussian_force, chains[0], *shared).compile()
            results = in_threads(lambda chain: follow(step, chain, 1), chains, self.device)
            chains, records = [chain for chain, _ in results], jax.tree.map(stack, *(records for _, records in results))
        return chains, jax.tree.map(lambda *parts: np.concatenate(parts, axis=1)[:, :iterations], *records)
