"""What a user's function computes now. That can change while the function stays the same, if it reads a global."""

from dataclasses import replace
from hashlib import sha256
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bayes_zp.design.own_columns import OwnColumns
from bayes_zp.design.weighted_sums import CountsByDistance, FeatureArray
from bayes_zp.errors import InputError
from bayes_zp.model.choices import Choices
from bayes_zp.model.equation import Equation

POINTS = 64
TRIED_AT = 0.6
"""Every parameter gets this value, which lies in every domain."""


def as_it_is_now(equation: Equation, part: str, columns: dict[str, list[str]]) -> tuple[Equation, list[float]]:
    """The equation with a hash of its code, so that other code is compiled anew, and its values at made-up inputs."""
    first = np.arange(float(POINTS))[None] if part == "salience" else _made_up_choices(columns)
    values = {name: np.full((1, 1), TRIED_AT) for name in equation.parameters}
    with jax.enable_x64(True):
        # JAX remembers a function by its identity, so it gets a new one each time.
        code = jax.jit(lambda first, values: equation(first, values)).lower(first, values).as_text()
        results = np.asarray(equation(jax.tree.map(jnp.asarray, first), values), float)
    return replace(equation, code=sha256(code.encode()).hexdigest()), np.resize(results, POINTS).tolist()


def require_as_fitted(part: str, now: list[float], fitted: list[float]) -> None:
    if not np.allclose(now, fitted, 1e-6, 0, equal_nan=True):
        raise InputError(
            f"your {part.replace('_', ' ')} no longer computes what was fitted. If a value that it reads has changed, "
            "set that back or fit again"
        )


def _made_up_choices(columns: dict[str, list[str]]) -> Choices:
    """Saved fits hold a function's values at these, so they must stay as they are."""
    count = np.arange(POINTS)[None]

    def column(levels: list[str]) -> Any:
        if not levels:
            return (count + 1) / 8
        if set(levels) <= {"false", "true"}:
            return count % 2 == 0
        return OwnColumns({level: count % len(levels) == number for number, level in enumerate(levels)})

    return Choices(
        mean_length=1 + count % 3 / 2,
        local_length=1 + count % 7 / 2,
        participant=count % 3 == 0,
        subject=count % 2 == 0,
        distance=np.where(count > 0, count - 1, np.inf),
        transition=(count % 5).astype(np.int8),
        named=count % 4 == 0,
        columns=OwnColumns({name: column(levels) for name, levels in columns.items()}),
        score=count / POINTS,
        opening=1.0 * (count == 0),
        features=FeatureArray(np.zeros((1, 0, POINTS))),
        histories=CountsByDistance(np.zeros(1), np.zeros((1, 1, 3, POINTS))),
        groups=(),
        observed=count >= 0,
        form=(count % 2).astype(np.int8),
    )
