"""The posterior's mode and curvature, from which the sampler starts."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float
from numpyro.distributions import biject_to
from scipy import optimize

from bayes_zp.errors import InputError
from bayes_zp.inference import density
from bayes_zp.inference.density import Evidence
from bayes_zp.model.choices import Choices
from bayes_zp.model.plan import Plan, Values

MOST_DENSE = 400
"""Coordinates beyond so many are scaled one by one; a dense matrix for them would cost more than the likelihood."""


class Frame(NamedTuple):
    """Sampler's coordinates in which the posterior is about standard normal: a dense mass matrix, in effect."""

    centre: Float[np.ndarray, " dimension"]
    dense: Float[np.ndarray, "leading leading"]
    scales: Float[np.ndarray, " dimension"]
    evidence: tuple[Evidence, ...]

    def position(self, point: Array) -> Array:
        scaled, leading = point * self.scales, len(self.dense)
        return self.centre + scaled.at[:leading].set(self.dense @ scaled[:leading])


_value_and_gradient = jax.jit(jax.value_and_grad(density.potential, argnums=1), static_argnums=0)
_gather_evidence = jax.jit(density.gather_evidence, static_argnums=0)


@partial(jax.jit, static_argnums=0)
def _unpack(plan: Plan, points: Array, frame: Frame) -> tuple[Array, Values]:
    return jax.vmap(lambda point: density.log_prior(plan, frame.position(point), frame.evidence))(points)


def unpack(plan: Plan, points: np.ndarray, frame: Frame) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The log prior and the parameters at each point, in batches of one size so that one compilation serves."""
    padded = np.pad(points, ((0, -len(points) % 250), (0, 0)))
    batches = jax.device_get([_unpack(plan, batch, frame) for batch in np.split(padded, len(padded) // 250)])
    return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(points)], *batches)


@partial(jax.jit, static_argnums=0)
def _unconstrain(plan: Plan, values: list[float]) -> list[Array]:
    priors = plan.priors.values()
    return [biject_to(prior.distribution().support).inv(value) for prior, value in zip(priors, values, strict=True)]


def starting_frame(plan: Plan) -> Frame:
    """The priors' medians."""
    size = density.dimension(plan)
    centre = np.zeros(size)
    centre[: len(plan.priors)] = _unconstrain(plan, [float(prior.quantiles(0.5)) for prior in plan.priors.values()])
    leading = len(plan.priors)
    for grouping in plan.groupings:
        if leading + grouping.size * len(grouping.parameters) > MOST_DENSE:
            break
        leading += grouping.size * len(grouping.parameters)
    return Frame(centre, np.eye(leading), np.ones(size), density.no_evidence(plan))


def find_frame(plan: Plan, choices: Choices, start: Frame) -> Frame:
    position, evidence, leading = start.centre, start.evidence, len(start.dense)

    def evaluate(position: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = jax.device_get(_value_and_gradient(plan, position, choices, evidence))
        finite = np.isfinite(value) and np.isfinite(gradient).all()
        return (float(value), gradient) if finite else (1e30, np.zeros_like(position))

    if evaluate(position)[0] == 1e30:
        raise InputError(
            "this model gives an observed choice no chance. Is the cost positive? With smoothing 0 or trust 1, "
            "one zero with no earlier mention, or with a score of 0, is enough."
        )
    for _ in range(3 if plan.groupings else 1):
        if plan.groupings:
            evidence = jax.device_get(_gather_evidence(plan, position, choices, evidence))
            position = np.where(np.arange(len(position)) < len(plan.priors), position, 0)
        options = {"maxiter": 150, "maxcor": 30, "ftol": 1e-10, "gtol": 1e-2}
        position = optimize.minimize(evaluate, position, jac=True, method="L-BFGS-B", options=options).x

    step, at_mode = 1e-5, evaluate(position)[1]
    nudges = np.eye(leading, len(position)) * step
    hessian = np.array([(evaluate(position + nudge)[1] - at_mode)[:leading] / step for nudge in nudges])
    curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
    root = axes / np.sqrt(np.maximum(np.abs(curvatures), 0.1)) @ axes.T
    return Frame(position, root, start.scales, evidence)


def refit_frame(frame: Frame, points: Float[np.ndarray, "draws dimension"]) -> tuple[Frame, np.ndarray]:
    """A frame that fits warm-up draws, and the same draws in it. Correlations are believed as far as draws allow."""
    count, leading = len(points), len(frame.dense)
    deviations = np.sqrt((count * points.var(0) + 10) / (count + 10))
    points = points / deviations
    belief = count / (count + 20 * leading)
    correlations = belief * np.atleast_2d(np.cov(points[:, :leading].T)) + (1 - belief) * np.eye(leading)
    variances, axes = np.linalg.eigh(correlations)
    root = axes * np.sqrt(variances) @ axes.T
    points[:, :leading] = np.linalg.solve(root, points[:, :leading].T).T

    scales = frame.scales * deviations
    dense = frame.dense * scales[:leading] @ root
    scales[:leading] = 1
    return frame._replace(dense=dense, scales=scales), points
