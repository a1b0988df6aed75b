"""One speaker that stands for all the built-in cost functions, so that comparing them needs only one compilation.

It has every cost function's parameters, and a fixed number says which function applies.
"""

import math
from dataclasses import replace
from functools import lru_cache, partial

import jax
import jax.numpy as jnp

from bayes_zp.deferred import Array
from bayes_zp.model.cost import COST_FUNCTIONS, PARAMETERS
from bayes_zp.model.functions import Choices, Equation
from bayes_zp.model.generative import Speaker
from bayes_zp.model.parameters import Parameter, Values
from bayes_zp.model.priors import Prior

WHICH = Parameter("number of the cost function", "", "cost", prior=None)
IDLE_ARGUMENTS = (0, (2 * math.pi) ** -0.5)
"""An idle parameter rests at the mode of such a normal or log-normal, where it adds 0 to the log density."""
IDLE = {
    row.name: replace(row, prior=Prior("Normal" if row.domain == "real" else "LogNormal", IDLE_ARGUMENTS))
    for row in PARAMETERS
    if row.name != "cost"
}


@lru_cache(32)
def with_every_cost(speaker: Speaker) -> Speaker:
    """The speaker itself if its cost function is the user's, or if she pools or borrows these parameters."""
    built_in, table, own = list(COST_FUNCTIONS.values()), speaker.table, speaker.cost_function
    if own is None or own not in built_in or any(map(table.is_pooled, IDLE)):
        return speaker
    idle = {name: row for name, row in IDLE.items() if name not in own.parameters}
    if idle.keys() & {*table.by_name, *speaker.speaker.parameters, *(speaker.salience or own).parameters}:
        return speaker
    rows = [row for row in table.rows if row.name not in IDLE] + [idle.get(name) or table[name] for name in IDLE]
    which = replace(WHICH, fixed=float(built_in.index(own)))
    return replace(speaker, table=replace(table, rows=(*rows, which)), cost_function=_AnyCost(_at_unit_cost))


class _AnyCost(Equation):
    def __call__(self, values: Values, *given: Choices) -> Array:
        others = {name: values[name] for name in IDLE}
        return values["cost"] * self.function(others, jnp.asarray(values[WHICH.name]).astype(int), *given)


def _one(equation: Equation, others: Values, choices: Choices) -> Array:
    if len(own := [name for name in IDLE if name in equation.parameters]) > 1:
        # Spread over the choices as one array, they get their gradients from one sum. That saves a GPU launches.
        stack = jnp.stack([others[name] for name in own])[:, None, None]
        others = dict(zip(own, jnp.unstack(jnp.broadcast_to(stack, (len(own), *choices.score.shape))), strict=True))
    return equation(others | {"cost": 1.0}, choices)


def _at_unit_cost(others: Values, which: Array, choices: Choices) -> Array:
    # Without a checkpoint, the gradient would fill an array for every step of every branch.
    branches = [jax.checkpoint(partial(_one, each), prevent_cse=False) for each in COST_FUNCTIONS.values()]
    return jax.lax.switch(which, branches, others, choices)
