"""Where the sampler starts: the posterior's mode, and the curvature there."""

from functools import partial

import jax
import numpy as np
from numpyro.distributions import biject_to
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

IMPOSSIBLE = 1e30
LEAST_CURVATURE = 0.1
"""No direction is taken to be much wider than a default prior."""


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


_measure_centring = ModelFunction(measure_centring)
_measure_information = ModelFunction(density.measure_information)


@ModelFunction
def _unconstrain(table: ParameterTable, values: list[Array]) -> list[Array]:
    priors = table.priors.values()
    return [biject_to(prior.distribution().support).inv(value) for prior, value in zip(priors, values, strict=True)]


def whiten_at_mode(program: Program, arrays: AnyArrays) -> Whitening:
    """The Laplace approximation: climb from the priors' medians to the mode, and measure the curvature there."""
    table, target, population = program.table, program.target, len(program.table.priors)
    position, information = np.zeros(table.dimension), density.no_information(table)
    centring = no_centring(target, arrays)
    medians = [float(prior.quantiles(0.5)) for prior in target.table.priors.values()]
    position[:population] = np.array(_unconstrain(target.table, medians))[program.places[:population]]
    position[:population] /= density.units(table)

    def evaluate(position: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = jax.device_get(
            _value_and_gradient(target, program.wide_position(position), arrays, information, centring)
        )
        finite = np.isfinite(value) and np.isfinite(gradient).all()
        return (float(value), gradient[program.places]) if finite else (IMPOSSIBLE, np.zeros_like(position))

    if evaluate(position)[0] == IMPOSSIBLE:
        raise NoDensityError(table)

    def climb(position: np.ndarray) -> np.ndarray:
        options = {"maxiter": 150, "maxcor": 30, "ftol": 1e-10, "gtol": 1e-2}
        return optimize.minimize(evaluate, position, jac=True, method="L-BFGS-B", options=options).x

    # The groups' coordinates depend on where their information was measured, so measure and climb in turn.
    for _ in range(3 if table.groupings else 1):
        if table.groupings:
            wide = program.wide_position(position)
            information = jax.device_get(_measure_information(target, wide, arrays, information))
            position[population:] = 0
        position = climb(position)
    if centring:
        wide = program.wide_position(position)
        centring = jax.device_get(_measure_centring(target, wide, arrays, information, centring))
        position = climb(position)

    ends = population + np.cumsum([0, *(each.size * len(each.parameters) for each in table.groupings)])
    leading, step, at_mode = max(ends[ends <= density.MOST_DENSE], default=population), 1e-5, evaluate(position)[1]
    nudges = np.eye(leading, len(position)) * step
    hessian = np.array([(evaluate(position + nudge)[1] - at_mode)[:leading] / step for nudge in nudges])
    curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
    root = axes / np.sqrt(np.maximum(np.abs(curvatures), LEAST_CURVATURE)) @ axes.T
    return Whitening(position, root, np.ones(len(position)), information, centring)
