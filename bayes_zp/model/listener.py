"""L: the probability that the listener finds the referent."""

from typing import NamedTuple

from bayes_zp.deferred import Array, jnp
from bayes_zp.model.parameters import Parameter, Values
from bayes_zp.model.priors import Prior


class Salience(NamedTuple):
    """Sums of k(d) over a choice's history, each starting from `smoothing`."""

    own: Array
    """Mentions of the referent."""
    participants: Array
    """Other referents' first and second person mentions."""
    others: Array
    """All the rest."""
    competitors: Array | None = None
    """Other referents' mentions that the same pronoun could stand for."""


def at_opening(salience: Salience, opening: Array) -> Salience:
    """Before the first mention a zero could mean anyone. Smoothing alone would give every referent a third."""
    return salience._replace(others=salience.others + opening)


def counts_listener(salience: Salience, participant: Array, dropping_ratio: Array) -> Array:
    """Eq. 5 for a participant and Eq. 6 for any other referent."""
    own = jnp.where(participant, 1.0, dropping_ratio) * salience.own
    everyone = own + salience.participants + dropping_ratio * salience.others
    return own / jnp.where(everyone > 0, everyone, 1.0)  # without smoothing, an empty history gives 0


def scored_listener(counts: Array, score: Array, trust: Array) -> Array:
    """A mixture of a listener's score and the counts. Where there is no score, it is the counts alone."""
    return trust * jnp.where(jnp.isnan(score), counts, score) + (1 - trust) * counts


def with_floor(listener: Array, listener_floor: Array) -> Array:
    """Some zeros are understood however faint their referent is."""
    return listener_floor + (1 - listener_floor) * listener


def share_of_score(score: Array, listener: Array, parameters: Values) -> Array:
    """The share of L that the score supplies."""
    return jnp.nan_to_num((1 - parameters.get("listener_floor", 0)) * parameters["trust"] * score / listener)


def pronoun_listener(salience: Salience) -> Array:
    """A pronoun rules out every referent of another person, number, gender or animacy."""
    assert salience.competitors is not None
    return salience.own / (salience.own + salience.competitors)


DROPPING_RATIO = Parameter(
    "dropping_ratio",
    "the weight of a third person against a first or second",
    "salience",
    Prior("LogNormal", (-1, 1.5)),
    neutral=1,
    pooled=True,
)
SMOOTHING = Parameter(
    "smoothing", "salience before any mention", "salience", Prior("LogNormal", (-3, 1.5)), neutral=0, closed=True
)
TRUST = Parameter("trust", "the weight of the scores", "listener", Prior("Beta", (1, 1)), "unit", 0, closed=True)
FLOOR = Parameter(
    "listener_floor", "the least chance of being understood", "listener", Prior("Beta", (1, 1)), "unit", 0, closed=True
)

LISTENERS: dict[str, tuple[Parameter, ...]] = {"counts": (), "cues": (TRUST,), "literal": (TRUST,), "neural": (TRUST,)}
"""Each listener's extra parameters, beyond those of the counts listener."""
