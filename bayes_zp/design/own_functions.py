"""The user's own functions: the columns that they read, and a trial of each on made-up choices."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from bayes_zp.deferred import Array
from bayes_zp.design.columns import is_numeric, known_labels, labels, numbers_in, refuse_if_outcome
from bayes_zp.errors import InputError
from bayes_zp.model.functions import GIVEN, Choices, Equation, Salience, name_of
from bayes_zp.model.generative import by_name
from bayes_zp.model.parameters import Values
from bayes_zp.model.speakers import OUTCOMES
from bayes_zp.model.specification import Specification

POINTS = 64
TRIED_AT = 0.6
STEP = 0.87
"""In the order of their names, parameters are tried at TRIED_AT·STEP^n. These values lie in every domain."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class OwnColumns:
    """By name, a column's numbers or truth values. A column of words holds its levels in the same way."""

    arrays: dict[str, Any]
    column: str = field(default="", metadata={"static": True})
    """Its name, if these are a column's levels."""

    def __getitem__(self, name: str) -> Any:
        if name not in self.arrays and self.column:
            raise InputError(f"{self.column} has no level {name!r}; its levels are {', '.join(self.arrays)}")
        if name not in self.arrays:
            raise InputError(
                f"your function reads {name!r}, where there is {', '.join(self.arrays) or 'nothing'}; "
                "name each column that it reads in Model(columns=[...])"
            )
        return self.arrays[name]

    def __eq__(self, other: object) -> bool:
        raise InputError('a column of words is read by level, as in choices.columns["mood"]["asks"]')


def own_levels(choices: pd.DataFrame, columns: tuple[str, ...]) -> dict[str, list[str]]:
    """A numeric column has none."""
    for column in columns:
        refuse_if_outcome(choices, column, "column that your function reads")
    return {
        column: [] if is_numeric(choices, column) else sorted(labels(choices, column).unique()) for column in columns
    }


def on_grid(choices: pd.DataFrame, levels: dict[str, list[str]], to_grid: Callable[..., np.ndarray]) -> OwnColumns:
    def read(column: str, known: list[str]) -> Any:
        if not known:
            return to_grid(numbers_in(choices, column))
        values = known_labels(choices, column, known)
        if set(known) <= {"false", "true"}:
            return to_grid(values == "true", bool)
        return OwnColumns({level: to_grid(values == level, bool) for level in known}, column)

    return OwnColumns({column: read(column, known) for column, known in levels.items()})


def trial(
    model: Specification, part: str, columns: dict[str, list[str]], names: Collection[str], apart: bool, score: float
) -> tuple[Equation, np.ndarray]:
    """The equation with a hash of its code, so that other code is compiled anew, and its values at made-up inputs.

    What a function computes can change while it stays the same object, if it reads a global. `names` are the table's.
    If they are tried `apart`, swapping two of them shows. `score` scales the made-up scores.
    """
    equation, name = model.equations[part], name_of(getattr(model, part))
    forms = OUTCOMES[model.outcome][:-1] if part == "speaker" else ()
    count = np.arange(POINTS).reshape(2, -1)
    sums = Salience(*(0.1 + count % period / 4 for period in (5, 6, 7, 9)[: 3 + (len(forms) > 1)]))
    made_up = {"distance": 1.0 * count, "choices": _made_up_choices(count, columns, score), "salience": sums}
    passed = sorted({*equation.parameters} & {*names, "overt_cost"})
    values = {each: np.full((1, 1), TRIED_AT * STEP ** (place * apart)) for place, each in enumerate(passed)}
    given = [made_up[each] for each in GIVEN[part]]

    def results(values: Values, given: list[Any]) -> list[Array]:
        shape, returned = jax.tree.leaves(given)[0].shape, equation(values, *given)
        found = by_name(returned) if forms else {"": returned}
        if missing := [form for form in forms if form not in found]:
            raise InputError(
                f"{name} must return a dict with the log odds of {', '.join(forms)}; it lacks {missing[0]}"
            )
        checked = {key: _for_each_choice(name, each, shape) for key, each in found.items()}
        return [checked[key] for key in forms or [""]]

    with jax.enable_x64(True), _explained(name):
        # JAX remembers a function by its identity, and `results` is a new one each time.
        code = jax.jit(results).lower(values, given).as_text()
        whole = np.array(results(values, jax.tree.map(jnp.asarray, given)))
        corner = np.array(results(values, jax.tree.map(lambda x: jnp.asarray(x[1:, 5:]), given)))
    if not np.allclose(whole[:, 1:, 5:], corner, equal_nan=True):
        raise InputError(
            f"{name} must return a number for each choice, from that choice alone. It mixes them, as a sum or mean "
            "over the choices does"
        )
    return replace(equation, code=sha256(code.encode()).hexdigest()), whole


def _for_each_choice(name: str, result: Any, shape: tuple[int, ...]) -> Array:
    if not isinstance(result, jax.Array | np.ndarray | float | int) or jnp.result_type(result).kind not in "fiub":
        kind = "nothing" if result is None else f"a {type(result).__name__}"
        raise InputError(f"{name} must return a number for each choice, but it returns {kind}")
    if jnp.shape(result) not in ((), (1, 1), shape):
        raise InputError(
            f"{name} must return a number for each choice, but for choices of the shape {shape} it returns the shape "
            f"{jnp.shape(result)}"
        )
    return jnp.broadcast_to(jnp.asarray(result, float), shape)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, IndexError) as error:
        # Asked for one truth value or number, an array of many fails before JAX's own check.
        is_jaxs = isinstance(error, jax.errors.JAXTypeError | jax.errors.JAXIndexError)
        if not (is_jaxs or "truth value of an array" in str(error) or "Only scalar arrays" in str(error)):
            raise
        raise InputError(
            f"JAX cannot follow {name}; use jax.numpy in place of numpy, math, min and max, jnp.where in place of if, "
            "and &, | or ~ in place of and, or or not"
        ) from error
    except AttributeError as error:
        if not isinstance(error.obj, Choices | Salience):
            raise
        known = f"{type(error.obj).__name__.lower()} has {', '.join(error.obj._fields)}"
        raise InputError(f"{name} reads {error.name}, which a speaker does not know; {known}") from error


def _made_up_choices(count: np.ndarray, columns: dict[str, list[str]], score: float) -> Choices:
    """Saved fits hold a function's values at these, so they must stay as they are."""

    def column(name: str, levels: list[str]) -> Any:
        if not levels:
            return (count + 1) / 8
        if set(levels) <= {"false", "true"}:
            return count % 2 == 0
        return OwnColumns({level: count % len(levels) == number for number, level in enumerate(levels)}, name)

    return Choices(
        mean_length=1 + count % 3 / 2,
        local_length=1 + count % 7 / 2,
        participant=count % 3 == 0,
        subject=count % 2 == 0,
        distance=np.where(count > 0, count - 1, np.inf),
        transition=(count % 5).astype(np.int8),
        named=count % 4 == 0,
        columns=OwnColumns({name: column(name, levels) for name, levels in columns.items()}),
        score=score * count / POINTS,
    )
