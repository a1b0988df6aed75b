"""Commands that set models side by side."""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

import bayes_zp as zp
from bayes_zp.cli.options import Baselines, External, ExternalEncoding, Figures, FitFiles, NoText, by_stem
from bayes_zp.cli.reading import CorpusArgument, Reading
from bayes_zp.cli.support import write_table
from bayes_zp.errors import tell
from bayes_zp.outputs import require_output

CsvFile = Annotated[Path | None, typer.Option(help="A CSV file for the whole table.")]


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


COMMANDS = [compare, report, replicate]
