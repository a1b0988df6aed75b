"""Centres and scales a predictor that itself has parameters, as one would by hand in a regression.

A speaker's log odds are slope·signal + X·β, where the signal is log L. As decay, smoothing or trust move, the signal's
mean and spread change, and β and the slope must follow: a banana and a funnel. So a position holds the slope of the
standardised signal, and the β that go with the signal once it is orthogonal to X. The posterior stays the same.
"""

from typing import NamedTuple, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from bayes_zp.deferred import Array
from bayes_zp.model.parameters import ParameterTable, Values
from bayes_zp.sampling import density
from bayes_zp.sampling.density import AnyArrays, Target


@runtime_checkable
class HasSignal(Target, Protocol):
    @property
    def slope(self) -> str | None:
        """The inferred parameter that multiplies the signal, if the model is of this form."""

    def signal(self, arrays: AnyArrays, values: Values, /) -> Array: ...

    def columns(self, arrays: AnyArrays, /) -> dict[str, Array]:
        """X, by the parameter whose link is its coefficient."""


class Centring(NamedTuple):
    weights: Float[Array, "rows width"]
    basis: Float[Array, "rows columns width"]
    """The weighted columns, made orthonormal."""
    root: Float[Array, "columns columns"]
    """From amounts of the basis to coefficients."""
    usual: Float[Array, " columns"]
    """The shift where all this was measured."""
    variance: Float[Array, ""]
    """The signal's, there."""
    power: Float[Array, ""]
    """How far the slope follows the signal's spread: 1 if the data decide it, and 0 if its prior does."""


def _is_linear(table: ParameterTable, name: str) -> bool:
    """Whether a position holds this parameter's link."""
    prior = table.priors.get(name)
    return bool(
        prior and prior.family == ("Normal" if table[name].domain == "real" else "LogNormal") and not prior.support
    )


def _columns(target: HasSignal, arrays: AnyArrays) -> dict[str, Array]:
    return {name: column for name, column in target.columns(arrays).items() if _is_linear(target.table, name)}


def no_centring(target: Target, arrays: AnyArrays) -> Centring | None:
    """One that changes nothing, or None if the model has no use for any."""
    if not (isinstance(target, HasSignal) and target.slope and _is_linear(target.table, target.slope)):
        return None
    if target.table.groupings or not (size := len(_columns(target, arrays))):
        return None
    (rows, width), one = arrays.observed.shape, np.ones(())
    return Centring(np.zeros((rows, width)), np.zeros((rows, size, width)), np.eye(size), np.zeros(size), one, 0 * one)


def _projected(centring: Centring, signal: Array) -> tuple[Array, Array]:
    """The signal's coefficients on X, and the weighted variance that they leave. The 1 keeps that away from 0."""
    amounts = jnp.einsum("rcw,rw->rc", centring.basis, signal).sum(0)
    return centring.root @ amounts, (centring.weights * signal**2).sum() - amounts @ amounts + 1


def uncentred(target: HasSignal, position: Array, arrays: AnyArrays, centring: Centring | None) -> tuple[Array, Array]:
    """The position as density.py takes it, and the log of the Jacobian's determinant."""
    if centring is None or target.slope is None:
        return position, 0.0
    table, names = target.table, list(target.table.priors)
    coefficients, variance = _projected(centring, target.signal(arrays, density.constrain(table, position, ())[0]))
    log_scale, units = -centring.power * jnp.log(variance / centring.variance) / 2, jnp.array(density.units(table))
    at, places = names.index(target.slope), np.array([*map(names.index, _columns(target, arrays))])
    if table[target.slope].domain == "real":
        free, log_jacobian = position[at] * jnp.exp(log_scale), log_scale
        slope = free * units[at]
    else:
        free, log_jacobian = position[at] + log_scale, 0.0
        slope = jnp.exp(free)
    shifts = jnp.eye(len(names))[:, places] @ (slope * coefficients - centring.usual) / units
    return jnp.where(np.arange(len(names)) == at, free, position - shifts), log_jacobian


def measure_centring(
    target: HasSignal, position: Array, arrays: AnyArrays, centring: Centring
) -> tuple[Centring, Array]:
    """The centring for the posterior around this position, and where the position lies under it."""
    table, position = target.table, uncentred(target, position, arrays, centring)[0]
    values, columns = density.constrain(table, position, ())[0], _columns(target, arrays)
    likelihood = target.likelihood(arrays, values)
    weights = likelihood * (1 - likelihood)
    X = jnp.stack([jnp.broadcast_to(each, weights.shape) for each in columns.values()], axis=1)
    priors = jnp.diag(jnp.array([table.priors[name].arguments[1] for name in columns]) ** -2.0)
    lower = jnp.linalg.cholesky(jnp.einsum("rcw,rw,rdw->cd", X, weights, X) + priors)
    root = jax.scipy.linalg.solve_triangular(lower, jnp.eye(len(columns)), lower=True).T
    centring = centring._replace(weights=weights, basis=jnp.einsum("rcw,rw,cd->rdw", X, weights, root), root=root)
    coefficients, variance = _projected(centring, target.signal(arrays, values))
    name = str(target.slope)
    known = variance * (table.priors[name].arguments[1] * (1 if table[name].domain == "real" else values[name])) ** 2
    return centring._replace(usual=values[name] * coefficients, variance=variance, power=known / (known + 1)), position
