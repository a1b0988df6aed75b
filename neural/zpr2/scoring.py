"""What the scoring of both networks shares: the baseline, and F1 with bootstrap intervals over documents."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayes_zp.bootstrap import resampled_sums, with_interval
from zpr2.text.documents import AnnotatedDocument, Span, counts_for

CLAUSE_START = re.compile(r"(?:^|[\n，。！？；：,.!?;:])\W*(?=\w)")


class Subset(NamedTuple):
    """What one row of the scores counts: these documents' zeros, and the predictions of `pronoun` if there is one."""

    name: str
    documents: Sequence[AnnotatedDocument]
    pronoun: str | None = None


def clause_starts(document: AnnotatedDocument) -> list[int]:
    """Where the baseline predicts a zero."""
    return [match.end() for match in CLAUSE_START.finditer(document.text)]


def guesses_at(document: AnnotatedDocument, offsets: Iterable[int]) -> list[Span]:
    """The baseline's antecedent for a zero at each offset, or (-1, -1) where it has none."""
    guesses = [(-1, -1), *sorted(document.guesses, key=lambda span: span[1])]
    return [guesses[bisect_right(guesses, offset, key=lambda span: span[1]) - 1] for offset in offsets]


def domains(documents: Sequence[AnnotatedDocument]) -> dict[str, Subset]:
    names = sorted({document.domain for document in documents})
    return {name: Subset(f"domain {name}", [each for each in documents if each.domain == name]) for name in names}


def f1(right: np.ndarray | float, said: np.ndarray | float, true: np.ndarray | float) -> np.ndarray:
    return 200 * np.asarray(right) / np.maximum(np.add(said, true), 1)


def best_threshold(confidence: np.ndarray, right: np.ndarray, true: int) -> float:
    """The threshold with the best F1. F1 is averaged over nearby thresholds, because development sets are small."""
    options = np.arange(1, 96) / 100
    said = confidence[None] >= options[:, None]
    scores = pd.Series(f1((said & right).sum(1), said.sum(1), true))
    smooth = scores.rolling(11, center=True, min_periods=1).mean()
    ties = options[np.isclose(smooth, smooth.max())]
    return float(ties[len(ties) // 2])


def micro_scores(tally: pd.DataFrame, seed: int) -> dict[str, float]:
    """Precision, recall and F1 in percent. `tally` counts each document's `right`, `said` and `true` zeros."""
    right, said, true = resampled_sums(tally[["right", "said", "true"]], seed).T
    return (
        {"zeros": int(true[0]), "predicted": int(said[0]), "right": int(right[0])}
        | with_interval("precision", 100 * right / np.maximum(said, 1))
        | with_interval("recall", 100 * right / np.maximum(true, 1))
        | with_interval("f1", f1(right, said, true))
    )


def scores_of(zeros: pd.DataFrame, documents: Sequence[AnnotatedDocument], task: str, seed: int) -> dict[str, float]:
    """`zeros` has the columns `document`, `<task>_said` and `<task>_right`. Its rows in these documents count."""
    names = [document.name for document in documents]
    counts = zeros[[f"{task}_right", f"{task}_said"]].astype(int).groupby(zeros["document"]).sum()
    tally = counts.set_axis(["right", "said"], axis=1).reindex(names, fill_value=0)
    true = [sum(counts_for(task, zero) for zero in document.zeros) for document in documents]
    return micro_scores(tally.assign(true=true), seed)


def score_rows(
    answers: Mapping[str, pd.DataFrame], data: str, task: str, subsets: Iterable[Subset], seed: int
) -> Iterator[dict[str, Any]]:
    """A row for each subset and system. `answers` has each system's table, as `scores_of` takes it."""
    for subset, documents, pronoun in subsets:
        for system, zeros in answers.items():
            scores = scores_of(zeros[zeros["pronoun"] == pronoun] if pronoun else zeros, documents, task, seed)
            yield {"data": data, "task": task, "subset": subset, "system": system} | scores
