"""The neural listener for Chinese: the joint network's resolution posterior, pooled with the cues listener's.

A referent's probability is proportional to p_network^a · p_cues^b. Each fold has its own a and b, and its own cues,
from the true zeros of the other folds. The network itself is not trained further.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from bayes_zp.corpus import Corpus
from bayes_zp.cues import network
from bayes_zp.cues.candidates import Candidates
from bayes_zp.cues.listening import CrossFitter, by_referent
from bayes_zp.threads import one_blas_thread
from zpr2.joint.model import JointModel
from zpr2.listener.hearing import hear
from zpr2.settings import Settings
from zpr2.text.documents import text_of

PRIOR_POWERS, PRIOR_SPREAD = np.array([0.6, 0.4]), 0.3
INNER_FOLDS = 2
"""The powers are fitted on cues that were not adapted to the same zeros, or they would trust the cues too much."""


class Beliefs(NamedTuple):
    """An entry for each referent among each choice's candidates, end to end."""

    owners: np.ndarray
    referents: np.ndarray
    right: np.ndarray
    log_p: np.ndarray
    """A column for the network, and one for the cues."""

    @classmethod
    def of(cls, found: Candidates, heard: np.ndarray, cues: network.Weights) -> "Beliefs":
        table = pd.DataFrame({"right": found.right, "network": heard, "cues": network.probabilities(cues, found)})
        sums = table.groupby([found.owners, found.referents]).sum()
        owners, referents = (sums.index.get_level_values(n).to_numpy(int) for n in (0, 1))
        return cls(owners, referents, sums["right"].to_numpy() > 0, np.log(sums[["network", "cues"]].to_numpy() + 1e-9))

    def pooled(self, powers: np.ndarray) -> np.ndarray:
        odds = np.exp((self.log_p * powers).sum(1))
        return odds / np.bincount(self.owners, odds)[self.owners]


def pooled_table(
    model: JointModel, corpus: Corpus, settings: Settings, fold_of: pd.Series | None = None, *, zeros_only: bool = False
) -> pd.DataFrame:
    """As `referent_table`. Without `fold_of` nothing is fitted, and the cues are the shipped ones."""
    cues, asked = CrossFitter(corpus, "cues", settings.seed, INNER_FOLDS), {}
    for name, discourse in cues.documents.items():
        choices = np.flatnonzero(discourse.has("choice", "true") & (discourse.has("form", "zero") | (not zeros_only)))
        asked[name] = discourse, choices, discourse.candidates(choices)
    heard = hear(model, text_of(corpus), asked, settings.batch_tokens)

    def score(own: list[str], weights: dict[str, network.Weights]) -> pd.DataFrame:
        beliefs = {name: Beliefs.of(asked[name][2], heard[name], weights[name]) for name in asked}
        examples = [
            (beliefs[name], each.has("form", "zero")[rows])
            for name, (each, rows, _) in asked.items()
            if name not in own
        ]
        powers, tables = _fitted_powers(examples), []
        for name in own:
            (discourse, choices, found), each = asked[name], beliefs[name]
            # The last bits depend on a choice's place among the others, so round them away.
            p = each.pooled(powers).astype(np.float32).astype(float)
            table = by_referent(np.bincount(each.owners, minlength=len(choices)), each.referents, each.right, p)
            table = table.assign(candidates=found.sizes, previous_subject=found.previous_subject_is_right())
            tables.append(discourse.mentions[["id", "document"]].iloc[choices].reset_index(drop=True).join(table))
        return pd.concat(tables, ignore_index=True)

    with one_blas_thread():
        if fold_of is None:
            return score(list(asked), cues.unadapted_weights())
        tables = []
        for fold, members in fold_of.groupby(fold_of):
            own = members.index.tolist()
            weights = {name: each for _, names, each in cues.networks(hidden=own) for name in names}
            tables.append(score(own, weights).assign(fold=fold + 1))
    return pd.concat(tables, ignore_index=True)


def _fitted_powers(examples: list[tuple[Beliefs, np.ndarray]]) -> np.ndarray:
    """The posterior mode. With each document's beliefs comes which of its choices are zeros."""
    if not examples:
        return PRIOR_POWERS
    offsets = np.cumsum([0, *(len(is_zero) for _, is_zero in examples)])
    parts = (each._replace(owners=each.owners + offset) for (each, _), offset in zip(examples, offsets, strict=False))
    joined = Beliefs(*map(np.concatenate, zip(*parts, strict=True)))
    is_zero = np.concatenate([is_zero for _, is_zero in examples])
    zeros = Beliefs(*(each[is_zero[joined.owners]] for each in joined))

    def loss(powers: np.ndarray) -> float:
        return (
            np.square((powers - PRIOR_POWERS) / PRIOR_SPREAD).sum() / 2
            - np.log(zeros.pooled(powers)[zeros.right]).sum()
        )

    return minimize(loss, PRIOR_POWERS, bounds=[(0, 2)] * 2).x
