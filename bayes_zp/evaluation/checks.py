"""Predictive checks: does the model give the drop rates that the corpus has?"""

from functools import partial

import numpy as np
import pandas as pd

from bayes_zp.design.approximation import Approximator
from bayes_zp.design.columns import group_labels, is_numeric, numbers_in
from bayes_zp.design.design import Design
from bayes_zp.model.parameters import Values
from bayes_zp.results.draws import INTERVAL, unlabelled
from bayes_zp.results.effects import groups_of
from bayes_zp.results.prediction import Block, Columns, over_blocks, thinned
from bayes_zp.results.record import FitRecord, fitted_design

REPLICATIONS = 400
PRIOR_CHOICES, MOST_CLASSES = 2000, 12
DISTANCES = {"0": 0, "1": 1, "2": 2, "3": 3, "4–5": 5, "6–10": 10, "11+": 10**9, "first mention": np.inf}


def strata(design: Design) -> dict[str, pd.Categorical]:
    """The classes in which drop rates are checked. A token table has those of its model's columns."""
    choices = design.rows
    if not design.corpus.has_chains:
        groups = [column for column, levels in design.levels.items() if len(levels) <= MOST_CLASSES]
        classes = {column: _classes(design, column) for column in (*design.own_columns(), *groups)}
        return classes | {"all": pd.Categorical(["all"] * len(choices))}
    person = choices["participant"].map({True: "first or second", False: "third"})
    distance = choices["distance"].astype(float).fillna(np.inf)
    return {
        "all": pd.Categorical(["all"] * len(choices)),
        "role": pd.Categorical(choices["role"].fillna("unknown"), ["subject", "object", "other", "unknown"]),
        "person": pd.Categorical(person),
        "distance": pd.cut(distance, [-1, *DISTANCES.values()], labels=list(DISTANCES)).array,
    }


def _classes(design: Design, column: str) -> pd.Categorical:
    if column in design.levels or design.levels_of(column) or not is_numeric(design.rows, column):
        return pd.Categorical(group_labels(design.rows, column))
    numbers = numbers_in(design.rows, column)
    quarters = numbers.groupby(np.searchsorted(np.quantile(numbers, (0.25, 0.5, 0.75)), numbers))
    names = quarters.transform("min").map("{:.4g}".format) + quarters.transform("max").map(" to {:.4g}".format)
    return pd.Categorical(names, names[numbers.sort_values().index].unique())


def replicate_forms(block: Block, seed: int) -> Columns:
    """Draw each choice again 400 times, given its observed history. The results are packed into bits to save memory."""
    draws = np.linspace(0, block.p_zero.shape[1] - 1, REPLICATIONS).astype(int)
    uniform = np.random.default_rng([seed, block.rows[0]]).random((len(block.rows), REPLICATIONS), np.float32)
    return {"replicated": np.packbits(uniform < block.p_zero[:, draws], axis=1)}


def posterior_checks(design: Design, replicated: np.ndarray, among: np.ndarray | bool = True) -> pd.DataFrame:
    zero, rows = (design.rows["form"] == "zero").to_numpy(), []
    for by, groups in strata(design).items():
        for code, group in enumerate(groups.categories):
            if len(members := np.flatnonzero((groups.codes == code) & among)):
                parts = np.array_split(members, len(members) // 50_000 + 1)
                rates = sum(np.unpackbits(replicated[part], axis=1).sum(0, np.int32) for part in parts) / len(members)
                rows.append(
                    (by, group, len(members), zero[members].mean(), np.mean(rates), *np.quantile(rates, INTERVAL))
                )
    return pd.DataFrame(rows, columns=["by", "group", "choices", "observed", "predicted", "lower", "upper"])


def checks_within(fit: FitRecord, by: str, most: int) -> dict[str, pd.DataFrame]:
    """The posterior checks within each group of a column."""
    design = fitted_design(fit)
    groups, names = groups_of(design, by, most)
    draws = thinned(unlabelled(fit.table, fit.datasets["posterior"]), REPLICATIONS)
    replicated = over_blocks(design, draws, partial(replicate_forms, seed=fit.about["seed"]))["replicated"]
    return {name: posterior_checks(design, replicated, groups == number) for number, name in enumerate(names)}


def prior_drop_rates(design: Design, prior: Values, seed: int) -> np.ndarray:
    """The expected drop rate under each draw from the prior, over about 2,000 choices of random documents."""
    mentions, rng = design.corpus.mentions, np.random.default_rng(seed)
    if len(design.rows) > PRIOR_CHOICES:
        sizes = design.rows["document"].value_counts().sort_index().sample(frac=1, random_state=rng)
        documents = sizes.index[sizes.cumsum() - sizes < PRIOR_CHOICES]
        mentions = mentions[mentions["document"].isin(documents)].reset_index(drop=True)
        mentions["choice"] &= rng.random(len(mentions)) < PRIOR_CHOICES / mentions["choice"].sum()
        design = design.with_mentions(mentions)
    arrays = Approximator(design).over_prior(3.5, 1e-5).arrays
    # A user's function may give no number in a corner of the prior that the posterior never reaches.
    return over_blocks(design, prior, lambda block: {"p_zero": block.p_zero}, arrays, refuse_nan=False)["p_zero"].mean(
        0
    )


def held_out_probability(zero: np.ndarray, elpd: np.ndarray) -> np.ndarray:
    """P(zero) for a choice that the model has not seen."""
    return np.where(zero, np.exp(elpd), -np.expm1(elpd))


def calibration(zero: np.ndarray, estimates: pd.DataFrame, bins: int = 10) -> pd.DataFrame:
    """Equal bins of choices: the mean `predicted`, held out where LOO ran, the `observed` rate and its Wilson interval.

    The bins go by the fitted P(zero). The held-out one leans away from each choice's own outcome, and so would sort
    choices that the model cannot tell apart into zeros and overt forms.
    """
    fitted = estimates["p_zero"].to_numpy()
    predicted = held_out_probability(zero, estimates["elpd"].to_numpy()) if "elpd" in estimates else fitted
    edges = np.unique(np.quantile(fitted, np.linspace(0, 1, bins + 1)[1:-1]))
    frame = pd.DataFrame({"predicted": predicted, "observed": zero}).groupby(np.searchsorted(edges, fitted))
    table = frame.mean().assign(choices=frame.size()).reset_index(drop=True)
    rate, spread = table["observed"], 1.96**2 / table["choices"]
    half = np.sqrt(spread * rate * (1 - rate) + spread**2 / 4)
    return table.assign(
        lower=(rate + spread / 2 - half) / (1 + spread), upper=(rate + spread / 2 + half) / (1 + spread)
    )
