"""The report on a continuation experiment."""

from pathlib import Path

import numpy as np
import pandas as pd

from bayes_zp.experiments.result import NAMES, Continuation
from bayes_zp.report import methods
from bayes_zp.report.page import page_files
from bayes_zp.report.style import COLOURS, GREY, MARKERS, WIDE, Figure, new_figure, styled
from bayes_zp.report.tables import Table

LOSSES = ("log_loss", "gap", "gap_low", "gap_high", "log_loss_se", "trials")
FITS = ("r", "r2", "mse", "cross_entropy_bits")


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
    figures = {"interpretation": predicted_against_observed(result)}
    references = [methods.CHEN, methods.NUMPYRO]
    return page_files(path, "continuation.html", figures, tables, "svg", result=result, references=references)
