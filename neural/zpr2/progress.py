"""Progress messages, progress bars and notes. All go to standard error, and bars only to a terminal."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")
_shown = ContextVar("progress", default=True)


@contextmanager
def showing_progress(shown: bool) -> Iterator[None]:
    token = _shown.set(shown)
    try:
        yield
    finally:
        _shown.reset(token)


def tell(message: str) -> None:
    if _shown.get():
        print(message, file=sys.stderr, flush=True)


def note(message: str) -> None:
    """A note bears on what the results mean, so it is printed even when progress is not."""
    print(f"note: {message}", file=sys.stderr, flush=True)


def progress(steps: Sequence[T], description: str) -> Iterable[T]:
    console = Console(stderr=True)
    return track(steps, description, console=console, transient=True) if console.is_terminal and _shown.get() else steps
