"""What the speaker chooses among. A form is chosen in proportion to its weight, L(form)^rationality / C(form)."""

from collections.abc import Callable
from typing import NamedTuple

from bayes_zp.deferred import Array, jnp
from bayes_zp.model.choices import Choices
from bayes_zp.model.listener import Salience, pronoun_listener
from bayes_zp.model.parameters import Parameter, Values
from bayes_zp.model.priors import Prior


def informativeness(listener: Array, rationality: Array) -> Array:
    """L^rationality, with a gradient that stays finite where L is 0."""
    if isinstance(rationality, float) and rationality in (0, 1):
        return listener if rationality else jnp.ones_like(listener)
    return jnp.where(listener > 0, jnp.exp(rationality * jnp.log(jnp.where(listener > 0, listener, 1.0))), 0.0)


def zero_or_overt(zero: Array, choices: Choices, salience: Salience, parameters: Values) -> list[Array]:
    """An overt form is always understood."""
    return [zero, jnp.ones_like(zero)]


def four_forms(zero: Array, choices: Choices, salience: Salience, parameters: Values) -> list[Array]:
    """A pronoun may be misunderstood too. Names and descriptions never are."""
    pronoun = informativeness(pronoun_listener(salience), parameters["rationality"]) / parameters["pronoun_cost"]
    name = 1 / jnp.where(choices.named, parameters["name_cost"], parameters["new_name_cost"])
    return [zero, pronoun, name, jnp.ones_like(zero)]


class Outcome(NamedTuple):
    forms: tuple[str, ...]
    weights: Callable[[Array, Choices, Salience, Values], list[Array]]
    """From the zero's weight to every form's. The last form has the weight 1."""
    equation: str
    parameters: tuple[Parameter, ...] = ()


def _form_cost(name: str, form: str) -> Parameter:
    label = f"the cost of {form} against a description"
    return Parameter(name, label, "cost", Prior("LogNormal", (0, 1.5)), neutral=1, pooled=True)


OUTCOMES = {
    "zero": Outcome(("zero", "overt"), zero_or_overt, "logit P(zero) = rationality·log L + log C"),
    "form": Outcome(
        ("zero", "pronoun", "name", "description"),
        four_forms,
        "P(zero : pronoun : name : description) ∝ "
        "L^rationality·C : L_pronoun^rationality / pronoun_cost : 1 / name_cost : 1",
        (
            _form_cost("pronoun_cost", "a pronoun"),
            _form_cost("name_cost", "a repeated name"),
            _form_cost("new_name_cost", "a new name"),
        ),
    ),
}
