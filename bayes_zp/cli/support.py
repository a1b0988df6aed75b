"""What the `bayes-zp` and `zpr2` commands share: option groups, the corpus argument and the handling of bad input."""

import dataclasses
import functools
import inspect
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer

from bayes_zp.corpus import Corpus, read
from bayes_zp.corpus.workbook import is_workbook
from bayes_zp.errors import InputError
from bayes_zp.files import require_writable, write_csv


def new_app(help: str) -> typer.Typer:
    return typer.Typer(help=help, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def tell(message: str) -> None:
    """Notices go to standard error, so that results can be piped."""
    typer.echo(message, err=True)


def require_output(out: Path | None, *inputs: Path | str | None) -> None:
    if out is None:
        return
    if is_workbook(out):
        raise InputError("tables are written as CSV, which spreadsheets open; name it .csv", out)
    if any(each and Path(each).resolve() == out.resolve() for each in inputs):
        raise InputError("this is also an input, and would be lost; give --out another name", out)
    require_writable(out)


def write_table(table: pd.DataFrame, out: Path | None) -> None:
    if out is not None:
        write_csv(table, out)
        tell(f"wrote {out}")


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass parameter into its fields, so that commands share options; exit with 2 on bad input."""
    own = inspect.signature(function).parameters
    groups = {name: p.annotation for name, p in own.items() if dataclasses.is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]
    spread = [field for name, p in own.items() for field in (fields[name].values() if name in groups else [p])]

    @functools.wraps(function)
    def run(**given: Any) -> None:
        tell_once = functools.cache(tell)

        def show_once(message: Warning | str, *_: Any, **__: Any) -> None:
            tell_once(f"warning: {message}")

        try:
            built = {name: groups[name](**{f: given.pop(f) for f in fields[name]}) for name in groups}  # type: ignore[operator]
            with warnings.catch_warnings():
                warnings.showwarning = show_once
                function(**given, **built)
        except InputError as error:
            tell(f"error: {error}")
            raise typer.Exit(2) from None

    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in spread])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in spread}
    return run


CorpusArgument = Annotated[
    list[str],
    typer.Argument(metavar="CORPUS...", help="Files or folders, `sample`, or a name such as multicast/mandarin."),
]


def _reading_option(help: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Reading the corpus")


@dataclasses.dataclass
class Reading:
    """How to read a corpus."""

    format: Annotated[
        str | None, _reading_option("table, multicast, corefud or ontonotes, if the files do not tell.")
    ] = None
    encoding: Annotated[str, _reading_option("The files' encoding, such as gb18030, big5 or utf-16.")] = "utf-8"
    where: Annotated[
        list[str] | None,
        _reading_option("Narrow the choices, as in form=zero,pronoun, genre!=nw or distance<=3. Repeats.", "CONDITION"),
    ] = None
    column: Annotated[
        list[str] | None,
        _reading_option("Your table's name for a column, as in referent=entity. Repeats.", "OURS=YOURS"),
    ] = None
    split_ids: Annotated[Path | None, _reading_option("The folder of OntoNotes' train, development and test ids.")] = (
        None
    )
    skip_damaged: Annotated[
        bool, _reading_option("Leave out OntoNotes documents that cannot be read.", None, "--skip-damaged")
    ] = False

    def read(self, sources: list[str]) -> Corpus:
        columns = {}
        for pair in self.column or ():
            ours, _, theirs = (part.strip() for part in pair.partition("="))
            if not (ours and theirs):
                raise InputError(f"--column {pair}: write two names, as in referent=entity")
            columns[ours.lower()] = theirs
        corpus = read(
            sources,
            format=self.format,
            encoding=self.encoding,
            columns=columns,
            split_ids=self.split_ids,
            skip_damaged=self.skip_damaged,
        ).where(*self.where or ())
        for note in corpus.notes:
            tell(f"note: {note}")
        return corpus

    def as_arguments(self) -> list[str]:
        """The same options for a child process, less `--where`: the resolver scores every choice."""
        values = [("--encoding", self.encoding), ("--format", self.format), ("--split-ids", self.split_ids)]
        values += [("--column", pair) for pair in self.column or ()]
        arguments = [word for option, value in values if value for word in (option, str(value))]
        return arguments + (["--skip-damaged"] if self.skip_damaged else [])
