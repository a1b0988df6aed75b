"""From a formula's terms to coefficients, and the feature that each of them multiplies."""

import math
from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import combinations, permutations, product
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from bayes_zp.design.columns import column_named, refuse_if_outcome, split_columns
from bayes_zp.design.transforms import FACTORS, Learnt, Parts, learn_levels, parts_of
from bayes_zp.errors import InputError
from bayes_zp.model.formula import Interaction, Variable, parse, respelt, written
from bayes_zp.model.parameters import INTERCEPT, Parameter, storable
from bayes_zp.model.priors import Prior

MOST_COEFFICIENTS = MOST_CORRELATIONS = 200
PRIOR_WIDTH = 2.5
"""In log odds, for a change of level or one standard deviation of a number."""
Product = tuple[Interaction, list[str]]
"""A term, and the parts that make one of its features."""


class Coefficient(TypedDict):
    parts: list[str]
    """Its feature is their product."""
    term: str
    in_population: bool
    """False if the formula has it only within a group term. Its population's value is then 0."""
    unit: float
    width: float
    """Of its default prior, in its unit. It grows where the coefficient is an effect at a number's distant 0."""


class FormulaCoding(TypedDict):
    text: str
    learnt: Learnt
    coefficients: dict[str, Coefficient]
    groups: dict[str, list[list[str]]]
    """By column, sets of coefficients that vary together among its groups."""


def encode(text: str, choices: pd.DataFrame, taken: Collection[str]) -> FormulaCoding:
    """`taken` has the names of the model's other parameters."""
    formula, learnt = parse(text := _spelt_alike(text, choices)), Learnt()
    for column in columns_of(text, choices):
        refuse_if_outcome(choices, column, "term of the formula")
    for variable in formula.variables.values():
        learnt |= learn_levels(variable, choices)
    parts = _parts(text, choices, learnt)
    coding = FormulaCoding(text=text, learnt=learnt, coefficients={}, groups={})

    def add(term: Interaction, names: list[str], in_population: bool, spelling: str = "{}") -> str:
        name, known = spelling.format(storable(":".join(names)) or INTERCEPT), coding["coefficients"]
        while name in (*taken, "chain", "draw") or (name in known and known[name]["parts"] != names):
            name += "_"
        unit = _rounded(1 / np.prod([_size(parts[each]) for each in names]))
        known.setdefault(
            name, Coefficient(parts=names, term=written(term), in_population=in_population, unit=unit, width=1)
        )
        _require_few(len(known), term)
        return name

    @cache
    def part_names(variable: Variable, whole: bool) -> list[str]:
        return list(parts_of(variable, choices, learnt, whole))

    products = list(_products(formula.terms, learnt, part_names))
    population = [coding["coefficients"][add(term, names, True)] for term, names in products]
    numbers = {name: parts[name].mean() for name in parts if len(np.unique(parts[name])) > 2 or parts[name].max() > 1}
    for coefficient in population:
        coefficient["width"] = _width(coefficient, population, numbers)
    for group in formula.groups:
        named = split_columns(choices, group.column)
        column = next((each for each in coding["groups"] if {*each.split(":")} == {*named}), ":".join(named))
        own, blocks = list(_products(group.terms, learnt, part_names)), coding["groups"].setdefault(column, [])
        spelling = "{}" if _coded_alike(own, products) else "offset({})"
        names = [add(term, each, False, spelling) for term, each in own]
        if twice := [name for block in blocks for name in block if name in names]:
            raise InputError(f"the formula lets {twice[0]} vary by {column} twice; start the second term with 0 +")
        blocks += [names] if group.correlated else [[name] for name in names]
        pairs = sum(math.comb(len(block), 2) for each in coding["groups"].values() for block in each)
        if pairs > MOST_CORRELATIONS:
            raise InputError(
                f"with {len(names)} coefficients that vary by {column}, the formula has {pairs:,} correlations, past "
                f"the limit of {MOST_CORRELATIONS}; let fewer vary, or write || for |"
            )
    return coding


def _spelt_alike(text: str, choices: pd.DataFrame) -> str:
    """A column answers to its name in any case. Each keeps the formula's first spelling, so that terms are matched."""
    first: dict[str, str] = {}
    return respelt(text, {name: first.setdefault(column_named(choices, name), name) for name in parse(text).names})


def _require_few(coefficients: float, term: Interaction) -> None:
    if coefficients > MOST_COEFFICIENTS:
        raise InputError(f"with {written(term)}, the formula passes the limit of {MOST_COEFFICIENTS} coefficients")


def _coded_alike(one: list[Product], other: list[Product]) -> bool:
    """Whether the terms that both have mean the same in both. Only then can a group's offset be added to a coefficient.

    In `role + (0 + role | speaker)`, the first role[subject] is a difference from objects, and the second is none.
    """

    def by_term(products: list[Product]) -> dict[frozenset[str], set[frozenset[str]]]:
        found: dict[frozenset[str], set[frozenset[str]]] = {}
        for term, names in products:
            key = frozenset(each.columns[0] if each.function in FACTORS else each.text for each in term)
            found.setdefault(key, set()).add(frozenset(names))
        return found

    mine, theirs = by_term(one), by_term(other)
    return all(mine[term] == theirs[term] for term in mine.keys() & theirs.keys())


def columns_of(text: str, choices: pd.DataFrame) -> list[str]:
    """Those that the formula's terms read, as the table spells them."""
    names = (name for variable in parse(_spelt_alike(text, choices)).variables.values() for name in variable.columns)
    return list(dict.fromkeys(column_named(choices, name) for name in names))


def interacting(text: str, choices: pd.DataFrame) -> list[tuple[str, str]]:
    """The pairs of columns that share a term, in both orders."""
    terms = parse(_spelt_alike(text, choices)).terms
    columns = ({column_named(choices, name) for variable in term for name in variable.columns} for term in terms)
    return sorted({pair for each in columns for pair in permutations(each, 2)})


def levels_of(coding: FormulaCoding, choices: pd.DataFrame, column: str) -> list[str]:
    """The column's levels, the reference first, if the formula takes it as a factor."""
    found = (known["levels"] for name, known in _factors(coding) if column_named(choices, name) == column)
    return next(found, [])


def _factors(coding: FormulaCoding) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each column that is taken as a factor, with its levels."""
    for text, variable in parse(coding["text"]).variables.items():
        if "levels" in coding["learnt"].get(text, {}) and not variable.is_comparison:
            yield variable.columns[0], coding["learnt"][text]


def _parts(text: str, choices: pd.DataFrame, learnt: Learnt) -> Parts:
    parts: Parts = {}
    for variable in parse(text).variables.values():
        parts |= parts_of(variable, choices, learnt)
        if learnt.get(variable.text, {}).get("summed"):
            parts |= parts_of(variable, choices, learnt, whole=False)
    return parts


def _products(
    terms: tuple[Interaction, ...], learnt: Learnt, part_names: Callable[[Variable, bool], list[str]]
) -> Iterator[Product]:
    """Each term's features, as lists of parts. They span what R's `model.matrix` does, and repeat nothing.

    A margin of a term is its product with some of its factors left out, and the others without their reference.
    """
    covered: set[frozenset[Variable]] = set()
    count, needs_intercept = 0, () not in terms
    for number, term in enumerate(terms):
        factors = [variable for variable in term if "levels" in learnt.get(variable.text, {})]
        if constant := [each for each in factors if len(learnt[each.text]["levels"]) < 2]:
            raise InputError(
                f"the term {written(term)} cannot be estimated: {constant[0].text} is the same for every choice"
            )
        _require_few(2 ** len(factors), term)
        # R drops a factor's reference if an earlier term holds the rest of this one. Without an intercept, one stays.
        reduced = [each for each in factors if any({*term} - {each} <= {*other} for other in ((), *terms[:number]))]
        if needs_intercept and reduced:
            needs_intercept, reduced = False, reduced[1:]
        numbers = {variable: True for variable in term if variable not in factors}
        margins = [
            numbers | dict.fromkeys(some, False)
            for size in range(len(factors) + 1)
            for some in combinations(factors, size)
            if {*reduced} <= {*some} and frozenset((*numbers, *some)) not in covered
        ]
        count += sum(math.prod(len(part_names(*each)) for each in margin.items()) for margin in margins)
        _require_few(count, term)
        covered.update(map(frozenset, margins))
        for margin in _merged(margins):
            names = [part_names(each, margin[each]) for each in reversed(term) if each in margin]
            yield from ((term, list(reversed(each))) for each in product(*names))


def _merged(margins: list[dict[Variable, bool]]) -> list[dict[Variable, bool]]:
    """Join a margin and its product with a factor that lacks its reference. They span its product with the whole."""
    for smaller, larger in combinations(margins, 2):
        if len(extra := larger.keys() - smaller.keys()) == 1 and smaller.items() <= larger.items():
            joined = larger | dict.fromkeys(extra, True)
            return _merged([joined if each is larger else each for each in margins if each is not smaller])
    return margins


def _size(part: np.ndarray) -> float:
    """A typical change: from one level to another, or else a standard deviation."""
    levels = np.unique(part)
    return (
        1.0
        if set(levels) <= {-1, 0, 1} or len(levels) == 1
        else float(np.ptp(part) if len(levels) == 2 else part.std())
    )


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _width(coefficient: Coefficient, population: list[Coefficient], numbers: dict[str, float]) -> float:
    """In `age * sex`, the intercept and sex's coefficient hold at age 0. Their priors allow for the way there."""
    own = set(coefficient["parts"])
    reaches = [
        other["unit"] * np.prod([numbers[part] for part in set(other["parts"]) - own])
        for other in population
        if own <= set(other["parts"]) <= own | numbers.keys()
    ]
    return _rounded(np.linalg.norm(reaches) / coefficient["unit"])


def features(choices: pd.DataFrame, coding: FormulaCoding) -> Parts:
    """By coefficient, a value for each choice. A level that the fit has not seen is refused."""
    parts, one = _parts(coding["text"], choices, coding["learnt"]), np.ones(len(choices))
    return {
        name: math.prod((parts[x] for x in each["parts"]), start=one) for name, each in coding["coefficients"].items()
    }


def row(name: str, coefficient: Coefficient) -> Parameter:
    is_intercept, unit = not coefficient["parts"], coefficient["unit"]
    return Parameter(
        name,
        "the log odds of a zero where all else is 0" if is_intercept else f"what {name} adds to the log odds of a zero",
        "coefficient",
        Prior("Normal", (0, _rounded(PRIOR_WIDTH * unit * coefficient["width"]))),
        "real",
        neutral=None if is_intercept else 0,
        fixed=None if coefficient["in_population"] else 0.0,
        pooled=is_intercept,
        unit=unit,
    )


def describe(coding: FormulaCoding) -> Iterator[str]:
    for name, known in _factors(coding):
        if known["summed"]:
            yield f"{name} is coded to sum to 0, so {known['levels'][-1]} has minus the sum of the others."
        else:
            yield f"For the coefficients, the reference level of {name} is {known['levels'][0]}."
    for name, known in coding["learnt"].items():
        if name.startswith("scale("):
            yield f"{name} counts standard deviations of {known['sd']:.3g} from the mean, {known['mean']:.3g}."
