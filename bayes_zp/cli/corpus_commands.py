"""Commands about corpora. None of them loads JAX."""

from pathlib import Path
from typing import Annotated

import typer

from bayes_zp.cli.reading import CorpusArgument, Reading
from bayes_zp.cli.support import tell, write_table
from bayes_zp.corpus import description, downloads
from bayes_zp.errors import require_known
from bayes_zp.outputs import require_output


def table(
    corpus: CorpusArgument, out: Annotated[Path, typer.Option(help="The CSV file to write.")], reading: Reading
) -> None:
    """Write a corpus as a mention table, one row a mention."""
    require_output(out, [*corpus])
    loaded = reading.read(corpus)
    tell(str(loaded))
    write_table(loaded.mentions, out)


def describe(corpus: CorpusArgument, reading: Reading) -> None:
    """Count a corpus: its choices, its drop rate by role, person and distance, and what was left out."""
    typer.echo(description.describe(reading.read(corpus)))


def fetch(
    name: Annotated[str | None, typer.Argument(help="multicast, multicast/<language> or guofeng.")] = None,
) -> None:
    """Download a corpus, or list those that can be downloaded."""
    catalogue = downloads.catalogue()
    if name is None:
        for each, entry in catalogue.items():
            typer.echo(f"{each:<22}{entry.licence:<20}{'downloaded' if downloads.is_here(each) else ''}".rstrip())
        typer.echo(f"\n`multicast` is all of its languages. They go to {downloads.data_folder()} (BAYES_ZP_DATA).")
        return
    if not (names := downloads.names_under(name)):
        require_known("corpus", name, ["multicast", *catalogue])
    for each in names:
        typer.echo(f"{each}\n  licence: {catalogue[each].licence}\n  cite: {catalogue[each].cite}")
        typer.echo(f"  in {downloads.download(each)}")


COMMANDS = [table, describe, fetch]
