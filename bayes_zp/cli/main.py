"""The `bayes-zp` command, and those of its commands that are about corpora. None of those loads JAX."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bayes_zp.cli import analyses, fit_commands
from bayes_zp.cli.reading import CorpusArgument, Reading
from bayes_zp.cli.support import command, new_app, write_table
from bayes_zp.corpus import downloads
from bayes_zp.errors import tell
from bayes_zp.outputs import require_output


def table(
    corpus: CorpusArgument, out: Annotated[Path, typer.Option(help="The CSV file to write.")], reading: Reading
) -> None:
    """Write a corpus as a mention table, one row a mention."""
    require_output(out, [*corpus])
    loaded = reading.read(corpus)
    require_output(out, loaded.files)
    tell(str(loaded))
    write_table(loaded.mentions, out)


def describe(corpus: CorpusArgument, reading: Reading) -> None:
    """Count a corpus: its choices, its drop rate by role, person and distance, and what was left out."""
    typer.echo(reading.read(corpus).describe())


def fetch(
    name: Annotated[str | None, typer.Argument(help="multicast, multicast/<language>, guofeng or dialogue.")] = None,
) -> None:
    """Download a corpus, or list those that can be downloaded."""
    for row in downloads.fetch(name).itertuples():
        if name is None:
            typer.echo(f"{row.Index:<22}{row.licence:<20}{'downloaded' if row.downloaded else ''}".rstrip())
        else:
            typer.echo(f"{row.Index}\n  licence: {row.licence}\n  cite: {row.citation}\n  in {row.folder}")
    if name is None:
        typer.echo(f"\n`multicast` is all of its languages. They go to {downloads.data_folder()} (BAYES_ZP_DATA).")


app = new_app("When do speakers drop a pronoun? Fit, check and compare Rational Speech Acts models.")
PANELS: dict[str, list[Any]] = {
    "Analyses": [analyses.run, analyses.compare, analyses.report, analyses.replicate, analyses.continuation],
    "One model": fit_commands.COMMANDS,
    "Corpora": [table, describe, fetch],
}
for panel, functions in PANELS.items():
    for function in functions:
        app.command(rich_help_panel=panel)(command(function, analyses.FIRST_STUDY if function is analyses.run else ()))
