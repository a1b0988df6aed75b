"""`bayes-zp run`."""

from pathlib import Path
from typing import Annotated

import typer

import bayes_zp as zp
from bayes_zp.cli import options
from bayes_zp.cli.comparison_commands import show_comparison
from bayes_zp.cli.options import ModelOptions, Sampling, listed
from bayes_zp.cli.reading import CorpusArgument, Reading


def run(
    corpus: CorpusArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report, tables and fits.")],
    model: ModelOptions,
    sampling: Sampling,
    reading: Reading,
    listener: options.Listeners = None,
    salience: options.Saliences = None,
    cost_function: options.CostFunctions = None,
    scores: options.ScoresFile = None,
    encoder: Annotated[str | None, typer.Option(help="The neural listener's Hugging Face encoder or folder.")] = None,
    baselines: options.Baselines = False,
    robustness: Annotated[
        bool, typer.Option("--robustness", help="Fit the main speaker again on subsets and with wider priors.")
    ] = False,
    no_text: options.NoText = False,
    figures: options.Figures = "svg",
) -> None:
    """Fit several speakers, compare them and write a report. Run it again to go on after an interruption."""
    _, comparison = zp.run(
        reading.read(corpus),
        out,
        listeners=listed(listener),
        saliences=listed(salience) or "recency",
        cost_functions=listed(cost_function),
        baselines=baselines,
        robustness=robustness,
        scores=options.scores_file(scores, reading.encoding),
        encoder=encoder,
        text=not no_text,
        figures=figures,
        **model.arguments(),
        **sampling.arguments(),
    )
    if comparison is not None:
        show_comparison(comparison)
