"""Coordinates in which the posterior is about standard normal. They do the work of a dense mass matrix.

NUTS moves a *point* in these coordinates. A whitening turns it into a *position* (see density.py).
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from numpyro.distributions import biject_to
from numpyro.infer.util import log_density
from scipy import optimize

from bayes_zp.deferred import Array
from bayes_zp.errors import InputError
from bayes_zp.model.parameters import ParameterTable, Values
from bayes_zp.model.pooling import sample_parameters
from bayes_zp.sampling import density
from bayes_zp.sampling.bending import Bend, learn_bend
from bayes_zp.sampling.density import AnyArrays, Target
from bayes_zp.sampling.tracing import ModelFunction

MOST_DENSE = 400
"""Coordinates beyond so many are scaled one by one; a dense matrix for them would cost more than the likelihood."""
BATCH = 250
IMPOSSIBLE = 1e30
LEAST_CURVATURE = 0.1
"""No direction is taken to be much wider than a default prior."""


class NoDensityError(InputError):
    """The sampler cannot start."""

    def __init__(self, table: ParameterTable) -> None:
        super().__init__("the posterior density or its gradient is no number at the priors' medians")
        self.table = table


class Whitening(NamedTuple):
    centre: Float[Array, " dimension"]
    dense: Float[Array, "leading leading"]
    scales: Float[Array, " dimension"]
    information: density.Information
    bend: Bend | None = None

    def position(self, point: Array) -> tuple[Array, Array]:
        """With the log of the Jacobian's determinant, but for a constant."""
        point, log_jacobian = self.bend.apply(point) if self.bend else (point, 0.0)
        scaled, leading = point * self.scales, len(self.dense)
        return self.centre + scaled.at[:leading].set(self.dense @ scaled[:leading]), log_jacobian

    def potential(self, target: Target, arrays: AnyArrays, point: Array) -> Array:
        position, log_jacobian = self.position(point)
        return density.potential(target, position, arrays, self.information) - log_jacobian


_value_and_gradient = ModelFunction(jax.value_and_grad(density.potential, argnums=1))
_measure_information = ModelFunction(density.measure_information)


@ModelFunction
def _parameters_at(table: ParameterTable, points: Array, whitening: Whitening) -> tuple[Values, Array]:
    def one(point: Array) -> tuple[Values, Array]:
        position, of_bend = whitening.position(point)
        values, log_jacobian = density.constrain(table, position, whitening.information)
        with density.NUMPYRO_HANDLERS:
            return values, log_density(sample_parameters, (table,), {}, values)[0] + log_jacobian + of_bend

    return jax.vmap(one)(points)


def parameters_at(table: ParameterTable, points: np.ndarray, whitening: Whitening) -> tuple[Values, np.ndarray]:
    """The parameters at each point, and the prior's log density there."""
    return _in_batches(lambda batch: _parameters_at(table, batch, whitening), points)


def _in_batches(function: Callable[[np.ndarray], Any], points: np.ndarray) -> Any:
    """Equal batches need only one compilation."""
    padded = np.pad(points, ((0, -len(points) % BATCH), (0, 0)))
    batches = [function(batch) for batch in np.split(padded, len(padded) // BATCH)]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(points)], *jax.device_get(batches))


@ModelFunction
def _unconstrain(table: ParameterTable, values: list[Array]) -> list[Array]:
    priors = table.priors.values()
    return [biject_to(prior.distribution().support).inv(value) for prior, value in zip(priors, values, strict=True)]


def whiten_at_mode(target: Target, arrays: AnyArrays) -> Whitening:
    """The Laplace approximation: climb from the priors' medians to the mode, and measure the curvature there."""
    table, population = target.table, len(target.table.priors)
    position, information = np.zeros(table.dimension), density.no_information(table)
    position[:population] = _unconstrain(table, [float(prior.quantiles(0.5)) for prior in table.priors.values()])
    position[:population] /= density.units(table)

    def evaluate(position: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = jax.device_get(_value_and_gradient(target, position, arrays, information))
        finite = np.isfinite(value) and np.isfinite(gradient).all()
        return (float(value), gradient) if finite else (IMPOSSIBLE, np.zeros_like(position))

    if evaluate(position)[0] == IMPOSSIBLE:
        raise NoDensityError(table)
    # The groups' coordinates depend on where their information was measured, so measure and climb in turn.
    for _ in range(3 if table.groupings else 1):
        if table.groupings:
            information = jax.device_get(_measure_information(target, position, arrays, information))
            position[population:] = 0
        options = {"maxiter": 150, "maxcor": 30, "ftol": 1e-10, "gtol": 1e-2}
        position = optimize.minimize(evaluate, position, jac=True, method="L-BFGS-B", options=options).x

    ends = population + np.cumsum([0, *(each.size * len(each.parameters) for each in table.groupings)])
    leading, step, at_mode = max(ends[ends <= MOST_DENSE], default=population), 1e-5, evaluate(position)[1]
    nudges = np.eye(leading, len(position)) * step
    hessian = np.array([(evaluate(position + nudge)[1] - at_mode)[:leading] / step for nudge in nudges])
    curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
    root = axes / np.sqrt(np.maximum(np.abs(curvatures), LEAST_CURVATURE)) @ axes.T
    return Whitening(position, root, np.ones(len(position)), information)


def whiten_to_draws(whitening: Whitening, points: Float[np.ndarray, "draws dimension"]) -> tuple[Whitening, np.ndarray]:
    """A whitening that fits the warm-up's draws, and the same draws in its coordinates.

    The draws' variances and correlations are shrunk towards the old whitening's, the more the fewer draws there are.
    """
    count, leading = len(points), len(whitening.dense)
    deviations = np.sqrt((count * points.var(0) + 10) / (count + 10))
    points = points / deviations
    belief = count / (count + 20 * leading)
    correlations = belief * np.atleast_2d(np.cov(points[:, :leading].T)) + (1 - belief) * np.eye(leading)
    variances, axes = np.linalg.eigh(correlations)
    root = axes * np.sqrt(variances) @ axes.T
    points[:, :leading] = np.linalg.solve(root, points[:, :leading].T).T

    scales = whitening.scales * deviations
    dense = whitening.dense * scales[:leading] @ root
    scales[:leading] = 1
    return whitening._replace(dense=dense, scales=scales), points


_bent = jax.jit(jax.vmap(lambda bend, point: bend.apply(point)[0], (None, 0)))


def bend_to_draws(whitening: Whitening, points: np.ndarray, population: int) -> tuple[Whitening, np.ndarray, float]:
    """Like `whiten_to_draws`, with a bend of the first so many coordinates, and what that gains."""
    points = _in_batches(partial(_bent, whitening.bend), points) if whitening.bend else points
    whitening, points = whiten_to_draws(whitening._replace(bend=None), points)
    mean, leading = points.mean(0), len(whitening.dense)
    centre = whitening.centre + np.concatenate([whitening.dense @ mean[:leading], (mean * whitening.scales)[leading:]])
    # Turn the points, so that the widest parameters drive the bend: each depends only on the coordinates up to its own.
    order = np.argsort(-np.linalg.norm(whitening.dense[:population], axis=1), kind="stable")
    turn = np.linalg.qr(whitening.dense[order].T, mode="complete").Q
    points = points - mean
    points[:, :leading] = points[:, :leading] @ turn
    bend, points[:, :population], gain = learn_bend(points[:, :population])
    return whitening._replace(centre=centre, dense=whitening.dense @ turn, bend=bend), points, gain
