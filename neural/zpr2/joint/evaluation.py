"""Scoring the joint network's drafts against annotated zeros, and calibrating it on them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from bayes_zp.corpus.readers.marked.marks import Mark, Story
from zpr2.joint.model import JointModel, Proposal, log_odds, require_chinese
from zpr2.progress import progress, showing_progress
from zpr2.scoring import CLAUSE_START, best_threshold, micro_scores
from zpr2.text.documents import AnnotatedDocument, TrueZero, counts_for, from_story

TASKS = {
    "marked": ("detection", "recovery", "resolution"),
    "recovery": ("detection", "recovery"),
    "resolution": ("detection", "resolution"),
}
"""What each kind of data can score."""
OTHER_CONVENTIONS = 4
"""Marked text puts a subject before its connective. In other data the true zero may be this many characters later."""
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
            recovered = true is not None and _spelt(true.pronoun) == zero.mark.pronoun
            resolved = true is not None and end > 0 and any(abs(end - span[1]) <= 1 for span in true.antecedents)
            verdicts = (True, true is not None, True, recovered, end > 0, resolved)
            rows.append((document.name, *answer, zero.confidence, *verdicts))
    return pd.DataFrame(rows, columns=COLUMNS)


def _spelt(pronoun: str | None) -> str | None:
    """As marked text spells it."""
    return {"她们": "他们", "它们": "它"}.get(pronoun or "", pronoun)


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


def baseline(document: AnnotatedDocument, offsets: Sequence[int] | None, pronoun: str | None) -> Iterator[Proposal]:
    """The commonest pronoun and the document's guess, at these offsets or else at the start of every clause."""
    guesses = sorted(document.guesses, key=lambda span: span[1])
    for offset in [match.end() for match in CLAUSE_START.finditer(document.text)] if offsets is None else offsets:
        before = bisect_right(guesses, offset, key=lambda span: span[1])
        yield Proposal(
            Mark(offset, offset, 0, "subject", pronoun or ""), 1, antecedent=guesses[before - 1] if before else None
        )


def scores_of(zeros: pd.DataFrame, documents: Sequence[AnnotatedDocument], task: str, seed: int) -> dict[str, float]:
    """`zeros` has rows of `judged`, of which those in these documents count."""
    names = [document.name for document in documents]
    counts = zeros[[f"{task}_right", f"{task}_said"]].astype(int).groupby(zeros["document"]).sum()
    tally = counts.set_axis(["right", "said"], axis=1).reindex(names, fill_value=0)
    true = [sum(counts_for(task, zero) for zero in document.zeros) for document in documents]
    return micro_scores(tally.assign(true=true), seed)


def evaluate_joint(
    model: JointModel, documents: Mapping[str, Sequence[AnnotatedDocument]], *, gold_zeros: bool, seed: int
) -> dict[str, pd.DataFrame]:
    """The table of zeros for each kind of data, and one table of all the scores."""
    results = {
        data: evaluate_drafts(model, each, data, gold_zeros=gold_zeros, seed=seed) for data, each in documents.items()
    }
    scores = pd.concat([scores for scores, _ in results.values()], ignore_index=True)
    return {f"{data}_gaps": zeros for data, (_, zeros) in results.items()} | {"scores": scores}


def evaluate_drafts(
    model: JointModel, documents: Sequence[AnnotatedDocument], data: str, *, gold_zeros: bool, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores, with a row for each task, subset and system, and the model's zeros."""
    require_chinese("".join(document.text[:1000] for document in documents))
    slack = 0 if data == "marked" or gold_zeros else OTHER_CONVENTIONS
    answers: dict[str, list[pd.DataFrame]] = {"model": [], "baseline": []}
    for document in progress(documents, "Drafting"):
        given = [zero.offset for zero in document.zeros] if gold_zeros else None
        with showing_progress(False):
            answers["model"].append(judged(model.draft(document.text, given), document, slack))
        answers["baseline"].append(judged(list(baseline(document, given, model.commonest_pronoun)), document, slack))
    zeros = {system: pd.concat(tables, ignore_index=True) for system, tables in answers.items()}
    subsets = {"all": documents}
    if len(domains := sorted({document.domain for document in documents})) > 1:
        subsets |= {f"domain {name}": [each for each in documents if each.domain == name] for name in domains}
    rows = [
        {"data": data, "task": task, "subset": subset, "system": system} | scores_of(table, own, task, seed)
        for task in TASKS[data][gold_zeros:]
        for subset, own in subsets.items()
        for system, table in zeros.items()
    ]
    return pd.DataFrame(rows), zeros["model"]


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
