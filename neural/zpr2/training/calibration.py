"""Setting the joint network's threshold and calibration on development stories."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from bayes_zp.corpus.readers.marks import Story
from zpr2.evaluation.drafts import judged
from zpr2.evaluation.scoring import best_threshold
from zpr2.joint.drafting import Proposal
from zpr2.joint.model import JointModel, log_odds
from zpr2.text.documents import from_story

LEAST_THRESHOLD = 0.1


def calibrate_drafts(model: JointModel, stories: Sequence[Story]) -> None:
    """On the model's own drafts, so that the probabilities allow for its earlier mistakes in a chain."""
    model.calibration, model.threshold = {}, LEAST_THRESHOLD
    zeros = pd.concat([judged(model.draft(story.text), from_story(story)) for story in stories])
    true = sum(mark.is_zero for story in stories for mark in story.marks)
    best = best_threshold(zeros["p_zero"].to_numpy(float), zeros["detection_right"].to_numpy(bool), true)
    model.threshold = max(best, LEAST_THRESHOLD)
    seen = defaultdict(list)
    for story in stories:
        for key, p, right in outcomes(model.draft(story.text), story):
            seen[key].append((p, right))
    model.calibration = {key: _platt(*np.array(pairs, float).T) for key, pairs in sorted(seen.items())}


def outcomes(proposals: Sequence[Proposal], story: Story) -> Iterator[tuple[str, float, bool]]:
    """Each probability of a draft, and whether what it speaks of is so."""
    chains: dict[int, list[int]] = defaultdict(list)
    truth = {}
    for mark in story.marks:
        truth[mark.start, mark.end] = mark, tuple(chains[mark.referent])
        chains[mark.referent] += [] if mark.is_zero else [mark.end]
    for proposal in proposals:
        mark, antecedent = proposal.mark, proposal.antecedent
        true, ends = truth.get((mark.start, mark.end), (None, ()))
        linked = any(abs(end - antecedent[1]) <= 1 for end in ends) if antecedent else not ends
        right = true is not None and linked and true.pronoun == mark.pronoun
        yield f"{'zero' if mark.is_zero else 'overt'}.confidence", proposal.confidence, right
        if mark.is_zero:
            yield "zero.p_mention", proposal.p_mention, true is not None
        if mark.is_zero and true is not None:
            yield "zero.p_chain", proposal.p_chain, linked
            yield "zero.p_pronoun", proposal.p_pronoun, true.pronoun == mark.pronoun


def _platt(p: np.ndarray, right: np.ndarray) -> list[float]:
    """A logistic regression on the log odds. A prior keeps it near the identity when the outcomes are few."""
    x, sign = log_odds(p), 2 * right - 1

    def loss(line: np.ndarray) -> float:
        return np.logaddexp(0, -sign * (line[0] * x + line[1])).sum() + np.square(line - (1, 0)).sum()

    return minimize(loss, [1, 0], bounds=[(0.05, None), (None, None)]).x.round(4).tolist()
