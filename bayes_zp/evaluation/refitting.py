"""Scores from further fits of a model: without a fold, without a choice where LOO fails, or with its control."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, log_expit, logsumexp

from bayes_zp.design.approximation import Approximator
from bayes_zp.design.design import Design
from bayes_zp.errors import InputError, counted
from bayes_zp.evaluation.diagnostics import diagnose, unreliable, with_loo, worst_figures
from bayes_zp.model.every_cost import with_every_cost
from bayes_zp.model.speakers import overshadowed
from bayes_zp.results import prediction
from bayes_zp.results.draws import labelled
from bayes_zp.results.fit import Fit
from bayes_zp.results.record import Diagnostics
from bayes_zp.sampling.dynamics import LARGE
from bayes_zp.sampling.sampler import CAUTIOUS_ACCEPTS, MOST_RUNS, Posterior, Problem, sample
from bayes_zp.settings import FitSettings

FAILED_CONTROL = "The gain over the control is in doubt, since the control's sampler failed."
SMALLEST_PROBABILITY = 1e-300
MOST_DRAWS_FOR_A_FOLD = 1000
MOST_ERROR_OF_A_SCORE = 0.5
"""In nats. Past it, the posteriors with and without a choice hardly overlap."""
USUAL_REFITS, REFITS_IF_LARGE = 20, 3
"""A refit reuses the compiled code, so it takes seconds on a small corpus. On a large one it may take minutes."""


def folds_of(choices: pd.DataFrame, count: int) -> np.ndarray:
    """Within each language, documents are sorted by name and dealt into the folds in turn."""
    documents = choices.drop_duplicates("document").set_index("document").sort_index()
    languages = documents["language"] if "language" in documents else np.zeros(len(documents))
    turn = documents.groupby(languages, dropna=False).cumcount()
    if not 2 <= count <= turn.max() + 1:
        raise InputError(
            f"kfold must be at least 2 and at most the number of documents in a language, {turn.max() + 1}"
        )
    return choices["document"].map(turn % count).to_numpy()


def sample_without(design: Design, held: np.ndarray, settings: FitSettings, label: str) -> Posterior:
    """A mask hides the `held` choices, so every refit runs the same compiled code."""
    return sample(problem_of(replace(design, observed=~held), settings), settings, label)


def problem_of(design: Design, settings: FitSettings) -> Problem:
    def judge(posterior: Posterior) -> Diagnostics:
        by_chain = labelled(design.table, posterior.draws, design.levels, settings["chains"])
        diverging = posterior.statistics.get("diverging", np.zeros(0))
        record = posterior.record
        has_tried = record.get("runs", 0) >= MOST_RUNS and record["thinning"] > 1
        was_careful = record.get("target_accept", 1) >= CAUTIOUS_ACCEPTS[0]
        return diagnose(by_chain, diverging, has_tried, was_careful, record.get("missed_peak"))

    speaker, model = design.speaker, design.model
    # Nothing is known of the shape of a user's function.
    multimodal = [*overshadowed(speaker.table.rows), *chain(*map(model.parameters_of, model.functions))]
    return Problem(speaker, Approximator(design), judge, with_every_cost(speaker), [*dict.fromkeys(multimodal)])


def held_out_scores(design: Design, posterior: Posterior) -> tuple[pd.DataFrame, Diagnostics]:
    """Of the choices that the design hid from this posterior."""
    draws = prediction.thinned(posterior.draws, MOST_DRAWS_FOR_A_FOLD)
    rows = np.flatnonzero(np.logical_not(design.observed))  # type: ignore[arg-type]
    scores = prediction.over_blocks(design, draws, prediction.log_scores, posterior.data.arrays, rows)
    return pd.DataFrame(scores, rows), posterior.diagnostics


def _probabilities(design: Design, posterior: Posterior, row: int) -> pd.DataFrame:
    """For each draw, one choice's likelihood, and the probability behind each of its scores."""

    def keep(block: prediction.Block) -> prediction.Columns:
        return {"likelihood": block.p_used, "elpd": block.p_binary} | (
            {"elpd_form": block.p_used} if block.p_overt else {}
        )

    columns = prediction.over_blocks(design, posterior.draws, keep, posterior.data.arrays, np.array([row]))
    return pd.DataFrame({name: values[0] for name, values in columns.items()})


def with_checked_loo(fit: Fit, design: Design, posterior: Posterior, settings: FitSettings, label: str) -> Fit:
    """Score each choice whose Pareto k is too high with a fit without it, unless there are more than `refits` of them.

    If that settles its score, its k becomes 0, as in brms's `reloo`. `about["refitted"]` keeps the k that it had.
    """
    estimates, draws, refitted = fit.estimates.copy(), settings["chains"] * settings["draws"], {}
    doubtful = np.flatnonzero(unreliable(estimates["pareto_k"], draws)).tolist()
    if (refits := settings["refits"]) is None:
        refits = USUAL_REFITS if len(estimates) < LARGE else REFITS_IF_LARGE
    for number, row in enumerate(doubtful if len(doubtful) <= refits else (), 1):
        held = np.arange(len(estimates)) == row
        without = sample_without(design, held, settings, f"{label}, refit {number} of {len(doubtful)}")
        both = pd.concat(_probabilities(design, each, row) for each in (posterior, without))
        scores, error = bridged_scores(both.pop("likelihood").to_numpy(), {n: p.to_numpy() for n, p in both.items()})
        refitted[design.rows["id"][row]] = float(estimates["pareto_k"][row])
        estimates.loc[row, list(scores)] = list(scores.values())
        # A refit must be as sound as the fit that it mends.
        if error <= MOST_ERROR_OF_A_SCORE and (without.diagnostics.trusted or not fit.diagnostics.trusted):
            estimates.loc[row, "pareto_k"] = 0.0
    diagnostics = replace(with_loo(fit.diagnostics, estimates["pareto_k"], draws), refitted=len(refitted))
    return replace(fit, estimates=estimates, diagnostics=diagnostics, about=fit.about | {"refitted": refitted})


def with_folds(fit: Fit, folds: np.ndarray, held_out: list[tuple[pd.DataFrame, Diagnostics]]) -> Fit:
    """The fit with the results of `held_out_scores`. It is trusted only if every fold is."""
    scores, diagnostics = zip(*held_out, strict=True)
    records = [{name: getattr(each, name) for name in ("r_hat", "ess_bulk", "divergences")} for each in diagnostics]
    problems = [f"In fold {k}: {problem}" for k, each in enumerate(diagnostics, 1) for problem in each.problems]
    worst = worst_figures([fit.diagnostics, *diagnostics])
    return replace(
        fit,
        estimates=fit.estimates.join(pd.concat(scores).add_prefix("kfold_")).assign(fold=folds + 1),
        about=fit.about | {"kfold": len(held_out), "folds": records},
        diagnostics=replace(fit.diagnostics, **worst, problems=fit.diagnostics.problems + problems),
    )


def bridged_scores(likelihood: np.ndarray, probabilities: dict[str, np.ndarray]) -> tuple[dict[str, float], float]:
    """The log of each probability's mean without the choice, and the Monte Carlo error of those logs.

    Averaging over the posterior without the choice comes out too low for an outlier, since the few draws that favour it
    are rarely met. Bridge sampling (Bennett 1976; Meng and Wong 1996) also uses the posterior of all the choices.
    Each array has a value for every draw of both posteriors, which have as many draws each. `likelihood` is the
    choice's own. The error treats the draws as independent.
    """
    logs = np.log(np.maximum(likelihood, SMALLEST_PROBABILITY))
    # At the true log ratio, half of all the draws are expected to come from each posterior.
    ratio = brentq(lambda ratio: expit(logs - ratio).mean() - 0.5, logs.min() - 1, logs.max() + 1)
    log_weights = log_expit(ratio - logs)
    scores = {
        name: float(logsumexp(log_weights, b=np.maximum(each, SMALLEST_PROBABILITY)) - logsumexp(log_weights))
        for name, each in probabilities.items()
    }
    overlap = np.exp(log_weights + log_expit(logs - ratio)).sum()
    return scores, float(np.sqrt(max(1 / overlap - 4 / len(logs), 0)))


def control_failure(fit: Fit) -> str:
    """Why the fit's control cannot be trusted, or nothing."""
    return next((each for each in fit.diagnostics.cautions if each.startswith(FAILED_CONTROL)), "")


def with_control(fit: Fit, control: Fit) -> Fit:
    """The fit with the control's held-out scores beside its own, and with any doubts about them."""
    scores = control.estimates.filter(["elpd", "kfold_elpd"]).add_suffix("_control")
    theirs, cautions = control.diagnostics, list(fit.diagnostics.cautions)
    if not theirs.trusted:
        cautions += [f"{FAILED_CONTROL} {theirs.reasons}"]
    if count := theirs.unreliable_loo:
        cautions += [f"The control's LOO is unreliable for {counted(count, 'choice')}."]
    record = {"trusted": theirs.trusted, "unreliable_loo": theirs.unreliable_loo}
    return replace(
        fit,
        estimates=fit.estimates.join(scores),
        about=fit.about | {"control": record},
        diagnostics=replace(fit.diagnostics, cautions=cautions),
    )
