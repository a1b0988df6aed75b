"""Completes a model's parameter table with the rows that depend on the corpus."""

from dataclasses import replace

from bayes_zp.design import columns, formula_coding, predictors
from bayes_zp.design.constants import Constants
from bayes_zp.design.own_functions import as_it_is_now, require_as_fitted
from bayes_zp.errors import InputError
from bayes_zp.model.cost import COST_FUNCTIONS
from bayes_zp.model.listener import LISTENERS
from bayes_zp.model.outcomes import OUTCOMES
from bayes_zp.model.parameters import INTERCEPT, Grouping, Parameter, ParameterTable, slug
from bayes_zp.model.priors import Prior
from bayes_zp.model.regression import SLOPE_OF_SCORES, Regression
from bayes_zp.model.salience import SALIENCES
from bayes_zp.model.speaker import Speaker
from bayes_zp.model.specification import FUNCTIONS, WHOLE_KINDS, Specification

CORRELATIONS = Prior("LKJ", (2,))


def speaker_of(model: Specification, constants: Constants, table: ParameterTable) -> Speaker:
    """The first call notes in `constants` what the user's own functions compute, and later ones hold them to it."""
    if not constants.has_chains:
        return Regression(table, SALIENCES["whole"], COST_FUNCTIONS["constant"], constants.has_scores, OUTCOMES["zero"])
    equations = {"salience": model.salience_equation, "cost_function": model.cost_equation}
    for part in (part for part in FUNCTIONS if callable(getattr(model, part))):
        equations[part], values = as_it_is_now(equations[part], part, constants.own_columns)
        require_as_fitted(part, values, constants.functions.setdefault(part, values))
    return Speaker(table, **equations, has_scores=constants.has_scores, outcome=OUTCOMES[model.outcome])


def settable(table: ParameterTable) -> list[str]:
    """The names that a prior or a fixed value can be given for."""
    return [*table.by_name, *(name for name in WHOLE_KINDS if any(f"{row.kind}s" == name for row in table.rows))]


def tabulate(model: Specification, constants: Constants) -> ParameterTable:
    rows = _speakers_rows(model, constants) if constants.has_chains else []
    if not constants.has_chains and (constants.has_scores or model.fixed.get("rationality") == 0):
        rows.append(SLOPE_OF_SCORES)
    rows += [predictors.row(name, coding) for name, coding in constants.predictors.items()]
    rows, blocks = _with_formula(rows, model, constants)
    rows = [model.with_settings(row) for row in rows]

    fixed = constants.fixed
    if model.fixed.get("rationality") == 0:  # a speaker who ignores the listener tells us nothing about the listener
        fixed = fixed | {row.name: 1.0 for row in rows if row.kind in ("salience", "listener") and row.fixed is None}
    rows = [replace(row, fixed=fixed.get(row.name, row.fixed)) for row in rows]

    groupings: tuple[Grouping, ...] = ()
    listed = dict(columns.split_by(by, constants.levels) for by in model.by)
    for column, levels in constants.levels.items():
        pooled = _pooled(column, listed[column], rows) if column in listed else []
        groupings += (_grouping(column, len(levels), pooled, blocks.get(column, []), rows, groupings),)
    if (correlations := model.priors.get("correlations", CORRELATIONS)).family != "LKJ":
        raise InputError(f"the prior of all correlations is an LKJ, as in {CORRELATIONS}")
    units = {row.name: row.unit for row in rows}
    for each in groupings:
        spreads = (each.spread_row(name, units[name]) for name in each.parameters)
        rows += map(model.with_settings, (*spreads, *each.correlation_rows(*correlations.arguments)))

    table = ParameterTable(tuple(rows), groupings)
    for name in (*model.priors, *model.fixed):
        if name == "trust" and name not in table and constants.has_chains:
            raise InputError("trust is the weight of scores, which the counts listener does not have")
        if name not in (settable(table) if name in model.priors else table):
            raise InputError(f"this model has no parameter {name!r} here; it has {', '.join(table.by_name)}")
    return table


def _speakers_rows(model: Specification, constants: Constants) -> list[Parameter]:
    declared = model.rows
    rows = [row for row in declared.values() if row.kind != "factor"]
    rows += [row for row in LISTENERS[constants.listener] if row.name not in declared]
    return rows + [declared[name] for name in constants.factors]


def _with_formula(
    rows: list[Parameter], model: Specification, constants: Constants
) -> tuple[list[Parameter], dict[str, list[list[str]]]]:
    """The rows with the formula's, and by column the sets of parameters that its group terms let vary together."""
    if not (coding := constants.formula):
        return rows, {}
    added = {name: formula_coding.row(name, each) for name, each in coding["coefficients"].items()}
    blocks = coding["groups"]
    if constants.has_chains and INTERCEPT in added:
        # The speaker has `cost` for an intercept, and a built-in C is proportional to it.
        added[INTERCEPT] = replace(added[INTERCEPT], fixed=0.0, pooled=False)
        widened = Prior("LogNormal", (0, coding["coefficients"][INTERCEPT]["width"]))
        rows = [replace(row, prior=widened) if row.name == "cost" else row for row in rows]
        if isinstance(model.cost_function, str):
            blocks = {
                column: [["cost" if name == INTERCEPT else name for name in block] for block in own]
                for column, own in blocks.items()
            }
        if not any(INTERCEPT in block for own in blocks.values() for block in own):
            del added[INTERCEPT]
    return [*rows, *added.values()], blocks


def _pooled(column: str, listed: list[str], rows: list[Parameter]) -> list[str]:
    """The parameters that `by` lets vary."""
    inferred = [row for row in rows if row.fixed is None]
    names, parameters = [row.name for row in inferred], listed or [row.name for row in inferred if row.pooled]
    if not parameters or not set(parameters) <= set(names):
        by = f"{column}:{','.join(listed)}" if listed else column
        raise InputError(f"cannot pool by {by}: the inferred parameters are {', '.join(names) or 'none'}")
    return parameters


def _grouping(
    column: str,
    size: int,
    pooled: list[str],
    blocks: list[list[str]],
    rows: list[Parameter],
    earlier: tuple[Grouping, ...],
) -> Grouping:
    parameters = tuple(dict.fromkeys([*pooled, *(name for block in blocks for name in block)]))
    correlated = tuple(tuple(sorted(block, key=parameters.index)) for block in blocks if len(block) > 1)
    grouping = Grouping(column, slug(column), parameters, size, blocks=correlated)
    taken = {row.name for row in rows}.union(*(each.names for each in earlier))
    while taken & grouping.names:
        grouping = grouping._replace(stem=f"{grouping.stem}_")
    return grouping
