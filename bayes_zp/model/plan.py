"""A model as it applies to one corpus: exactly which parameters there are. Hashable, so compiled code is reused."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from jaxtyping import Array

from bayes_zp.model.priors import Domain, Prior

Values = Mapping[str, Any]
"""Parameter values by name."""


def parameters_of(function: Callable[..., Array]) -> tuple[str, ...]:
    """A salience or cost function names its parameters by its arguments after the first."""
    return tuple(inspect.signature(function).parameters)[1:]


def call(function: Callable[..., Array], first: Any, values: Values) -> Array:
    return function(first, **{name: values[name] for name in parameters_of(function)})


def slug(text: str) -> str:
    """The user's text as part of a parameter's name."""
    return re.sub(r"\W+", "_", text).strip("_") or "_"


class Grouping(NamedTuple):
    """A column whose groups have their own values of some parameters."""

    column: str
    parameters: tuple[str, ...]
    size: int

    @property
    def offsets(self) -> str:
        """The name of the groups × parameters array of offsets from the population's values."""
        return f"offsets_{slug(self.column)}"

    def spread(self, parameter: str) -> str:
        return f"{parameter}_sd_{slug(self.column)}"

    def values(self, parameter: str) -> str:
        return f"{parameter}_by_{slug(self.column)}"


@dataclass(frozen=True)
class Plan:
    salience: Callable[..., Array]
    cost_function: Callable[..., Array]
    outcome: str
    neural: bool
    weighs_subjects: bool
    factors: tuple[str, ...]
    """The parameters that multiply the cost, in the order of `Choices.features`."""
    groupings: tuple[Grouping, ...]
    free: tuple[tuple[str, Prior, Domain], ...]
    fixed: tuple[tuple[str, float], ...]

    @cached_property
    def priors(self) -> dict[str, Prior]:
        return {name: prior for name, prior, _ in self.free}

    @cached_property
    def domains(self) -> dict[str, Domain]:
        return {name: domain for name, _, domain in self.free}

    @cached_property
    def salience_parameters(self) -> tuple[str, ...]:
        return parameters_of(self.salience)
