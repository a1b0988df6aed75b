"""A model is made of three plain functions: a salience, a cost and a speaker. This is what they are given."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from jaxtyping import Bool, Float, Int

from bayes_zp.deferred import Array
from bayes_zp.model.parameters import Values

Function = Callable[..., Any]
GIVEN = {"speaker": ("choices", "salience"), "salience": ("distance",), "cost_function": ("choices",)}
"""Each kind of function's first arguments. Its other arguments are parameters."""


class Choices(NamedTuple):
    """What is known before a form is chosen. Each array has an entry for each choice; treat them one by one."""

    mean_length: Float[Array, "rows width"]
    """The corpus's mean length of an overt mention; the language's, in a pooled model."""
    local_length: Float[Array, "rows width"]
    """The mean length of the referent's overt mentions in the history, or `mean_length` if there are none."""
    participant: Bool[Array, "rows width"]
    subject: Bool[Array, "rows width"]
    distance: Float[Array, "rows width"]
    """Sentences since the referent's last mention; infinite for a first mention."""
    transition: Int[Array, "rows width"]
    """0 continue, 1 retain, 2 smooth shift, 3 rough shift, 4 no centre."""
    named: Bool[Array, "rows width"]
    """Whether the history holds a name of the referent."""
    score: Float[Array, "rows width"]
    """The listener's score, or NaN where there is none."""
    columns: Any
    """The user's own columns that the model names: `columns["age"]`, or `columns["mood"]["asks"]` for a level."""


class Salience(NamedTuple):
    """Sums of k(d) over a choice's history, each starting from `smoothing`."""

    own: Array
    """Mentions of the referent."""
    participants: Array
    """Other referents' first and second person mentions."""
    others: Array
    """All the rest."""
    competitors: Array | None = None
    """With four forms: other referents' mentions that the same pronoun could stand for."""


@dataclass(frozen=True)
class Equation:
    """One such function, built in or the user's own."""

    function: Function
    """`print(model)` shows a built-in one's docstring."""
    meaning: str = ""
    """What it assumes, as a clause for the report."""
    needs: str | None = None
    """The column of the mention table that the function needs, if any: `role` or `length`."""
    given: int = 1
    """How many arguments come before its parameters."""
    code: str = ""
    """For a user's function, a hash of what it computes now. Compiled code is shared only by equal equations."""
    unread: tuple[str, ...] = ()
    """For a user's speaker, those of `salience`, `score` and its parameters that it never reads."""

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.function).parameters)[self.given :]

    @property
    def optional(self) -> tuple[str, ...]:
        """A parameter with the default None is passed only if something else gives it to the model."""
        arguments = inspect.signature(self.function).parameters
        return tuple(name for name in self.parameters if arguments[name].default is None)

    def __call__(self, values: Values, *given: Any) -> Any:
        return self.function(*given, **{name: values[name] for name in self.parameters if name in values})


def name_of(choice: str | Function) -> str:
    """What a function is called in file names and in the report."""
    return choice if isinstance(choice, str) else getattr(choice, "__name__", "custom").strip("<>")
