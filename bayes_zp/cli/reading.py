"""The corpus argument, and the options that say how to read it."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import typer

from bayes_zp.corpus import Corpus, read
from bayes_zp.corpus.sources import READERS
from bayes_zp.errors import InputError, tell

CorpusArgument = Annotated[
    list[str],
    typer.Argument(metavar="CORPUS...", help="Files or folders, `sample`, or a name such as multicast/mandarin."),
]


def _reading_option(help: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Reading the corpus")


TextEncoding = Annotated[str, _reading_option("The files' encoding, such as gb18030, big5 or utf-16.")]
OwnColumns = Annotated[
    list[str] | None, _reading_option("Your table's name for a column, as in referent=entity. Repeats.", "OURS=YOURS")
]
OwnCodes = Annotated[
    list[str] | None,
    _reading_option("What a code of your table means, as in form:NP=description. Repeats.", "COLUMN:YOURS=OURS"),
]


@dataclasses.dataclass
class Reading:
    """How to read a corpus."""

    format: Annotated[str | None, _reading_option(f"One of {', '.join(READERS)}, if the files do not tell.")] = None
    encoding: TextEncoding = "utf-8"
    where: Annotated[
        list[str] | None,
        _reading_option("Narrow the choices, as in form=zero,pronoun, genre!=nw or distance<=3. Repeats.", "CONDITION"),
    ] = None
    column: OwnColumns = None
    split_ids: Annotated[Path | None, _reading_option("The folder of OntoNotes' train, development and test ids.")] = (
        None
    )
    skip_damaged: Annotated[
        bool, _reading_option("Leave out OntoNotes documents that cannot be read.", None, "--skip-damaged")
    ] = False
    value: OwnCodes = None

    def read(self, sources: list[str], open_forms: bool = False) -> Corpus:
        """Read the corpus, narrow its choices, and print its notes."""
        corpus = read(
            sources,
            format=self.format,
            encoding=self.encoding,
            columns=own_columns(self.column or []),
            values=own_codes(self.value or []),
            split_ids=self.split_ids,
            skip_damaged=self.skip_damaged,
            open_forms=open_forms,
        ).where(*self.where or ())
        for note in corpus.notes:
            tell(f"note: {note}")
        return corpus


def own_columns(pairs: list[str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for pair in pairs:
        ours, _, theirs = (part.strip() for part in pair.partition("="))
        if not (ours and theirs):
            raise InputError(f"--column {pair}: write two names, as in --column referent=entity")
        columns.setdefault(ours.lower(), []).append(theirs)
    return columns


def own_codes(triples: list[str]) -> dict[str, dict[str, str]]:
    """A code may hold `=`, as `=pro` does, so the last `=` is the one that separates."""
    values: dict[str, dict[str, str]] = {}
    for triple in triples:
        column, _, rest = triple.partition(":")
        yours, equals, ours = rest.rpartition("=")
        if not (column and equals):
            raise InputError(f"--value {triple}: write COLUMN:YOURS=OURS, as in --value form:NP=description")
        if values.setdefault(column, {}).setdefault(yours, ours) != ours:
            raise InputError(f"--value gives {column} {yours!r} two meanings; keep one")
    return values
