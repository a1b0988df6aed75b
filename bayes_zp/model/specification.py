"""What a user says about a model, checked, and the parameters that follow from it before any corpus is seen."""

import inspect
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from numpyro.distributions import Distribution

from bayes_zp.errors import InputError, require_known, suggests_keywords
from bayes_zp.model import cost, salience, speakers
from bayes_zp.model.dependence import unread_by
from bayes_zp.model.formula import parse
from bayes_zp.model.functions import GIVEN, Equation, Function, name_of
from bayes_zp.model.parameters import BOUNDS, Domain, Kind, Parameter, factor, slug, storable
from bayes_zp.model.priors import Prior, to_prior
from bayes_zp.model.speakers import OUTCOMES, RATIONALITY, SLOPE_OF_SCORES, SPEAKERS, TRUST
from bayes_zp.model.terms import ALL_TERMS, PRESETS, SUBJECT_SALIENCE, TERMS

Names = str | Iterable[str]
BUILT_IN = {row.name: row for row in (*speakers.PARAMETERS, *salience.PARAMETERS, *cost.PARAMETERS, SUBJECT_SALIENCE)}
"""The rows that a function gets by naming them as its arguments."""
WHOLE_KINDS = ("coefficients", "spreads", "correlations")
"""Each takes one prior for all the parameters of its kind."""
KINDS: dict[str, Kind] = {"salience": "salience", "cost_function": "cost", "speaker": "speaker"}
ORDER = {"dropping_ratio": -1, "smoothing": 1, "rationality": 2}
PLAIN_OPENING = re.compile(r"^(An?|The|This|Each|Every|Only|No|She|He|It)(?= )")
"""Any other first word of a docstring may be a name, so it keeps its capital."""


def names_in(given: Names) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))


class Specification:
    """The part of `Model` that needs no corpus. `Model` documents the arguments."""

    @suggests_keywords
    def __init__(
        self,
        *,
        speaker: str | Function = "paper",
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
        for term in (each for each in self._own_terms if each not in ALL_TERMS):
            require_known("term", term, TERMS)
        self.speaker, self.salience, self.cost_function = speaker, salience, cost_function
        self.preset, self.outcome = preset, outcome
        self.predictors, self.by = names_in(predictors), names_in(by)
        self.formula, self.columns = formula, names_in(columns)
        if formula is not None:
            parse(formula)
        if self.columns and not self.has_own_equation:
            raise InputError("columns are for a speaker or cost function of your own; otherwise name them in a formula")
        self.priors = {storable(name): to_prior(name, prior) for name, prior in (priors or {}).items()}
        self.fixed = {storable(name): _number(name, value) for name, value in (fixed or {}).items()}
        self.terms = tuple(
            each for each in ALL_TERMS if each in (*PRESETS[preset], *self._own_terms) and self._takes(each)
        )
        speaks = self.equations["speaker"]
        if idle := [name for name in speaks.parameters if name in speaks.unread]:
            raise InputError(f"{name_of(speaker)} never reads its argument {idle[0]}; take it out")
        for part, default, cause in (
            ("salience", "recency", ", since it never reads one"),
            ("cost_function", "global", ", since it has no argument overt_cost"),
        ):
            if part not in self.equations and getattr(self, part) != default:
                raise InputError(f"the speaker {name_of(speaker)} takes no {part}{cause * callable(speaker)}")

        # The other parameters depend on the corpus, so their names are checked when it is fitted.
        rows = self.rows | self.rows_with_scores
        for name in (*self.priors, *self.fixed):
            if name not in rows and not (self.predictors or self.by or formula or self.is_regression):
                raise InputError(f"this model has no parameter {name!r}; it has {', '.join(self.rows) or 'none'}")

    def _takes(self, term: str) -> bool:
        """Whether the speaker has a use for a term. If not, a preset's is left out and a named one is refused."""
        speaker, rows = self.equations["speaker"], ALL_TERMS[term].others
        needs = [
            f"has the argument {x.name}" for x in rows if x.kind == "listener" and x.name not in speaker.parameters
        ]
        needs += ["reads the salience" for x in rows if x.kind == "salience" and "salience" in speaker.unread]
        if needs and term in self._own_terms:
            raise InputError(f"the term {term} needs a speaker that {needs[0]}")
        return not needs

    @property
    def is_regression(self) -> bool:
        """Whether it reads no histories, as the model of a token table."""
        return self.speaker == "regression"

    @property
    def has_own_equation(self) -> bool:
        """Whether the user's code stands between the parameters and the log odds."""
        return callable(self.speaker) or callable(self.cost_function)

    @property
    def functions(self) -> dict[str, Function]:
        """Those that are the user's own."""
        return {part: function for part in GIVEN if callable(function := getattr(self, part))}

    @cached_property
    def equations(self) -> dict[str, Equation]:
        """The `speaker`, and the `salience` and `cost_function` if it reads them."""
        speaker, parts = speaker_and_parts(self.speaker, self.outcome)
        built_in = {"salience": salience.SALIENCES, "cost_function": cost.COST_FUNCTIONS}
        return {part: _equation(part, getattr(self, part), built_in[part]) for part in parts} | {"speaker": speaker}

    def parameters_of(self, part: str) -> tuple[str, ...]:
        """Those that one of the three functions always has."""
        if not (equation := self.equations.get(part)):
            return ()
        given = {*self.priors, *self.fixed} - {TRUST.name} if part in self.functions else set()
        return tuple(
            name for name in equation.parameters if name in given or name not in (*equation.optional, "overt_cost")
        )

    @property
    def rows(self) -> dict[str, Parameter]:
        """The parameter table's rows, less those that come with scores, predictors and groups."""
        if self.is_regression:
            return {}
        rows = {"smoothing": BUILT_IN["smoothing"]} if "salience" in self.equations else {}
        for part in self.equations:
            rows |= {name: self._argument(name, part) for name in self.parameters_of(part) if name not in rows}
        rows = dict(sorted(rows.items(), key=lambda item: ORDER.get(item[0], 0)))
        rows |= {row.name: row for term in self.terms for row in ALL_TERMS[term].parameters}
        return {name: self.with_settings(row) for name, row in rows.items()}

    @property
    def rows_with_scores(self) -> dict[str, Parameter]:
        """The rows that a listener's scores bring."""
        row = SLOPE_OF_SCORES if self.is_regression else TRUST
        return {row.name: self.with_settings(row)} if row.name in self.equations["speaker"].parameters else {}

    def _argument(self, name: str, part: str) -> Parameter:
        """The row for an argument of a function. One that the user made up has the domain of its prior."""
        kind, pooled = KINDS[part], part != "cost_function"
        if name in BUILT_IN:
            row = BUILT_IN[name]
            if (name, part) == ("cost", "speaker"):  # it may be no more than her speaker's intercept
                return replace(row, label=name)
            return row if part == "speaker" else replace(row, kind=kind, pooled=row.pooled or pooled)
        if of_terms := [row for term in self.terms for row in ALL_TERMS[term].parameters if row.name == name]:
            return of_terms[0]
        if name not in (*self.priors, *self.fixed):
            owner, known = name_of(getattr(self, part)), [x for y in self.equations.values() for x in y.parameters]
            strays = ", ".join(sorted({*self.priors, *self.fixed} - {*known, *BUILT_IN}))
            raise InputError(
                f"{owner}'s {name} needs a prior or a fixed value, as in priors={{'{name}': 'Normal(0, 1)'}}"
                + f"; you gave one for {strays}, which {owner} does not take" * bool(strays)
            )
        low, high = self.priors[name].bounds if name in self.priors else BOUNDS["real"]
        domain: Domain = "real" if low < 0 else "unit" if high <= 1 else "positive"
        return Parameter(name, name, kind, self.priors.get(name), domain, pooled=pooled)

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
        same = (*GIVEN, "priors", "fixed", "preset", "predictors", "by", "outcome")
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
        return self.written_out(self.rows | {row.name: self.with_settings(row) for row in predictors})

    def written_out(self, rows: Mapping[str, Parameter], opening: float = 1) -> str:
        """The equations and priors, for these rows of a parameter table."""
        lines = []
        if "salience" in self.equations:
            lines += [f"k(d) = {self._written('salience')}"]
            lines += ["       times subject_salience for an earlier subject"] * ("subject_salience" in rows)
            lines += ["       own, participants and others are each smoothing + Σ k(d)"]
            lines += [f"       others is smoothing + {opening:g} where nothing has been mentioned yet"] * bool(opening)
        if self.speaker == "paper":
            lines += ["L    = w·own / (w·own + participants + dropping_ratio·others)"]
            lines += ["       w = 1 for a participant, else dropping_ratio"]
            lines += ["       then trust·score + (1 − trust)·L, where there is a score"] * (TRUST.name in rows)
            lines += ["       then listener_floor + (1 − listener_floor)·L"] * ("listener_floor" in rows)
        if "cost_function" in self.equations:
            lines += [f"C    = {self._written('cost_function')}"]
        lines += [f"{'logit P(zero) = ' * callable(self.speaker)}{self._written('speaker')}"]
        if factors := [name for name, row in rows.items() if row.kind == "factor"]:
            lines += [f"       the odds of a zero are multiplied, where they apply, by {', '.join(factors)}"]
        if self.formula:
            lines += [f"       {'with' if self.is_regression else 'plus X·β, with'} X the columns of {self.formula}"]
        lines += ["", *map(str, rows.values()), *(f"partially pooled by {by}" for by in self.by)]
        if self.by:
            lines += ["a group's value ~ Normal(the population's, its sd): in logs if positive, in logits if a share"]
        return "\n".join(lines)

    def _written(self, part: str) -> str:
        choice, equation = getattr(self, part), self.equations[part]
        if callable(choice):
            return f"{name_of(choice)}({', '.join(inspect.signature(choice).parameters)})"
        return " ".join(str(equation.function.__doc__).split()) + f"    ({choice})" * (part != "speaker")


def speaker_and_parts(choice: str | Function, outcome: str) -> tuple[Equation, list[str]]:
    """A speaker's equation, and which of `salience` and `cost_function` it reads."""
    require_known("outcome", outcome, OUTCOMES)
    speaker = _equation("speaker", choice, {name: each[outcome] for name, each in SPEAKERS.items() if outcome in each})
    speaker = replace(speaker, unread=unread_by(speaker)) if callable(choice) else speaker
    reads = {
        "salience": choice != "regression" and "salience" not in speaker.unread,
        "cost_function": "overt_cost" in speaker.parameters,
    }
    return speaker, [part for part in reads if reads[part]]


def _equation(part: str, choice: str | Function, built_in: dict[str, Equation]) -> Equation:
    if not callable(choice):
        require_known(part.replace("_", " "), choice, built_in)
        return built_in[choice]
    arguments, given = inspect.signature(choice).parameters, GIVEN[part]
    if len(arguments) < len(given) or BUILT_IN.keys() & list(arguments)[: len(given)]:
        raise InputError(f"{name_of(choice)} must take {' and '.join(given)} first, and then its parameters")
    summary = (inspect.getdoc(choice) or "").partition("\n")[0].rstrip(".") if inspect.isfunction(choice) else ""
    return Equation(choice, PLAIN_OPENING.sub(lambda word: word[0].lower(), summary), given=len(given))


def _number(name: str, given: Any) -> float:
    try:
        return float(given)
    except (TypeError, ValueError):
        raise InputError(f"{name} cannot be fixed at {given!r}, which is no number") from None
