"""Progress bars. They go to standard error, and only to a terminal."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")


def progress(steps: Sequence[T], description: str) -> Iterable[T]:
    console = Console(stderr=True)
    return track(steps, description, console=console, transient=True, disable=not console.is_terminal)
