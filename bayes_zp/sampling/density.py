"""The NumPyro model's posterior density, in coordinates in which NUTS finds it easy.

A position holds the population's parameters, unconstrained, and then each group's offsets. How far an offset can stray
depends on the groups' spread, which makes the well-known funnel. So we approximate each group's likelihood by a normal
distribution, and measure its offsets from their conditional mean, in units of their conditional standard deviation.
That is the non-centred form for a group without data, and the centred form for a group with plenty. It is only a
change of variables, so the posterior stays the same.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import ndtri
from jaxtyping import Float
from numpyro import handlers, validation_enabled
from numpyro.distributions import Distribution, HalfNormal, biject_to

from bayes_zp.deferred import Array
from bayes_zp.model.parameters import Grouping, ParameterTable, Values
from bayes_zp.model.pooling import covariance_root, links, picked, sample_parameters, spreads

MOST_DENSE = 400
"""Coordinates beyond so many are whitened one by one; a dense matrix for them would cost more than the likelihood."""
PRODUCT_TERMS = 8
MOST_WORK_IN_A_BATCH = 50_000
"""jaxlib 0.10 shares a larger batch of matrices among its threads, and hangs if the chains are using them all."""
NUMPYRO_HANDLERS = threading.Lock()  # NumPyro keeps its handlers on one global stack


AnyArrays = Any
"""The data as a named tuple of arrays. Its `observed` has one entry for each observation, and its `groups` holds each
grouping's group numbers."""


@runtime_checkable
class Target(Protocol):
    """A model. It must be a frozen dataclass, since compiled code is kept by its shape (see tracing.py)."""

    @property
    def table(self) -> ParameterTable: ...

    def generate(self, arrays: AnyArrays, /) -> None:
        """A NumPyro model whose observed sites have a `ChoiceRule`."""

    def likelihood(self, arrays: AnyArrays, values: Values, /) -> Array:
        """The probability of each observation."""


class GroupInformation(NamedTuple):
    """A normal approximation of what each group's observations say about its offsets."""

    precision: Float[Array, "groups parameters parameters"]
    gradient: Float[Array, "groups parameters"]
    """Of the log-likelihood, at an offset of 0."""
    population: Float[Array, " parameters"]
    """The population's values at which these were measured."""


Information = tuple[GroupInformation, ...]


def no_information(table: ParameterTable) -> Information:
    shapes = [(grouping.size, len(grouping.parameters)) for grouping in table.groupings]
    return tuple(GroupInformation(np.zeros((g, p, p)), np.zeros((g, p)), np.zeros(p)) for g, p in shapes)


def potential(target: Target, position: Array, arrays: AnyArrays, information: Information) -> Array:
    """Minus the log posterior density at a position."""
    values, log_density = prior_at(target.table, position, information)
    return -log_density - log_likelihood(target, values, arrays)


def prior_at(table: ParameterTable, position: Array, information: Information) -> tuple[Values, Array]:
    """The parameters at a position, and the position's log density under the prior."""
    values, log_jacobian, log_prior = constrain(table, position, information)
    sites = _sites(sample_parameters, values, table) if table.groupings else {}
    offsets = [site["fn"].log_prob(site["value"])[None] for name, site in sites.items() if name not in table.priors]
    return values, jnp.concatenate([log_jacobian, log_prior, *offsets]).sum()


def log_likelihood(target: Target, values: Values, arrays: AnyArrays) -> Array:
    sites = _sites(target.generate, values, arrays).values()
    return sum(_sum_of_logs(site["fn"].likelihood(site["value"])) for site in sites if site["is_observed"])


def _sites(model: Callable[[Any], Any], values: Values, argument: Any) -> dict[str, Any]:
    """Run a NumPyro model at these values. They are in range, and checking that would slow each step."""
    with NUMPYRO_HANDLERS, validation_enabled(False):
        return handlers.trace(handlers.substitute(model, values)).get_trace(argument)


def _families(table: ParameterTable) -> Iterator[tuple[tuple[str, ...], Distribution]]:
    """The priors of one family as one distribution of a vector, since XLA would compile a kernel for each number."""
    families = defaultdict(list)
    for name, prior in table.priors.items():
        families[prior.family, prior.support and name].append(name)
    for names in families.values():
        arguments: Any = map(jnp.array, zip(*(table.priors[name].arguments for name in names), strict=True))
        yield tuple(names), replace(table.priors[names[0]], arguments=tuple(arguments)).distribution()


@jax.custom_jvp
def _sum_of_logs(probabilities: Array) -> Array:
    """A logarithm takes longer than all the rest of an observation, so multiply several and take one of the product."""
    product, *others = jnp.unstack(probabilities.reshape(PRODUCT_TERMS, -1))
    for other in others:
        product = product * other
    return jnp.log(product).sum()


@_sum_of_logs.defjvp
def _sum_of_logs_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    return _sum_of_logs(*primals), (tangents[0] / primals[0]).sum()


def units(table: ParameterTable) -> list[Array]:
    """A position holds a coefficient in its own unit, so that all coordinates are about equally wide."""
    return [1.0 if prior.has_lower_bound else table[name].unit for name, prior in table.priors.items()]


def _onto_support(prior: Distribution, free: Array) -> tuple[Array, Array]:
    """The values, and the logs of their slopes.

    In logs, a half-normal spread has a long tail on one side and a wall on the other. So it gets a curve close to its
    own quantiles, which makes it about standard normal.
    """
    if not isinstance(prior, HalfNormal):
        transform = biject_to(prior.support)
        return (values := transform(free)), transform.log_abs_det_jacobian(free, values)
    below = (root := jnp.sqrt(free**2 + 1)) - free
    steepened = free - below**2 / 8
    slopes = prior.scale * jax.nn.sigmoid(steepened) * (1 + below**2 / (4 * root))
    return prior.scale * jax.nn.softplus(steepened), jnp.log(slopes)


def free_quantile(prior: Distribution, share: Array, quantile: Array) -> Array:
    """About where a position has the prior's quantile for this share."""
    return ndtri(share) if isinstance(prior, HalfNormal) else biject_to(prior.support).inv(quantile)


def constrain(table: ParameterTable, position: Array, information: Information) -> tuple[Values, Array, Array]:
    """The parameters at a position, then the terms of the Jacobian's log determinant and of the population's log prior.

    One sum over all such terms saves a GPU launches.
    """
    values: Values = {}
    log_jacobian, log_prior, start = [jnp.zeros(0)], [jnp.zeros(0)], len(table.priors)
    families = dict(_families(table))
    order, unit = [*chain(*families)], dict(zip(table.priors, units(table), strict=True))
    frees = picked(position[:start], [*table.priors], order) * jnp.array([unit[name] for name in order])
    for names, priors in families.items():
        free, frees = jnp.split(frees, [len(names)])
        constrained, log_slopes = _onto_support(priors, free)
        values |= dict(zip(names, jnp.unstack(constrained), strict=True))
        log_jacobian.append(log_slopes)
        log_prior.append(priors.log_prob(constrained))

    pooled: set[str] = set()
    for grouping, (precision, gradient, population) in zip(table.groupings, information, strict=True):
        size = len(grouping.parameters)
        raw = position[start : start + grouping.size * size].reshape(-1, size)
        start += raw.size
        # When the population moves, offsets move back to keep each group where its data want it. If a parameter has
        # several groupings, only the first does so.
        first = np.array([name not in pooled for name in grouping.parameters])
        pooled.update(grouping.parameters)
        gradient = gradient - precision @ ((_population(table, grouping, values) - population) * first)
        if one_by_one(table, grouping):
            of_prior = jnp.stack(spreads(table, grouping, values))[None] ** -2
            roots = jnp.sqrt((precision * np.eye(size)[None]).sum(-1) + of_prior)
            offsets = (gradient / roots + raw) / roots
        else:
            precision = precision + _prior_precision(table, grouping, values)[None]
            batch = min(max(MOST_WORK_IN_A_BATCH // size**3, 1), grouping.size)
            offsets, roots = jax.lax.map(_conditional_offsets, (precision, gradient, raw), batch_size=batch)
        values[grouping.offsets] = offsets
        log_jacobian.append(-jnp.log(roots).ravel())
    return values, jnp.concatenate(log_jacobian), jnp.concatenate(log_prior)


def one_by_one(table: ParameterTable, grouping: Grouping) -> bool:
    """Whether each offset is measured by itself, which needs no factorisation. The dense whitening does the rest."""
    return len(grouping.parameters) == 1 or grouping.separate or not (grouping.blocks or table.dimension > MOST_DENSE)


def _prior_precision(table: ParameterTable, grouping: Grouping, values: Values) -> Array:
    if not grouping.blocks:
        return jnp.diag(jnp.stack(spreads(table, grouping, values)) ** -2)
    root = covariance_root(table, grouping, values, jnp)
    inverse = solve_triangular(root, jnp.eye(len(root)), lower=True)
    return inverse.T @ inverse


def _conditional_offsets(group: tuple[Array, Array, Array]) -> tuple[Array, Array]:
    """One group's offsets, and the diagonal of its precision's Cholesky factor."""
    precision, gradient, raw = group
    lower = jnp.linalg.cholesky(precision)
    whitened = solve_triangular(lower, gradient, lower=True) + raw
    return solve_triangular(lower, whitened, lower=True, trans="T"), jnp.diagonal(lower)


def _population(table: ParameterTable, grouping: Grouping, values: Values) -> Array:
    return links(table, grouping.parameters, table.fixed | values)


def measure_information(target: Target, position: Array, arrays: AnyArrays, information: Information) -> Information:
    """Each group's gradient and empirical Fisher information at a position."""
    table, shape = target.table, arrays.observed.shape
    values = constrain(table, position, information)[0]

    # Give every observation a group of its own. The gradient for that group's offsets is then the observation's.
    alone = arrays._replace(groups=(jnp.arange(arrays.observed.size).reshape(shape),) * len(table.groupings))
    own_offsets = {
        grouping.offsets: values[grouping.offsets][jnp.broadcast_to(group, shape).ravel()]
        for grouping, group in zip(table.groupings, arrays.groups, strict=True)
    }
    gradients = jax.grad(lambda offsets: jnp.log(target.likelihood(alone, values | offsets)).sum())(own_offsets)

    measured = []
    for grouping, group in zip(table.groupings, arrays.groups, strict=True):
        each = gradients[grouping.offsets].reshape(group.size, -1, len(grouping.parameters))
        precision = jax.ops.segment_sum(jnp.einsum("cnp,cnq->cpq", each, each), group.ravel(), grouping.size)
        precision *= np.eye(len(grouping.parameters))[None] if grouping.separate else 1
        gradient = jax.ops.segment_sum(each.sum(1), group.ravel(), grouping.size)
        gradient += jnp.einsum("gpq,gq->gp", precision, values[grouping.offsets])
        if one_by_one(table, grouping) and not grouping.separate:
            # What the data say about each offset, once the group's others are integrated out under their priors.
            covariance = jnp.linalg.inv(precision + _prior_precision(table, grouping, values)[None])
            shares = covariance / jnp.diagonal(covariance, axis1=1, axis2=2)[..., None]
            precision, gradient = shares @ precision, jnp.einsum("gpq,gq->gp", shares, gradient)
        measured.append(GroupInformation(precision, gradient, _population(table, grouping, values)))
    return tuple(measured)
