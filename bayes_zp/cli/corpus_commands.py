"""Commands about corpora. None of them loads JAX."""

from pathlib import Path
from typing import Annotated

import typer

from bayes_zp.cli.support import CorpusArgument, Reading, tell
from bayes_zp.files import write_csv


def table(
    corpus: CorpusArgument, out: Annotated[Path, typer.Option(help="The CSV file to write.")], reading: Reading
) -> None:
    """Write a corpus as a mention table, one row a mention."""
    loaded = reading.read(corpus)
    write_csv(loaded.mentions, out)
    tell(f"{loaded}\nwrote {out}")


COMMANDS = [table]
