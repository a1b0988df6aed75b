"""`continuation`: from a table of trials to a comparison of models and a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from bayes_zp.corpus.readers.options import ReadOptions
from bayes_zp.errors import InputError, UntrustedFitWarning, suggests_keywords, warn
from bayes_zp.evaluation.diagnostics import diagnose
from bayes_zp.experiments import prediction, scoring
from bayes_zp.experiments.model import FreeTrials, Writer, levels_of
from bayes_zp.experiments.page import report_files
from bayes_zp.experiments.result import Continuation
from bayes_zp.experiments.trials import Trials, read_trials
from bayes_zp.model.specification import Names, names_in
from bayes_zp.outputs import RUN_MARK, require_output, write_files
from bayes_zp.report.page import require_report_output
from bayes_zp.results.draws import labelled
from bayes_zp.sampling.devices import in_threads
from bayes_zp.sampling.sampler import Posterior, sample
from bayes_zp.settings import FitSettings, completed, recorded
from bayes_zp.version import versions

QUICK_ACCEPT = 0.8
"""It halves the steps of a draw. After a divergence, the sampler runs again with its usual care."""
TABLES = ("comparison", "cells", "biases")


@suggests_keywords
def continuation(
    trials: str | Path | pd.DataFrame,
    out: str | Path | None = None,
    *,
    condition: Names = (),
    by: Names = (),
    columns: Mapping[str, str | Sequence[str]] | None = None,
    values: Mapping[str, Mapping[str, str]] | None = None,
    encoding: str = "utf-8",
    chains: int = 4,
    draws: int = 1000,
    seed: int = 0,
    device: str = "auto",
    progress: bool = True,
) -> Continuation:
    """Predict how people understand a form from how they continue a passage freely, and compare four models of that.

    Args:
        trials: a file or DataFrame with `item`, `prompt`, `referent` and `form`, or `sample`, which is simulated.
        out: a folder for the report, the tables and the fit. Without it, nothing is written.
        condition: the column or columns that the experiment varied. A cell is an item in a condition.
        by: further columns whose groups differ, such as the writer.
        columns, values, encoding: as in `read`.
        chains, draws, seed, device, progress: as in `fit`.

    Returns:
        An object with the tables `comparison`, `cells` and `biases`, the `verdict`, the `posterior` with its
        `summary()` and `diagnostics`, and `notes`. `load` opens it again from the folder's fit.nc.

    >>> result = zp.continuation("sample", "results", condition="verb", by="writer")  # doctest: +SKIP
    """
    settings = completed(chains=chains, draws=draws, seed=seed, device=device, progress=progress)
    read = read_trials(trials, names_in(condition), names_in(by), ReadOptions.of(encoding, columns, values))
    if out is not None:
        _require_folder(Path(out), trials)
    result = _analyse(read, settings)
    if not result.diagnostics.trusted:
        warn(result.diagnostics.sampler_verdict, UntrustedFitWarning)
    if out is not None:
        tables = {Path(out, f"{name}.csv"): getattr(result, name) for name in TABLES}
        write_files(
            {**tables, Path(out, "fit.nc"): result.to_bytes(), **report_files(result, Path(out, "report.html"))}
        )
    return result


def _require_folder(out: Path, trials: object) -> None:
    if (out / RUN_MARK).exists():
        raise InputError("this folder holds the results of `run`; give --out another", out)
    require_report_output(out / "report.html", [trials])
    for name in ("fit.nc", *(f"{each}.csv" for each in TABLES)):
        require_output(out / name, [trials])


def _analyse(trials: Trials, settings: FitSettings) -> Continuation:
    levels = levels_of(trials)
    data, predicted = FreeTrials(trials, levels), {"counts": prediction.from_counts(trials), "pooled": {}}
    posteriors, diverging = [], []
    # The RSA speaker's forms depend on P(r) and so inform it. It therefore needs a fit of its own.
    writers = {"": Writer.of(trials, levels, rsa=False), "rsa_": Writer.of(trials, levels, rsa=True)}

    def draw(writer: Writer) -> Posterior:
        own: FitSettings = {**settings, "progress": settings["progress"] and not writer.rsa}
        quick = sample(writer, data, {**own, "target_accept": QUICK_ACCEPT}, "continuations")
        return sample(writer, data, own, "continuations") if quick.statistics["diverging"].any() else quick

    # Much of the time goes into compiling, which the two can do side by side.
    for (prefix, writer), posterior in zip(writers.items(), in_threads(draw, writers.values()), strict=True):
        predicted["pooled"] |= prediction.from_draws(trials, writer, levels, posterior.draws, settings["seed"])
        by_chain = labelled(writer.table, posterior.draws, levels, settings["chains"])
        posteriors.append(by_chain.rename({name: f"{prefix}{name}" for name in by_chain}))
        diverging.append(posterior.statistics["diverging"])
        if not writer.rsa:
            biases = prediction.biases_by_condition(trials, writer, levels, posterior.draws)

    predictions = {
        (model, estimate): pd.DataFrame(table, trials.prompted.index, trials.referents)
        for estimate, tables in predicted.items()
        for model, table in tables.items()
    }
    cells, draws, diverged = scoring.cell_table(trials, predictions), xr.merge(posteriors), np.logical_or(*diverging)
    about: dict[str, object] = {**recorded(settings)}
    about |= {"free": len(trials.free), "scored": len(trials.scored), "groupings": [*levels], "versions": versions()}
    return Continuation(
        name=trials.name,
        trials=trials.table,
        comparison=scoring.comparison(trials, predictions, cells),
        ranking=scoring.ranking(trials.scored, predictions, "pooled"),
        cells=cells,
        biases=biases,
        posterior=draws,
        sample_stats=xr.Dataset({"diverging": (("chain", "draw"), diverged)}, draws[["chain", "draw"]].coords),
        diagnostics=diagnose(draws, diverged),
        notes=trials.notes,
        about=about,
    )
