"""The posterior density, in coordinates in which NUTS finds it easy.

A position holds the population's parameters, unconstrained, and then each group's offsets. An offset's width depends
on the groups' spread, which makes the well-known funnel. So offsets are measured from their conditional mean, in
units of their conditional deviation, under a Gaussian stand-in for each group's likelihood. That is the non-centred
form for a group without data and the centred one for a group with plenty. As a change of variables, it leaves the
posterior the same.
"""

import threading
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float
from numpyro.distributions import biject_to
from numpyro.infer.util import log_density

from bayes_zp.model.choices import Choices
from bayes_zp.model.kernels import probability_of, sum_of_logs
from bayes_zp.model.plan import Grouping, Plan, Values
from bayes_zp.model.pooling import link, per_choice, sample_parameters, shifted, spreads
from bayes_zp.model.speaker import speak

_HANDLERS = threading.Lock()  # NumPyro keeps its handlers on one global stack


class Evidence(NamedTuple):
    """A Gaussian stand-in for what each group's choices say about its parameters."""

    precision: Float[Array, "groups parameters parameters"]
    pull: Float[Array, "groups parameters"]
    """The gradient of the log-likelihood at no offset, with the population at `centre`."""
    centre: Float[Array, " parameters"]


def dimension(plan: Plan) -> int:
    return len(plan.priors) + sum(grouping.size * len(grouping.parameters) for grouping in plan.groupings)


def no_evidence(plan: Plan) -> tuple[Evidence, ...]:
    shapes = [(grouping.size, len(grouping.parameters)) for grouping in plan.groupings]
    return tuple(Evidence(np.zeros((g, p, p)), np.zeros((g, p)), np.zeros(p)) for g, p in shapes)  # type: ignore[arg-type]


def _population(plan: Plan, grouping: Grouping, values: Values) -> Array:
    return jnp.stack([link(values[name], plan.domains[name], jnp) for name in grouping.parameters])


def constrain(plan: Plan, position: Array, evidence: tuple[Evidence, ...]) -> tuple[Values, Array]:
    """The parameters at a position, and the log of the Jacobian's determinant."""
    values, log_jacobian, start = {}, jnp.zeros(()), len(plan.priors)
    for (name, prior), free in zip(plan.priors.items(), jnp.unstack(position[:start]), strict=True):
        transform = biject_to(prior.distribution().support)
        values[name] = transform(free)
        log_jacobian += transform.log_abs_det_jacobian(free, values[name])

    pooled: set[str] = set()
    for grouping, (precision, pull, centre) in zip(plan.groupings, evidence, strict=True):
        size = len(grouping.parameters)
        raw = position[start : start + grouping.size * size].reshape(-1, size)
        start += raw.size
        # Only a parameter's first grouping makes up for a move of the population.
        moved = (_population(plan, grouping, values) - centre) * np.array(
            [n not in pooled for n in grouping.parameters]
        )
        pooled.update(grouping.parameters)
        pull = pull - precision @ moved
        precision = precision + jnp.diag(jnp.stack(spreads(plan, grouping, values)) ** -2)
        if size == 1:
            roots = jnp.sqrt(precision[:, 0])
            offsets = (pull / roots + raw) / roots
        else:
            lower = jnp.linalg.cholesky(precision)
            whitened = solve_triangular(lower, pull[..., None], lower=True) + raw[..., None]
            offsets = solve_triangular(lower, whitened, lower=True, trans="T")[..., 0]
            roots = jnp.diagonal(lower, axis1=1, axis2=2)
        values[grouping.offsets] = offsets
        log_jacobian -= jnp.log(roots).sum()
    return values, log_jacobian


def _choice_probabilities(plan: Plan, parameters: Values, choices: Choices) -> Array:
    return jnp.where(choices.observed, probability_of(choices.form, speak(plan, parameters, choices).weights), 1.0)


def log_likelihood(plan: Plan, values: Values, choices: Choices) -> Array:
    return sum_of_logs(_choice_probabilities(plan, per_choice(plan, values, choices), choices))


def log_prior(plan: Plan, position: Array, evidence: tuple[Evidence, ...]) -> tuple[Array, Values]:
    """The prior's density at a position, and the parameters there."""
    values, log_jacobian = constrain(plan, position, evidence)
    with _HANDLERS:
        return log_density(sample_parameters, (plan,), {}, values)[0] + log_jacobian, values


def potential(plan: Plan, position: Array, choices: Choices, evidence: tuple[Evidence, ...]) -> Array:
    """Minus the log posterior density."""
    prior, values = log_prior(plan, position, evidence)
    return -prior - log_likelihood(plan, values, choices)


def gather_evidence(
    plan: Plan, position: Array, choices: Choices, evidence: tuple[Evidence, ...]
) -> tuple[Evidence, ...]:
    """Each group's score and empirical Fisher information at a position."""
    values = constrain(plan, position, evidence)[0]
    parameters = per_choice(plan, values, choices)

    def total(shifts: Values) -> Array:
        return jnp.log(_choice_probabilities(plan, shifted(plan, parameters, shifts), choices)).sum()

    pooled = {name for grouping in plan.groupings for name in grouping.parameters}
    scores = jax.grad(total)({name: jnp.zeros(choices.form.shape) for name in pooled})
    gathered = []
    for grouping, group in zip(plan.groupings, choices.groups, strict=True):
        score = jnp.stack([scores[name] for name in grouping.parameters], -1)
        score = score.reshape(group.size, -1, len(grouping.parameters))
        precision = jax.ops.segment_sum(jnp.einsum("cnp,cnq->cpq", score, score), group.ravel(), grouping.size)
        pull = jax.ops.segment_sum(score.sum(1), group.ravel(), grouping.size)
        pull += jnp.einsum("gpq,gq->gp", precision, values[grouping.offsets])
        gathered.append(Evidence(precision, pull, _population(plan, grouping, values)))
    return tuple(gathered)
