"""Commands that set models side by side."""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

import bayes_zp as zp
from bayes_zp.cli.options import Baselines, External, Figures, FitFiles, NoText, by_stem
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
                float_format="{:.1f}".format, formatters={"log_loss": "{:.4f}".format}
            )
            typer.echo(f"{title}\n{text}")
    if len(failed := table.index[table["trusted"].eq(False)]):
        typer.echo(f"Do not trust {', '.join(failed)}: the diagnostics failed.")


def compare(fits: FitFiles, out: CsvFile = None, external: External = None, baselines: Baselines = False) -> None:
    """Rank fits by how well they predict held-out choices."""
    from bayes_zp.api import with_baselines
    from bayes_zp.evaluation.comparison import named

    require_output(out, [*fits, *(external or ())])
    loaded = named(fits)
    table = zp.compare(with_baselines(loaded) if baselines else loaded, external=by_stem(external))
    write_table(table, out)
    show_comparison(table)


def report(
    fits: FitFiles,
    out: Annotated[Path, typer.Option(metavar="REPORT.html", help="The page. Its figures and tables go beside it.")],
    external: External = None,
    no_text: NoText = False,
    figures: Figures = "svg",
) -> None:
    """Write the findings, plots, text and methods as one HTML page."""
    require_output(out, [*fits, *(external or ())])
    zp.write_report(fits, out, external=by_stem(external), text=not no_text, figures=figures)
    tell(f"wrote {out}")


def replicate(corpus: CorpusArgument, reading: Reading, out: CsvFile = None) -> None:
    """Table 2 of Chen et al. (2018): their speaker, with their fixed values, as a classifier."""
    from bayes_zp.evaluation.replication import CAVEAT

    require_output(out, [*corpus])
    table = zp.replicate(reading.read(corpus))
    write_table(table, out)
    typer.echo(table.to_string(index=False, float_format="{:.2f}".format, na_rep="-"))
    tell(f"note: {CAVEAT}")


COMMANDS = [compare, report, replicate]
