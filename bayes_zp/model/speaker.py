"""The speaker. Equations are numbered as in Chen et al. (2018)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jaxtyping import Array

from bayes_zp.model.choices import Choices
from bayes_zp.model.kernels import cost_factors, power, salience_sums
from bayes_zp.model.listener import counts_listener, neural_listener, pronoun_listener
from bayes_zp.model.plan import Plan, Values, call
from bayes_zp.model.pooling import per_choice, sample_parameters


class Speaker(NamedTuple):
    salience: Array
    """Proportional to P(r), the referent's salience."""
    counts_listener: Array
    listener: Array
    """L: the probability that a zero is understood."""
    cost: Array
    """C: the cost of the overt form."""
    weights: list[Array]
    """Proportional to the probability of each form, the zero first."""


def speak(plan: Plan, p: Values, choices: Choices) -> Speaker:
    """Eq. 3: P(form) ∝ L(form)^rationality / C(form), here times the overt form's C."""
    salience = salience_sums(plan, p, choices)
    counts = counts_listener(salience, choices.participant, p["dropping_ratio"])  # Eq. 5 and 6
    listener = neural_listener(counts, choices.score, p["trust"]) if plan.neural else counts
    cost = call(plan.cost_function, choices, p) * cost_factors(plan, p, choices)  # Eq. 4

    zero = power(listener, p["rationality"]) * cost  # a zero costs 1
    overt = jnp.ones_like(zero)  # an overt form is always understood
    if plan.outcome == "zero":
        return Speaker(salience.own, counts, listener, cost, [zero, overt])

    pronoun = power(pronoun_listener(salience), p["rationality"]) / p["pronoun_cost"]
    name = 1 / jnp.where(choices.named, p["name_cost"], p["new_name_cost"])
    return Speaker(salience.own, counts, listener, cost, [zero, pronoun, name, overt])


def generate(plan: Plan, choices: Choices, condition: bool = True) -> None:
    """The NumPyro model: parameters from their priors, then a form for each choice given its history."""
    parameters = per_choice(plan, sample_parameters(plan), choices)
    weights = jnp.stack(speak(plan, parameters, choices).weights, axis=-1)
    forms = dist.Categorical(probs=weights / weights.sum(-1, keepdims=True))
    with numpyro.handlers.mask(mask=choices.observed):
        numpyro.sample("form", forms.expand(choices.form.shape), obs=choices.form if condition else None)
