"""What is computed from the draws once, and kept with the fit."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats

from bayes_zp.design.design import Design
from bayes_zp.evaluation import checks, psis
from bayes_zp.model.generative import Speaker
from bayes_zp.model.parameters import Values
from bayes_zp.model.pooling import count_of, prior_draws
from bayes_zp.results import prediction
from bayes_zp.results.draws import MEDIAN_AND_INTERVAL, labelled, log_prior, scalars
from bayes_zp.sampling.devices import in_float64
from bayes_zp.sampling.sampler import Posterior

MANY_CHOICES, DRAWS_IF_MANY, SETTLED_PARETO_K = 10_000, 1000, 0.5


def draws_for_choices(design: Design, posterior: Posterior, loo: bool) -> int:
    """Among many choices, each moves the posterior so little that fewer draws serve as well."""
    count = count_of(posterior.draws)
    if not loo:
        return min(count, checks.REPLICATIONS)
    return min(count, DRAWS_IF_MANY) if len(design.rows) >= MANY_CHOICES else count


def assess_choices(
    design: Design, posterior: Posterior, by_chain: xr.Dataset, loo: bool, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each choice's estimates and LOO score, and the posterior predictive checks, in one pass over the choices."""
    count, kept = count_of(posterior.draws), draws_for_choices(design, posterior, loo)
    effective = float(count)
    if loo and by_chain.sizes["chain"] > 1:
        effective = float(np.mean(array_stats.ess(np.stack(list(scalars(by_chain).values())), method="mean")))
    efficiency = effective / kept if kept == count else min(effective / kept, 1)
    on_card = posterior.record["vectorised"] and len(design.rows) >= MANY_CHOICES  # for fewer, compiling does not pay

    def summarise(block: prediction.Block) -> prediction.Columns:
        held_out = psis.loo(block, efficiency, on_card) if loo else {}
        return prediction.estimates(block) | held_out | checks.replicate_forms(block, seed)

    arrays = posterior.data.arrays
    columns = prediction.over_blocks(design, prediction.thinned(posterior.draws, kept), summarise, arrays)
    if loo and kept < count and len(unsettled := np.flatnonzero(~(columns["pareto_k"] <= SETTLED_PARETO_K))):
        with_all_draws = partial(psis.loo, efficiency=effective / count)
        for name, values in prediction.over_blocks(design, posterior.draws, with_all_draws, arrays, unsettled).items():
            columns[name][unsettled] = values
    predictive = checks.posterior_checks(design, columns.pop("replicated"))
    return pd.DataFrame(columns | ({} if design.scores is None else {"score": design.scores.to_numpy()})), predictive


def arviz_datasets(design: Design, posterior: Posterior, by_chain: xr.Dataset, seed: int) -> dict[str, xr.Dataset]:
    table, dimensions = design.table, ("chain", "draw")
    with in_float64():
        prior = prior_draws(table, checks.REPLICATIONS, np.random.default_rng(seed))
        population = labelled(table, prior, design.levels, 1)[[*table.priors, *dimensions]]
        statistics = {name: (dimensions, values) for name, values in posterior.statistics.items()}
        drop_rates = checks.prior_drop_rates(design, prior, seed)[None]
        zero = (design.rows["form"] == "zero").to_numpy(np.int8)
        return {
            "posterior": by_chain,
            "sample_stats": xr.Dataset(statistics, {name: by_chain[name] for name in dimensions}),
            "log_prior": log_prior(table, by_chain),
            "prior": population,
            "prior_predictive": xr.Dataset({"drop_rate": (dimensions, drop_rates)}, population.coords),
            "observed_data": xr.Dataset({"zero": ("choice", zero)}, {"choice": design.rows["id"].to_numpy(object)}),
        } | _salience_curve(design.speaker, posterior.draws)


def _salience_curve(speaker: Speaker, draws: Values) -> dict[str, xr.Dataset]:
    """Kept with the fit, so that a report needs no function of the user's."""
    if not speaker.salience:
        return {}
    distance = np.arange(21.0)
    values = speaker.table.fixed | {name: draws[name][:, None] for name in speaker.table.priors}
    weights = np.quantile(np.atleast_2d(speaker.salience(values, distance[None])), MEDIAN_AND_INTERVAL, axis=0)
    coordinates = {"quantile": list(MEDIAN_AND_INTERVAL), "distance": distance}
    return {"salience_curve": xr.Dataset({"weight": (("quantile", "distance"), weights)}, coordinates)}
