"""Completes a model's parameter table with the rows that depend on the corpus."""

from dataclasses import replace

from bayes_zp.design import columns, predictors
from bayes_zp.design.constants import Constants
from bayes_zp.errors import InputError
from bayes_zp.model.listener import LISTENERS
from bayes_zp.model.outcomes import OUTCOMES
from bayes_zp.model.parameters import Grouping, Parameter, ParameterTable, slug
from bayes_zp.model.speaker import Speaker
from bayes_zp.model.specification import Specification


def speaker_of(model: Specification, constants: Constants, table: ParameterTable) -> Speaker:
    return Speaker(table, model.salience_equation, model.cost_equation, constants.has_scores, OUTCOMES[model.outcome])


def tabulate(model: Specification, constants: Constants) -> ParameterTable:
    declared = model.rows
    rows = [row for row in declared.values() if row.kind != "factor"]
    rows += [row for row in LISTENERS[constants.listener] if row.name not in declared]
    rows += [declared[name] for name in constants.factors]
    rows += [predictors.row(name, coding) for name, coding in constants.predictors.items()]
    rows = [model.with_settings(row) for row in rows]

    fixed = constants.fixed
    if declared["rationality"].fixed == 0:  # a speaker who ignores the listener tells us nothing about the listener
        fixed = fixed | {row.name: 1.0 for row in rows if row.kind in ("salience", "listener") and row.fixed is None}
    rows = [replace(row, fixed=fixed.get(row.name, row.fixed)) for row in rows]

    groupings: tuple[Grouping, ...] = ()
    for by in model.by:
        groupings += (_grouping(by, rows, groupings, constants),)
    rows += [model.with_settings(each.spread_row(name)) for each in groupings for name in each.parameters]
    table = ParameterTable(tuple(rows), groupings)
    for name in (*model.priors, *model.fixed):
        if name == "trust" and name not in table:
            raise InputError("trust is the weight of scores, which the counts listener does not have")
        if name not in table:
            raise InputError(f"this model has no parameter {name!r} here; it has {', '.join(table.by_name)}")
    return table


def _grouping(by: str, rows: list[Parameter], earlier: tuple[Grouping, ...], constants: Constants) -> Grouping:
    column, listed = columns.split_by(by, constants.levels)
    inferred = [row for row in rows if row.fixed is None]
    names, parameters = [row.name for row in inferred], listed or [row.name for row in inferred if row.pooled]
    if not parameters or not set(parameters) <= set(names):
        raise InputError(f"cannot pool by {by}: the inferred parameters are {', '.join(names) or 'none'}")
    grouping = Grouping(column, slug(column), tuple(parameters), len(constants.levels[column]))
    taken = {row.name for row in rows}.union(*(each.names for each in earlier))
    while taken & grouping.names:
        grouping = grouping._replace(stem=f"{grouping.stem}_")
    return grouping
