"""How the package tells its user that something is wrong, or what it is doing."""

import functools
import inspect
import sys
import warnings
from collections.abc import Callable, Collection
from difflib import get_close_matches
from pathlib import Path
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class InputError(ValueError):
    """Something is wrong with a file, an option or an argument. The commands print it and exit with status 2.

    Args:
        cause: what is wrong, and how to put it right.
        file, line: where it is, if that is known. The message starts with them.

    >>> try:
    ...     zp.read("absent.csv")
    ... except zp.InputError as error:
    ...     print(error)
    absent.csv: no such file, folder or downloaded corpus
    """

    def __init__(self, cause: str, file: Path | str | None = None, line: int | None = None) -> None:
        place = "" if file is None else f"{file}: " if line is None else f"{file}, line {line}: "
        super().__init__(place + cause)


class UnavailableError(InputError):
    """A pretrained encoder cannot be downloaded or loaded."""


class UntrustedFitWarning(UserWarning):
    """A fit's sampler failed its diagnostics.

    >>> import warnings
    >>> warnings.simplefilter("error", zp.UntrustedFitWarning)  # a script then stops at such a fit
    """


class UnreliableLooWarning(UserWarning):
    """Some choices' LOO scores are in doubt.

    >>> import warnings
    >>> warnings.simplefilter("error", zp.UnreliableLooWarning)
    """


def require_known(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise InputError(f"unknown {kind} {name!r}; choose from {', '.join(known)}")


def suggests_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Answer a misspelt keyword with the nearest real one."""
    known = [name for name in inspect.signature(function).parameters if name != "self"]

    @functools.wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        for name in keywords.keys() - known:
            nearest = get_close_matches(name, known, 1) or [each for each in known if each.startswith(name)]
            advice = f"did you mean {nearest[0]!r}?" if nearest else f"the arguments are {', '.join(known)}"
            raise TypeError(f"there is no argument {name!r}; {advice}")
        return function(*arguments, **keywords)

    return checked


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """A warning that points at the user's own line, however deep in the package it arises."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("bayes_zp."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tell(message: str) -> None:
    """Notices go to standard error, so that results can be piped."""
    print(message, file=sys.stderr, flush=True)


def some_of(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
