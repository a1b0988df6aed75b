"""Progress messages, progress bars and notes. All go to standard error."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from bayes_zp.progress import meter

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


def progress(steps: Sequence[T], description: str) -> Iterator[T]:
    with meter(description if _shown.get() else None) as running:
        running.expect(len(steps))
        for step in steps:
            yield step
            running.advance(1)
