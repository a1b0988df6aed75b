"""A fit as one netCDF file: ArviZ's groups, our tables beside them, and JSON for the rest. No pickle."""

import inspect
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import xarray as xr

from bayes_zp.corpus import Corpus, Text
from bayes_zp.errors import InputError
from bayes_zp.inference.fit import Diagnostics, Fit
from bayes_zp.model.model import Model
from bayes_zp.model.plan import parameters_of
from bayes_zp.model.planning import Constants
from bayes_zp.model.priors import Prior
from bayes_zp.outputs import replacing

FORMAT_VERSION = 1
FUNCTIONS = ("salience", "cost_function")
ARVIZ_GROUPS = ("posterior", "sample_stats", "prior", "prior_predictive", "observed_data", "salience_curve")
CORPUS_FIELDS = ("name", "left_out", "notes", "citations", "conditions")


def describe_model(model: Model) -> dict[str, Any]:
    """A model as JSON. A user's function is kept by its name and its parameters' names."""
    described = dict(vars(model))
    for part in FUNCTIONS:
        if callable(function := described[part]):
            described[part] = {"name": model._label(part), "parameters": parameters_of(function)}
    described["priors"] = {name: [p.family, p.arguments, p.support] for name, p in model.priors.items()}
    return described


def _restore_model(described: dict[str, Any], functions: dict[str, Any]) -> Model:
    for part, given in functions.items():
        stored = described[part]
        if isinstance(stored, str):
            if given is not None:
                raise InputError(f"this fit's {part} is the built-in {stored!r}, not a function of yours")
        elif given is not None and set(parameters_of(given)) != set(stored["parameters"]):
            raise InputError(f"this fit's {part} had the parameters {', '.join(stored['parameters'])}")
        else:
            described[part] = given or _stand_in(part, **stored)
    described["priors"] = {
        name: Prior(family, tuple(arguments), support and tuple(support))
        for name, (family, arguments, support) in described["priors"].items()
    }
    return Model(**described)


def _stand_in(part: str, name: str, parameters: list[str]) -> Callable[..., Any]:
    def missing(*_: Any, **__: Any) -> NoReturn:
        raise InputError(f"this needs your function again: bayes_zp.load(path, {part}={name})")

    names = ["distance" if part == "salience" else "choices", *parameters]
    missing.__name__ = name
    missing.__signature__ = inspect.Signature([inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY) for n in names])  # type: ignore[attr-defined]
    return missing


def _from_table(table: pd.DataFrame) -> xr.Dataset:
    """Columns are numbered, since a user's names may be none that netCDF allows. Each distinct text is stored once."""
    variables = {}
    for index, (name, column) in enumerate(table.items()):
        attributes = {"name": json.dumps(str(name)), "type": str(column.dtype)}
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "bif":
            variables[f"column_{index}"] = xr.Variable("row", column.to_numpy(), attributes)
        else:
            codes, levels = pd.factorize(column.astype("str"))
            variables[f"column_{index}"] = xr.Variable("row", codes.astype(np.int32), attributes)
            variables[f"levels_{index}"] = xr.Variable(f"level_{index}", np.array([*levels, ""], object))
    return xr.Dataset(variables, attrs={"columns": len(table.columns)})


def _to_table(group: xr.Dataset) -> pd.DataFrame:
    columns = {}
    for index in range(group.attrs["columns"]):
        variable = group[f"column_{index}"]
        column = pd.Series(variable.to_numpy())
        if f"levels_{index}" in group:
            column = pd.Series(group[f"levels_{index}"].to_numpy()[column], dtype="str").where(column >= 0)
            if variable.attrs["type"] in ("Int64", "Float64"):
                column = pd.to_numeric(column).astype(variable.attrs["type"])
        columns[json.loads(variable.attrs["name"])] = column
    return pd.DataFrame(columns)


def save(fit: Fit, path: Path, text: bool) -> None:
    corpus = fit.corpus
    tables = {"mentions": corpus.mentions, "checks": fit.checks, "sensitivity": fit.sensitivity.reset_index()}
    if text and corpus.text is not None:
        spans = corpus.text.spans.loc[corpus.mentions["id"].tolist()]
        tables |= {"words": corpus.text.words, "spans": spans.assign(cut=[json.dumps(cut) for cut in spans["cut"]])}
    record = {
        "model": describe_model(fit.model),
        "priors": {name: str(prior) for name, prior in fit._plan.priors.items()},
        "constants": asdict(fit._constants),
        "corpus": {field: getattr(corpus, field) for field in CORPUS_FIELDS},
        "diagnostics": asdict(fit.diagnostics),
        "about": fit.about,
    }
    root = {"bayes_zp_format": FORMAT_VERSION, "verdict": str(fit.diagnostics)}
    root |= {name: json.dumps(value, ensure_ascii=False) for name, value in record.items()}
    choices = xr.Dataset({name: ("choice", column.to_numpy()) for name, column in fit._estimates.items()})
    groups = {
        "/": xr.Dataset(attrs=root),
        **fit._groups,
        "choices": choices.assign_coords(fit._groups["observed_data"].coords),
    }
    tree = xr.DataTree.from_dict(groups | {name: _from_table(table) for name, table in tables.items()})
    with replacing(path) as scratch:
        tree.to_netcdf(scratch, engine="h5netcdf")


def load(
    path: str | Path, *, salience: Callable[..., Any] | None = None, cost_function: Callable[..., Any] | None = None
) -> Fit:
    """Open a saved fit. One with a function of your own needs it again only to predict, resolve or go to ArviZ."""
    if not Path(path).is_file():
        raise InputError("no such file", path)
    try:
        with xr.open_datatree(path, engine="h5netcdf", phony_dims="sort") as stored:
            version = stored.attrs.get("bayes_zp_format")
            if version is None:
                raise InputError("not a fit of bayes_zp", path)
            if version > FORMAT_VERSION:
                raise InputError(f"this fit has format {version}, from a newer bayes_zp; upgrade to open it", path)
            return _restore(stored.load(), {"salience": salience, "cost_function": cost_function})
    except InputError:
        raise
    except (OSError, KeyError, ValueError, RuntimeError):
        raise InputError("not a fit of bayes_zp, or a damaged one", path) from None


def _restore(tree: xr.DataTree, functions: dict[str, Any]) -> Fit:
    groups = {name: child.to_dataset() for name, child in tree.children.items()}
    record = {name: json.loads(tree.attrs[name]) for name in ("model", "constants", "corpus", "diagnostics", "about")}
    mentions, text = _to_table(groups["mentions"]), None
    if "words" in groups:
        spans = _to_table(groups["spans"]).set_axis(mentions["id"].tolist())
        text = Text(_to_table(groups["words"]), spans.assign(cut=[tuple(json.loads(cut)) for cut in spans["cut"]]))
    fields: Any = {name: tuple(value) if isinstance(value, list) else value for name, value in record["corpus"].items()}
    return Fit(
        _restore_model(record["model"], functions),
        Corpus(mentions, text=text, **fields),
        Diagnostics(**record["diagnostics"]),
        record["about"],
        _to_table(groups["checks"]),
        _to_table(groups["sensitivity"]).set_index("parameter"),
        Constants(**record["constants"]),
        {name: groups[name] for name in ARVIZ_GROUPS if name in groups},
        pd.DataFrame({name: variable.to_numpy() for name, variable in groups["choices"].items()}),
    )
