"""`continuation`: from a table of trials to a comparison of models and a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from bayes_zp.corpus.readers.common import ReadOptions
from bayes_zp.errors import InputError, UntrustedFitWarning, suggests_keywords, warn
from bayes_zp.evaluation.diagnostics import diagnose
from bayes_zp.experiments import prediction
from bayes_zp.experiments.model import FreeTrials, Writer, levels_of
from bayes_zp.experiments.result import NAMES, Continuation
from bayes_zp.experiments.trials import Trials, read_trials
from bayes_zp.model.specification import Names, names_in
from bayes_zp.outputs import RUN_MARK, require_output, write_files
from bayes_zp.report import methods
from bayes_zp.report.page import images_of, page_files, require_report_output
from bayes_zp.report.style import COLOURS, GREY, MARKERS, WIDE, Figure, new_figure, styled
from bayes_zp.report.tables import Table
from bayes_zp.results.draws import labelled
from bayes_zp.sampling.devices import in_threads
from bayes_zp.sampling.sampler import Posterior, Problem, sample
from bayes_zp.settings import FitSettings, completed, recorded
from bayes_zp.version import versions

QUICK_ACCEPT = 0.8
"""It halves the steps of a draw. After a divergence, the sampler runs again with its usual care."""
TABLES = ("comparison", "cells", "biases")
LOSSES = ("log_loss", "gap", "gap_low", "gap_high", "log_loss_se", "trials")
FITS = ("r", "r2", "mse", "cross_entropy_bits")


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

    >>> result = zp.continuation("sample", condition="verb", progress=False)
    >>> sorted(result.ranking["model"])
    ['bayesian', 'expectancy', 'mirror', 'rsa']
    """
    settings = completed(chains=chains, draws=draws, seed=seed, device=device, progress=progress)
    read = read_trials(trials, names_in(condition), names_in(by), ReadOptions(encoding, columns, values))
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
        quick = sample(Problem(writer, data), {**own, "target_accept": QUICK_ACCEPT}, "continuations")
        return sample(Problem(writer, data), own, "continuations") if quick.statistics["diverging"].any() else quick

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
    cells, draws, diverged = prediction.cell_table(trials, predictions), xr.merge(posteriors), np.logical_or(*diverging)
    about = recorded(settings)
    about |= {"free": len(trials.free), "scored": len(trials.scored), "groupings": [*levels], "versions": versions()}
    return Continuation(
        name=trials.name,
        trials=trials.table,
        comparison=prediction.comparison(trials, predictions, cells),
        ranking=prediction.ranking(trials.scored, predictions, "pooled"),
        cells=cells,
        biases=biases,
        posterior=draws,
        sample_stats=xr.Dataset({"diverging": (("chain", "draw"), diverged)}, draws[["chain", "draw"]].coords),
        diagnostics=diagnose(draws, diverged),
        notes=trials.notes,
        about=about,
    )


def predicted_against_observed(result: Continuation) -> Figure:
    """A panel for each prompt and pooled model, with a point for each cell and referent."""
    cells = result.cells[result.cells["trials"] > 0]
    if cells["referent"].nunique() == 2:  # the other's points would mirror these
        cells = cells[cells["referent"] == cells.groupby("referent")["observed"].mean().idxmax()]
    key = "condition" if cells["referent"].nunique() == 1 else "referent"
    about = "the referent" if key == "referent" else cells["referent"].iloc[0]
    prompts, values = sorted({*cells["prompt"]}), sorted({*cells[key]})
    with styled():
        figure = new_figure(WIDE, 2.1 * len(prompts) + 0.9, result.diagnostics.trusted)
        grid = figure.subplots(len(prompts), len(NAMES), sharex=True, sharey=True, squeeze=False)
        for (row, column), axes in np.ndenumerate(grid):
            model = list(NAMES)[column]
            axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
            for number, value in enumerate(values):
                own = cells[(cells["prompt"] == prompts[row]) & (cells[key] == value)]
                style = {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}
                axes.scatter(own[f"{model}_pooled"], own["observed"], s=12, alpha=0.6, linewidths=0, **style)
            axes.set(title=f"{NAMES[model]},\n{prompts[row]}", aspect="equal", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        grid[-1, 0].set(xlabel=f"Predicted share of {about}", ylabel="Observed")
        figure.legend(grid[0, 0].collections, values, loc="outside lower center", ncols=min(len(values), 5))
    return figure


def _by_condition(biases: pd.DataFrame, across: str) -> pd.DataFrame:
    shown = biases.apply("{0.probability:.0%} ({0.low:.0%} to {0.high:.0%})".format, axis=1)
    keys = ["condition", *["referent"] * (across == "bias")]
    table = biases.assign(shown=shown).pivot(index=keys, columns=across, values="shown")
    # A referent may be called `condition`.
    return table[biases[across].unique()].rename(columns={"condition": "condition "}).reset_index()


def report_files(result: Continuation, path: Path) -> dict[Path, bytes | pd.DataFrame]:
    is_mention, trusted = result.biases["bias"] == "next mention", result.diagnostics.trusted
    tables = {
        "ranking": Table(result.ranking.assign(trusted=trusted), ["model", *LOSSES]),
        "models": Table(result.comparison.assign(trusted=trusted), ["model", "estimate", "prompt", *LOSSES, *FITS]),
        "next_mention": Table(_by_condition(result.biases[is_mention], "referent")),
        "production": Table(_by_condition(result.biases[~is_mention], "bias")),
        "parameters": Table(
            result.summary().reset_index(), ["parameter", "median", "lower", "upper", "r_hat", "ess_bulk"]
        ),
    }
    images = images_of({"interpretation": predicted_against_observed(result)})
    references = [methods.CHEN, methods.NUMPYRO]
    return page_files(path, "continuation.html", images, tables, "svg", result=result, references=references)
