"""Scoring the joint network's drafts against annotated zeros, and calibrating it on them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from bayes_zp.corpus.readers.marks import Mark, Story
from zpr2.joint.model import JointModel, Proposal, log_odds, require_chinese
from zpr2.progress import progress, showing_progress
from zpr2.scoring import Subset, best_threshold, clause_starts, domains, guesses_at, score_rows
from zpr2.text.documents import AnnotatedDocument, TrueZero, from_story, openings

TASKS = {
    "marked": ("detection", "recovery", "resolution"),
    "recovery": ("detection", "recovery"),
    "resolution": ("detection", "resolution"),
}
"""What each kind of data can score."""
OTHER_CONVENTIONS = 4
"""Marked text puts a subject before its connective. In other data the true zero may be this many characters later."""
SPELT_AS: dict[str | None, str] = {"她们": "他们", "它们": "它"}
"""In marked text."""
LEAST_THRESHOLD = 0.1
COLUMNS = ["document", "offset", "p_zero", "pronoun", "p_pronoun", "start", "end", "p_antecedent", "confidence"]
COLUMNS += [f"{task}_{what}" for task in TASKS["marked"] for what in ("said", "right")]


def judged(proposals: Sequence[Proposal], document: AnnotatedDocument, slack: int = 0) -> pd.DataFrame:
    """A row for each proposed zero. An antecedent must end within a character of an earlier mention of the referent."""
    zeros = [each for each in proposals if each.mark.is_zero]
    rows = []
    for zero, true in zip(zeros, _matched([each.mark.start for each in zeros], document, slack), strict=True):
        offset, (start, end) = zero.mark.start, zero.antecedent or (-1, -1)
        known = document.annotated_gaps
        if true or known is None or not known.isdisjoint(range(offset, offset + slack + 1)):
            answer = (offset, zero.p_mention, zero.mark.pronoun, zero.p_pronoun, start, end, zero.p_chain)
            recovered = true is not None and SPELT_AS.get(true.pronoun, true.pronoun) == zero.mark.pronoun
            resolved = true is not None and end > 0 and any(abs(end - span[1]) <= 1 for span in true.antecedents)
            verdicts = (True, true is not None, True, recovered, end > 0, resolved)
            rows.append((document.name, *answer, zero.confidence, *verdicts))
    return pd.DataFrame(rows, columns=COLUMNS)


def _matched(offsets: list[int], document: AnnotatedDocument, slack: int) -> list[TrueZero | None]:
    """Each true zero serves once, and the nearest pairs come first."""
    true = sorted(document.zeros, key=lambda zero: zero.offset)
    places, found = [zero.offset for zero in true], {}
    free = set(range(len(true)))
    for distance in range(slack + 1):
        for number, offset in enumerate(offsets):
            here = range(bisect_left(places, offset + distance), bisect_right(places, offset + distance))
            between = document.text[offset : offset + distance]
            if number not in found and (left := free.intersection(here)) and (between.isalnum() or not between):
                free.remove(min(left))
                found[number] = true[min(left)]
    return [found.get(number) for number in range(len(offsets))]


def baseline(document: AnnotatedDocument, offsets: Sequence[int] | None, pronoun: str | None) -> list[Proposal]:
    """The commonest pronoun and the document's guess, at these offsets or else at the start of every clause."""
    offsets = clause_starts(document) if offsets is None else offsets
    guesses = zip(offsets, guesses_at(document, offsets), strict=True)
    return [Proposal(Mark(at, at, 0, "subject", pronoun or ""), 1, antecedent=guess) for at, guess in guesses]


def evaluate_drafts(
    model: JointModel, documents: Sequence[AnnotatedDocument], data: str, *, gold_zeros: bool, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores, with a row for each task, subset and system, and the model's zeros."""
    require_chinese(openings(documents))
    slack = 0 if data == "marked" or gold_zeros else OTHER_CONVENTIONS
    answers: dict[str, list[pd.DataFrame]] = {"model": [], "baseline": []}
    for document in progress(documents, "Drafting"):
        given = [zero.offset for zero in document.zeros] if gold_zeros else None
        with showing_progress(False):
            answers["model"].append(judged(model.draft(document.text, given), document, slack))
        answers["baseline"].append(judged(baseline(document, given, model.commonest_pronoun), document, slack))
    zeros = {system: pd.concat(tables, ignore_index=True) for system, tables in answers.items()}
    by_domain = domains(documents)
    subsets = [Subset("all", documents), *(by_domain.values() if len(by_domain) > 1 else ())]
    rows = [row for task in TASKS[data][gold_zeros:] for row in score_rows(zeros, data, task, subsets, seed)]
    return pd.DataFrame(rows), zeros["model"]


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
