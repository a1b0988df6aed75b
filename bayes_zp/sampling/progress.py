"""A progress bar that knows nothing of the draws."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress


class Meter:
    def __init__(self, bar: Progress, label: str) -> None:
        self.bar, self.task, self.closed = bar, bar.add_task(escape(label), total=None), False

    def restart(self, total: int) -> None:
        self.bar.reset(self.task, total=total)

    def advance(self, steps: int) -> None:
        if self.closed:
            raise KeyboardInterrupt
        self.bar.advance(self.task, steps)


@contextmanager
def meter(label: str | None) -> Iterator[Meter]:
    """Silent without a label, and where standard error is neither a terminal nor a notebook."""
    console = Console(stderr=True)
    shown = label is not None and (console.is_terminal or console.is_jupyter)
    bar = Progress(console=console, transient=True)
    if shown:
        bar.start()
    running = Meter(bar, label or "")
    try:
        yield running
    finally:
        running.closed = True  # stops chains that an interrupt left running
        if shown:
            bar.stop()
