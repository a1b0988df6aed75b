"""The speakers. Equations are numbered as in Chen et al. (2018), and docs/speakers.md shows how to write another.

A speaker is given `choices` and `salience` (see functions.py). Its other arguments are parameters, except for
`overt_cost`, which is the model's cost function at each choice. It returns the log odds of a zero, or a dict that has
them under "zero", beside any steps that `fit.choices` should show. A formula and terms are added to those log odds.
"""

from collections.abc import Collection
from dataclasses import replace

from bayes_zp.deferred import Array, jnp
from bayes_zp.model.functions import Choices, Equation, Salience
from bayes_zp.model.parameters import Parameter
from bayes_zp.model.priors import Prior


def paper(
    choices: Choices,
    salience: Salience,
    dropping_ratio: Array,
    overt_cost: Array,
    rationality: Array,
    trust: Array | None = None,
    listener_floor: Array | None = None,
) -> dict[str, Array]:
    """logit P(zero) = rationality·log L + log C"""
    L = counts = counts_listener(salience, choices.participant, dropping_ratio)  # Eq. 5 and 6
    if trust is not None:  # a listener's score is mixed in, where there is one
        L = trust * jnp.where(jnp.isnan(choices.score), counts, choices.score) + (1 - trust) * counts
    floor = 0 if listener_floor is None else listener_floor
    L = floor + (1 - floor) * L

    # Eq. 3: P(form) ∝ L(form)^rationality / C(form). A zero costs 1, and an overt form is always understood.
    steps = {"zero": jnp.log(informativeness(L, rationality) * overt_cost), "L": L, "C": overt_cost}
    if trust is not None:
        steps |= {"L_counts": counts, "share_of_L": jnp.nan_to_num((1 - floor) * trust * choices.score / L)}
    return steps


def counts_listener(salience: Salience, participant: Array, dropping_ratio: Array) -> Array:
    """L, the chance that a zero is understood: Eq. 5 for a participant and Eq. 6 for any other referent."""
    own = jnp.where(participant, 1.0, dropping_ratio) * salience.own
    everyone = own + salience.participants + dropping_ratio * salience.others
    return own / jnp.where(everyone > 0, everyone, 1.0)  # without smoothing, an empty history gives 0


def informativeness(listener: Array, rationality: Array) -> Array:
    """L^rationality, with a gradient that stays finite where L is 0."""
    if isinstance(rationality, float) and rationality in (0, 1):
        return listener if rationality else jnp.ones_like(listener)
    return jnp.where(listener > 0, jnp.exp(rationality * log_where_positive(listener)), 0.0)


def log_where_positive(listener: Array) -> Array:
    return jnp.log(jnp.where(listener > 0, listener, 1.0))


def four_forms(
    choices: Choices,
    salience: Salience,
    dropping_ratio: Array,
    overt_cost: Array,
    rationality: Array,
    pronoun_cost: Array,
    name_cost: Array,
    new_name_cost: Array,
    trust: Array | None = None,
    listener_floor: Array | None = None,
) -> dict[str, Array]:
    """P(zero : pronoun : name : description) ∝
    L^rationality·C : L_pronoun^rationality / pronoun_cost : 1 / name_cost : 1"""
    # A pronoun rules out referents of another person, number, gender or animacy. Names are always understood.
    L_pronoun = salience.own / (salience.own + salience.competitors)
    return paper(choices, salience, dropping_ratio, overt_cost, rationality, trust, listener_floor) | {
        "pronoun": jnp.log(informativeness(L_pronoun, rationality) / pronoun_cost),
        "name": jnp.log(1 / jnp.where(choices.named, name_cost, new_name_cost)),
    }


def regression(choices: Choices, salience: Salience, rationality: Array | None = None) -> dict[str, Array]:
    """logit P(zero) = X·β, plus rationality·log(score) if there are scores"""
    L = jnp.where(jnp.isnan(choices.score), 1.0, choices.score)
    return {"zero": jnp.log(informativeness(L, 0.0 if rationality is None else rationality)), "L": L, "C": 1.0}


OUTCOMES = {"zero": ("zero", "overt"), "form": ("zero", "pronoun", "name", "description")}
"""The forms that a speaker chooses among. Log odds are against the last."""
SPEAKERS = {
    "paper": {"zero": Equation(paper, given=2), "form": Equation(four_forms, given=2)},
    "regression": {"zero": Equation(regression, given=2)},
}
LISTENERS = ("counts", "cues", "literal", "neural", "supplied")
"""All but the first have a score for each choice."""

_SHARE, _FORM = Prior("Beta", (1, 1)), Prior("LogNormal", (0, 1.5))
RATIONALITY = Parameter(
    "rationality",
    "how much being understood matters",
    "listener",
    Prior("LogNormal", (0, 0.5)),
    "positive",
    0,
    1.0,
    closed=True,
)
SLOPE_OF_SCORES = replace(RATIONALITY, prior=Prior("Normal", (0, 2.5)), domain="real", fixed=None, pooled=True)
"""In a regression the rationality is a coefficient like any other, so it may be 0 or below."""
TRUST = Parameter("trust", "the weight of the scores", "listener", _SHARE, "unit", 0, closed=True)
FLOOR = Parameter("listener_floor", "the least chance of being understood", "listener", _SHARE, "unit", 0, closed=True)
PARAMETERS = (
    Parameter(
        "dropping_ratio",
        "the weight of a third person against a first or second",
        "salience",
        Prior("LogNormal", (-1, 1.5)),
        neutral=1,
        pooled=True,
    ),
    RATIONALITY,
    TRUST,
    FLOOR,
    Parameter("pronoun_cost", "the cost of a pronoun against a description", "cost", _FORM, neutral=1, pooled=True),
    Parameter("name_cost", "the cost of a repeated name against a description", "cost", _FORM, neutral=1, pooled=True),
    Parameter("new_name_cost", "the cost of a new name against a description", "cost", _FORM, neutral=1, pooled=True),
)


def overshadowed(rows: Collection[Parameter]) -> list[str]:
    """The salience's parameters, if there are scores. These can stand in for the counts of participants, or for those
    of others, so the data say little about such a parameter, and each way has a mode of its own."""
    has_scores = any(row.name == TRUST.name and row.fixed != 0 for row in rows)
    return [row.name for row in rows if row.kind == "salience" and has_scores]
