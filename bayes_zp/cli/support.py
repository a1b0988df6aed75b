"""What the `bayes-zp` and `zpr2` commands share: option groups, notices and the handling of bad input."""

import dataclasses
import functools
import gc
import inspect
import io
import sys
import warnings
from collections.abc import Callable, Collection
from copy import copy
from pathlib import Path
from typing import Annotated, Any, get_args

import pandas as pd
import typer
from typer.core import TyperGroup
from typer.models import OptionInfo

from bayes_zp.errors import InputError, tell
from bayes_zp.outputs import write_csv


class AnyCodePage(TyperGroup):
    """Prints an escape for a character that the output's encoding lacks, such as 他 in a Western Windows code page."""

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # standard error does so already
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*arguments, **keywords)


def new_app(help: str) -> typer.Typer:
    return typer.Typer(
        cls=AnyCodePage, help=help, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )


def write_table(table: pd.DataFrame, out: Path | None) -> None:
    if out is not None:
        write_csv(table, out)
        tell(f"wrote {out}")


def command(function: Callable[..., None], first: Collection[str] = ()) -> Callable[..., None]:
    """Spread each dataclass parameter into its fields, so that commands share options; exit with 2 on bad input.

    Help shows the options that are named in `first` by themselves, before all the others.
    """
    own = inspect.signature(function).parameters
    groups = {name: p.annotation for name, p in own.items() if dataclasses.is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]
    spread = [field for name, p in own.items() for field in (fields[name].values() if name in groups else [p])]
    spread = (
        [_in_panel(each, first) for each in sorted(spread, key=lambda each: each.name not in first)]
        if first
        else spread
    )

    @functools.wraps(function)
    def run(**given: Any) -> None:
        gc.set_threshold(50_000)  # at Python's default, a small job spends a twelfth of its time in the collector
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


def _in_panel(parameter: inspect.Parameter, first: Collection[str]) -> inspect.Parameter:
    kind, option = get_args(parameter.annotation)
    if isinstance(option := copy(option), OptionInfo):
        option.rich_help_panel = None if parameter.name in first else option.rich_help_panel or "More to fit and write"
    return parameter.replace(annotation=Annotated[kind, option])
