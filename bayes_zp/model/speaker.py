"""The speaker. Equations are numbered as in Chen et al. (2018)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpyro

from bayes_zp.deferred import Array, jnp
from bayes_zp.model.choices import Choices
from bayes_zp.model.equation import Equation
from bayes_zp.model.likelihood import ChoiceRule
from bayes_zp.model.listener import at_opening, counts_listener, scored_listener, share_of_score, with_floor
from bayes_zp.model.outcomes import Outcome, informativeness
from bayes_zp.model.parameters import ParameterTable, Values
from bayes_zp.model.pooling import link, per_choice, sample_parameters


class Reasoning(NamedTuple):
    """The speaker's steps at each choice."""

    salience: Array
    """Proportional to P(r), the chance that the referent is mentioned."""
    steps: dict[str, Array]
    """`L`, the probability that a zero is understood, and `C`, the cost of the overt form. With scores, also the
    counts listener's `L_counts`, and the `share_of_L` that the score supplies."""
    forms: ChoiceRule


@dataclass(frozen=True)
class Speaker:
    """A `Model` as it applies to one corpus."""

    table: ParameterTable
    salience: Equation
    cost_function: Equation
    has_scores: bool
    outcome: Outcome

    def generate(self, choices: Choices, condition: bool = True) -> None:
        """The NumPyro model: parameters from their priors, then a form for each choice given its history."""
        values = sample_parameters(self.table)
        numpyro.sample("form", self.speak(choices, values).forms, obs=choices.form if condition else None)

    def likelihood(self, choices: Choices, values: Values) -> Array:
        """The probability of the form that was used, at each choice."""
        return self.speak(choices, values).forms.likelihood(choices.form)

    def speak(self, choices: Choices, values: Values) -> Reasoning:
        """Eq. 3: P(form) ∝ L(form)^rationality / C(form).

        So the zero's weight is L^rationality / 1 and the overt form's is 1 / C. Here both are multiplied by C.
        """
        parameters = per_choice(self.table, values, choices.groups)

        salience = at_opening(choices.histories.salience(self.salience, parameters), choices.opening)
        listener = counts = counts_listener(salience, choices.participant, parameters["dropping_ratio"])  # Eq. 5 and 6
        if self.has_scores:
            listener = scored_listener(counts, choices.score, parameters["trust"])
        if "listener_floor" in self.table:
            listener = with_floor(listener, parameters["listener_floor"])

        cost = self.cost_function(choices, parameters) * self.factors(choices, parameters)  # Eq. 4

        zero = informativeness(listener, parameters["rationality"]) * cost
        weights = self.outcome.weights(zero, choices, salience, parameters)
        steps = {"L": listener, "C": cost}
        if self.has_scores:
            steps |= {"L_counts": counts, "share_of_L": share_of_score(choices.score, listener, parameters)}
        return Reasoning(salience.own, steps, ChoiceRule(weights, choices.observed))

    def factors(self, choices: Choices, parameters: Values) -> Array:
        """What terms, predictors and the formula multiply C by. A coefficient is the logarithm of a factor."""
        slopes = [link(parameters[name], self.table[name].domain, jnp) for name in self.table.factors]
        return jnp.exp(choices.features.weighted_sum(slopes))
