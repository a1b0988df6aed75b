"""A fit as one netCDF file: ArviZ's groups, our tables beside them, and JSON for the rest. No pickle."""

import inspect
import io
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from bayes_zp.corpus import Corpus, Text
from bayes_zp.corpus.cells import TEXT, as_text
from bayes_zp.design.columns import split_by
from bayes_zp.design.constants import Constants
from bayes_zp.design.design import as_fitted
from bayes_zp.design.model import Model
from bayes_zp.errors import InputError
from bayes_zp.model.functions import GIVEN, Equation, Function, name_of
from bayes_zp.model.parameters import Grouping, Parameter, ParameterTable
from bayes_zp.model.priors import Prior
from bayes_zp.model.specification import Specification
from bayes_zp.outputs import require_output, write_files
from bayes_zp.results.migration import completed_format_1, migrated
from bayes_zp.results.record import Diagnostics, FitRecord, fitted_design

FORMAT_VERSION = 4
SPEAKER = "speaker"
Restored = TypeVar("Restored")
DATASETS = ("posterior", "sample_stats", "prior", "log_prior", "prior_predictive", "observed_data", "salience_curve")
CORPUS_FIELDS = ("name", "left_out", "notes", "citations", "conditions", "unit", "has_chains")


def _describe_prior(prior: Prior | None) -> list[Any] | None:
    return [prior.family, prior.arguments, prior.support] if prior else None


def _restore_prior(described: list[Any] | None) -> Prior | None:
    return Prior(described[0], tuple(described[1]), described[2] and tuple(described[2])) if described else None


def describe_model(model: Specification) -> dict[str, Any]:
    """A model as JSON. A user's function is kept by its name and its parameters' names."""
    described = model.arguments | {"priors": {name: _describe_prior(prior) for name, prior in model.priors.items()}}
    for part, function in model.functions.items():
        equation = model.equations[part]
        described[part] = {"name": name_of(function), "parameters": equation.parameters}
        described[part] |= {"optional": equation.optional, "meaning": equation.meaning, "unread": equation.unread}
    return described


def _restore_model(described: dict[str, Any], functions: dict[str, Any]) -> Model:
    for part in GIVEN:
        stored, given = described[part], functions.get(part)
        if isinstance(stored, str):
            if given is not None:
                raise InputError(f"this fit's {part} is the built-in {stored!r}, not a function of yours")
        elif given and {*Equation(given, given=len(GIVEN[part])).parameters} != {*stored["parameters"]}:
            raise InputError(f"this fit's {part} had the parameters {', '.join(stored['parameters'])}")
        else:
            described[part] = given or _stand_in(part, **stored)
    described["priors"] = {name: _restore_prior(each) for name, each in described["priors"].items()}
    return Model(**described)


def _with_defaults_of(model: Model, table: ParameterTable) -> Model:
    """If a default prior has changed since the fit was saved, or what `by` pools, spell out the old one."""
    today, stored = model.rows, {each.column: each.parameters for each in table.groupings}
    changed = {name: prior for name, prior in table.priors.items() if name in today and today[name].prior != prior}

    def spelt_out(by: str) -> str:
        column, listed = split_by(by, stored)
        shared = [name for name in table.priors if name in today and today[name].pooled and name not in stored[column]]
        return f"{column}:{','.join(f'-{name}' for name in shared)}" if shared and not listed else by

    return model.replace(priors=changed | model.priors, by=[*map(spelt_out, model.by)])


def _describe_table(table: ParameterTable) -> dict[str, Any]:
    rows = [vars(row) | {"prior": _describe_prior(row.prior)} for row in table.rows]
    return {"rows": rows, "groupings": [grouping._asdict() for grouping in table.groupings]}


def _restore_table(described: dict[str, Any]) -> ParameterTable:
    return ParameterTable(
        tuple(Parameter(**row | {"prior": _restore_prior(row["prior"])}) for row in described["rows"]),
        tuple(map(_restore_grouping, described["groupings"])),
    )


def _restore_grouping(described: dict[str, Any]) -> Grouping:
    grouping = Grouping(**described)
    return grouping._replace(parameters=tuple(grouping.parameters), blocks=tuple(map(tuple, grouping.blocks)))


def _stand_in(
    part: str,
    name: str,
    parameters: list[str],
    optional: Sequence[str] = (),
    meaning: str = "",
    unread: Sequence[str] = (),
) -> Function:
    def missing(*_: Any, **__: Any) -> NoReturn:
        raise InputError(f"this needs your function again: bayes_zp.load(path, {part}={name})")

    missing.__name__, missing.__doc__ = name, meaning
    argument = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    arguments = [
        argument(each, default=None) if each in optional else argument(each) for each in (*GIVEN[part], *parameters)
    ]
    vars(missing).update(__signature__=inspect.Signature(arguments), unread=tuple(unread))
    return missing


def write(fit: FitRecord, path: Path, text: bool) -> None:
    corpus = fit.corpus
    require_output(path, corpus.files)
    mentions = corpus.mentions if text or corpus.text is None else _without_words(fit)
    tables = {"mentions": mentions, "checks": fit.checks, "sensitivity": fit.sensitivity.reset_index()}
    if text and corpus.text is not None:
        spans = corpus.text.spans.loc[corpus.mentions["id"].tolist()]
        tables |= {"words": corpus.text.words, "spans": spans.assign(cut=[json.dumps(cut) for cut in spans["cut"]])}
    record = {
        "model": describe_model(fit.model),
        "parameters": _describe_table(fit.table),
        "constants": asdict(fit.constants),
        "corpus": {field: getattr(corpus, field) for field in CORPUS_FIELDS},
        "diagnostics": asdict(fit.diagnostics),
        "about": fit.about,
    }
    choices = xr.Dataset({name: ("choice", column.to_numpy()) for name, column in fit.estimates.items()})
    groups = fit.datasets | {"choices": choices.assign_coords(fit.datasets["observed_data"].coords)}
    groups |= {name: to_dataset(table) for name, table in tables.items()}
    write_files({path: as_netcdf(SPEAKER, fit.diagnostics, record, groups)})


def _without_words(fit: FitRecord) -> pd.DataFrame:
    """The mention table, less the columns in which a reader quotes the corpus, unless the model reads them."""
    groups = (column for grouping in fit.table.groupings for column in grouping.column.split(":"))
    unread = {"word", "lemma"}.difference(groups, fitted_design(fit).own_columns())
    return fit.corpus.mentions.drop(columns=list(unread), errors="ignore")


def as_netcdf(kind: str, diagnostics: Diagnostics, record: dict[str, Any], groups: dict[str, xr.Dataset]) -> memoryview:
    """The file is built in memory, because HDF5 crashes the whole process when a disk is full."""
    root = {"bayes_zp_format": FORMAT_VERSION, "kind": kind, "verdict": str(diagnostics)}
    root |= {name: json.dumps(value, ensure_ascii=False) for name, value in record.items()}
    xr.DataTree.from_dict({"/": xr.Dataset(attrs=root)} | groups).to_netcdf(buffer := io.BytesIO(), engine="h5netcdf")
    return buffer.getbuffer()


def kind_of(tree: xr.DataTree) -> str:
    return tree.attrs.get("kind", SPEAKER)


def opened(path: Path, kind: str | None, restore: Callable[[xr.DataTree], Restored]) -> Restored:
    """What `restore` makes of the file, if that is a fit of this kind. None stands for any kind."""
    if not path.is_file():
        raise InputError("no such file", path)
    try:
        with xr.open_datatree(path, engine="h5netcdf", phony_dims="sort") as stored:
            version = stored.attrs.get("bayes_zp_format")
            if version is None:
                raise InputError("not a fit of bayes_zp", path)
            if version > FORMAT_VERSION:
                raise InputError(f"this fit has format {version}, from a newer bayes_zp; upgrade to open it", path)
            if kind not in (None, kind_of(stored)):
                raise InputError(f"this is the fit of a {kind_of(stored)}, and that of a {kind} is needed here", path)
            return restore(stored.load() if kind else stored)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError):
        raise InputError("not a fit of bayes_zp, or a damaged one", path) from None


def read(path: Path, functions: dict[str, Any]) -> FitRecord:
    """`functions` has those of the user's own functions that she has given again."""
    fit = opened(path, SPEAKER, lambda tree: _restore(tree, functions))
    for part in filter(functions.get, GIVEN):
        as_fitted(fit.model, part, fit.constants, fit.table)
    return fit


def _restore(tree: xr.DataTree, functions: dict[str, Any]) -> FitRecord:
    groups = {name: child.to_dataset() for name, child in tree.children.items()}
    record = migrated(tree.attrs)
    mentions, text = from_dataset(groups["mentions"]), None
    if "words" in groups:
        spans = from_dataset(groups["spans"]).set_axis(mentions["id"].tolist())
        text = Text(from_dataset(groups["words"]), spans.assign(cut=[tuple(json.loads(cut)) for cut in spans["cut"]]))
    fields: Any = {name: tuple(value) if isinstance(value, list) else value for name, value in record["corpus"].items()}
    fit = FitRecord(
        _restore_model(record["model"], functions),
        Corpus(mentions, text=text, **fields),
        Diagnostics(**record["diagnostics"]),
        record["about"],
        from_dataset(groups["checks"]),
        from_dataset(groups["sensitivity"]).set_index("parameter"),
        Constants(**record["constants"]),
        _restore_table(record["parameters"]),
        {name: groups[name] for name in DATASETS if name in groups},
        pd.DataFrame({name: variable.to_numpy() for name, variable in groups["choices"].items()}),
    )
    fit = completed_format_1(fit, record["priors"]) if tree.attrs["bayes_zp_format"] == 1 else fit
    return replace(fit, model=_with_defaults_of(fit.model, fit.table))


def to_dataset(table: pd.DataFrame) -> xr.Dataset:
    """Columns are numbered, since netCDF may not allow the user's names. Each distinct text is stored once."""
    variables = {}
    for index, (name, column) in enumerate(table.items()):
        attributes = {"name": json.dumps(str(name)), "type": str(column.dtype)}
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "bif":
            variables[f"column_{index}"] = xr.Variable("row", column.to_numpy(), attributes)
        else:
            codes, levels = pd.factorize(as_text(column))
            variables[f"column_{index}"] = xr.Variable("row", codes.astype(np.int32), attributes)
            variables[f"levels_{index}"] = xr.Variable(f"level_{index}", np.array([*levels, ""], object))
    return xr.Dataset(variables, attrs={"columns": len(table.columns)})


def from_dataset(group: xr.Dataset) -> pd.DataFrame:
    columns = {}
    for index in range(group.attrs["columns"]):
        variable = group[f"column_{index}"]
        column = pd.Series(variable.to_numpy())
        if f"levels_{index}" in group:
            column = pd.Series(group[f"levels_{index}"].to_numpy()[column], dtype=TEXT).where(column >= 0)
            if variable.attrs["type"] in ("Int64", "Float64"):
                column = pd.to_numeric(column).astype(variable.attrs["type"])
            elif variable.attrs["type"] == "boolean":
                column = column.map({"True": True, "False": False}).astype("boolean")
        columns[json.loads(variable.attrs["name"])] = column
    return pd.DataFrame(columns)
