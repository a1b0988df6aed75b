"""Completes a model's parameter table with the rows that depend on the corpus."""

from dataclasses import replace

from bayes_zp.design import columns
from bayes_zp.design.constants import Constants
from bayes_zp.design.matrix import Matrix, parameter_of
from bayes_zp.errors import InputError
from bayes_zp.model.parameters import INTERCEPT, Grouping, Parameter, ParameterTable, slug
from bayes_zp.model.priors import Prior
from bayes_zp.model.speakers import overshadowed
from bayes_zp.model.specification import WHOLE_KINDS, Specification

CORRELATIONS, NARROW = Prior("LKJ", (2,)), 0.5


def settable(table: ParameterTable) -> list[str]:
    """The names that a prior or a fixed value can be given for."""
    return [*table.by_name, *(name for name in WHOLE_KINDS if any(f"{row.kind}s" == name for row in table.rows))]


def tabulate(model: Specification, constants: Constants) -> ParameterTable:
    ignores_listener = model.fixed.get("rationality") == 0 and not callable(model.speaker)
    of_scores = model.rows_with_scores if constants.has_scores or (model.is_regression and ignores_listener) else {}
    rows = [
        row
        for row in (model.rows | {n: x for n, x in of_scores.items() if n not in model.rows}).values()
        if row.kind != "factor"
    ]
    rows, blocks = _with_matrix(rows, model, constants.matrix)
    rows = [model.with_settings(row) for row in rows]

    fixed = constants.fixed
    if ignores_listener:  # such a speaker tells us nothing about the listener
        fixed = fixed | {row.name: 1.0 for row in rows if row.kind in ("salience", "listener") and row.fixed is None}
    rows = [replace(row, fixed=fixed.get(row.name, row.fixed)) for row in rows]

    groupings: tuple[Grouping, ...] = ()
    listed = dict(columns.split_by(by, constants.levels) for by in model.by)
    for column, levels in constants.levels.items():
        pooled = _pooled(column, listed[column], rows) if column in listed else []
        groupings += (_grouping(column, len(levels), pooled, blocks.get(column, []), rows, groupings),)
    if (correlations := model.priors.get("correlations", CORRELATIONS)).family != "LKJ":
        raise InputError(f"the prior of all correlations is an LKJ, as in {CORRELATIONS}")
    scales = _scales_of_spreads(rows)
    for each in groupings:
        spreads = (each.spread_row(name, scales[name]) for name in each.parameters)
        rows += map(model.with_settings, (*spreads, *each.correlation_rows(*correlations.arguments)))

    table = ParameterTable(tuple(rows), groupings)
    for name in (*model.priors, *model.fixed):
        if name == "trust" and name not in table and name in model.rows_with_scores:
            raise InputError("trust is the weight of scores, which the counts listener does not have")
        if name not in (settable(table) if name in model.priors else table):
            raise InputError(f"this model has no parameter {name!r} here; it has {', '.join(table.by_name)}")
    return table


def _scales_of_spreads(rows: list[Parameter]) -> dict[str, float]:
    """Where its data say little, a wide prior would let each group wander off to a mode of its own."""
    weak = {"smoothing", *overshadowed(rows)}
    return {row.name: row.unit * (NARROW if row.name in weak else 1) for row in rows}


def _with_matrix(
    rows: list[Parameter], model: Specification, matrix: Matrix
) -> tuple[list[Parameter], dict[str, list[list[str]]]]:
    """The rows with the matrix's, and by column the sets of parameters that the formula lets vary together."""
    added, blocks = {name: parameter_of(name, each) for name, each in matrix["columns"].items()}, matrix["groups"]
    if INTERCEPT in added and not model.is_regression:
        # The speaker has `cost` for an intercept, and a built-in C is proportional to it.
        added[INTERCEPT] = replace(added[INTERCEPT], fixed=0.0, pooled=False)
        widened = Prior("LogNormal", (0, matrix["columns"][INTERCEPT]["width"]))
        rows = [replace(row, prior=widened) if row.name == "cost" else row for row in rows]
        if not model.has_own_equation:
            blocks = {
                column: [["cost" if name == INTERCEPT else name for name in block] for block in own]
                for column, own in blocks.items()
            }
        if not any(INTERCEPT in block for own in blocks.values() for block in own):
            del added[INTERCEPT]
    return [*rows, *added.values()], blocks


def _pooled(column: str, listed: list[str], rows: list[Parameter]) -> list[str]:
    """The parameters that `by` lets vary. Those listed with a minus stay shared."""
    inferred = [row for row in rows if row.fixed is None]
    names, shared = [row.name for row in inferred], [name[1:] for name in listed if name.startswith("-")]
    parameters = [name for name in listed if not name.startswith("-")]
    parameters = [name for name in parameters or (row.name for row in inferred if row.pooled) if name not in shared]
    if not parameters or not {*parameters, *shared} <= set(names):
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
