"""K-fold by document: how well does the speaker predict texts that it has not seen?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_zp.design.approximation import Approximator
from bayes_zp.design.design import Design
from bayes_zp.errors import InputError
from bayes_zp.evaluation.diagnostics import diagnose, prior_sensitivity
from bayes_zp.results import prediction
from bayes_zp.results.draws import labelled
from bayes_zp.results.fit import Fit
from bayes_zp.results.record import Diagnostics
from bayes_zp.sampling.sampler import SamplerSettings, sample

MOST_DRAWS = 1000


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


def hold_out(
    design: Design, held: np.ndarray, settings: SamplerSettings, progress: str | None
) -> tuple[pd.DataFrame, Diagnostics]:
    """Fit without the `held` choices and score them. A mask hides them, so every fold runs the same compiled code."""
    design = replace(design, observed=~held)
    posterior = sample(design.speaker, Approximator(design), settings, progress)
    draws = prediction.thinned(posterior.draws, MOST_DRAWS)
    scores = prediction.over_blocks(design, draws, prediction.log_scores, posterior.data.arrays)
    by_chain, none = labelled(design.table, posterior.draws, design.levels, settings.chains), np.zeros(0)
    diverging = posterior.statistics.get("diverging", none)
    diagnostics = diagnose(by_chain, diverging, none, prior_sensitivity(design.table, by_chain, none))
    return pd.DataFrame(scores)[held].add_prefix("kfold_"), diagnostics


def with_folds(fit: Fit, folds: np.ndarray, held_out: list[tuple[pd.DataFrame, Diagnostics]]) -> Fit:
    """The fit with the results of `hold_out`. It is trusted only if every fold is."""
    scores, diagnostics = zip(*held_out, strict=True)
    records = [{name: getattr(each, name) for name in ("r_hat", "ess_bulk", "divergences")} for each in diagnostics]
    problems = [f"In fold {k}: {problem}" for k, each in enumerate(diagnostics, 1) for problem in each.problems]
    return replace(
        fit,
        estimates=fit.estimates.join(pd.concat(scores)).assign(fold=folds + 1),
        about=fit.about | {"kfold": len(held_out), "folds": records},
        diagnostics=replace(fit.diagnostics, problems=fit.diagnostics.problems + problems),
    )
