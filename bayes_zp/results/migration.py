"""Brings a fit of an earlier format up to today's."""

import re
from dataclasses import replace
from typing import Any

from bayes_zp.design.tabulation import tabulate
from bayes_zp.model.priors import to_prior
from bayes_zp.model.terms import PRESETS
from bayes_zp.results.draws import log_prior
from bayes_zp.results.record import FitRecord

LOO = re.compile(r"LOO is unreliable for ([\d,]+) choices")
MULTICAST_COLUMNS = {"clause_type", "direct_speech", "function", "bound"}


def migrated_constants(stored: dict[str, Any], version: int) -> dict[str, Any]:
    """Format 1 knew two listeners, and told them apart by a flag. Formats 1 and 2 had no rule for a text's opening."""
    if version == 1:
        stored["listener"] = "neural" if stored.pop("neural") else "counts"
    return stored | {"opening": 0.0} if version <= 2 else stored


def from_format_1(fit: FitRecord, priors: dict[str, str]) -> FitRecord:
    """Format 1 had the `priors` as text, but no parameter table, log prior, preset or unit of distance."""
    model, table = fit.model, tabulate(fit.model, fit.constants)
    defaults = {name: to_prior(name, text) for name, text in priors.items() if name not in model.priors}
    table = replace(table, rows=tuple(replace(row, prior=defaults.get(row.name, row.prior)) for row in table.rows))

    datasets = dict(fit.datasets)
    if not any(prior.support for prior in table.priors.values()):  # of such a prior, only the name was kept
        datasets["log_prior"] = log_prior(table, datasets["posterior"])
    if set(PRESETS["extended"]) <= set(model.terms):
        model = model.replace(
            preset="extended", terms=[each for each in model.terms if each not in PRESETS["extended"]]
        )
    corpus = replace(fit.corpus, unit="clause" if set(fit.corpus.mentions) >= MULTICAST_COLUMNS else "sentence")
    # It also counted an unreliable LOO among the sampler's problems.
    loo = {text: int(found[1].replace(",", "")) for text in fit.diagnostics.problems if (found := LOO.match(text))}
    problems = [text for text in fit.diagnostics.problems if text not in loo]
    diagnostics = replace(fit.diagnostics, problems=problems, unreliable_loo=sum(loo.values()))
    return replace(fit, diagnostics=diagnostics, model=model, corpus=corpus, table=table, datasets=datasets)
