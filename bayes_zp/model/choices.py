"""What the speaker knows at each choice, as arrays. design/design.py makes them from a corpus."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

from jaxtyping import Bool, Float, Int

from bayes_zp.deferred import Array
from bayes_zp.model.equation import Equation
from bayes_zp.model.listener import Salience
from bayes_zp.model.parameters import Values


@runtime_checkable
class Histories(Protocol):
    """Implemented by `CountsByDistance` in design/weighted_sums.py."""

    def salience(self, weight: Equation, parameters: Values) -> Salience:
        """For each choice, smoothing + Σ weight(distance) over its earlier mentions."""


@runtime_checkable
class Features(Protocol):
    """Implemented by `FeatureArray` in design/weighted_sums.py."""

    def weighted_sum(self, slopes: list[Array]) -> Array:
        """For each choice, Σ slope·feature. A feature is a number, or 1 where its factor applies and 0 elsewhere."""


class Choices(NamedTuple):
    """Each array has one entry for each choice. They lie on a grid of rows × width; treat them element by element.

    A cost function may read the first eight fields. Only `form` knows the outcome.
    """

    mean_length: Float[Array, "rows width"]
    """The corpus's mean length of an overt mention; the language's, in a pooled model."""
    local_length: Float[Array, "rows width"]
    """The mean length of the referent's overt mentions in the history, or `mean_length` if there are none."""
    participant: Bool[Array, "rows width"]
    subject: Bool[Array, "rows width"]
    distance: Float[Array, "rows width"]
    """Sentences since the referent's last mention; infinite for a first mention."""
    transition: Int[Array, "rows width"]
    """0 continue, 1 retain, 2 smooth shift, 3 rough shift, 4 no centre."""
    named: Bool[Array, "rows width"]
    """Whether the history holds a name of the referent."""
    columns: Any
    """The user's own columns that the model names: `columns["age"]`, or `columns["mood"]["asks"]` for a level."""
    score: Float[Array, "rows width"]
    """The listener's score, or NaN where there is none."""
    opening: Float[Array, "rows width"]
    """1 where nothing has been mentioned yet, and else 0."""
    features: Features
    histories: Histories
    groups: tuple[Int[Array, "rows #width"], ...]
    """For each grouping, the number of the choice's group. Where no row mixes groups, there is one number a row."""
    observed: Bool[Array, "rows width"]
    """False for padding and for held-out choices."""
    form: Int[Array, "rows width"]
    """The form that was used, as an index into the outcome's forms. 0 is the zero."""
