"""How much a mention weighs `distance` sentences later. Each argument after the first is a parameter."""

from collections.abc import Callable

import jax.numpy as jnp
from jaxtyping import Array


def recency(distance: Array, decay: Array) -> Array:
    """exp(−d / decay)"""
    return jnp.exp(-distance / decay)


def window(distance: Array, window: Array) -> Array:
    """1 if d ≤ window, else 0"""
    return jnp.where(distance <= window, 1.0, 0.0)


def whole(distance: Array) -> Array:
    """1"""
    return jnp.ones_like(distance)


def power(distance: Array, decay_exponent: Array) -> Array:
    """(1 + d)^(−decay_exponent)"""
    return jnp.exp(-decay_exponent * jnp.log1p(distance))


SALIENCES: dict[str, Callable[..., Array]] = {"recency": recency, "window": window, "whole": whole, "power": power}
