"""The values of a formula's variables. They agree with those of R's functions of the same names."""

import operator
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline

from bayes_zp.corpus.cells import to_number
from bayes_zp.design.columns import MISSING, MOST_LEVELS, column_named, is_numeric, known_labels, labels, numbers_in
from bayes_zp.errors import InputError
from bayes_zp.model.formula import Variable

Learnt = dict[str, Any]
"""By variable, what it took from the fitted corpus, such as levels, a mean or knots. It is plain JSON."""
Parts = dict[str, np.ndarray]
"""A variable's columns in the design matrix, by name."""
MOST_DEGREE, MOST_SPLINE_COLUMNS = 6, 20
FACTORS = ("factor", "as.factor", "relevel", "T", "C")
ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "sqrt", "exp", "abs")},
    **{"I": np.positive, "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne},
}


def learn_levels(variable: Variable, choices: pd.DataFrame) -> Learnt:
    """A factor's `levels`, the reference first, and whether it is `summed` to zero. A number has neither."""
    if variable.is_comparison:  # as in R, this is a factor
        found = np.unique(_numbers(variable, choices, {}))
        return {variable.text: {"levels": [str(bool(each)).lower() for each in found], "summed": False}}
    column, settings = variable.operands[0] if variable.function in FACTORS else variable, dict(variable.settings)
    if column.function != "column":
        if variable.function in FACTORS:
            raise InputError(f"{variable.text}: {variable.function}() takes a plain column")
        return {}
    name = column_named(choices, column.value)
    if column is variable and is_numeric(choices, name):
        return {}
    levels = in_order(labels(choices, name).unique().tolist())
    if len(levels) > MOST_LEVELS:
        raise InputError(f"{variable.text} has {len(levels):,} levels, too many for a term; write (1 | {column.text})")
    contrast = settings.get("contrast", "Treatment")
    if (reference := contrast[1] if isinstance(contrast, tuple) else settings.get("ref")) is not None:
        levels.sort(key=level_named(variable.text, reference, levels).__ne__)
    elif contrast not in ("Treatment", "contr.treatment", "Sum", "contr.sum"):
        raise InputError(f"{variable.text}: the contrast is Sum or Treatment; for a reference level, use relevel()")
    return {variable.text: {"levels": levels, "summed": contrast in ("Sum", "contr.sum")}}


def in_order(levels: list[str]) -> list[str]:
    """Numbers by size and words by the alphabet, with the level of empty cells last."""
    return sorted(levels, key=lambda x: (x == MISSING, np.nan_to_num(to_number(x), nan=np.inf), x.casefold(), x))


def level_named(name: str, given: Any, levels: list[str]) -> str:
    """The level that the user means, however she typed a number, a truth value or a capital."""
    typed = labels(pd.DataFrame({"": [str(given).strip()]}), "", levels).item()
    if not (found := [typed] if typed in levels else [x for x in levels if x.casefold() == typed.casefold()]):
        raise InputError(f"{name} has no level {given!r}; it has {', '.join(levels)}")
    return found[0]


def parts_of(variable: Variable, choices: pd.DataFrame, learnt: Learnt, whole: bool = True) -> Parts:
    """A `whole` factor has a part for each level, and any other has one fewer. What is not `learnt` yet is added."""
    if variable.is_comparison:
        holds = _numbers(variable, choices, learnt)
        return ({f"{variable.text}[false]": 1 - holds} if whole else {}) | {variable.text: holds}
    if "levels" in (known := learnt.get(variable.text, {})):
        column, levels = (variable.operands or [variable])[0].value, known["levels"]
        values = known_labels(choices, column_named(choices, column), levels).to_numpy()
        if known["summed"] and not whole:
            return {f"{column}[S.{level}]": 1.0 * (values == level) - (values == levels[-1]) for level in levels[:-1]}
        return {f"{column}[{level}]": 1.0 * (values == level) for level in levels[not whole :]}
    if variable.function not in BASES:
        return {variable.text: _numbers(variable, choices, learnt)}
    basis = BASES[variable.function](variable, _numbers(variable.operands[0], choices, learnt), learnt)
    return {f"{variable.text}[{number}]": column for number, column in enumerate(basis.T, 1)}


def _numbers(variable: Variable, choices: pd.DataFrame, learnt: Learnt) -> np.ndarray:
    function, operands = variable.function, variable.operands
    if function == "column":
        return numbers_in(choices, column_named(choices, variable.value)).to_numpy()
    if function in ("==", "!=") and _are_words(operands, choices):
        other, column = sorted(operands, key=lambda each: each.function == "column")
        theirs = _words(other, choices)
        return ELEMENTWISE[function](_words(column, choices, theirs.unique().tolist()), theirs).to_numpy(float)
    if function == "constant" and not isinstance(variable.value, str):
        return np.full(len(choices), variable.value, float)
    if function not in (*ELEMENTWISE, "scale", "center"):
        raise InputError(f"{variable.text} is no single number, so it cannot be calculated with")
    values = [_numbers(each, choices, learnt) for each in operands]
    with np.errstate(all="ignore"):
        if function in ELEMENTWISE:
            result = np.asarray(ELEMENTWISE[function](*values), float)
        else:
            known = learnt.setdefault(variable.text, {"mean": values[0].mean(), "sd": values[0].std(ddof=1) or 1})
            result = (values[0] - known["mean"]) / (known["sd"] if function == "scale" else 1)
    if len(wrong := np.flatnonzero(~np.isfinite(result))):
        raise InputError(
            f"{variable.text} is not a finite number for {choices['id'].iloc[wrong[0]]!r} ({len(wrong):,} in all), "
            f"where {operands[-1].text} is {values[-1][wrong[0]]:g}"
            + (f"; log1p({operands[0].text}) allows 0" if function.startswith("log") and values[0].min() == 0 else "")
        )
    return result


def _are_words(operands: tuple[Variable, ...], choices: pd.DataFrame) -> bool:
    """Whether these are plain columns or constants, and not all of them numbers."""
    return all(each.function in ("column", "constant") for each in operands) and not all(
        is_numeric(choices, column_named(choices, each.value))
        if each.function == "column"
        else not isinstance(each.value, str)
        for each in operands
    )


def _words(operand: Variable, choices: pd.DataFrame, known: Collection[str] = ()) -> pd.Series:
    if operand.function == "column":
        return labels(choices, column_named(choices, operand.value), known)
    return pd.Series(str(operand.value), choices.index)


def _whole_number(variable: Variable, name: str, default: int, least: int, most: int) -> int:
    if (value := dict(variable.settings).get(name, default)) not in range(least, most + 1):
        raise InputError(f"{variable.text}: {name} must be a whole number from {least} to {most}")
    return int(value)


def _polynomial(variable: Variable, x: np.ndarray, learnt: Learnt) -> np.ndarray:
    powers = np.arange(_whole_number(variable, "degree", 1, 1, MOST_DEGREE) + 1)
    if dict(variable.settings).get("raw") in (True, "T"):
        return x[:, None] ** powers[1:]
    if variable.text not in learnt:
        if len(np.unique(x)) < len(powers):
            raise InputError(f"{variable.text} needs more different values than its degree")
        triangle = np.linalg.qr(((x[:, None] - x.mean()) / x.std()) ** powers, mode="r")
        weights = np.linalg.inv(triangle * np.sign(np.diag(triangle))[:, None])
        learnt[variable.text] = {"mean": x.mean(), "sd": x.std(), "weights": weights[:, 1:].tolist()}
    known = learnt[variable.text]
    return ((x[:, None] - known["mean"]) / known["sd"]) ** powers @ np.array(known["weights"])


def _splines(variable: Variable, x: np.ndarray, learnt: Learnt, degree: int, inner_knots: int) -> BSpline:
    """All the B-splines but the first, with their knots at quantiles."""
    knots = learnt.setdefault(variable.text, {"knots": np.quantile(x, np.linspace(0, 1, inner_knots + 2)).tolist()})
    if len(set(knots := knots["knots"])) < len(knots):
        raise InputError(f"{variable.text}: too many choices share one value for so many knots; lower df")
    return BSpline(np.pad(knots, degree, "edge"), np.eye(inner_knots + degree + 1)[:, 1:], degree)


def _b_spline(variable: Variable, x: np.ndarray, learnt: Learnt) -> np.ndarray:
    degree = _whole_number(variable, "degree", 3, 1, MOST_DEGREE)
    return _splines(
        variable, x, learnt, degree, _whole_number(variable, "df", degree, degree, MOST_SPLINE_COLUMNS) - degree
    )(x)


def _natural_spline(variable: Variable, x: np.ndarray, learnt: Learnt) -> np.ndarray:
    """The cubic splines that have no curvature at the outer knots, and go on straight beyond them."""
    splines = _splines(variable, x, learnt, 3, _whole_number(variable, "df", 1, 1, MOST_SPLINE_COLUMNS) - 1)
    ends = splines.t[[0, -1]]
    straight_at_ends = np.linalg.qr(splines(ends, 2).T, mode="complete").Q[:, 2:]
    inside = x.clip(*ends)
    return (splines(inside) + splines(inside, 1) * (x - inside)[:, None]) @ straight_at_ends


BASES = {"poly": _polynomial, "bs": _b_spline, "ns": _natural_spline}
