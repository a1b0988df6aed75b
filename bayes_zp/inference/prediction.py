"""What the draws say about each choice, a block of choices at a time: draws × choices would not fit in memory."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Float, Int

from bayes_zp.errors import InputError
from bayes_zp.inference.devices import in_float64, in_threads
from bayes_zp.inference.tolerance import anchors_for
from bayes_zp.model.choices import FORMS, Choices
from bayes_zp.model.design import Design
from bayes_zp.model.kernels import probability_of
from bayes_zp.model.plan import Plan, Values
from bayes_zp.model.pooling import count_of, draw_offsets, per_choice
from bayes_zp.model.speaker import speak

INTERVAL = (0.025, 0.975)
Columns = dict[str, np.ndarray]


class Block(NamedTuple):
    rows: Int[np.ndarray, " choices"]
    """Row numbers among the corpus's choices."""
    zero: np.ndarray
    p_zero: Float[np.ndarray, "choices draws"]
    p_form: Float[np.ndarray, "choices draws"]
    """The probability of the form that was used."""
    p_margin: Float[np.ndarray, "choices draws"]
    """The probability of zero or overt, whichever was used. In a binary model it is `p_form`."""
    means: Columns


@partial(jax.jit, static_argnums=0)
def _predict(plan: Plan, draws: Values, choices: Choices) -> tuple[Array, Array, dict[str, Array]]:
    def one(values: Values) -> tuple[Array, Array, dict[str, Array]]:
        speaker = speak(plan, per_choice(plan, values, choices), choices)
        parts = {"L": speaker.listener, "C": speaker.cost}
        parts |= {"L_counts": speaker.counts_listener} if plan.neural else {}
        if plan.outcome == "form":
            parts |= {f"p_{form}": probability_of(i, speaker.weights) for i, form in enumerate(FORMS) if i}
        result = probability_of(0, speaker.weights), probability_of(choices.form, speaker.weights), parts
        return jax.tree.map(lambda x: jnp.broadcast_to(x, choices.form.shape).ravel(), result)

    p_zero, p_form, parts = jax.vmap(one, out_axes=1, axis_size=count_of(draws))(draws)
    return p_zero, p_form, {name: part.mean(1) for name, part in parts.items()}


def over_blocks(
    design: Design, draws: Values, summarise: Callable[[Block], Columns], choices: Choices | None = None
) -> Columns:
    """`summarise`'s arrays, joined in the order of the corpus's choices."""
    with in_float64():
        arrays = design.choices(anchors_for(design, draws)) if choices is None else jax.device_get(choices)
        draws, step = jax.device_put(dict(draws)), 8 if count_of(draws) <= 500 else 1

    def run(start: int) -> tuple[np.ndarray, Columns]:
        cells = design.grid[start : start + step].ravel()
        part = jax.tree.map(lambda x: x[start : start + step], arrays)
        result = jax.device_get(_predict(design.plan, draws, part._replace(anchors=arrays.anchors)))
        real = slice(None) if (cells >= 0).all() else cells >= 0
        p_zero, p_form, means = jax.tree.map(lambda x: x[real], result)
        zero = part.form.ravel()[real] == 0
        p_margin = p_form if design.plan.outcome == "zero" else np.where(zero[:, None], p_zero, 1 - p_zero)
        return cells[real], summarise(Block(cells[real], zero, p_zero, p_form, p_margin, means))

    starts = [start for start in range(0, len(design.grid), step) if design.grid[start, 0] >= 0]
    rows, parts = zip(*in_threads(run, starts[:1]), *in_threads(run, starts[1:]), strict=True)  # the first compiles
    order = np.argsort(np.concatenate(rows))
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


def estimates(block: Block) -> Columns:
    """L, C and P(zero) with its 95% interval."""
    ordered = np.sort(block.p_zero, axis=1)
    if not ((ordered[:, 0] >= 0) & (ordered[:, -1] <= 1)).all():
        raise InputError(
            "the cost function gives some choice a cost that is negative or no number; try its exponential"
        )
    lower, upper = (ordered[:, round(share * (ordered.shape[1] - 1))].copy() for share in INTERVAL)
    first = {name: block.means[name] for name in ("L", "C")}
    return first | {"p_zero": ordered.mean(1), "p_zero_lower": lower, "p_zero_upper": upper} | block.means


def log_scores(block: Block) -> Columns:
    """The log predictive density, which is honest for choices that the fit has not seen."""
    with np.errstate(divide="ignore"):
        scores = {"elpd": np.log(block.p_margin.mean(1))}
        return scores if block.p_margin is block.p_form else scores | {"elpd_form": np.log(block.p_form.mean(1))}


def thinned(draws: Values, most: int) -> Values:
    count = count_of(draws)
    keep = np.linspace(0, count - 1, min(most, count)).astype(int)
    return {name: values[keep] for name, values in draws.items()}


def with_new_groups(design: Design, draws: Values, seed: int) -> Values:
    """A group that the fit has not seen is drawn from the population, afresh in each draw."""
    draws, rng = dict(draws), np.random.default_rng(seed)
    for grouping in design.plan.groupings:
        known = draws[grouping.offsets]
        new = draw_offsets(design.plan, grouping, draws, grouping.size - known.shape[1], rng)
        draws[grouping.offsets] = np.concatenate([known, new], axis=1)
    return draws


def beside(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """The choices' own columns, then ours. A column of the user's with one of our names is kept as `table_<name>`."""
    clashes = {name: f"table_{name}" for name in results if name in table}
    return pd.concat([table.rename(columns=clashes).reset_index(drop=True), results.reset_index(drop=True)], axis=1)
