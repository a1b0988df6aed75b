"""Which of its inputs a user's speaker reads. JAX's trace of it tells, before any corpus is seen."""

from typing import Any

import jax
import numpy as np

from bayes_zp.model.functions import Choices, Equation, Salience
from bayes_zp.model.parameters import Values


class _AnyColumn(np.ndarray):
    """Stands for the columns, for one column and for a level alike."""

    def __getitem__(self, key: Any) -> Any:
        return self if isinstance(key, str) else super().__getitem__(key)


def unread_by(speaker: Equation) -> tuple[str, ...]:
    """Those of `salience`, `score` and its parameters that have no bearing on what it returns."""
    if hasattr(speaker.function, "unread"):  # it stands in for the function of a saved fit
        return speaker.function.unread
    real = np.ones((2, 2))
    given: dict[str, Any] = dict.fromkeys(Choices._fields, real) | {"transition": real.astype(int), "columns": None}
    given |= dict.fromkeys(("participant", "subject", "named"), real > 0)
    inputs = Choices(**given), Salience(*[real] * 4), dict.fromkeys(speaker.parameters, real)

    def speak(choices: Choices, salience: Salience, values: Values) -> Any:
        return speaker(values, choices._replace(columns=real.astype(int).view(_AnyColumn)), salience)

    try:
        with jax.enable_x64(True), np.errstate(all="ignore"):
            trace = jax.make_jaxpr(speak)(*inputs).jaxpr
    except Exception:  # design/own_functions.py tries it again, and says what is wrong
        return ()
    needed = set(map(id, trace.outvars))
    for step in reversed(trace.eqns):
        if needed.intersection(map(id, step.outvars)):
            needed.update(map(id, step.invars))
    is_needed = [id(each) in needed for each in trace.invars]
    choices, salience, values = jax.tree.unflatten(jax.tree.structure(inputs), is_needed)
    read = {"salience": any(salience), "score": choices.score} | values
    return tuple(name for name in read if not read[name]) if needed else ()
