"""How much of some long work is left: a bar in a terminal, a line in a notebook, and a line a minute in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

SECONDS_BETWEEN_LINES = 60
Show = Callable[[float], None]
"""Takes the share of the work that is done."""


class Meter:
    def __init__(self, show: Show) -> None:
        self.show, self.done, self.total, self.closed = show, 0, 0, False

    def expect(self, steps: int) -> None:
        """So many are still to come."""
        self.total = self.done + steps

    def advance(self, steps: int) -> None:
        if self.closed:
            raise KeyboardInterrupt
        self.done += steps
        self.show(min(self.done / self.total, 1))


@contextmanager
def _in_terminal(console: Console, label: str) -> Iterator[Show]:
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task(escape(label), total=None)
        yield lambda share: bar.update(task, total=1, completed=share)


def _in_words(label: str, share: float, start: float) -> str:
    minutes = (time.monotonic() - start) * (1 - share) / max(share, 1e-3) / 60
    return f"{label}: {share:.0%}, " + (f"about {minutes:.0f} min left" if minutes > 0.5 else "under a minute left")


@contextmanager
def _in_notebook(console: Console, label: str) -> Iterator[Show]:
    """A line of text, since Rich's bar needs ipywidgets there."""
    from IPython.display import Pretty, display

    line, start = display(Pretty(f"{label}: starting"), display_id=True), time.monotonic()
    try:
        yield lambda share: line.update(Pretty(_in_words(label, share, start)))
    finally:
        line.update(Pretty(""))


@contextmanager
def _in_log(console: Console, label: str) -> Iterator[Show]:
    start = last = time.monotonic()

    def show(share: float) -> None:
        nonlocal last
        if share < 1 and time.monotonic() - last >= SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(_in_words(label, share, start), file=sys.stderr, flush=True)

    yield show


@contextmanager
def meter(label: str | None) -> Iterator[Meter]:
    """Silent without a label."""
    console = Console(stderr=True)
    place = _in_notebook if console.is_jupyter else _in_terminal if console.is_terminal else _in_log
    with nullcontext(lambda share: None) if label is None else place(console, label) as show:
        running = Meter(show)
        try:
            yield running
        finally:
            running.closed = True  # stops chains that an interrupt left running
