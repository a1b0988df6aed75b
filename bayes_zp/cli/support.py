"""What the `bayes-zp` and `zpr2` commands share: option groups, the corpus argument and the handling of bad input."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from bayes_zp.corpus import Corpus, read
from bayes_zp.errors import InputError


def new_app(help: str) -> typer.Typer:
    return typer.Typer(help=help, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def tell(message: str) -> None:
    """Notices go to standard error, so that results can be piped."""
    typer.echo(message, err=True)


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass parameter into its fields, so that commands share options; exit with 2 on bad input."""
    own = inspect.signature(function).parameters
    groups = {name: p.annotation for name, p in own.items() if dataclasses.is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]
    spread = [field for name, p in own.items() for field in (fields[name].values() if name in groups else [p])]

    @functools.wraps(function)
    def run(**given: Any) -> None:
        try:
            built = {name: groups[name](**{f: given.pop(f) for f in fields[name]}) for name in groups}  # type: ignore[operator]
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


@dataclasses.dataclass
class Reading:
    """How to read a corpus."""

    format: Annotated[str | None, typer.Option(help="The corpus's format, if its files do not tell.")] = None
    encoding: Annotated[str, typer.Option(help="The files' encoding, such as gb18030, big5 or utf-16.")] = "utf-8"

    def read(self, sources: list[str]) -> Corpus:
        corpus = read(sources, format=self.format, encoding=self.encoding)
        for note in corpus.notes:
            tell(f"note: {note}")
        return corpus

    def as_arguments(self) -> list[str]:
        """The same options, for a child process."""
        return ["--encoding", self.encoding, *(["--format", self.format] if self.format else [])]
