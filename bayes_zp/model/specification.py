"""What a user says about a model, checked, and the parameters that follow from it before any corpus is seen."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

from numpyro.distributions import Distribution

from bayes_zp.deferred import Array
from bayes_zp.errors import InputError, require_known, suggests_keywords
from bayes_zp.model import cost, salience
from bayes_zp.model.cost import COST_FUNCTIONS
from bayes_zp.model.equation import Equation
from bayes_zp.model.formula import parse
from bayes_zp.model.listener import DROPPING_RATIO, SMOOTHING, TRUST
from bayes_zp.model.outcomes import OUTCOMES
from bayes_zp.model.parameters import BOUNDS, Kind, Parameter, factor, slug, storable
from bayes_zp.model.priors import Prior, to_prior
from bayes_zp.model.salience import SALIENCES
from bayes_zp.model.terms import PRESETS, RATIONALITY, SUBJECT_SALIENCE, TERMS

Function = Callable[..., Array]
Names = str | Iterable[str]
BUILT_IN = {
    row.name: row
    for row in (
        *(DROPPING_RATIO, SMOOTHING, TRUST, RATIONALITY, SUBJECT_SALIENCE),
        *(*salience.PARAMETERS, *cost.PARAMETERS, *OUTCOMES["form"].parameters),
    )
}
"""The rows that a salience or cost function gets by naming them as its arguments."""
FUNCTIONS = ("salience", "cost_function")
"""The arguments of `Model` that may be functions of the user's."""
WHOLE_KINDS = ("coefficients", "spreads", "correlations")
"""Each takes one prior for all the parameters of its kind."""


def names_in(given: Names) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))


def name_of(choice: str | Function) -> str:
    """What a salience or cost function is called in file names and in the report."""
    return choice if isinstance(choice, str) else getattr(choice, "__name__", "custom").strip("<>")


class Specification:
    """The part of `Model` that needs no corpus. `Model` documents the arguments."""

    __slots__ = ("__dict__", "__weakref__", "_own_terms")  # so that `vars(model)` holds only keywords of `Model`

    @suggests_keywords
    def __init__(
        self,
        *,
        salience: str | Function = "recency",
        cost_function: str | Function = "global",
        priors: Mapping[str, str | Prior | Distribution] | None = None,
        fixed: Mapping[str, float | str] | None = None,
        terms: Names = (),
        preset: str = "paper",
        predictors: Names = (),
        by: Names = (),
        outcome: str = "zero",
        formula: str | None = None,
        columns: Names = (),
    ) -> None:
        self._own_terms = names_in(terms)
        require_known("preset", preset, PRESETS)
        require_known("outcome", outcome, OUTCOMES)
        for term in self._own_terms:
            require_known("term", term, TERMS)
        self.salience, self.cost_function, self.preset, self.outcome = salience, cost_function, preset, outcome
        self.terms = tuple(term for term in TERMS if term in (*PRESETS[preset], *self._own_terms))
        self.predictors, self.by = names_in(predictors), names_in(by)
        self.formula, self.columns = formula, names_in(columns)
        if formula is not None:
            parse(formula)
        if self.columns and not callable(cost_function):
            raise InputError("columns are for a cost function of your own; otherwise name them in a formula")
        self.priors = {storable(name): to_prior(name, prior) for name, prior in (priors or {}).items()}
        self.fixed = {storable(name): _number(name, value) for name, value in (fixed or {}).items()}
        rows = self.rows | {TRUST.name: self.with_settings(TRUST)}

        # The other parameters depend on the corpus, so their names are checked when it is fitted.
        for name in (*self.priors, *self.fixed):
            if name not in rows and not (self.predictors or self.by or formula):
                raise InputError(f"this model has no parameter {name!r}; it has {', '.join(self.rows)}")

    @property
    def salience_equation(self) -> Equation:
        return _equation("salience", self.salience, SALIENCES)

    @property
    def cost_equation(self) -> Equation:
        return _equation("cost function", self.cost_function, COST_FUNCTIONS)

    @property
    def rows(self) -> dict[str, Parameter]:
        """The parameter table's rows, less those that come with scores, predictors and groups."""
        first = [
            DROPPING_RATIO,
            *(replace(self._argument(name, "salience"), pooled=True) for name in self.salience_equation.parameters),
            *(self._argument(name, "cost") for name in self.cost_equation.parameters),
            SMOOTHING,
            RATIONALITY,
        ]
        rows: dict[str, Parameter] = {}
        for row in first:
            rows.setdefault(row.name, row)
        added = [row for term in self.terms for row in TERMS[term].parameters]
        rows |= {row.name: row for row in (*added, *OUTCOMES[self.outcome].parameters)}
        return {name: self.with_settings(row) for name, row in rows.items()}

    def _argument(self, name: str, kind: Kind) -> Parameter:
        """The row for an argument of a function. One that the user made up has the domain of its prior."""
        if name in BUILT_IN:
            return replace(BUILT_IN[name], kind=kind)
        if of_terms := [row for term in self.terms for row in TERMS[term].parameters if row.name == name]:
            return of_terms[0]
        if name not in (*self.priors, *self.fixed):
            if isinstance(self.salience if kind == "salience" else self.cost_function, str):
                raise InputError(f"{name} needs a row in PARAMETERS, in bayes_zp/model/{kind}.py")
            raise InputError(f"{name} needs a prior or a fixed value, as in priors={{'{name}': 'Normal(0, 1)'}}")
        prior = self.priors.get(name)
        return Parameter(name, name, kind, prior, "positive" if prior and prior.bounds[0] >= 0 else "real")

    def with_settings(self, row: Parameter) -> Parameter:
        """The row with the prior or the fixed value that the user gave it, if she gave one."""
        name, prior = row.name, self.priors.get(row.name)
        if name == RATIONALITY.name and (prior.bounds[0] if prior else self.fixed.get(name, 0)) < 0:
            row = replace(row, domain="real")  # so that the data can say that being understood does not matter
        if row.kind in ("coefficient", "spread") and row.fixed is None and name not in self.fixed:
            prior = prior or self.priors.get(f"{row.kind}s")
        low, high = BOUNDS[row.domain]
        if prior:
            if name in self.fixed:
                raise InputError(f"{name} is both fixed and given a prior")
            if row.prior is None:
                raise InputError(f"{name} can only be fixed")
            if prior.bounds[0] < low or prior.bounds[1] > high:
                raise InputError(f"{name} lies between {low} and {high}, but its prior {prior} reaches beyond")
            return replace(row, prior=prior, fixed=None)
        if (value := self.fixed.get(name)) is not None:
            if not (math.isfinite(value) and (low < value < high or (row.closed and value in (low, high)))):
                raise InputError(f"{name} cannot be fixed at {value:g}; it lies between {low} and {high}")
            return replace(row, fixed=value)
        return row

    @property
    def arguments(self) -> dict[str, Any]:
        """The keywords that make this model again, as in `zp.Model(**model.arguments)`."""
        same = ("salience", "cost_function", "priors", "fixed", "preset", "predictors", "by", "outcome")
        terms = tuple(term for term in self.terms if term in self._own_terms or term not in PRESETS[self.preset])
        return {name: getattr(self, name) for name in (*same, "formula", "columns")} | {"terms": terms}

    def replace(self, **changes: Any) -> Self:
        """A copy with some arguments changed.

        Args:
            changes: any of `Model`'s keywords. A new `preset` takes the place of the old one. New `terms` without a
                `preset` take the place of all the terms, the preset's included.

        >>> zp.Model(preset="extended").replace(preset="paper").terms
        ()
        """
        if "terms" in changes:
            changes.setdefault("preset", "paper")
        return type(self)(**self.arguments | changes)

    def __repr__(self) -> str:
        predictors = (factor(f"cost_{slug(column)}", column) for column in self.predictors)
        return written_out(self, self.rows | {row.name: self.with_settings(row) for row in predictors})


def written_out(model: Specification, rows: Mapping[str, Parameter], opening: float = 1) -> str:
    """The equations and priors, for these rows of a parameter table."""
    factors = [name for name, row in rows.items() if row.kind == "factor"]
    lines = [
        f"k(d) = {_written(model.salience, model.salience_equation)}",
        *["       times subject_salience for an earlier subject"] * ("subject_salience" in rows),
        "L    = w·own / (w·own + participants + dropping_ratio·others)",
        "       each sum is smoothing + Σ k(d); w = 1 for a participant, else dropping_ratio",
        *[f"       others is smoothing + {opening:g} where nothing has been mentioned yet"] * bool(opening),
        *["       then trust·score + (1 − trust)·L, where there is a score"] * (TRUST.name in rows),
        *["       then listener_floor + (1 − listener_floor)·L"] * ("listener_floor" in rows),
        f"C    = {_written(model.cost_function, model.cost_equation)}",
        *([f"       times, where they apply: {', '.join(factors)}"] if factors else []),
        *(
            [f"       times exp(X·β), with X the columns of {model.formula} and β their coefficients"]
            if model.formula
            else []
        ),
        OUTCOMES[model.outcome].equation,
        "",
        *map(str, rows.values()),
        *(f"partially pooled by {by}" for by in model.by),
        *["a group's log value ~ Normal(the population's, its sd); for trust, the logit"] * bool(model.by),
    ]
    return "\n".join(lines)


def _equation(kind: str, choice: str | Function, built_in: dict[str, Equation]) -> Equation:
    if callable(choice):
        return Equation(choice)
    require_known(kind, choice, built_in)
    return built_in[choice]


def _number(name: str, given: Any) -> float:
    try:
        return float(given)
    except (TypeError, ValueError):
        raise InputError(f"{name} cannot be fixed at {given!r}, which is no number") from None


def _written(choice: str | Function, equation: Equation) -> str:
    if isinstance(choice, str) and equation.function.__doc__:
        return f"{inspect.getdoc(equation.function)}    ({choice})"
    return f"{name_of(choice)}({', '.join(inspect.signature(equation.function).parameters)})"
