"""Centres and scales a predictor that itself has parameters, as one would by hand in a regression.

A speaker's log odds are slope·signal + X·β, where the signal is log L. As decay, smoothing or trust move, the signal's
mean and spread change, and β and the slope must follow: a banana and a funnel. So a position holds the slope of the
standardised signal, and the β that go with the signal once it is orthogonal to X. In a pooled model each group's
offsets of β do so, and the slope stays as it is. Like any change of variables, this leaves the posterior the same.
"""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from bayes_zp.deferred import Array
from bayes_zp.model.parameters import ParameterTable, Values
from bayes_zp.model.pooling import per_choice
from bayes_zp.sampling import density
from bayes_zp.sampling.density import AnyArrays, Information, Target

LINEAR_FAMILIES = {"real": "Normal", "positive": "LogNormal"}


@runtime_checkable
class HasSignal(Target, Protocol):
    @property
    def slope(self) -> str | None:
        """The parameter that multiplies the signal, if the model is worth centring."""

    def signal(self, arrays: AnyArrays, values: Values, /) -> tuple[Array, AnyArrays]:
        """With arrays that keep what it has computed, and that hold for any β and slope."""

    def columns(self, arrays: AnyArrays, /) -> dict[str, Array]:
        """X, by the parameter whose link is its coefficient."""


class Centring(NamedTuple):
    weights: Float[Array, "rows width"]
    basis: Float[Array, "rows columns width"]
    """The weighted columns, made orthonormal within each group. A model without groups has one."""
    root: Float[Array, "groups columns columns"]
    """From amounts of the basis to a shift of the position."""
    usual: Float[Array, "groups columns"]
    """The shift where all this was measured."""
    variance: Float[Array, ""]
    """The signal's, there."""
    power: Float[Array, ""]
    """How far the slope follows the signal's spread: 1 if the data decide it, and 0 if its prior does."""


def _is_linear(table: ParameterTable, name: str) -> bool:
    """Whether a position holds the link of this parameter, or of its offsets."""
    if table.groupings:
        return table.is_pooled(name)
    prior = table.priors.get(name)
    return bool(prior and not prior.support and prior.family == LINEAR_FAMILIES.get(table[name].domain))


def _columns(target: HasSignal, arrays: AnyArrays) -> dict[str, Array]:
    return {name: column for name, column in target.columns(arrays).items() if _is_linear(target.table, name)}


def no_centring(target: Target, arrays: AnyArrays) -> Centring | None:
    """One that changes nothing, or None if the model has no use for any."""
    table, (rows, width), groups = target.table, arrays.observed.shape, 1
    if not (isinstance(target, HasSignal) and target.slope and (size := len(_columns(target, arrays)))):
        return None
    if table.groupings:
        (grouping, *others), mixes_groups = table.groupings, arrays.groups[0].shape[1] > 1
        if others or mixes_groups or table.dimension > density.MOST_DENSE or not density.one_by_one(table, grouping):
            return None
        groups = grouping.size
    elif not _is_linear(table, target.slope):
        return None
    shapes = (rows, width), (rows, size, width), (groups, size, size), (groups, size)
    return Centring(*map(np.zeros, shapes), variance=np.ones(()), power=np.zeros(()))  # type: ignore[misc]


def _members(arrays: AnyArrays, centring: Centring) -> Float[Array, "groups rows"]:
    group = arrays.groups[0].T if arrays.groups else np.zeros((1, len(centring.weights)), int)
    return (group == np.arange(len(centring.root))[:, None]).astype(centring.root.dtype)


def _projected(target: Any, values: Values, arrays: AnyArrays, centring: Centring) -> tuple[Array, Array, AnyArrays]:
    """The shift for a slope of 1, and the weighted variance that X leaves of the signal. The 1 keeps that from 0."""
    signal, arrays = target.signal(arrays, values)
    if target.table.groupings:
        signal *= per_choice(target.table, values, arrays.groups)[target.slope]
    amounts = _members(arrays, centring) @ jnp.einsum("rcw,rw->rc", centring.basis, signal)
    variance = (centring.weights * signal**2).sum() - (amounts**2).sum() + 1
    return jnp.einsum("gcd,gd->gc", centring.root, amounts), variance, arrays


def uncentred(
    target: Any, position: Array, arrays: AnyArrays, information: Information, centring: Centring | None
) -> tuple[Array, Array, AnyArrays]:
    """The position as density.py takes it, the log of the Jacobian's determinant, and arrays for that position."""
    if centring is None:
        return position, 0.0, arrays
    table, names, columns = target.table, list(target.table.priors), _columns(target, arrays)
    shift, variance, arrays = _projected(target, density.constrain(table, position, information)[0], arrays, centring)
    if table.groupings:
        places = np.equal.outer([*columns], table.groupings[0].parameters).astype(shift.dtype)
        return position - jnp.pad(((shift - centring.usual) @ places).ravel(), (len(names), 0)), 0.0, arrays

    log_scale, units = -centring.power * jnp.log(variance / centring.variance) / 2, jnp.array(density.units(table))
    at, is_real = names.index(target.slope), table[target.slope].domain == "real"
    free = position[at] * jnp.exp(log_scale) if is_real else position[at] + log_scale
    slope = free * units[at] if is_real else jnp.exp(free)
    shifts = (slope * shift - centring.usual)[0] @ np.equal.outer([*columns], names).astype(shift.dtype) / units
    return jnp.where(np.arange(len(names)) == at, free, position - shifts), log_scale * is_real, arrays


def measure_centring(
    target: Any, position: Array, arrays: AnyArrays, information: Information, centring: Centring
) -> Centring:
    """The centring for the posterior around an uncentred position, which it leaves where it is."""
    table, columns = target.table, _columns(target, arrays)
    values = density.constrain(table, position, information)[0]
    likelihood, members = target.likelihood(arrays, values), _members(arrays, centring)
    weights = likelihood * (1 - likelihood)
    X = jnp.stack([jnp.broadcast_to(each, weights.shape) for each in columns.values()], axis=1)
    if table.groupings:
        priors = jnp.stack([(table.fixed | values)[table.groupings[0].spread(name)] for name in columns]) ** -2.0
    else:
        priors = jnp.stack([table.priors[name].arguments[1] for name in columns]) ** -2.0
    precision = jnp.einsum("gr,rcw,rw,rdw->gcd", members, X, weights, X) + jnp.diag(priors)[None]
    root = jnp.linalg.inv(jnp.linalg.cholesky(precision)).mT
    basis = jnp.einsum("rcw,rw,rcd->rdw", X, weights, jnp.tensordot(members.T, root, 1))
    if table.groupings:  # an offset is measured in its own standard deviation
        places = np.array([*map(table.groupings[0].parameters.index, columns)])
        root *= jnp.sqrt(information[0].precision[:, places, places] + priors[None])[..., None]
    centring = centring._replace(weights=weights, basis=basis, root=root)
    shift, variance, _ = _projected(target, values, arrays, centring)
    if table.groupings:
        return centring._replace(usual=shift)
    slope, width = values[target.slope], table.priors[target.slope].arguments[1]
    known = variance * (width if table[target.slope].domain == "real" else width * slope) ** 2
    return centring._replace(usual=slope * shift, variance=variance, power=known / (known + 1))
