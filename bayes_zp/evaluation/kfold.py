"""K-fold by document: how well does the speaker predict texts that it has not seen?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_zp.errors import InputError
from bayes_zp.evaluation.diagnostics import diagnose, prior_sensitivity
from bayes_zp.inference import prediction
from bayes_zp.inference.draws import labelled
from bayes_zp.inference.fit import Diagnostics
from bayes_zp.inference.sampling import Sampler, sample
from bayes_zp.model.design import Design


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
    design: Design, held: np.ndarray, sampler: Sampler, progress: str | None
) -> tuple[pd.DataFrame, Diagnostics]:
    """Fit without the `held` choices and score them. A mask hides them, so every fold runs the same compiled code."""
    design = replace(design, observed=~held)
    posterior = sample(design, sampler, progress)
    scores = prediction.over_blocks(
        design, prediction.thinned(posterior.draws, 1000), prediction.log_scores, posterior.choices
    )
    draws = labelled(design.plan, posterior.draws, design.levels, sampler.chains if posterior.draws else 1)
    none = np.zeros(0)
    diagnostics = diagnose(
        draws, posterior.statistics.get("diverging", none), none, prior_sensitivity(design.plan, draws, none)
    )
    return pd.DataFrame(scores)[held].add_prefix("kfold_"), diagnostics
