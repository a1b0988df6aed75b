"""What the speaker knows at each choice, as arrays."""

from typing import NamedTuple

from jaxtyping import Array, Bool, Float, Int

FORMS = ("zero", "pronoun", "name", "description")


class Choices(NamedTuple):
    """One entry a choice. The entries lie on a grid of `rows` × `width`; treat them element by element.

    Only `form` knows the outcome. A user's cost function may read the first seven fields.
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
    score: Float[Array, "rows width"]
    """L_zpr2, or NaN where there is none."""
    features: Float[Array, "rows factors width"]
    """The exponent of each of the cost's factors."""
    groups: tuple[Int[Array, "rows #width"], ...]
    """Each grouping's group number; one a row, where rows do not mix groups."""
    anchors: Float[Array, " anchors"]
    counts: Float[Array, "rows anchors channels width"]
    """The history's mentions by distance (see anchors.py) and by kind (see history.py)."""
    observed: Bool[Array, "rows width"]
    """False for padding and for held-out choices."""
    form: Int[Array, "rows width"]
    """An index into FORMS; in a binary model, 0 or 1."""
