"""Where the sampler starts: the posterior's mode, and the curvature there."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from scipy import optimize

from bayes_zp.deferred import Array
from bayes_zp.errors import InputError
from bayes_zp.model.parameters import ParameterTable
from bayes_zp.sampling import density
from bayes_zp.sampling.centring import Centring, measure_centring, no_centring, uncentred
from bayes_zp.sampling.density import AnyArrays, Target
from bayes_zp.sampling.sharing import Program
from bayes_zp.sampling.tracing import ModelFunction
from bayes_zp.sampling.whitening import Whitening

IMPOSSIBLE, ENDS = 1e30, (0.01, 0.99)
LEAST_CURVATURE = 0.1
"""No direction is taken to be much wider than a default prior."""
RIVAL_DEPTH = 3
"""A peak within so many nats of the highest may hold a twentieth of the posterior, so the chains must reach it."""


class NoDensityError(InputError):
    """The sampler cannot start."""

    def __init__(self, table: ParameterTable) -> None:
        super().__init__("the posterior density or its gradient is no number at the priors' medians")
        self.table = table


@ModelFunction
@partial(jax.value_and_grad, argnums=1)
def _value_and_gradient(
    target: Target, position: Array, arrays: AnyArrays, information: density.Information, centring: Centring | None
) -> Array:
    position, log_jacobian, arrays = uncentred(target, position, arrays, information, centring)
    return density.potential(target, position, arrays, information) - log_jacobian


_constrain = ModelFunction(density.constrain)
_measure_centring = ModelFunction(measure_centring)
_measure_information = ModelFunction(density.measure_information)


@ModelFunction
def _unconstrain(table: ParameterTable, quantiles: list[tuple[float, float]]) -> list[Array]:
    priors = table.priors.values()
    return [density.free_quantile(prior.distribution(), *each) for prior, each in zip(priors, quantiles, strict=True)]


class Peak(NamedTuple):
    potential: float
    position: np.ndarray
    information: density.Information


def _starts(program: Program, varied: Sequence[str]) -> Iterator[np.ndarray]:
    """The priors' medians, and then either end of the prior of each `varied` parameter."""
    table, wide = program.table, program.target.table
    for moved in ({}, *({name: end} for name in varied if name in table.priors for end in ENDS)):
        shares = dict.fromkeys(wide.priors, 0.5) | moved
        values = [(share, float(wide.priors[name].quantiles(share))) for name, share in shares.items()]
        population = np.array(_unconstrain(wide, values))[program.places[: len(table.priors)]] / density.units(table)
        yield np.pad(population, (0, table.dimension - len(population)))


def _population_at(program: Program, peak: Peak) -> dict[str, float]:
    values = _constrain(program.target.table, program.wide_position(peak.position), peak.information)[0]
    return {name: float(values[name]) for name in program.table.priors}


def whiten_at_mode(
    program: Program, arrays: AnyArrays, varied: Sequence[str] = ()
) -> tuple[Whitening, list[dict[str, float]]]:
    """The Laplace approximation: climb to the highest mode that the starts lead to, and measure the curvature there.

    With it come the population's parameters wherever another climb ended about as high.
    """
    table, target, population = program.table, program.target, len(program.table.priors)
    centring = no_centring(target, arrays)

    def evaluate(position: np.ndarray, information: density.Information) -> tuple[float, np.ndarray]:
        value, gradient = jax.device_get(
            _value_and_gradient(target, program.wide_position(position), arrays, information, centring)
        )
        finite = np.isfinite(value) and np.isfinite(gradient).all()
        return (float(value), gradient[program.places]) if finite else (IMPOSSIBLE, np.zeros_like(position))

    def climb(position: np.ndarray, information: density.Information) -> Peak:
        options = {"maxiter": 150, "maxcor": 30, "ftol": 1e-10, "gtol": 1e-2}
        found = optimize.minimize(evaluate, position, (information,), jac=True, method="L-BFGS-B", options=options)
        return Peak(found.fun, found.x, information)

    def climb_with_groups(position: np.ndarray) -> Peak:
        """The groups' coordinates depend on where their information was measured, so measure and climb in turn."""
        peak = Peak(IMPOSSIBLE, position, density.no_information(table))
        for _ in range(3):
            information = _measure_information(target, program.wide_position(peak.position), arrays, peak.information)
            peak = climb(np.where(np.arange(len(position)) < population, peak.position, 0), jax.device_get(information))
        return peak

    starts = list(_starts(program, varied))
    if evaluate(starts[0], density.no_information(table))[0] == IMPOSSIBLE:
        raise NoDensityError(table)
    peaks = (climb_with_groups(start) if table.groupings else climb(start, ()) for start in starts)
    (least, position, information), *others = sorted(peaks, key=lambda peak: peak.potential)
    rivals = [_population_at(program, peak) for peak in others if peak.potential < least + RIVAL_DEPTH]
    if centring:
        wide = program.wide_position(position)
        centring = jax.device_get(_measure_centring(target, wide, arrays, information, centring))
        position = climb(position, information).position

    ends = population + np.cumsum([0, *(each.size * len(each.parameters) for each in table.groupings)])
    leading, step = max(ends[ends <= density.MOST_DENSE], default=population), 1e-5
    nudged = position + np.eye(leading + 1, len(position), -1) * step
    at_mode, *gradients = (evaluate(each, information)[1][:leading] for each in nudged)
    hessian = (np.array(gradients) - at_mode) / step
    curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
    root = axes / np.sqrt(np.maximum(np.abs(curvatures), LEAST_CURVATURE)) @ axes.T
    return Whitening(position, root, np.ones(len(position)), information, centring), rivals
