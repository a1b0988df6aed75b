"""A salience or cost function, whether it is built in or the user's own."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bayes_zp.deferred import Array
from bayes_zp.model.parameters import Values


@dataclass(frozen=True)
class Equation:
    function: Callable[..., Array]
    """Its arguments after the first name its parameters. `print(model)` shows a built-in one's docstring."""
    meaning: str = "a function of your own"
    """What it assumes, as a clause for the report."""
    needs: str | None = None
    """The column of the mention table that the function needs, if any: `role` or `length`."""
    code: str = ""
    """For a user's function, a hash of what it computes now. Compiled code is shared only by equal equations."""

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.function).parameters)[1:]

    def __call__(self, first: Any, values: Values) -> Array:
        return self.function(first, **{name: values[name] for name in self.parameters})
