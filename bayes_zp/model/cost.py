"""C: the cost of the overt form, where a zero costs 1.

To add a cost function, write it, give it a line in COST_FUNCTIONS, and give each new parameter a row in PARAMETERS.
Its first argument holds what the speaker knows (see functions.py), and each other argument is a parameter.
Its docstring is printed as its formula, by `print(model)` and in the report.
"""

from bayes_zp.deferred import Array, jnp
from bayes_zp.model.functions import Choices, Equation
from bayes_zp.model.parameters import Parameter
from bayes_zp.model.priors import Prior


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


COST_FUNCTIONS = {
    "global": Equation(global_length, "every overt form costs the same"),
    "local": Equation(local_length, "the cost follows the length of the referent's earlier mentions", "length"),
    "power": Equation(power, "the cost is a power of the earlier mentions' length", "length"),
    "exponential": Equation(exponential, "each word of the earlier mentions multiplies the cost", "length"),
    "centering": Equation(centering, "the cost depends on whether the topic continues or shifts", "role"),
    "constant": Equation(constant, "one cost, whatever the corpus's mean length"),
}
USUAL_COSTS = ("global", "local", "power", "exponential", "centering")
"""Those that `run` fits unless it is told otherwise."""
_TRANSITION = Prior("LogNormal", (0, 0.5))
PARAMETERS = (
    Parameter("cost", "the scale of the overt form's cost", "cost", Prior("LogNormal", (0, 1)), neutral=1, pooled=True),
    Parameter("length_exponent", "the power of length", "cost", Prior("Normal", (0.5, 0.5)), "real", neutral=0),
    Parameter("length_slope", "the log cost of one more word", "cost", Prior("Normal", (0, 0.5)), "real", neutral=0),
    Parameter("retain", "the cost where the centre is retained", "cost", _TRANSITION, neutral=1),
    Parameter("smooth_shift", "the cost at a smooth shift", "cost", _TRANSITION, neutral=1),
    Parameter("rough_shift", "the cost at a rough shift", "cost", _TRANSITION, neutral=1),
    Parameter("no_center", "the cost where there is no centre", "cost", _TRANSITION, neutral=1),
)
