"""C, the cost of the overt form where a zero costs 1. Each argument after the first is a parameter."""

from collections.abc import Callable

import jax.numpy as jnp
from jaxtyping import Array

from bayes_zp.model.choices import Choices


def global_length(choices: Choices, cost: Array) -> Array:
    """cost·(mean length + 1)"""
    return cost * (choices.mean_length + 1)  # Eq. 4, at cost = 1


def local_length(choices: Choices, cost: Array) -> Array:
    """cost·(local length + 1)"""
    return cost * (choices.local_length + 1)


def power(choices: Choices, cost: Array, length_exponent: Array) -> Array:
    """cost·(local length + 1)^length_exponent"""
    return cost * jnp.exp(length_exponent * jnp.log1p(choices.local_length))


def exponential(choices: Choices, cost: Array, length_slope: Array) -> Array:
    """cost·exp(length_slope·local length)"""
    return cost * jnp.exp(length_slope * choices.local_length)  # the utility form of Eq. 2


def centering(
    choices: Choices, cost: Array, retain: Array, smooth_shift: Array, rough_shift: Array, no_center: Array
) -> Array:
    """cost·(mean length + 1)·(the factor of the sentence's Centering transition; 1 for continue)"""
    factor = jnp.ones_like(choices.mean_length)
    for transition, value in enumerate((retain, smooth_shift, rough_shift, no_center), 1):
        factor = jnp.where(choices.transition == transition, value, factor)
    return global_length(choices, cost) * factor


def constant(choices: Choices, cost: Array) -> Array:
    """cost"""
    return cost * jnp.ones_like(choices.mean_length)


COST_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "global": global_length,
    "local": local_length,
    "power": power,
    "exponential": exponential,
    "centering": centering,
    "constant": constant,
}
