"""A corpus as the model reads it, with its two sums arranged for speed. tests/literal.py has the obvious version."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Bool, Float, Int

from bayes_zp.deferred import Array
from bayes_zp.model.functions import Choices, Equation, Salience
from bayes_zp.model.parameters import Values

MOST_UNROLLED = 12
"""Up to so many terms, XLA fuses a sum that is written out into one pass, which beats a matrix product."""


class CountsByDistance(NamedTuple):
    """Each choice's history, counted at the distances of a low-rank salience."""

    distances: Float[Array, " rank"]
    counts: Float[Array, "rows rank sums width"]
    """The sums are the fields of `Salience`. With `subject_salience`, a second set of them counts the subjects."""
    opening: Float[Array, "rows width"]
    """1 where nothing has been mentioned yet, and else 0."""

    def salience(self, weight: Equation, parameters: Values) -> Salience:
        on_grid = {
            name: jnp.atleast_2d(jnp.asarray(parameters[name], float))[:, None]
            for name in weight.parameters
            if name in parameters
        }
        sums = _history_sums(weight, on_grid, self.distances, self.counts)
        if "subject_salience" in parameters:
            pairs = zip(sums, sums[len(sums) // 2 :], strict=False)
            sums = [rest + parameters["subject_salience"] * subjects for rest, subjects in pairs]
        salience = Salience(*(jnp.abs(each) + parameters["smoothing"] for each in sums))  # a true 0 may round below 0
        # Before the first mention a zero could mean anyone. Smoothing alone would give every referent a third.
        return salience._replace(others=salience.others + self.opening)


class Summed(NamedTuple):
    """Stands for the histories, where their sums are known already."""

    sums: Salience

    def salience(self, weight: Equation, parameters: Values) -> Salience:
        return self.sums


class FeatureArray(NamedTuple):
    """The design matrix."""

    values: Float[Array, "rows factors width"]

    def weighted_sum(self, slopes: Float[Array, "*choices factors"]) -> Array:
        return _linear(slopes[None, :, None] if slopes.ndim == 1 else slopes.mT, self.values)


class Arrays(NamedTuple):
    """The choices lie on a grid of rows × width (see design/design.py)."""

    choices: Choices
    histories: CountsByDistance | Summed | None
    matrix: FeatureArray
    groups: tuple[Int[Array, "rows #width"], ...]
    """For each grouping, the number of the choice's group. Where no row mixes groups, there is one number a row."""
    observed: Bool[Array, "rows width"]
    """False for padding and for held-out choices."""
    form: Int[Array, "rows width"]
    """The form that was used, as an index into the outcome's forms. 0 is the zero. No user's function sees it."""


def _weigh(
    weights: Float[Array, "#rows terms #width"], counts: Float[Array, "rows terms sums width"]
) -> Float[Array, "rows sums width"]:
    """Σ weights·counts over the terms. All choices may share their weights, or each row's, or none."""
    if counts.shape[1] <= MOST_UNROLLED and weights.shape[0] == 1:
        return sum((weights[:, term, None] * counts[:, term] for term in range(counts.shape[1])), jnp.zeros(()))
    return _product(weights, counts)


def _product(weights: Array, counts: Array) -> Array:
    if weights.shape[-1] > 1:
        return (weights[:, :, None] * counts).sum(1)
    return jnp.einsum("rt,rtsw->rsw", jnp.broadcast_to(weights[..., 0], counts.shape[:2]), counts)


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _history_sums(weight: Equation, parameters: Values, distances: Array, counts: Array) -> list[Array]:
    return list(jnp.unstack(_weigh(weight(parameters, distances[None, :, None]), counts), axis=1))


@_history_sums.defjvp
def _history_sums_jvp(weight: Equation, primals: Any, tangents: Any) -> tuple[list[Array], list[Array]]:
    """Weigh the counts by the curve's derivatives too. XLA's own gradient of this product is ten times slower."""
    parameters, distances, counts = primals

    def curve(name: str, value: Array) -> Array:
        return weight(parameters | {name: value}, distances[None, :, None])

    slopes = [jax.jvp(partial(curve, name), (x,), (jnp.ones_like(x),))[1] for name, x in parameters.items()]
    curves = [weight(parameters, distances[None, :, None]), *slopes]
    sums, *derivatives = (jnp.unstack(_weigh(each, counts), axis=1) for each in curves)
    changes = [jnp.zeros_like(each) for each in sums]
    for name, by_sum in zip(parameters, derivatives, strict=True):
        changes = [change + each * tangents[0][name][:, 0] for change, each in zip(changes, by_sum, strict=True)]
    return list(sums), changes


@jax.custom_jvp
def _linear(slopes: Float[Array, "#rows factors #width"], features: Float[Array, "rows factors width"]) -> Array:
    return _weigh(slopes, features[:, :, None])[:, 0]


@_linear.defjvp
def _linear_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    """As a matrix product, since XLA is slow at the sums into which it would else turn the gradient."""
    return _linear(*primals), _product(tangents[0], primals[1][:, :, None])[:, 0]
