"""A progress bar that knows nothing of the draws."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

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


@contextmanager
def _in_notebook(console: Console, label: str) -> Iterator[Show]:
    """A line of text, since Rich's bar needs ipywidgets there."""
    from IPython.display import Pretty, display

    line = display(Pretty(f"{label}: starting"), display_id=True)
    try:
        yield lambda share: line.update(Pretty(f"{label}: {share:.0%}"))
    finally:
        line.update(Pretty(""))


@contextmanager
def meter(label: str | None) -> Iterator[Meter]:
    """Silent without a label, and where standard error is neither a terminal nor a notebook."""
    console = Console(stderr=True)
    place = _in_notebook if console.is_jupyter else _in_terminal if console.is_terminal else None
    with place(console, label) if place and label is not None else nullcontext(lambda share: None) as show:
        running = Meter(show)
        try:
            yield running
        finally:
            running.closed = True  # stops chains that an interrupt left running
