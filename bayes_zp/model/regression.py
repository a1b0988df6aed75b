"""The model of a token table, which has no histories: logit P(zero) = the formula + rationality·log(score)."""

from dataclasses import dataclass, replace

import jax.numpy as jnp

from bayes_zp.model.choices import Choices
from bayes_zp.model.likelihood import ChoiceRule
from bayes_zp.model.outcomes import informativeness
from bayes_zp.model.parameters import Values
from bayes_zp.model.pooling import per_choice
from bayes_zp.model.priors import Prior
from bayes_zp.model.speaker import Reasoning, Speaker
from bayes_zp.model.terms import RATIONALITY

SLOPE_OF_SCORES = replace(RATIONALITY, prior=Prior("Normal", (0, 2.5)), domain="real", fixed=None, pooled=True)
"""In a regression the rationality is a coefficient like any other, so it may be 0 or below."""


@dataclass(frozen=True)
class Regression(Speaker):
    def speak(self, choices: Choices, values: Values) -> Reasoning:
        parameters, one = per_choice(self.table, values, choices.groups), jnp.ones_like(choices.score)
        listener, cost = choices.score if self.has_scores else one, self.factors(choices, parameters) * one
        zero = informativeness(listener, parameters.get("rationality", 0.0)) * cost
        return Reasoning(one, {"L": listener, "C": cost}, ChoiceRule([zero, one], choices.observed))
