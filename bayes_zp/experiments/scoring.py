"""The predictions against the prompted trials: cell by cell, as the literature reports them, and trial by trial."""

import numpy as np
import pandas as pd

from bayes_zp.evaluation.comparison import clustered_multiple, standard_errors
from bayes_zp.experiments.model import groups_of
from bayes_zp.experiments.trials import Trials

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
