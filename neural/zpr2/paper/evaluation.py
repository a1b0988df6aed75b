"""Scoring the paper's network at every gap of annotated documents, beside a baseline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_zp.corpus.readers.guofeng import PRONOUNS
from zpr2.paper.model import ZPR2Model
from zpr2.scoring import Subset, clause_starts, domains, guesses_at, score_rows
from zpr2.settings import Task
from zpr2.text.documents import AnnotatedDocument, TrueZero, counts_for
from zpr2.text.windows import gap_of

PREDICTED = {
    "recovery": ["pronoun", "p_pronoun", "p_no_pronoun"],
    "resolution": ["start", "end", "p_span", "p_no_span"],
}


def gaps_with_truth(model: ZPR2Model, documents: Sequence[AnnotatedDocument], task: Task) -> pd.DataFrame:
    """The model's predictions. `truth` lists each gap's annotated zeros, and `counts` says if the task scores any."""
    truth = defaultdict(list)
    for document in documents:
        tokens = model.tokeniser(document.text)
        for zero in document.zeros:
            # A zero before white space moves after it, where a model puts it.
            token = gap_of(zero, document, tokens)
            truth[document.name, zero.offset if token is None else int(tokens.starts[token])].append(zero)
    gaps = model.predict(documents, task)
    here = [truth.get(place, []) for place in zip(gaps["document"], gaps["offset"], strict=True)]
    counts = np.array([any(counts_for(task, zero) for zero in zeros) for zeros in here], bool)
    return gaps.assign(truth=pd.Series(here, dtype=object), counts=counts)


def is_right(gaps: pd.DataFrame, task: str) -> np.ndarray:
    """Whether each gap's best answer is right, whether or not a zero is predicted there."""

    def agrees(gap: Any, zero: TrueZero) -> bool:
        if task == "resolution":
            return (gap.start, gap.end) in zero.antecedents
        return task == "detection" or gap.pronoun == zero.pronoun

    return np.array([any(agrees(gap, zero) for zero in gap.truth) for gap in gaps.itertuples()], bool)


def evaluate_task(
    model: ZPR2Model, documents: Sequence[AnnotatedDocument], task: Task, *, gold_zeros: bool, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores of one task and of detection, and the model's best answer at each gap beside the annotation.

    With `gold_zeros`, the model answers at exactly the true zeros.
    """
    gaps = gaps_with_truth(model, documents, task)
    gaps["true_zeros"] = gaps["truth"].map(len)
    if task == "recovery":
        gaps["true_pronoun"] = [" ".join(zero.pronoun or "" for zero in zeros) for zeros in gaps["truth"]]
    baseline, starts_clause = _baseline(gaps, documents, model.commonest_pronoun)
    rows: list[dict[str, Any]] = []
    for scored in (task,) if gold_zeros else ("detection", task):
        for table, chosen in ((gaps, model.decide(gaps, scored)), (baseline, starts_clause)):
            said = (gaps["counts"] if gold_zeros else chosen) & ((table["start"] >= 0) | (scored != "resolution"))
            table[f"{scored}_said"], table[f"{scored}_right"] = said, said & is_right(table, scored)
        subsets = _subsets(model, documents, scored)
        rows += score_rows({"model": gaps, "baseline": baseline}, task, scored, subsets, seed)
    other_task = "resolution" if task == "recovery" else "recovery"
    return pd.DataFrame(rows), gaps.drop(columns=["truth", "counts", *PREDICTED[other_task]])


def _baseline(
    gaps: pd.DataFrame, documents: Sequence[AnnotatedDocument], pronoun: str | None
) -> tuple[pd.DataFrame, np.ndarray]:
    """The same gaps with the baseline's answers, and at which of them it predicts a zero."""
    named, spans, starts_clause = {document.name: document for document in documents}, [], []
    for name, offsets in gaps.groupby("document", sort=False)["offset"]:
        spans += guesses_at(named[name], offsets)
        starts_clause += offsets.isin(clause_starts(named[name])).tolist()
    start, end = np.array(spans, int).reshape(-1, 2).T
    return gaps.assign(pronoun=pronoun, start=start, end=end), np.array(starts_clause, bool)


def _subsets(model: ZPR2Model, documents: Sequence[AnnotatedDocument], task: str) -> Iterator[Subset]:
    yield Subset("all", documents)
    if task != "detection":
        yield from (subset for name, subset in domains(documents).items() if name)
    if task == "recovery":
        for pronoun in PRONOUNS:
            own = [replace(each, zeros=tuple(z for z in each.zeros if z.pronoun == pronoun)) for each in documents]
            yield Subset(f"pronoun {pronoun}", own, pronoun)
    if task == "resolution":
        # The code of Song et al. counts only these zeros in recall, so this row is comparable with the paper.
        yield Subset("antecedent in window", [replace(each, zeros=_in_reach(model, each)) for each in documents])


def _in_reach(model: ZPR2Model, document: AnnotatedDocument) -> tuple[TrueZero, ...]:
    windows = model.windows([document], "resolution")
    zeros = ((window, zero) for window in windows for here in window.zeros.values() for zero in here)
    return tuple(zero for window, zero in zeros if window.positions(zero.antecedents))
