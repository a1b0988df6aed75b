"""The design matrix: a column for each factor and coefficient. Terms, predictors and the formula all end here.

A column is a product of *parts*. A part is where a term's factor applies, or one level or number of a variable.
"""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import permutations
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np
import pandas as pd

from bayes_zp.corpus.hints import option
from bayes_zp.corpus.table import LABELS
from bayes_zp.design.coding import coded_alike, products_of, require_few
from bayes_zp.design.columns import (
    MOST_LEVELS,
    column_named,
    holds_numbers,
    is_filled,
    labels,
    lookalike_levels,
    numbers_in,
    refuse_if_outcome,
    split_columns,
    with_codes,
)
from bayes_zp.design.history import History
from bayes_zp.design.transforms import Learnt, Parts, learn_levels, parts_of
from bayes_zp.errors import InputError
from bayes_zp.model.formula import Interaction, Variable, parse, respelt, written
from bayes_zp.model.parameters import INTERCEPT, Parameter, factor, slug, storable
from bayes_zp.model.priors import Prior
from bayes_zp.model.specification import Specification
from bayes_zp.model.terms import ALL_TERMS, REGRESSORS, RULE

MOST_CORRELATIONS = 200
PRIOR_WIDTH = 2.5
"""In log odds, for a change of level or one standard deviation of a number."""
PREDICTOR = "predictor({})"
"""The text of a predictor's variable. No formula can have it."""


class Column(TypedDict):
    source: Literal["term", "predictor", "formula"]
    term: str
    """What the user wrote that gave it."""
    parts: list[str]
    label: NotRequired[str]
    """A predictor's. The last three are a coefficient's."""
    in_population: NotRequired[bool]
    """False if the formula has it only within a group term. Its population's value is then 0."""
    unit: NotRequired[float]
    width: NotRequired[float]
    """Of its default prior, in its unit. It grows where the coefficient is an effect at a number's distant 0."""


class Matrix(TypedDict):
    """How to make the columns for any corpus. It is plain JSON, and is saved with a fit."""

    formula: str
    learnt: Learnt
    columns: dict[str, Column]
    """By parameter."""
    groups: dict[str, list[list[str]]]
    """By a column of the corpus, sets of coefficients that vary together among its groups."""


def encode(model: Specification, choices: pd.DataFrame, history: History | None) -> tuple[Matrix, list[str]]:
    """The model's matrix for these choices, and the notes that its reader needs."""
    matrix = Matrix(formula=_spelt_alike(model.formula or "1", choices), learnt={}, columns={}, groups={})
    taken = [*model.rows, *model.rows_with_scores]
    notes = [
        *_add_terms(matrix, model, choices, history),
        " ".join(_add_predictors(matrix, model.predictors, choices, taken)),
    ]
    if model.formula or model.is_regression:
        _add_formula(matrix, choices, taken)
        notes += [" ".join(_describe_formula(matrix))]
    notes += [note for column, known in _factors(matrix) for note in lookalike_levels(column, known["levels"])]
    return matrix, list(filter(None, notes))


def _add_terms(matrix: Matrix, model: Specification, choices: pd.DataFrame, history: History | None) -> list[str]:
    coded = [term for term in model.terms if ALL_TERMS[term].codes]
    for column in (each for each in coded if is_filled(choices, each)):
        refuse_if_outcome(choices, column, "term")
    parts = _term_parts(model.terms, history)
    for term in model.terms:
        for name in ALL_TERMS[term].factors:
            # A factor that applies to no choice would keep its prior, and one that applies to all is just `cost`.
            if np.ptp(parts[name]) > 0 or name in (*model.priors, *model.fixed):
                matrix["columns"][name] = Column(source="term", term=term, parts=[name])
    absent = ", ".join(column for column in coded if not is_filled(choices, column))
    return [f"These terms are left out, since the corpus has no columns of their names: {absent}."] * bool(absent)


def _term_parts(terms: Collection[str], history: History | None) -> Parts:
    features = {name: feature for term in terms for name, (_, feature) in ALL_TERMS[term].factors.items()}
    if not (features and history):
        return {}
    codes = {term: ALL_TERMS[term].codes for term in terms if ALL_TERMS[term].codes}
    choices = with_codes(history.mentions.iloc[history.queries], codes)
    choices = choices.assign(**history.summaries()) if {RULE, REGRESSORS} & {*terms} else choices
    return {name: feature(choices).to_numpy(float) for name, feature in features.items()}


def _add_predictors(matrix: Matrix, columns: Sequence[str], choices: pd.DataFrame, taken: list[str]) -> list[str]:
    """A number is standardised. Any other column gets a factor for each level but the commonest."""
    added: dict[str, Column] = {}
    notes = {}
    # Of `freq` and `freq%`, the first keeps the name cost_freq in whichever order they come.
    for column in sorted(columns, key=lambda column: slug(column) != column):
        matrix["learnt"][PREDICTOR.format(column)] = known = _learn_predictor(choices, column)
        for level in known.get("levels", [None, None])[1:]:
            name = f"cost_{slug(column)}" + ("" if level is None else f"_{slug(_signs_in_words(level))}")
            while name in (*taken, *added):
                name += "_"
            added[name] = predictor_column(column, known, level)
            notes[name] = (
                f"{name} is for each standard deviation ({known['sd']:.3g}) of {column} above its mean."
                if level is None
                else f"{name} sets {column} = {level} against {known['levels'][0]}."
            )
    names = sorted(added, key=lambda name: columns.index(added[name]["term"]))
    matrix["columns"] |= {name: added[name] for name in names}
    return [notes[name] for name in names]


def _learn_predictor(choices: pd.DataFrame, column: str) -> dict[str, Any]:
    refuse_if_outcome(choices, column, "predictor")
    if (values := labels(choices, column)).nunique() < 2:
        raise InputError(f"{column} cannot be a predictor: it is the same for every choice")
    if column not in LABELS and holds_numbers(values.unique().tolist()):
        if (numbers := numbers_in(choices, column)).nunique() < 2:
            raise InputError(f"{column} cannot be a predictor: it is the same number for every choice")
        return {"mean": float(numbers.mean()), "sd": float(numbers.std())}
    levels = values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index.tolist()
    if len(levels) > MOST_LEVELS:
        advice = f"use {option('--by', f'{column}:cost')} in its place"
        raise InputError(f"{column} has {len(levels):,} values, too many for a predictor; {advice}")
    return {"levels": levels, "summed": False}


def predictor_column(column: str, known: dict[str, Any], level: str | None) -> Column:
    if level is None:
        label, part = f"one standard deviation more of {column}", PREDICTOR.format(column)
    else:
        label, part = f"{column} = {level}, against {known['levels'][0]}", f"{column}[{level}]"
    return Column(source="predictor", term=column, parts=[part], label=label)


def _signs_in_words(level: str) -> str:
    """So that +human and -human get different names."""
    return re.sub(r"^[-−]|[-−]$", " minus ", level.replace("+", " plus "))


def _add_formula(matrix: Matrix, choices: pd.DataFrame, taken: list[str]) -> None:
    """`taken` has the names of the model's other parameters."""
    formula, learnt, taken = parse(matrix["formula"]), matrix["learnt"], [*taken, *matrix["columns"], "chain", "draw"]
    for column in columns_of(matrix["formula"], choices):
        refuse_if_outcome(choices, column, "term of the formula")
    for variable in formula.variables.values():
        learnt |= learn_levels(variable, choices)
    parts, known = _parts(formula.variables, choices, learnt), dict[str, Column]()

    def add(term: Interaction, names: list[str], in_population: bool, spelling: str = "{}") -> str:
        name = spelling.format(storable(":".join(names)) or INTERCEPT)
        while name in taken or (name in known and known[name]["parts"] != names):
            name += "_"
        unit = _rounded(1 / np.prod([_size(parts[each]) for each in names]))
        known.setdefault(
            name,
            Column(source="formula", term=written(term), parts=names, in_population=in_population, unit=unit, width=1),
        )
        require_few(len(known), term)
        return name

    @cache
    def part_names(variable: Variable, whole: bool) -> list[str]:
        return list(parts_of(variable, choices, learnt, whole))

    products = list(products_of(formula.terms, learnt, part_names))
    population = [known[add(term, names, True)] for term, names in products]
    numbers = {name: parts[name].mean() for name in parts if len(np.unique(parts[name])) > 2 or parts[name].max() > 1}
    for coefficient in population:
        coefficient["width"] = _width(coefficient, population, numbers)
    for group in formula.groups:
        named = split_columns(choices, group.column)
        column = next((each for each in matrix["groups"] if {*each.split(":")} == {*named}), ":".join(named))
        own, blocks = list(products_of(group.terms, learnt, part_names)), matrix["groups"].setdefault(column, [])
        spelling = "{}" if coded_alike(own, products) else "offset({})"
        names = [add(term, each, False, spelling) for term, each in own]
        if twice := [name for block in blocks for name in block if name in names]:
            raise InputError(f"the formula lets {twice[0]} vary by {column} twice; start the second term with 0 +")
        blocks += [names] if group.correlated else [[name] for name in names]
        pairs = sum(math.comb(len(block), 2) for each in matrix["groups"].values() for block in each)
        if pairs > MOST_CORRELATIONS:
            raise InputError(
                f"with {len(names)} coefficients that vary by {column}, the formula has {pairs:,} correlations, past "
                f"the limit of {MOST_CORRELATIONS}; let fewer vary, or write || for |"
            )
    matrix["columns"] |= known


def _spelt_alike(text: str, choices: pd.DataFrame) -> str:
    """A column answers to its name in any case. Each keeps the formula's first spelling, so that terms are matched."""
    first: dict[str, str] = {}
    return respelt(text, {name: first.setdefault(column_named(choices, name), name) for name in parse(text).names})


def coefficients_of(text: str, choices: pd.DataFrame, taken: Collection[str]) -> list[str]:
    """The names of a formula's coefficients, but for the intercept."""
    matrix = Matrix(formula=_spelt_alike(text, choices), learnt={}, columns={}, groups={})
    _add_formula(matrix, choices, list(taken))
    return [name for name in matrix["columns"] if name != INTERCEPT]


def columns_of(text: str, choices: pd.DataFrame) -> list[str]:
    """Those that the formula's terms read, as the table spells them."""
    names = (name for variable in parse(_spelt_alike(text, choices)).variables.values() for name in variable.columns)
    return list(dict.fromkeys(column_named(choices, name) for name in names))


def interacting(text: str, choices: pd.DataFrame) -> list[tuple[str, str]]:
    """The pairs of columns that share a term, in both orders."""
    terms = parse(_spelt_alike(text, choices)).terms
    columns = ({column_named(choices, name) for variable in term for name in variable.columns} for term in terms)
    return sorted({pair for each in columns for pair in permutations(each, 2)})


def levels_of(matrix: Matrix, choices: pd.DataFrame, column: str) -> list[str]:
    """The column's levels, the reference first, if the matrix takes it as a factor."""
    return next((known["levels"] for name, known in _factors(matrix) if column_named(choices, name) == column), [])


def _predictors(matrix: Matrix) -> dict[str, Variable]:
    """A predictor is `factor(column)` with the commonest level first, or `scale(column)`."""
    columns = {
        PREDICTOR.format(each["term"]): each["term"]
        for each in matrix["columns"].values()
        if each["source"] == "predictor"
    }
    return {
        text: Variable(
            text, "factor" if "levels" in matrix["learnt"][text] else "scale", (Variable(name, "column", value=name),)
        )
        for text, name in columns.items()
    }


def _factors(matrix: Matrix, predictors: bool = True) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each column that is taken as a factor, with its levels."""
    for text, variable in (parse(matrix["formula"]).variables | (_predictors(matrix) if predictors else {})).items():
        if "levels" in matrix["learnt"].get(text, {}) and not variable.is_comparison:
            yield variable.columns[0], matrix["learnt"][text]


def _parts(variables: dict[str, Variable], choices: pd.DataFrame, learnt: Learnt) -> Parts:
    parts: Parts = {}
    for variable in variables.values():
        parts |= parts_of(variable, choices, learnt)
        if learnt.get(variable.text, {}).get("summed"):
            parts |= parts_of(variable, choices, learnt, whole=False)
    return parts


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


def _width(coefficient: Column, population: list[Column], numbers: dict[str, float]) -> float:
    """In `age * sex`, the intercept and sex's coefficient hold at age 0. Their priors allow for the way there."""
    own = set(coefficient["parts"])
    reaches = [
        other["unit"] * np.prod([numbers[part] for part in set(other["parts"]) - own])
        for other in population
        if own <= set(other["parts"]) <= own | numbers.keys()
    ]
    return _rounded(np.linalg.norm(reaches) / coefficient["unit"])


def features(matrix: Matrix, choices: pd.DataFrame, history: History | None, ignored: Collection[str] = ()) -> Parts:
    """By parameter, a value for each choice. A level that the fit has not seen is refused."""
    wanted = {name: each for name, each in matrix["columns"].items() if name not in ignored}
    has_formula = any(each["source"] == "formula" and each["parts"] for each in wanted.values())
    variables = (parse(matrix["formula"]).variables if has_formula else {}) | _predictors(matrix)
    parts, one = _parts(variables, choices, matrix["learnt"]), np.ones(len(choices))
    of_terms = _term_parts({each["term"] for each in wanted.values() if each["source"] == "term"}, history)
    return dict.fromkeys(ignored, 0 * one) | {
        name: of_terms[name] if each["source"] == "term" else math.prod((parts[x] for x in each["parts"]), start=one)
        for name, each in wanted.items()
    }


def parameter_of(name: str, column: Column) -> Parameter:
    if column["source"] != "formula":
        return factor(name, column.get("label") or ALL_TERMS[column["term"]].factors[name][0])
    is_intercept, unit = not column["parts"], column["unit"]
    return Parameter(
        name,
        "the log odds of a zero where all else is 0" if is_intercept else f"what {name} adds to the log odds of a zero",
        "coefficient",
        Prior("Normal", (0, _rounded(PRIOR_WIDTH * unit * column["width"]))),
        "real",
        neutral=None if is_intercept else 0,
        fixed=None if column["in_population"] else 0.0,
        pooled=is_intercept,
        unit=unit,
    )


def _describe_formula(matrix: Matrix) -> Iterator[str]:
    for name, known in _factors(matrix, predictors=False):
        if known["summed"]:
            yield f"{name} is coded to sum to 0, so {known['levels'][-1]} has minus the sum of the others."
        else:
            yield f"For the coefficients, the reference level of {name} is {known['levels'][0]}."
    for name, known in matrix["learnt"].items():
        if name.startswith("scale("):
            yield f"{name} counts standard deviations of {known['sd']:.3g} from the mean, {known['mean']:.3g}."
