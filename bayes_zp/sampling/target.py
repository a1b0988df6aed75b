"""What the sampler needs of a model and its data."""

from typing import Any, Protocol, runtime_checkable

from bayes_zp.deferred import Array
from bayes_zp.model.parameters import ParameterTable, Values

Arrays = Any
"""The data as a named tuple of arrays. Its `observed` has one entry for each observation, and its `groups` holds each
grouping's group numbers."""


@runtime_checkable
class Target(Protocol):
    """A model. It must be a frozen dataclass, since compiled code is kept by its shape (see tracing.py)."""

    @property
    def table(self) -> ParameterTable: ...

    def generate(self, arrays: Arrays, /) -> None:
        """A NumPyro model whose observed sites have a `ChoiceRule`."""

    def likelihood(self, arrays: Arrays, values: Values, /) -> Array:
        """The probability of each observation."""


@runtime_checkable
class Data(Protocol):
    """The data in a compressed form, which is accurate over some range of the parameters."""

    @property
    def arrays(self) -> Arrays: ...

    @property
    def rank(self) -> int:
        """The time that the density takes grows with it."""

    def error(self, draws: Values) -> float: ...


@runtime_checkable
class DataSource(Protocol):
    size: int
    accepted_error: float

    def coarse(self) -> Data:
        """Good enough to find the mode."""

    def accurate(self, draws: Values, margin: int = 0) -> Data:
        """Within the accepted error at these draws. A larger margin covers more around them."""

    def cheap(self, draws: Values) -> Data:
        """Good enough to propose moves among these draws."""
