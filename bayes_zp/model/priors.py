"""Priors, and how one is read from text such as `LogNormal(0, 1)`."""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayes_zp.deferred import dist, jax, stats
from bayes_zp.errors import InputError

# NumPyro's families, with SciPy's twins for quantiles. The arguments have NumPyro's names and order.
FAMILIES: dict[str, Callable[..., Any]] = {
    "Normal": lambda loc, scale: stats.norm(loc, scale),
    "LogNormal": lambda loc, scale: stats.lognorm(scale, scale=math.exp(loc)),
    "HalfNormal": lambda scale: stats.halfnorm(scale=scale),
    "Cauchy": lambda loc, scale: stats.cauchy(loc, scale),
    "HalfCauchy": lambda scale: stats.halfcauchy(scale=scale),
    "StudentT": lambda df, loc, scale: stats.t(df, loc, scale),
    "Exponential": lambda rate: stats.expon(scale=1 / rate),
    "Gamma": lambda concentration, rate: stats.gamma(concentration, scale=1 / rate),
    "InverseGamma": lambda concentration, rate: stats.invgamma(concentration, scale=rate),
    "Beta": lambda concentration1, concentration0: stats.beta(concentration1, concentration0),
    "Uniform": lambda low, high: stats.uniform(low, high - low),
    "LKJ": lambda concentration: stats.beta(concentration, concentration, -1, 2),  # of a single correlation
}
WIDTHS = {"scale": 2.0, "rate": 0.5, "concentration": 0.5}
"""What `widened` multiplies each kind of argument by."""


def _argument_names(family: str) -> tuple[str, ...]:
    return FAMILIES[family].__code__.co_varnames


@dataclass(frozen=True)
class Prior:
    """One of FAMILIES with its arguments, as in `Prior("LogNormal", (0, 1))`.

    Any other NumPyro distribution is held as `other`, with the bounds of its `support`. A saved fit cannot hold such
    an object, and keeps only its name and its bounds.
    """

    family: str
    arguments: tuple[float, ...] = ()
    support: tuple[float, float] | None = None
    other: Any = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{self.family}({'…' if self.support else ', '.join(f'{x:.12g}' for x in self.arguments)})"

    def distribution(self) -> Any:
        if self.support and self.other is None:
            raise InputError(f"a saved fit does not keep the prior {self}; give it again")
        arguments = [1.0 * each for each in self.arguments]
        if self.family == "LKJ":
            stretch = dist.transforms.AffineTransform(-1.0, 2.0, dist.constraints.unit_interval)
            return dist.TransformedDistribution(dist.Beta(*arguments * 2), stretch)
        return self.other or getattr(dist, self.family)(*arguments, validate_args=False)

    def quantiles(self, probabilities: Any) -> np.ndarray:
        if self.support:
            return np.quantile(
                np.asarray(self.distribution().sample(jax.random.key(0), (100_000,)), float), probabilities
            )
        return FAMILIES[self.family](*self.arguments).ppf(probabilities)

    def log_density(self, values: np.ndarray) -> np.ndarray:
        if self.support:
            return np.asarray(self.distribution().log_prob(values))
        return FAMILIES[self.family](*self.arguments).logpdf(values)

    def widened(self) -> "Prior":
        """Twice as wide, on the log scale for a LogNormal. A Gamma's variance doubles, and a bounded prior stays."""
        if self.support or np.isfinite(self.bounds).all():
            return self
        pairs = zip(_argument_names(self.family), self.arguments, strict=True)
        return Prior(self.family, tuple(value * WIDTHS.get(name, 1) for name, value in pairs))

    @property
    def has_lower_bound(self) -> bool:
        """Unlike `bounds`, this needs no arguments, so compiled code may ask it."""
        return self.support[0] > -math.inf if self.support else self.family not in ("Normal", "Cauchy", "StudentT")

    @property
    def bounds(self) -> tuple[float, float]:
        return self.support or FAMILIES[self.family](*self.arguments).support()


def to_prior(name: str, given: Any) -> Prior:
    """From text or a NumPyro distribution."""
    if isinstance(given, Prior):
        return given
    if isinstance(given, str):
        return _parse(name, given)
    if not isinstance(given, dist.Distribution) or given.shape() != () or given.is_discrete:
        raise InputError(f"the prior of {name} must be a continuous NumPyro distribution of one number, or its text")
    family = type(given).__name__
    if family in FAMILIES and type(given) is getattr(dist, family):
        return Prior(family, tuple(float(getattr(given, argument)) for argument in _argument_names(family)))
    low, high = getattr(given.support, "lower_bound", -math.inf), getattr(given.support, "upper_bound", math.inf)
    return Prior(family, support=(float(low), float(high)), other=given)


def _parse(name: str, text: str) -> Prior:
    """Read `LogNormal(0, 1)` without running it."""
    problem = f"cannot read the prior {text!r} of {name}"
    try:
        node = ast.parse(text.strip().replace("−", "-"), mode="eval").body
        assert isinstance(node, ast.Call)
        family = {each.lower(): each for each in FAMILIES}[ast.unparse(node.func).lower()]
        names = _argument_names(family)
        given = [*zip(names, node.args, strict=False), *((keyword.arg, keyword.value) for keyword in node.keywords)]
        values = {argument: float(ast.literal_eval(value)) for argument, value in given}
    except (SyntaxError, AssertionError, KeyError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        raise InputError(f"{problem}; write one of {', '.join(FAMILIES)} with numbers, as in LogNormal(0, 1)") from None
    if set(values) != set(names) or len(node.args) + len(node.keywords) != len(names):
        raise InputError(f"{problem}; write {family}({', '.join(names)})")
    prior = Prior(family, tuple(values[argument] for argument in names))
    try:
        proper = np.isfinite(prior.arguments).all() and np.isfinite(prior.quantiles(0.5))
    except ArithmeticError:
        proper = False
    if not proper:
        raise InputError(f"{problem}; these arguments give no distribution")
    return prior
