"""From a corpus and a model to a checked `Fit`."""

import platform
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats

import bayes_zp
from bayes_zp.corpus import Corpus
from bayes_zp.errors import InputError
from bayes_zp.evaluation import checks, psis
from bayes_zp.evaluation.diagnostics import diagnose, prior_sensitivity
from bayes_zp.evaluation.kfold import folds_of, hold_out
from bayes_zp.inference import prediction
from bayes_zp.inference.devices import in_float64
from bayes_zp.inference.draws import labelled, scalars
from bayes_zp.inference.fit import Diagnostics, Fit
from bayes_zp.inference.sampling import Posterior, Sampler, sample
from bayes_zp.model.design import Design
from bayes_zp.model.model import Model
from bayes_zp.model.plan import Plan, Values, call
from bayes_zp.model.pooling import prior_draws
from bayes_zp.model.scores import Scores

LIBRARIES = ("jax", "numpyro", "arviz-stats", "numpy")


class UntrustedFitWarning(UserWarning):
    """A fit failed its diagnostics."""


def fit(corpus: Corpus, model: Model | None = None, *, scores: Scores | None = None, **settings: Any) -> Fit:
    """Infer a speaker's parameters with NUTS, and check the result.

    Args:
        corpus: from `read`.
        model: by default the paper's.
        scores: a file or table of `id,score`, or a Series by id. Giving them selects the neural listener.
        chains, draws, seed: 4, 1000 and 0. The same seed gives the same draws on the same device and versions.
        device: `auto`, `cpu` or `gpu`.
        warmup, target_accept: by default chosen from the posterior's shape.
        loo: score each choice by PSIS-LOO, for `compare`. True by default.
        kfold: also refit so many times, holding out whole documents.
        mean_length: use this in place of the corpus's mean length of an overt mention.
        executor: runs the independent fits; the draws do not depend on it.
        progress: show a bar in a terminal or notebook. True by default.
    """
    (result,) = fit_all(corpus, {"speaker": model or Model()}, scores=scores, **settings).values()
    return result


def fit_all(
    corpus: Corpus,
    models: Mapping[str, Model],
    *,
    scores: Scores | None = None,
    loo: bool = True,
    kfold: int | None = None,
    mean_length: float | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **settings: Any,
) -> dict[str, Fit]:
    """`fit` for several models by name. With an `executor`, all of them and their folds run side by side."""
    sampler = Sampler(**settings)
    designs = {name: _checked_design(corpus, model, scores, mean_length) for name, model in models.items()}
    folds = None if kfold is None else folds_of(corpus.choices, kfold)

    def start(function: Callable[..., Any], *arguments: Any, label: str) -> Any:
        if executor is None:
            return partial(function, *arguments, label if progress else None)
        return executor.submit(function, *arguments, None).result

    jobs = {
        name: [
            start(_fit_whole, design, sampler, loo, label=name),
            *(start(hold_out, design, folds == k, sampler, label=f"{name}, fold {k + 1}") for k in range(kfold or 0)),
        ]
        for name, design in designs.items()
    }
    del designs
    fits = {}
    for name in models:
        result, *held_out = (job() for job in jobs.pop(name))
        result.about |= {"kfold": kfold}
        if held_out:
            _add_folds(result, folds, held_out)
        if not result.diagnostics.trusted:
            warnings.warn(f"{name}: {result.diagnostics}", UntrustedFitWarning, stacklevel=2)
        fits[name] = result
    return fits


def check_input(
    corpus: Corpus, model: Model, *, loo: bool, kfold: int | None, mean_length: float | None, **settings: Any
) -> None:
    """Refuses what `fit` would, without starting JAX."""
    Sampler(**settings)
    _checked_design(corpus, model, None, mean_length)
    if kfold is not None:
        folds_of(corpus.choices, kfold)


def _checked_design(corpus: Corpus, model: Model, scores: Scores | None, mean_length: float | None) -> Design:
    if not isinstance(corpus, Corpus) or not isinstance(model, Model):
        raise InputError("fit takes a corpus from bayes_zp.read, then a bayes_zp.Model")
    zero = corpus.choices["form"] == "zero"
    if len(zero) and (zero.all() or not zero.any()):
        raise InputError(f"no choice is {'overt' if zero.all() else 'zero'}, and the model needs both", corpus.name)
    design = Design.of(model, corpus, scores)
    if mean_length is not None:
        if not 0 < mean_length < np.inf:
            raise InputError(f"mean_length must be positive, not {mean_length}")
        design.constants = replace(design.constants, mean_length=float(mean_length), language_lengths={})
    return design


def _add_folds(result: Fit, folds: Any, held_out: list[tuple[pd.DataFrame, Diagnostics]]) -> None:
    scores, diagnostics = zip(*held_out, strict=True)
    result._estimates = result._estimates.join(pd.concat(scores)).assign(fold=folds + 1)
    result.about["folds"] = [
        {name: getattr(each, name) for name in ("r_hat", "ess_bulk", "divergences")} for each in diagnostics
    ]
    problems = [f"In fold {k}: {problem}" for k, each in enumerate(diagnostics, 1) for problem in each.problems]
    result.diagnostics = replace(result.diagnostics, problems=result.diagnostics.problems + problems)


def _fit_whole(design: Design, sampler: Sampler, loo: bool, progress: str | None) -> Fit:
    plan, table, seed = design.plan, design.table, sampler.seed
    posterior = sample(design, sampler, progress)
    draws = labelled(plan, posterior.draws, design.levels, sampler.chains if posterior.draws else 1)
    estimates, predictive = _assess(design, posterior, draws, loo, seed)

    none = np.zeros(0)
    statistics = {name: (("chain", "draw"), values) for name, values in posterior.statistics.items()}
    with in_float64():
        sensitivity = prior_sensitivity(plan, draws, posterior.statistics.get("total_log_likelihood", none))
        prior = prior_draws(plan, checks.REPLICATIONS, np.random.default_rng(seed))
        curve = _salience_curve(plan, posterior.draws)
    prior_group = labelled(plan, prior, design.levels, 1)[[*plan.priors, "chain", "draw"]]
    groups = {
        "posterior": draws,
        "sample_stats": xr.Dataset(statistics, {name: draws[name] for name in ("chain", "draw")}),
        "prior": prior_group,
        "prior_predictive": xr.Dataset(
            {"drop_rate": (("chain", "draw"), checks.prior_drop_rates(design, prior, seed)[None])}, prior_group.coords
        ),
        "observed_data": xr.Dataset(
            {"zero": ("choice", (table["form"] == "zero").to_numpy(np.int8))}, {"choice": table["id"].to_numpy(object)}
        ),
        "salience_curve": curve,
    }
    diagnostics = diagnose(
        draws, posterior.statistics.get("diverging", none), np.asarray(estimates.get("pareto_k", none)), sensitivity
    )
    versions = {"bayes_zp": bayes_zp.__version__, "python": platform.python_version()} | {
        name: version(name) for name in LIBRARIES
    }
    about = (
        {name: int(getattr(sampler, name)) for name in ("chains", "draws", "seed")}
        | posterior.record
        | {"versions": versions}
    )
    return Fit(
        design.model, design.corpus, diagnostics, about, predictive, sensitivity, design.constants, groups, estimates
    )


def _assess(
    design: Design, posterior: Posterior, draws: xr.Dataset, loo: bool, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each choice's estimates, and the posterior predictive checks, in one pass over the choices."""
    efficiency = 1.0
    if loo and draws.sizes["chain"] > 1:
        effective = array_stats.ess(np.stack(list(scalars(draws).values())), method="mean")
        efficiency = float(np.mean(effective)) / draws.sizes["chain"] / draws.sizes["draw"]

    def summarise(block: prediction.Block) -> prediction.Columns:
        held_out = psis.loo(block, efficiency) if loo else {}
        return prediction.estimates(block) | held_out | checks.replicate_forms(block, seed)

    kept = posterior.draws if loo else prediction.thinned(posterior.draws, checks.REPLICATIONS)
    columns = prediction.over_blocks(design, kept, summarise, posterior.choices)
    predictive = checks.posterior_checks(design.table, columns.pop("replicated"))
    return pd.DataFrame(columns | ({} if design.scores is None else {"score": design.scores.to_numpy()})), predictive


def _salience_curve(plan: Plan, draws: Values) -> xr.Dataset:
    """Kept with the fit, so that a report needs no function of the user's."""
    distance, shares = np.arange(21.0), (prediction.INTERVAL[0], 0.5, prediction.INTERVAL[1])
    values = dict(plan.fixed) | {name: draws[name][:, None] for name in plan.priors}
    weights = np.quantile(np.atleast_2d(call(plan.salience, distance[None], values)), shares, axis=0)
    return xr.Dataset({"weight": (("quantile", "distance"), weights)}, {"quantile": list(shares), "distance": distance})
