"""k(d): how much a mention weighs `distance` sentences later.

To add a salience, write its function, give it a line in SALIENCES, and give each new parameter a row in PARAMETERS.
"""

from bayes_zp.deferred import Array, jnp
from bayes_zp.model.functions import Equation
from bayes_zp.model.parameters import Parameter
from bayes_zp.model.priors import Prior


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


SALIENCES = {
    "recency": Equation(recency, "mentions fade exponentially"),
    "window": Equation(window, "only the latest mentions count"),
    "whole": Equation(whole, "mentions never fade"),
    "power": Equation(power, "mentions fade by a power law"),
}
PARAMETERS = (
    Parameter(
        "smoothing",
        "salience before any mention",
        "salience",
        Prior("LogNormal", (-3, 1.5)),
        neutral=0,
        pooled=True,
        closed=True,
    ),
    Parameter("decay", "how slowly a mention fades", "salience", Prior("LogNormal", (0, 1))),
    Parameter("window", "how far back mentions count", "salience", prior=None, fixed=1.0, closed=True),
    Parameter(
        "decay_exponent", "how fast a mention fades", "salience", Prior("LogNormal", (0, 1)), neutral=0, closed=True
    ),
)
