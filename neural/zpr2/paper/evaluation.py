"""Scoring the paper's network at every gap of annotated documents, beside a baseline."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_zp.corpus.readers.guofeng import PRONOUNS
from zpr2.paper.model import ZPR2Model, decide
from zpr2.scoring import Truth, baseline_gaps, is_right, micro_scores, true_zeros
from zpr2.settings import Task
from zpr2.text.documents import AnnotatedDocument, Documents, TrueZero, counts_for

PREDICTED = {
    "recovery": ["pronoun", "p_pronoun", "p_no_pronoun"],
    "resolution": ["start", "end", "p_span", "p_no_span"],
}


class Evaluation(NamedTuple):
    scores: pd.DataFrame
    """A row for each task, subset and system."""
    gaps: pd.DataFrame
    """A row for each gap: the model's best answer, whether it predicted a zero there, and the annotation."""


class Subset(NamedTuple):
    name: str
    documents: Sequence[AnnotatedDocument]
    holds: Callable[[str, TrueZero], bool] = lambda document, zero: True
    pronoun: str | None = None


def evaluate_tasks(model: ZPR2Model, documents: Documents, *, gold_zeros: bool, seed: int) -> dict[str, pd.DataFrame]:
    """The table of gaps for each task, and one table of all the scores."""
    results = {
        task: evaluate_task(model, each, task, gold_zeros=gold_zeros, seed=seed) for task, each in documents.items()
    }
    scores = pd.concat([result.scores for result in results.values()], ignore_index=True)
    return {f"{task}_gaps": result.gaps for task, result in results.items()} | {"scores": scores}


def evaluate_task(
    model: ZPR2Model, documents: Sequence[AnnotatedDocument], task: Task, *, gold_zeros: bool, seed: int
) -> Evaluation:
    """Score one task, and detection. With `gold_zeros`, the model answers at exactly the true zeros."""
    gaps, truth = model.predict(documents, task), true_zeros(documents, model.tokeniser)
    baseline = baseline_gaps(gaps, documents, model.commonest_pronoun)
    here = [truth.get(place, ()) for place in zip(gaps["document"], gaps["offset"], strict=True)]
    given = np.array([any(counts_for(task, zero) for zero in zeros) for zeros in here], dtype=bool)

    rows = []
    shown = gaps[["document", "offset", "p_zero", *PREDICTED[task]]].assign(true_zeros=[len(zeros) for zeros in here])
    if task == "recovery":
        shown["true_pronoun"] = [" ".join(zero.pronoun or "" for zero in zeros) for zeros in here]
    for scored in (task,) if gold_zeros else ("detection", task):
        systems = {
            "model": (gaps, decide(gaps, scored, model.thresholds)),
            "baseline": (baseline, baseline["starts_clause"].to_numpy(bool)),
        }
        answers = {}
        for system, (table, chosen) in systems.items():
            said = (given if gold_zeros else chosen) & ((table["start"] >= 0) | (scored != "resolution"))
            answers[system] = table.assign(said=said, right=said & is_right(table, scored, truth))
        shown[[f"{scored}_said", f"{scored}_right"]] = answers["model"][["said", "right"]]
        for subset in _subsets(model, documents, scored):
            for system, table in answers.items():
                labels = {"data": task, "task": scored, "subset": subset.name, "system": system}
                rows.append(labels | micro_scores(_tally(table, truth, scored, subset), seed))
    return Evaluation(pd.DataFrame(rows), shown)


def _subsets(model: ZPR2Model, documents: Sequence[AnnotatedDocument], task: str) -> Iterator[Subset]:
    yield Subset("all", documents)
    if task != "detection":
        for domain in sorted({document.domain for document in documents} - {""}):
            yield Subset(f"domain {domain}", [document for document in documents if document.domain == domain])
    if task == "recovery":
        for pronoun in PRONOUNS:
            yield Subset(f"pronoun {pronoun}", documents, pronoun=pronoun)
    if task == "resolution":
        # The code of Song et al. counts only these zeros in recall, so this row is comparable with the paper.
        near = {
            (window.document.name, zero)
            for window in model.windows(documents, "resolution")
            for zeros in window.zeros.values()
            for zero in zeros
            if window.positions(zero.antecedents)
        }
        yield Subset("antecedent in window", documents, lambda document, zero: (document, zero) in near)


def _tally(answers: pd.DataFrame, truth: Truth, task: str, subset: Subset) -> pd.DataFrame:
    if subset.pronoun:
        answers = answers[answers["pronoun"] == subset.pronoun]
    true = Counter(
        document
        for (document, _), zeros in truth.items()
        for zero in zeros
        if counts_for(task, zero) and subset.holds(document, zero) and subset.pronoun in (None, zero.pronoun)
    )
    names = [document.name for document in subset.documents]
    tally = answers.groupby("document")[["right", "said"]].sum().reindex(names, fill_value=0)
    return tally.assign(true=[true[name] for name in names])
