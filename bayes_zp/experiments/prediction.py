"""Each model's P(r | form), made from the free trials alone, and how well it predicts the prompted trials."""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Float

from bayes_zp.evaluation.comparison import clustered_multiple, standard_errors
from bayes_zp.experiments.model import Writer, groups_of
from bayes_zp.experiments.trials import Trials
from bayes_zp.model.parameters import Values
from bayes_zp.model.pooling import count_of
from bayes_zp.results.draws import INTERVAL
from bayes_zp.results.prediction import thinned, with_new_groups
from bayes_zp.sampling.devices import in_float64
from bayes_zp.sampling.tracing import ModelFunction

NextMention = Float[np.ndarray, "trial referent"]
Production = Float[np.ndarray, "trial referent form"]
MOST_DRAWS = 1000


def interpretations(next_mention: NextMention, production: Production, prompts: np.ndarray) -> dict[str, np.ndarray]:
    """By model, P(r | form) for each trial's prompt. The Bayesian model is Chen et al.'s Eq. 1."""
    of_prompt = production[np.arange(len(prompts)), :, prompts]
    weights = {"bayesian": of_prompt * next_mention, "expectancy": next_mention, "mirror": of_prompt}
    return {model: each / each.sum(1, keepdims=True) for model, each in weights.items()}


def from_counts(trials: Trials) -> dict[str, np.ndarray]:
    """Each cell by itself, with 1 added to every count of a referent in a form."""
    levels = {"cell": sorted({*trials.table["cell"]}), "referent": trials.referents, "form": trials.forms}
    counts = np.ones([len(each) for each in levels.values()])
    np.add.at(counts, groups_of(trials.free, levels), 1)
    cells, prompts = groups_of(trials.prompted, {"cell": levels["cell"], "prompt": trials.forms})
    mentions = counts.sum(2)
    return interpretations(mentions[cells], (counts / mentions[..., None])[cells], prompts)


def from_draws(
    trials: Trials, writer: Writer, levels: dict[str, list[str]], draws: Values, seed: int
) -> dict[str, np.ndarray]:
    """The posterior means. A group that has no free trial is drawn from the population."""
    rows = trials.prompted
    levels = {column: [*known, *sorted({*rows[column]} - {*known})] for column, known in levels.items()}
    draws = with_new_groups(Writer.of(trials, levels, writer.rsa).table, thinned(draws, MOST_DRAWS), seed)
    (prompts,), means = groups_of(rows, {"prompt": trials.forms}), dict[str, np.ndarray]()
    for biases in _biases_by_draw(writer, rows, levels, draws):
        for model, each in interpretations(*biases, prompts).items():
            means[model] = means.get(model, 0) + each / count_of(draws)
    return {"rsa": means["bayesian"]} if writer.rsa else means


def biases_by_condition(trials: Trials, writer: Writer, levels: dict[str, list[str]], draws: Values) -> pd.DataFrame:
    """P(r) and P(form | r) over each condition's free trials: as `observed`, and the posterior mean and interval."""
    free, referents, forms = trials.free, trials.referents, trials.forms
    condition, conditions = pd.factorize(free["condition"], sort=True)

    def shares(joint: Production) -> np.ndarray:
        """Conditions × referents × (next mention, then each form)."""
        totals = np.stack([joint[condition == number].sum(0) for number in range(len(conditions))])
        mentions = totals.sum(2, keepdims=True)
        with np.errstate(invalid="ignore"):  # nobody may have mentioned a referent
            return np.concatenate([mentions / mentions.sum(1, keepdims=True), totals / mentions], axis=2).ravel()

    seen = np.zeros((len(free), len(referents), len(forms)))
    seen[np.arange(len(free)), *groups_of(free, {"referent": referents, "form": forms})] = 1
    by_draw = _biases_by_draw(writer, free, levels, thinned(draws, MOST_DRAWS))
    drawn = np.array([shares(next_mention[..., None] * production) for next_mention, production in by_draw])
    index = pd.MultiIndex.from_product([conditions, referents, ["next mention", *forms]])
    low, high = np.quantile(drawn, INTERVAL, axis=0)
    table = pd.DataFrame({"observed": shares(seen), "probability": drawn.mean(0), "low": low, "high": high}, index)
    return table.rename_axis(["condition", "referent", "bias"]).reset_index()


@partial(ModelFunction, static=(1,))
def _biases(writer: Writer, size: int, groups: tuple[jax.Array, ...], values: Values) -> tuple[jax.Array, jax.Array]:
    def stacked(parts: list[jax.Array]) -> jax.Array:
        return jnp.stack([jnp.broadcast_to(each, (size,)) for each in parts], axis=-1)

    next_mention, production = writer.biases(groups, values)
    weights = jnp.stack(list(map(stacked, production)), axis=1)
    return stacked(next_mention), weights / weights.sum(2, keepdims=True)


def _biases_by_draw(
    writer: Writer, rows: pd.DataFrame, levels: dict[str, list[str]], draws: Values
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    groups = groups_of(rows, levels)
    for number in range(count_of(draws)):
        with in_float64():
            biases = _biases(writer, len(rows), groups, {name: each[number] for name, each in draws.items()})
        yield np.asarray(biases[0]), np.asarray(biases[1])


Predictions = dict[tuple[str, str], pd.DataFrame]
"""By model and estimate, a row for each prompted trial and a column for each referent."""


def cell_table(trials: Trials, predictions: Predictions) -> pd.DataFrame:
    """For each cell, prompt and referent: its `trials`, its `observed` share, and a column for each prediction."""
    keys, scored = ["condition", "item", "prompt"], trials.scored
    answers = pd.DataFrame({referent: scored["referent"] == referent for referent in trials.referents})

    def by_cell(table: pd.DataFrame, statistic: str) -> pd.Series:
        wide = table.groupby([trials.prompted[key] for key in keys]).agg(statistic)
        return pd.concat(dict(wide.items()), names=["referent"]).reorder_levels([*keys, "referent"])

    columns = {"trials": by_cell(answers, "count"), "observed": by_cell(answers, "mean")}
    columns |= {"_".join(key): by_cell(each, "mean") for key, each in predictions.items()}
    return pd.DataFrame(columns).fillna({"trials": 0}).astype({"trials": int}).sort_index().reset_index()


def comparison(trials: Trials, predictions: Predictions, cells: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for prompt, scored in trials.scored.groupby("prompt"):
        shares = cells[(cells["prompt"] == prompt) & (cells["trials"] > 0)]
        for estimate in ("pooled", "counts"):
            for row in ranking(scored, predictions, estimate).to_dict("records"):
                names = {"model": row["model"], "estimate": estimate, "prompt": prompt}
                rows.append(names | _over_cells(shares, shares[f"{row['model']}_{estimate}"]) | row)
    return pd.DataFrame(rows)


def _over_cells(cells: pd.DataFrame, predicted: pd.Series) -> dict[str, float]:
    observed, referent = cells["observed"], cells["referent"]
    # Each referent is centred by itself. With two referents, this is the correlation for either one.
    x, y = ((each - each.groupby(referent).transform("mean")).round(12) for each in (predicted, observed))
    r = (x @ y) / np.sqrt((x @ x) * (y @ y)) if x.any() and y.any() else np.nan
    return {
        "r": r,
        "r2": r**2,
        "mse": ((predicted - observed) ** 2).mean(),
        "cross_entropy_bits": -(observed * np.log2(predicted)).mean() * referent.nunique(),
    }


def ranking(scored: pd.DataFrame, predictions: Predictions, estimate: str) -> pd.DataFrame:
    """The models by their log loss on these trials, each with its `gap` to the best. Errors are clustered by item."""
    items, losses = pd.factorize(scored["item"])[0], {}
    for model, table in ((model, table) for (model, each), table in predictions.items() if each == estimate):
        (answers,) = groups_of(scored, {"referent": list(table)})
        losses[model] = -np.log(table.loc[scored.index].to_numpy()[np.arange(len(scored)), answers])
    order, rows = sorted(losses, key=lambda model: losses[model].mean()), []
    for model in order:
        gaps = losses[model] - losses[order[0]]
        error, gap_error = (standard_errors(each, items)[1] / len(scored) for each in (losses[model], gaps))
        margin = clustered_multiple(items) * gap_error
        rows.append((model, losses[model].mean(), error, gaps.mean(), gaps.mean() - margin, gaps.mean() + margin))
    return pd.DataFrame(rows, columns=["model", "log_loss", "log_loss_se", "gap", "gap_low", "gap_high"]).assign(
        trials=len(scored)
    )
