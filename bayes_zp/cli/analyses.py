"""Commands that set models side by side."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

import bayes_zp as zp
from bayes_zp.cli import options
from bayes_zp.cli.options import (
    Baselines,
    Device,
    External,
    ExternalEncoding,
    Figures,
    FitFiles,
    ModelOptions,
    NoText,
    Sampling,
    by_stem,
    listed,
)
from bayes_zp.cli.reading import CorpusArgument, OwnCodes, OwnColumns, Reading, TextEncoding, own_codes, own_columns
from bayes_zp.cli.support import write_table
from bayes_zp.errors import tell
from bayes_zp.outputs import require_output

CsvFile = Annotated[Path | None, typer.Option(help="A CSV file for the whole table.")]
FIRST_STUDY = ("corpus", "out", "listener", "formula", "by", "where", "baselines", "kfold")
"""The options of `run` that its help shows first."""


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
        bool, typer.Option("--robustness", help="Fit the featured speaker again on subsets and with wider priors.")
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
        **asdict(sampling),
    )
    if comparison is not None:
        show_comparison(comparison)


def show_comparison(table: pd.DataFrame) -> None:
    names = ["elpd", "se", "elpd_diff", "dse", "dse_clustered", "log_loss", "verdict"]
    for prefix, title in (("", "Leave one choice out (PSIS-LOO)"), ("kfold_", "K-fold by document")):
        if f"{prefix}elpd" in table:
            part = table[[prefix + name for name in names]].set_axis(names, axis=1).dropna(subset="elpd")
            text = part.sort_values("elpd", ascending=False).to_string(
                float_format="{:z.1f}".format, formatters={"log_loss": "{:.3f}".format}
            )
            typer.echo(f"{title}\n{text}")
        if len((gains := table.filter(regex=f"^{prefix}control_")).columns):
            gains = gains.dropna(how="all").rename(columns=lambda name: name.partition("control_")[2])
            typer.echo("Gain over a control that knows only distance and role")
            typer.echo(gains.to_string(float_format="{:.1f}".format))
    if len(failed := table.index[table["trusted"].eq(False)]):
        typer.echo(f"Do not trust {', '.join(failed)}: the sampler's diagnostics failed.")
    if len(doubtful := table.index[table["unreliable_loo"] > 0]):
        typer.echo(f"LOO is unreliable for some choices under {', '.join(doubtful)}, whose elpd may be too high.")


def compare(
    fits: FitFiles,
    out: CsvFile = None,
    external: External = None,
    encoding: ExternalEncoding = "utf-8",
    baselines: Baselines = False,
) -> None:
    """Rank fits by how well they predict held-out choices."""
    from bayes_zp.evaluation.comparison import named
    from bayes_zp.fitting import with_baselines

    require_output(out, [*fits, *(external or ())])
    loaded = named(fits)
    table = zp.compare(with_baselines(loaded) if baselines else loaded, external=by_stem(external, encoding))
    write_table(table, out)
    show_comparison(table)


def report(
    fits: FitFiles,
    out: Annotated[Path, typer.Option(metavar="REPORT.html", help="The page. Its figures and tables go beside it.")],
    external: External = None,
    encoding: ExternalEncoding = "utf-8",
    no_text: NoText = False,
    figures: Figures = "svg",
) -> None:
    """Write the findings, plots, text and methods as one HTML page."""
    zp.write_report(fits, out, external=by_stem(external, encoding), text=not no_text, figures=figures)
    tell(f"wrote {out}")


def replicate(corpus: CorpusArgument, reading: Reading, out: CsvFile = None) -> None:
    """Table 2 of Chen et al. (2018): their speaker, with their fixed values, as a classifier."""
    read = reading.read(corpus)
    require_output(out, read.files)
    table = zp.replicate(read)
    write_table(table, out)
    typer.echo(table.to_string(index=False, float_format="{:.2f}".format, na_rep="-"))
    for note in table.attrs["notes"]:
        tell(f"note: {note}")


def continuation(
    trials: Annotated[
        str, typer.Argument(metavar="TRIALS.csv", help="A table with item, prompt, referent and form, or `sample`.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report, tables and fit.")],
    condition: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="What the experiment varied. Repeats.")
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A group, such as the writer. Repeats.")
    ] = None,
    column: OwnColumns = None,
    value: OwnCodes = None,
    encoding: TextEncoding = "utf-8",
    chains: Annotated[int, typer.Option(help="Independent chains.")] = 4,
    draws: Annotated[int, typer.Option(help="Kept draws in each chain.")] = 1000,
    seed: Annotated[int, typer.Option(help="The same seed gives the same draws.")] = 0,
    device: Device = "auto",
) -> None:
    """Compare the Bayesian, Expectancy, Mirror and RSA models on a passage-continuation experiment."""
    result = zp.continuation(
        trials,
        out,
        condition=condition or (),
        by=by or (),
        columns=own_columns(column or []),
        values=own_codes(value or []),
        encoding=encoding,
        chains=chains,
        draws=draws,
        seed=seed,
        device=device,
    )
    typer.echo(result)
    tell(f"wrote {out / 'report.html'}")
