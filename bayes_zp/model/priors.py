"""Priors: the defaults, and how one is written down."""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import jax
import numpy as np
import numpyro.distributions as dist
from scipy import stats

from bayes_zp.errors import InputError

Domain = Literal["positive", "unit", "real"]

DEFAULT_PRIORS = {
    "dropping_ratio": "LogNormal(-1, 1.5)",
    "decay": "LogNormal(0, 1)",
    "cost": "LogNormal(0, 1)",
    "smoothing": "LogNormal(-3, 1.5)",
    "trust": "Beta(1, 1)",
    "decay_exponent": "LogNormal(0, 1)",
    "length_exponent": "Normal(0.5, 0.5)",
    "length_slope": "Normal(0, 0.5)",
    "retain": "LogNormal(0, 0.5)",
    "smooth_shift": "LogNormal(0, 0.5)",
    "rough_shift": "LogNormal(0, 0.5)",
    "no_center": "LogNormal(0, 0.5)",
    "rationality": "LogNormal(0, 0.5)",
    "subject_salience": "LogNormal(0, 1)",
    "pronoun_cost": "LogNormal(0, 1.5)",
    "name_cost": "LogNormal(0, 1.5)",
    "new_name_cost": "LogNormal(0, 1.5)",
}
FACTOR_PRIOR = "LogNormal(0, 1)"
SPREAD_PRIOR = "HalfNormal(1)"
BOUNDS: dict[Domain, tuple[float, float]] = {"positive": (0, math.inf), "unit": (0, 1), "real": (-math.inf, math.inf)}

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
}


def _argument_names(family: str) -> tuple[str, ...]:
    return FAMILIES[family].__code__.co_varnames


@dataclass(frozen=True)
class Prior:
    """One of FAMILIES with its arguments, or else any NumPyro distribution of one number, with its support's bounds.

    Of the second kind a saved fit keeps only the name and the bounds.
    """

    family: str
    arguments: tuple[float, ...] = ()
    support: tuple[float, float] | None = None
    other: dist.Distribution | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{self.family}({'…' if self.support else ', '.join(f'{x:.12g}' for x in self.arguments)})"

    def distribution(self) -> dist.Distribution:
        if self.support and self.other is None:
            raise InputError(f"a saved fit does not keep the prior {self}; give it again")
        return self.other or getattr(dist, self.family)(*self.arguments)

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

    @property
    def bounds(self) -> tuple[float, float]:
        return self.support or FAMILIES[self.family](*self.arguments).support()


def to_prior(name: str, given: "str | Prior | dist.Distribution") -> Prior:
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


def domain_of(name: str, prior: Prior | None) -> Domain:
    """Where a parameter lives. A user's own parameter lives where its prior does."""
    if name == "trust":
        return "unit"
    if name in DEFAULT_PRIORS:
        return "real" if DEFAULT_PRIORS[name].startswith("Normal") else "positive"
    return "positive" if prior is not None and prior.bounds[0] >= 0 else "real"
