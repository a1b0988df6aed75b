"""Compiles a function of a model once for all models of its shape.

Fixed values, priors' arguments and units go in as an array. A model is a parameter table, or a dataclass that has one.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from numbers import Real
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bayes_zp.deferred import Array
from bayes_zp.model.parameters import Parameter, ParameterTable


def with_numbers(model: Any, change: Callable[[Any], Any]) -> Any:
    def changed(row: Parameter) -> Parameter:
        if row.fixed is not None:
            # At an end of its domain a value often spares work, as a power of 0 or 1 does. So it stays in the code.
            built_in = row.closed and isinstance(row.fixed, Real) and row.fixed in (0, 1)
            return replace(row, prior=None, fixed=row.fixed if built_in else change(row.fixed), unit=1.0)
        prior = row.prior and replace(row.prior, arguments=tuple(map(change, row.prior.arguments)))
        return replace(row, prior=prior, unit=change(row.unit))

    if isinstance(model, ParameterTable):
        return replace(model, rows=tuple(map(changed, model.rows)))
    return replace(model, table=with_numbers(model.table, change))


@lru_cache(32)
def _split(model: Any) -> tuple[Any, np.ndarray]:
    """Its shape, which has `...` for each number, and those numbers."""
    numbers: list[float] = []
    shape = with_numbers(model, lambda number: numbers.append(number) or ...)  # type: ignore[func-returns-value]
    return shape, np.array(numbers, float)


def shape_of(model: Any) -> Any:
    return _split(model)[0]


class ModelFunction:
    """`jax.jit` for a function whose first argument is a model. `static` numbers any other static arguments."""

    def __init__(self, function: Callable[..., Any], static: tuple[int, ...] = ()) -> None:
        def joined(shape: Any, numbers: Array, *arguments: Any) -> Any:
            each = iter(jnp.unstack(numbers))
            return function(with_numbers(shape, lambda _: next(each)), *arguments)

        def mapped(shape: Any, *stacks: Any) -> Any:
            return jax.vmap(partial(joined, shape))(*stacks)

        joined.__name__ = mapped.__name__ = function.__name__  # JAX names the compiled code by it
        self.mapped = jax.jit(mapped, static_argnums=0)
        self.jitted = jax.jit(joined, static_argnums=(0, *(number + 1 for number in static)))

    def __call__(self, model: Any, *arguments: Any) -> Any:
        return self.jitted(*_split(model), *arguments)

    def for_each(self, models: Sequence[Any], *stacks: Any) -> Any:
        """For models of one shape, in one `vmap`. The other arguments and the result have a first axis for them."""
        return self.mapped(shape_of(models[0]), np.stack([_split(model)[1] for model in models]), *stacks)

    def trace(self, model: Any, *arguments: Any) -> Any:
        return self.jitted.trace(*_split(model), *arguments)

    def compile(self, model: Any, *arguments: Any) -> Callable[..., Any]:
        """The function of the other arguments, compiled now, so that threads do not each compile it."""
        return partial(self.trace(model, *arguments).lower().compile(), jax.device_put(_split(model)[1]))
