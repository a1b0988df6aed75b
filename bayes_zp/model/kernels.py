"""The arithmetic behind speaker.py, arranged for speed. tests/literal.py has the slow, obvious version."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from bayes_zp.model.choices import Choices
from bayes_zp.model.listener import Salience
from bayes_zp.model.plan import Plan, Values, call

MOST_UNROLLED = 12
PRODUCT_TERMS = 8


def _unrolled(weights: Array, values: Array) -> Array:
    """Σ weights·values over the second axis, term by term, which XLA fuses into one pass."""
    return sum((weights[:, term, None] * values[:, term] for term in range(values.shape[1])), jnp.zeros(()))


def _weigh(
    weights: Float[Array, "#rows anchors #width"], counts: Float[Array, "rows anchors channels width"]
) -> Float[Array, "rows channels width"]:
    if counts.shape[1] <= MOST_UNROLLED and weights.shape[0] == 1:
        return _unrolled(weights, counts)
    if weights.shape[-1] > 1:
        return (weights[:, :, None] * counts).sum(1)
    return jnp.einsum("ra,racw->rcw", jnp.broadcast_to(weights[..., 0], counts.shape[:2]), counts)


def _weigh_each(curves: list[Array], counts: Array) -> Sequence[Array]:
    """Reading the counts is most of the work, so several curves share one matrix product where they can."""
    if len(curves) > 1 and curves[0].shape[0] > 1 and curves[0].shape[-1] == 1:
        return jnp.unstack(jnp.einsum("rka,racw->rkcw", jnp.stack(curves, 1)[..., 0], counts), axis=1)
    return [_weigh(curve, counts) for curve in curves]


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _history_sums(salience: Callable[..., Array], p: Values, anchors: Array, counts: Array) -> list[Array]:
    """One for each channel."""
    return list(jnp.unstack(_weigh(call(salience, anchors[None, :, None], p), counts), axis=1))


@_history_sums.defjvp
def _history_sums_jvp(salience: Callable[..., Array], primals: Any, tangents: Any) -> tuple[list[Array], list[Array]]:
    """Weighs by the curve's derivatives too; XLA's transposed product is ten times slower."""
    p, anchors, counts = primals

    def curve(name: str, value: Array) -> Array:
        return call(salience, anchors[None, :, None], p | {name: value})

    slopes = [jax.jvp(partial(curve, name), (value,), (jnp.ones_like(value),))[1] for name, value in p.items()]
    curves = [call(salience, anchors[None, :, None], p), *slopes]
    sums, *derivatives = (jnp.unstack(each, axis=1) for each in _weigh_each(curves, counts))
    changes = [jnp.zeros_like(channel) for channel in sums]
    for name, by_channel in zip(p, derivatives, strict=True):
        changes = [change + each * tangents[0][name][:, 0] for change, each in zip(changes, by_channel, strict=True)]
    return list(sums), changes


def salience_sums(plan: Plan, p: Values, choices: Choices) -> Salience:
    on_grid = {name: jnp.atleast_2d(jnp.asarray(p[name], float))[:, None] for name in plan.salience_parameters}
    channels = _history_sums(plan.salience, on_grid, choices.anchors, choices.counts)
    if plan.weighs_subjects:
        half = len(channels) // 2
        channels = [rest + p["subject_salience"] * own for rest, own in zip(channels, channels[half:], strict=False)]
    return Salience(*(jnp.abs(channel) + p["smoothing"] for channel in channels))  # a true 0 may round below 0


def cost_factors(plan: Plan, p: Values, choices: Choices) -> Array | float:
    """Π factor^feature over the terms and predictors."""
    if not plan.factors:
        return 1.0
    logs = jnp.log(jnp.stack(jnp.broadcast_arrays(*(jnp.atleast_2d(p[name]) for name in plan.factors)), axis=1))
    return jnp.exp(_linear(logs, choices.features))


@jax.custom_jvp
def _linear(slopes: Float[Array, "#rows factors #width"], features: Float[Array, "rows factors width"]) -> Array:
    return _weigh(slopes, features[:, :, None])[:, 0]


@_linear.defjvp
def _linear_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    return _linear(*primals), (tangents[0] * primals[1]).sum(1)


def power(base: Array, exponent: Array | float) -> Array:
    if isinstance(exponent, float) and exponent in (0, 1):
        return base if exponent else jnp.ones_like(base)
    return jnp.where(base > 0, jnp.exp(exponent * jnp.log(jnp.where(base > 0, base, 1.0))), 0.0)


def probability_of(form: Array | int, weights: Sequence[Array]) -> Array:
    chosen = weights[-1]
    for index, weight in enumerate(weights[:-1]):
        chosen = jnp.where(form == index, weight, chosen)
    return chosen / sum(weights)


@jax.custom_jvp
def sum_of_logs(probabilities: Array) -> Array:
    """A logarithm costs more than all the rest of a choice, so take one for each product of several."""
    parts = jnp.unstack(probabilities.reshape(PRODUCT_TERMS, -1))
    product = parts[0]
    for part in parts[1:]:
        product = product * part
    return jnp.log(product).sum()


@sum_of_logs.defjvp
def _sum_of_logs_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    return sum_of_logs(*primals), (tangents[0] / primals[0]).sum()
