"""What the scoring of both networks shares: the baseline, and F1 with bootstrap intervals over documents."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayes_zp.bootstrap import resampled_sums, with_interval
from zpr2.text.documents import AnnotatedDocument, TrueZero
from zpr2.text.tokens import Tokeniser
from zpr2.text.windows import gap_of

CLAUSE_START = re.compile(r"(?:^|[\n，。！？；：,.!?;:])\W*(?=\w)")


def baseline_gaps(gaps: pd.DataFrame, documents: Sequence[AnnotatedDocument], pronoun: str | None) -> pd.DataFrame:
    """The same gaps with the baseline's answers, and whether each `starts_clause`."""
    starts = {(d.name, match.end()) for d in documents for match in CLAUSE_START.finditer(d.text)}
    guesses = {d.name: [(-1, -1), *sorted(d.guesses, key=lambda span: span[1])] for d in documents}
    places = list(zip(gaps["document"], gaps["offset"], strict=True))
    spans = [guesses[name][bisect_right(guesses[name], at, key=lambda span: span[1]) - 1] for name, at in places]
    return gaps[["document", "offset"]].assign(
        starts_clause=[place in starts for place in places],
        pronoun=pronoun,
        start=[start for start, _ in spans],
        end=[end for _, end in spans],
    )


Truth = dict[tuple[str, int], list[TrueZero]]


def true_zeros(documents: Sequence[AnnotatedDocument], tokeniser: Tokeniser) -> Truth:
    """The annotated zeros by document and offset. One before white space moves after it, where a model puts it."""
    truth = defaultdict(list)
    for document in documents:
        tokens = tokeniser(document.text)
        for zero in document.zeros:
            token = gap_of(zero, document, tokens)
            truth[document.name, zero.offset if token is None else int(tokens.starts[token])].append(zero)
    return dict(truth)


def is_right(gaps: pd.DataFrame, task: str, truth: Truth) -> np.ndarray:
    """Whether each gap's best answer is right, whether or not the model predicts a zero there."""
    zeros = [truth.get(key, ()) for key in zip(gaps["document"], gaps["offset"], strict=True)]
    if task == "detection":
        right = [bool(here) for here in zeros]
    elif task == "recovery":
        right = [any(zero.pronoun == said for zero in here) for here, said in zip(zeros, gaps["pronoun"], strict=True)]
    else:
        spans = zip(gaps["start"], gaps["end"], strict=True)
        right = [any(said in zero.antecedents for zero in here) for here, said in zip(zeros, spans, strict=True)]
    return np.array(right, dtype=bool)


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
