"""The parameter table: all that is known about each parameter before the data are seen. A fit stores its table."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Literal, NamedTuple

from bayes_zp.model.priors import Prior

Values = dict[str, Any]
"""Parameter values by name. Draws have one more axis in front."""
Kind = Literal["speaker", "salience", "listener", "cost", "factor", "coefficient", "spread", "correlation"]
Domain = Literal["positive", "unit", "real", "signed"]
BOUNDS: dict[Domain, tuple[float, float]] = {
    "positive": (0, math.inf),
    "unit": (0, 1),
    "real": (-math.inf, math.inf),
    "signed": (-1, 1),
}
INTERCEPT = "Intercept"


@dataclass(frozen=True)
class Parameter:
    """One row of the table."""

    name: str
    label: str
    """What it is, in plain words."""
    kind: Kind
    prior: Prior | None
    domain: Domain = "positive"
    neutral: float | None = None
    """The value at which it has no effect, if there is one."""
    fixed: float | None = None
    """Its value, if it is not inferred."""
    pooled: bool = False
    """Whether `by="language"` gives each group a value of its own, when no parameters are listed."""
    closed: bool = False
    """Whether it may be fixed at an end of its domain, such as 0."""
    unit: float = 1.0
    """For a coefficient, how much of it changes the log odds by about 1."""

    def __str__(self) -> str:
        return f"{self.name} ~ {self.prior}" if self.fixed is None else f"{self.name} = {self.fixed:g}"


def factor(name: str, label: str) -> Parameter:
    """A parameter that multiplies the cost, and so the odds of a zero, where it applies."""
    return Parameter(name, label, "factor", Prior("LogNormal", (0, 1)), neutral=1, pooled=True)


def slug(text: str) -> str:
    """The user's text as part of a parameter's name."""
    return re.sub(r"\W+", "_", text).strip("_") or "_"


def storable(name: str) -> str:
    """netCDF takes a slash for a path, so a parameter's name has the division slash in its place."""
    return name.replace("/", "\u2215")


class Grouping(NamedTuple):
    """A column whose groups have their own values of some parameters."""

    column: str
    stem: str
    """The column as it is spelt within parameters' names."""
    parameters: tuple[str, ...]
    size: int
    separate: bool = False
    """Whether the data inform each of a group's parameters by itself. The sampler then takes a quicker way."""
    blocks: tuple[tuple[str, ...], ...] = ()
    """Sets of parameters whose offsets are correlated, each in the order of `parameters`."""

    @property
    def offsets(self) -> str:
        """The name of the groups × parameters array of offsets from the population's values."""
        return f"offsets_{self.stem}"

    @property
    def dimension(self) -> str:
        return f"{self.stem}_group"

    def spread(self, parameter: str) -> str:
        return f"{parameter}_sd_{self.stem}"

    def values(self, parameter: str) -> str:
        return f"{parameter}_by_{self.stem}"

    @property
    def names(self) -> set[str]:
        """All that it adds to a fit."""
        return {self.offsets, self.dimension, *map(self.spread, self.parameters), *map(self.values, self.parameters)}

    def spread_row(self, parameter: str, unit: float = 1) -> Parameter:
        label = f"how much {parameter} varies by {self.column}"
        return Parameter(self.spread(parameter), label, "spread", Prior("HalfNormal", (unit,)), neutral=0)

    def correlation(self, one: str, other: str, partial: bool = False) -> str:
        return f"{'partial_' * partial}cor({one}, {other} | {self.stem})"

    def correlation_rows(self, concentration: float) -> Iterator[Parameter]:
        """An LKJ prior as independent priors on partial correlations (Lewandowski, Kurowicka and Joe 2009).

        Each pair's is given the parameters before it, so the first parameter's are plain correlations.
        """
        for block in self.blocks:
            for (given, one), (_, other) in combinations(enumerate(block), 2):
                label = f"the {'partial ' * (given > 0)}correlation of {one} and {other} by {self.column}"
                prior = Prior("LKJ", (concentration + (len(block) - 2 - given) / 2,))
                yield Parameter(self.correlation(one, other, given > 0), label, "correlation", prior, "signed", 0)


@dataclass(frozen=True)
class ParameterTable:
    """The parameters of one model on one corpus. It is hashable, so that JAX compiles each model only once."""

    rows: tuple[Parameter, ...]
    groupings: tuple[Grouping, ...] = ()

    def __getitem__(self, name: str) -> Parameter:
        return self.by_name[name]

    def __contains__(self, name: str) -> bool:
        return name in self.by_name

    @cached_property
    def by_name(self) -> dict[str, Parameter]:
        return {row.name: row for row in self.rows}

    @cached_property
    def priors(self) -> dict[str, Prior]:
        """The parameters that are inferred."""
        return {row.name: row.prior for row in self.rows if row.prior and row.fixed is None}

    @cached_property
    def fixed(self) -> dict[str, float]:
        return dict(sorted((row.name, row.fixed) for row in self.rows if row.fixed is not None))

    @cached_property
    def factors(self) -> tuple[str, ...]:
        """The parameters that have a feature: factors, and a formula's coefficients."""
        return tuple(row.name for row in self.rows if row.kind in ("factor", "coefficient"))

    @property
    def dimension(self) -> int:
        """How many numbers are inferred, the groups' included."""
        return len(self.priors) + sum(grouping.size * len(grouping.parameters) for grouping in self.groupings)

    def is_pooled(self, name: str) -> bool:
        return any(name in grouping.parameters for grouping in self.groupings)
