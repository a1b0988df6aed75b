"""The NumPyro model. The sampler, LOO, prediction, simulation and `to_arviz` all get their likelihood from here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax.extend.core import jaxpr_as_fun

from bayes_zp.deferred import Array
from bayes_zp.model.arrays import Arrays, Summed
from bayes_zp.model.functions import Equation, Salience
from bayes_zp.model.parameters import ParameterTable, Values
from bayes_zp.model.pooling import links, per_choice, sample_parameters
from bayes_zp.model.speakers import SPEAKERS, log_where_positive

MOST_LOG_ODDS = 80
"""Its exponential is finite even in float32."""


class ChoiceRule(dist.CategoricalProbs):
    """Each option is chosen in proportion to its weight. A choice that is not `observed` has the likelihood 1."""

    pytree_data_fields = ("weights", "observed")

    def __init__(self, weights: list[Array], observed: Array) -> None:
        *self.weights, self.observed = jnp.broadcast_arrays(*weights, observed)
        shares = [self.probability(option) for option in range(len(weights))]
        super().__init__(jnp.stack(shares, axis=-1), validate_args=False)

    def probability(self, option: Array) -> Array:
        chosen = self.weights[-1]
        for index, weight in enumerate(self.weights[:-1]):
            chosen = jnp.where(option == index, weight, chosen)
        return chosen / sum(self.weights)

    def likelihood(self, option: Array) -> Array:
        return jnp.where(self.observed, self.probability(option), 1.0)

    def log_prob(self, value: Array) -> Array:
        return jnp.log(self.likelihood(value))


class Reasoning(NamedTuple):
    """What a speaker makes of each choice."""

    salience: Array
    """Proportional to P(r), the chance that the referent is mentioned."""
    steps: dict[str, Array]
    """What its function shows beside the log odds, such as `L` and `C`."""
    forms: ChoiceRule


@dataclass(frozen=True)
class Speaker:
    """A `Model` as it applies to one corpus."""

    table: ParameterTable
    forms: tuple[str, ...]
    speaker: Equation
    salience: Equation | None = None
    cost_function: Equation | None = None

    def generate(self, arrays: Arrays, condition: bool = True) -> None:
        """Parameters from their priors, then a form for each choice given its history."""
        values = sample_parameters(self.table)
        numpyro.sample("form", self.speak(arrays, values).forms, obs=arrays.form if condition else None)

    def likelihood(self, arrays: Arrays, values: Values) -> Array:
        """The probability of the form that was used, at each choice."""
        return self.speak(arrays, values).forms.likelihood(arrays.form)

    @property
    def slope(self) -> str | None:
        """With `signal` and `columns`, it lets the sampler centre log L (see sampling/centring.py)."""
        table, linear = self.table, {"rationality", "cost", *self.table.factors}
        if self.speaker not in SPEAKERS["paper"].values() or not self.salience or linear & {*self.salience.parameters}:
            return None
        if table.groupings and "trust" not in table:  # without scores, many groups' data leave L little room
            return None
        return "rationality" if any(table[name].kind == "salience" for name in table.priors) else None

    def signal(self, arrays: Arrays, values: Values) -> tuple[Array, Arrays]:
        """log L, and arrays that spare the likelihood the sums over the histories at these values."""
        summed = arrays._replace(histories=Summed(self._sums(arrays, per_choice(self.table, values, arrays.groups))))
        return log_where_positive(self.speak(summed, values).steps["L"]), summed

    def columns(self, arrays: Arrays) -> dict[str, Array]:
        return {"cost": 1.0} | {name: arrays.matrix.values[:, index] for index, name in enumerate(self.table.factors)}

    def _sums(self, arrays: Arrays, parameters: Values) -> Salience:
        if self.salience and arrays.histories:
            return arrays.histories.salience(self.salience, parameters)
        return Salience(*[jnp.full(arrays.form.shape, jnp.nan)] * 4)  # the speaker reads no more than its shape

    def speak(self, arrays: Arrays, values: Values) -> Reasoning:
        parameters = per_choice(self.table, values, arrays.groups)
        salience = self._sums(arrays, parameters)
        if self.cost_function:
            parameters["overt_cost"] = self.cost_function(parameters, arrays.choices)
        steps = _as_odds(lambda: self.speaker(parameters, arrays.choices, salience), self.forms)

        # Terms, predictors and the formula multiply the odds of a zero. A coefficient is the logarithm of a factor.
        linear = (
            arrays.matrix.weighted_sum(links(self.table, self.table.factors, parameters)) if self.table.factors else 0.0
        )
        factors = jnp.exp(jnp.minimum(linear, MOST_LOG_ODDS))
        steps |= {name: steps[name] * factors for name in ("zero", "C") if name in steps}
        odds = [steps.pop(form) for form in self.forms[:-1]]
        return Reasoning(salience.own, steps, ChoiceRule([*odds, jnp.ones_like(odds[0])], arrays.observed))


def by_name(result: Any) -> dict[str, Array]:
    """A speaker's function may return the log odds of a zero by themselves."""
    return result if isinstance(result, dict) else {"zero": result}


def _as_odds(speak: Callable[[], Any], forms: tuple[str, ...]) -> dict[str, Array]:
    """What `speak` returns, with odds in place of each form's log odds.

    If its last step was a logarithm, we take the value before that step. A logarithm and an exponential would take
    longer than the rest of a choice, and would have no gradient at odds of 0.
    """
    traced, shapes = jax.make_jaxpr(lambda: by_name(speak()), return_shape=True)()
    logarithms = {
        step.outvars[0]: step.invars[0]
        for step in traced.jaxpr.eqns
        if step.primitive.name == "log" or _is_only_a_logarithm(step.params.get("jaxpr"))
    }
    outputs = dict(zip(sorted(shapes), traced.jaxpr.outvars, strict=True))
    undone = {form: before for form in forms[:-1] for after, before in logarithms.items() if after is outputs[form]}
    shortened = traced.replace(jaxpr=traced.jaxpr.replace(outvars=list((outputs | undone).values())))
    steps = dict(zip(outputs, jaxpr_as_fun(shortened)(), strict=True))
    for form in forms[:-1]:
        odds = steps[form]
        steps[form] = (
            jnp.where(odds < 0, jnp.nan, odds) if form in undone else jnp.exp(jnp.minimum(odds, MOST_LOG_ODDS))
        )
    return steps


def _is_only_a_logarithm(inner: Any) -> bool:
    """`jnp.log` wraps its one step in a function."""
    return inner is not None and [step.primitive.name for step in inner.eqns] == ["log"] and len(inner.in_avals) == 1
