"""Brings a fit of an earlier format up to today's. No other module knows that there were any."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bayes_zp.design.matrix import PREDICTOR, Column, Matrix, predictor_column
from bayes_zp.design.tabulation import tabulate
from bayes_zp.model.priors import to_prior
from bayes_zp.model.terms import ALL_TERMS, PRESETS, REGRESSORS, RULE
from bayes_zp.results.draws import log_prior
from bayes_zp.results.record import FitRecord

LOO = re.compile(r"LOO is unreliable for ([\d,]+) choices")
MULTICAST_COLUMNS = {"clause_type", "direct_speech", "function", "bound"}


def migrated(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    """The JSON in a file's attributes, as today's format has it."""
    parts = ("model", "parameters", "priors", "constants", "corpus", "diagnostics", "about")
    record = {name: json.loads(attributes[name]) for name in parts if name in attributes}
    for step in (_from_format_1, _from_format_2, _from_format_3)[attributes["bayes_zp_format"] - 1 :]:
        step(record)
    return record


def _from_format_1(record: dict[str, Any]) -> None:
    """It told two listeners apart by a flag, had no presets, and counted a doubtful LOO as the sampler's problem."""
    constants, model, diagnostics = record["constants"], record["model"], record["diagnostics"]
    constants["listener"] = "neural" if constants.pop("neural") else "counts"
    record["parameters"] = {"rows": [], "groupings": []}  # see `completed_format_1`
    if {*PRESETS["extended"]} <= {*model["terms"]}:
        model |= {"preset": "extended", "terms": [each for each in model["terms"] if each not in PRESETS["extended"]]}
    loo = {text: int(found[1].replace(",", "")) for text in diagnostics["problems"] if (found := LOO.match(text))}
    diagnostics |= {
        "problems": [each for each in diagnostics["problems"] if each not in loo],
        "unreliable_loo": sum(loo.values()),
    }


def _from_format_2(record: dict[str, Any]) -> None:
    """It had no rule for a text's opening."""
    record["constants"]["opening"] = 0.0


def _from_format_3(record: dict[str, Any]) -> None:
    """It had one speaker and called any given scores neural. Terms, predictors and the formula each had a coding."""
    constants, model, about = record["constants"], record["model"], record["about"]
    model["speaker"] = "paper" if constants.pop("has_chains", True) else "regression"
    constants["tried_apart"] = False
    model["terms"] = [{"rule": RULE, "regression": REGRESSORS}.get(term, term) for term in model["terms"]]
    if about.pop("scores_from", None) != "zpr2" and constants["listener"] == "neural":
        constants["listener"] = "supplied"
    if "anchors" in about:
        is_normal, is_float32, _ = (about.pop(key, False) for key in ("gaussian_force", "guided", "delayed_acceptance"))
        about |= {
            "rank": about.pop("anchors"),
            "dynamics": "normal" if is_normal else "float32" if is_float32 else "exact",
        }

    formula = constants.pop("formula", None) or {"text": "1", "learnt": {}, "coefficients": {}, "groups": {}}
    term_of = {name: term for term, each in ALL_TERMS.items() for name in each.factors}
    columns = {name: Column(source="term", term=term_of[name], parts=[name]) for name in constants.pop("factors")}
    for name, old in constants.pop("predictors").items():
        start = (
            {"levels": [old["reference"]], "summed": False}
            if "level" in old
            else {"mean": old["mean"], "sd": old["sd"]}
        )
        known = formula["learnt"].setdefault(PREDICTOR.format(old["column"]), start)
        known.get("levels", []).append(old.get("level"))
        columns[name] = predictor_column(old["column"], known, old.get("level"))
    columns |= {name: each | {"source": "formula"} for name, each in formula["coefficients"].items()}
    constants["matrix"] = Matrix(
        formula=formula["text"], learnt=formula["learnt"], columns=columns, groups=formula["groups"]
    )


def completed_format_1(fit: FitRecord, priors: dict[str, str]) -> FitRecord:
    """Format 1 had the `priors` as text, but no parameter table, log prior or unit of distance."""
    pooled = {
        each.column: [name for name in each.parameters if each.values(name) in fit.datasets["posterior"]]
        for each in tabulate(fit.model, fit.constants).groupings
    }
    model = fit.model.replace(by=[f"{column}:{','.join(names)}" for column, names in pooled.items()])
    table = tabulate(model, fit.constants)
    defaults = {name: to_prior(name, text) for name, text in priors.items() if name not in model.priors}
    table = replace(table, rows=tuple(replace(row, prior=defaults.get(row.name, row.prior)) for row in table.rows))

    datasets = dict(fit.datasets)
    if not any(prior.support for prior in table.priors.values()):  # of such a prior, only the name was kept
        datasets["log_prior"] = log_prior(table, datasets["posterior"])
    corpus = replace(fit.corpus, unit="clause" if set(fit.corpus.mentions) >= MULTICAST_COLUMNS else "sentence")
    return replace(fit, model=model, corpus=corpus, table=table, datasets=datasets)
