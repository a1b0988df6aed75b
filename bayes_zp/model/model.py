"""`Model`: the user's choice of salience, cost, terms, groups and priors."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from jaxtyping import Array
from numpyro.distributions import Distribution

from bayes_zp.corpus import Corpus
from bayes_zp.errors import InputError, require_known
from bayes_zp.model.cost import COST_FUNCTIONS
from bayes_zp.model.plan import parameters_of, slug
from bayes_zp.model.priors import BOUNDS, DEFAULT_PRIORS, FACTOR_PRIOR, SPREAD_PRIOR, Domain, Prior, domain_of, to_prior
from bayes_zp.model.salience import SALIENCES
from bayes_zp.model.terms import PRESETS, TERMS

Function = Callable[..., Array]
FORM_COSTS = ("pronoun_cost", "name_cost", "new_name_cost")
MAY_BE_ZERO = ("smoothing", "rationality", "window", "decay_exponent")


def _names(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))


class Model:
    """A speaker. The default is that of Chen et al. (2018), with priors in place of their fixed values.

    Args:
        salience: `recency`, `window`, `whole`, `power`, or a function `(distance, parameter, ...)`.
        cost_function: `global`, `local`, `power`, `exponential`, `centering`, `constant`, or a function
            `(choices, parameter, ...)`. A function's arguments after the first name its parameters.
        priors: by parameter, a NumPyro distribution or its text, such as `"LogNormal(0, 1)"`.
        fixed: by parameter, a value that is not inferred.
        terms: additions to the paper's speaker; `preset="extended"` turns on the recommended ones.
        predictors: columns of the mention table that multiply the cost.
        by: columns whose groups get their own parameters, partially pooled: `"language"` or `"speaker:cost,decay"`.
        outcome: `zero` for zero against overt, or `form` for zero, pronoun, name and description.
    """

    def __init__(
        self,
        *,
        salience: str | Function = "recency",
        cost_function: str | Function = "global",
        priors: Mapping[str, str | Distribution] | None = None,
        fixed: Mapping[str, float] | None = None,
        terms: str | Iterable[str] = (),
        preset: str = "paper",
        predictors: str | Iterable[str] = (),
        by: str | Iterable[str] = (),
        outcome: str = "zero",
    ) -> None:
        for kind, choice, known in (
            ("salience", salience, SALIENCES),
            ("cost function", cost_function, COST_FUNCTIONS),
        ):
            if not callable(choice):
                require_known(kind, choice, known)
        require_known("preset", preset, PRESETS)
        require_known("outcome", outcome, ("zero", "form"))
        for term in _names(terms):
            require_known("term", term, TERMS)
        self.salience, self.cost_function, self.outcome = salience, cost_function, outcome
        self.terms = tuple(term for term in TERMS if term in (*PRESETS[preset], *_names(terms)))
        self.predictors, self.by = _names(predictors), _names(by)
        self.priors = {name: to_prior(name, prior) for name, prior in (priors or {}).items()}
        self.fixed = dict(fixed or {})
        self._check_settings()

    @property
    def _salience(self) -> Function:
        return self.salience if callable(self.salience) else SALIENCES[self.salience]

    @property
    def _cost(self) -> Function:
        return self.cost_function if callable(self.cost_function) else COST_FUNCTIONS[self.cost_function]

    @property
    def _factors(self) -> tuple[str, ...]:
        return tuple(name for term in self.terms if TERMS[term].features for name in TERMS[term].parameters)

    @property
    def _parameters(self) -> tuple[str, ...]:
        """All but those that depend on the data: `trust`, predictors' factors and groups' spreads."""
        return _names(
            (
                "dropping_ratio",
                *parameters_of(self._salience),
                *parameters_of(self._cost),
                "smoothing",
                "rationality",
                *(name for term in self.terms for name in TERMS[term].parameters),
                *(FORM_COSTS if self.outcome == "form" else ()),
            )
        )

    @property
    def _fixed(self) -> dict[str, float]:
        """The user's fixed values, and those fixed by default."""
        fixed = {"window": 1.0} if "window" in self._parameters else {}
        if "rationality" not in (*self.terms, *self.priors):
            fixed["rationality"] = 1.0
        return fixed | self.fixed

    def _is_spread(self, name: str) -> bool:
        return any(name.endswith(f"_sd_{slug(by.partition(':')[0])}") for by in self.by)

    def _is_factor(self, name: str) -> bool:
        return name in self._factors or any(name.startswith(f"cost_{slug(column)}") for column in self.predictors)

    def _takes(self, name: str) -> bool:
        return name in (*self._parameters, "trust") or self._is_spread(name) or self._is_factor(name)

    def _prior(self, name: str) -> Prior:
        if name in self.priors:
            return self.priors[name]
        if self._is_spread(name):
            return to_prior(name, SPREAD_PRIOR)
        if name not in DEFAULT_PRIORS and not self._is_factor(name):
            raise InputError(f"{name} needs a prior or a fixed value, as in priors={{'{name}': 'Normal(0, 1)'}}")
        return to_prior(name, DEFAULT_PRIORS.get(name, FACTOR_PRIOR))

    def _domain(self, name: str) -> Domain:
        if name == "window" or self._is_spread(name) or self._is_factor(name):
            return "positive"
        return domain_of(name, self.priors.get(name))

    def _check_settings(self) -> None:
        for name in (*self.priors, *self.fixed):
            if not self._takes(name):
                raise InputError(f"this model has no parameter {name!r}; it has {', '.join(self._parameters)}")
            if name in self.priors and name in self.fixed:
                raise InputError(f"{name} is both fixed and given a prior")
        if "window" in self.priors:
            raise InputError("window can only be fixed")
        for name, prior in self.priors.items():
            low, high = BOUNDS[self._domain(name)]
            if prior.bounds[0] < low or prior.bounds[1] > high:
                raise InputError(f"{name} lies between {low} and {high}, but its prior {prior} reaches beyond")
        for name, given in self.fixed.items():
            try:
                self.fixed[name] = value = float(given)
            except (TypeError, ValueError):
                raise InputError(f"{name} cannot be fixed at {given!r}, which is no number") from None
            low, high = BOUNDS[self._domain(name)]
            at_edge = value in (low, high) and name not in (*MAY_BE_ZERO, "trust")
            if not math.isfinite(value) or not low <= value <= high or at_edge:
                raise InputError(f"{name} cannot be fixed at {value:g}; it lies between {low} and {high}")
        for name in self._parameters:
            if name not in self._fixed:
                self._prior(name)

    def replace(self, **changes: Any) -> "Model":
        """A copy with some arguments changed."""
        return Model(**(vars(self) | changes))

    def to_numpyro(self, corpus: Corpus, scores: Any = None) -> Callable[..., None]:
        """The bare NumPyro model of a corpus, for `MCMC`, `SVI` or `Predictive`.

        Call it with `condition=False` to draw the site `form` (0 is a zero) in place of observing it. The choices lie
        on a padded grid there. Turn on `jax_enable_x64` before sampling.
        """
        from bayes_zp.model.design import Design
        from bayes_zp.model.speaker import generate

        design = Design.of(self, corpus, scores)
        return partial(generate, design.plan, design.choices(design.anchors_for_prior(1e-11)))

    def _label(self, part: str) -> str:
        choice = getattr(self, part)
        return getattr(choice, "__name__", "custom") if callable(choice) else choice

    def __repr__(self) -> str:
        def formula(part: str, function: Function) -> str:
            if callable(getattr(self, part)):
                return f"{self._label(part)}({', '.join(inspect.signature(function).parameters)})"
            return f"{inspect.getdoc(function)}    ({self._label(part)})"

        factors = [*self._factors, *(f"cost_{slug(column)}" for column in self.predictors)]
        lines = [
            f"k(d) = {formula('salience', self._salience)}",
            "L    = w·own / (w·own + participants + dropping_ratio·others)",
            "       each sum is smoothing + Σ k(d); w = 1 for a participant, else dropping_ratio",
            f"C    = {formula('cost_function', self._cost)}",
            *([f"       times, where they apply: {', '.join(factors)}"] if factors else []),
            "logit P(zero) = rationality·log L + log C"
            if self.outcome == "zero"
            else "P(zero : pronoun : name : description) ∝ "
            "L^rationality·C : L_pronoun^rationality / pronoun_cost : 1 / name_cost : 1",
            "",
            *(
                f"{name} = {self._fixed[name]:g}" if name in self._fixed else f"{name} ~ {self._prior(name)}"
                for name in self._parameters
            ),
            *(f"partially pooled by {by}" for by in self.by),
        ]
        return "\n".join(lines)
