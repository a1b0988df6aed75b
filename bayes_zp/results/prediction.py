"""What the draws say about each choice. It works on a block of choices at a time, since all would not fit in memory."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Float, Int

from bayes_zp.design.approximation import arrays_for
from bayes_zp.design.design import Design
from bayes_zp.errors import InputError
from bayes_zp.model.arrays import Arrays
from bayes_zp.model.every_cost import with_every_cost
from bayes_zp.model.functions import name_of
from bayes_zp.model.generative import Speaker
from bayes_zp.model.parameters import ParameterTable, Values
from bayes_zp.model.pooling import count_of, draw_offsets
from bayes_zp.results.draws import INTERVAL, unlabelled
from bayes_zp.sampling.devices import in_float64, in_threads
from bayes_zp.sampling.dynamics import LARGE
from bayes_zp.sampling.tracing import ModelFunction

Columns = dict[str, np.ndarray]
ByDraw = Float[np.ndarray, "choices draws"]
MOST_VALUES = 1_000_000_000
ROWS_TIMES_DRAWS = 4000
"""The size of a block, which should fit in the processor's cache."""


class Block(NamedTuple):
    rows: Int[np.ndarray, " choices"]
    """Row numbers among the corpus's choices."""
    p_zero: ByDraw
    p_overt: dict[str, ByDraw]
    """The probability of each overt form, if the model tells them apart."""
    p_used: ByDraw
    """The probability of the form that was used: the model's likelihood."""
    p_binary: ByDraw
    """The probability of zero or overt, whichever was used. Without `p_overt` it is the same as `p_used`."""
    means: Columns
    """The posterior means of the speaker's steps, such as L and C."""


@ModelFunction
def _predict(speaker: Speaker, draws: Values, arrays: Arrays) -> Any:
    overt = dict(enumerate(speaker.forms[1:], 1)) if len(speaker.forms) > 2 else {}

    def one(values: Values) -> Any:
        reasoning = speaker.speak(arrays, values)
        probability, steps = reasoning.forms.probability, reasoning.steps
        result = probability(0), {form: probability(i) for i, form in overt.items()}, probability(arrays.form), steps
        return jax.tree.map(lambda x: jnp.broadcast_to(x, arrays.form.shape).ravel(), result)

    *probabilities, steps = jax.vmap(one, out_axes=1, axis_size=count_of(draws))(draws)
    return *probabilities, {name: values.mean(1) for name, values in steps.items()}


def shared(design: Design, draws: Values) -> tuple[Speaker, Values]:
    """The speaker and its draws for compiled code, which on a small corpus all built-in cost functions share."""
    speaker = with_every_cost(design.speaker) if len(design.rows) < LARGE else design.speaker
    idle = {name: np.ones(count_of(draws)) for name in speaker.table.priors if name not in design.table}
    return speaker, jax.device_put(draws | idle)


def over_blocks(
    design: Design,
    draws: Values,
    summarise: Callable[[Block], Columns],
    arrays: Arrays | None = None,
    among: np.ndarray | None = None,
    refuse_nan: bool = True,
) -> Columns:
    """`summarise`'s arrays, joined in the order of the corpus's choices.

    `arrays` saves making them again. `among` has the row numbers of the choices wanted, by default all.
    """
    wanted = np.zeros(len(design.rows) + 1, bool)  # the grid's padding has the row number -1
    wanted[slice(-1) if among is None else among] = True
    places = design.grid.places
    step = next((rows for rows in (8, 4, 2) if rows * count_of(draws) <= ROWS_TIMES_DRAWS), 1)
    with in_float64():
        arrays = jax.device_get(arrays or arrays_for(design, draws))
        speaker, draws = shared(design, draws)

    def run(start: int) -> tuple[np.ndarray, Columns]:
        cells = places[start : start + step].ravel()
        part = jax.tree.map(lambda x: x[start : start + step] if x.ndim > 1 else x, arrays)
        real = slice(None) if wanted[cells].all() else wanted[cells]
        result = jax.device_get(_predict(speaker, draws, part))
        p_zero, p_overt, p_used, means = jax.tree.map(lambda x: x[real], result)
        if refuse_nan and len(undefined := cells[real][np.isnan(p_zero).any(1)]):
            raise InputError(_no_number(design, int(undefined[0])))
        p_binary = np.where(part.form.reshape(-1, 1)[real] == 0, p_zero, 1 - p_zero) if p_overt else p_used
        return cells[real], summarise(Block(cells[real], p_zero, p_overt, p_used, p_binary, means))

    # The first block runs alone, so that only one thread compiles.
    starts = [start for start in range(0, len(places), step) if wanted[places[start : start + step]].any()]
    rows, parts = zip(*in_threads(run, starts[:1]), *in_threads(run, starts[1:]), strict=True)
    order = np.argsort(np.concatenate(rows))
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


def _no_number(design: Design, row: int) -> str:
    names = " or ".join(map(name_of, design.model.functions.values())) or "the model"
    return (
        f"{names} gives no number for the choice {design.rows['id'][row]!r}. Is a cost or are some odds negative or "
        "infinite there? A first mention's distance is infinite, and a score is NaN where there is none"
    )


def estimates(block: Block) -> Columns:
    """The speaker's steps, and P(zero) with its 95% interval."""
    ordered = np.sort(block.p_zero, axis=1)
    lower, upper = (ordered[:, round(share * (ordered.shape[1] - 1))].copy() for share in INTERVAL)
    first = {name: block.means[name] for name in ("L", "C") if name in block.means}
    zero = {"p_zero": ordered.mean(1), "p_zero_lower": lower, "p_zero_upper": upper}
    return first | zero | block.means | {f"p_{form}": each.mean(1) for form, each in block.p_overt.items()}


def log_scores(block: Block) -> Columns:
    """The log predictive density, which is honest for choices that the fit has not seen."""
    with np.errstate(divide="ignore"):
        scores = {"elpd": np.log(block.p_binary.mean(1))}
        return scores | {"elpd_form": np.log(block.p_used.mean(1))} if block.p_overt else scores


def estimates_and_log_scores(block: Block) -> Columns:
    return estimates(block) | log_scores(block)


def thinned(draws: Values, most: int) -> Values:
    count = count_of(draws)
    keep = np.linspace(0, count - 1, min(most, count)).astype(int)
    return {name: values[keep] for name, values in draws.items()}


def with_new_groups(table: ParameterTable, draws: Values, seed: int) -> Values:
    """A group that the fit has not seen is drawn from the population, afresh in each draw."""
    draws, rng = dict(draws), np.random.default_rng(seed)
    for grouping in table.groupings:
        known = draws[grouping.offsets]
        new = draw_offsets(table, grouping, draws, grouping.size - known.shape[1], rng)
        draws[grouping.offsets] = np.concatenate([known, new], axis=1)
    return draws


def beside(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """The choices' own columns, then ours. A column of the user's with one of our names is kept as `table_<name>`."""
    clashes = {name: f"table_{name}" for name in results if name in table}
    return pd.concat([table.rename(columns=clashes).reset_index(drop=True), results.reset_index(drop=True)], axis=1)


def pointwise_datasets(design: Design, datasets: dict[str, xr.Dataset], seed: int) -> dict[str, xr.Dataset]:
    """ArviZ's groups that hold a value for each draw and choice. Being too large to store, they are made on request."""
    posterior, observed, forms = datasets["posterior"], datasets["observed_data"], design.speaker.forms
    shape = (posterior.sizes["chain"], posterior.sizes["draw"], len(design.rows))
    if np.prod(shape) * (1 + (len(forms) > 2)) > MOST_VALUES:
        raise InputError("the log-likelihood would take over 8 GB; pass pointwise=False, and use `compare` for LOO")

    def keep(block: Block) -> Columns:
        uniform = np.random.default_rng([seed, block.rows[0]]).random(block.p_zero.shape)
        kept = {
            "log_likelihood/zero": np.log(block.p_binary),
            "posterior_predictive/zero": np.int8(uniform < block.p_zero),
        }
        if block.p_overt:
            below = np.cumsum([block.p_zero, *(block.p_overt[form] for form in forms[1:-1])], axis=0)
            kept["log_likelihood/form"] = np.log(block.p_used)
            kept["posterior_predictive/form"] = (below <= uniform).sum(0, np.int8)
        return kept  # type: ignore[return-value]

    coordinates = {"chain": posterior["chain"], "draw": posterior["draw"], "choice": observed["choice"]}
    result = {group: xr.Dataset(coords=coordinates) for group in ("log_likelihood", "posterior_predictive")}
    for key, values in over_blocks(design, unlabelled(design.table, posterior), keep).items():
        group, name = key.split("/")
        result[group][name] = ("chain", "draw", "choice"), values.T.reshape(shape)
    if len(forms) > 2:
        result["observed_data"] = observed.assign(form=("choice", design.grid.from_grid(design.arrays.form)))
    return result
