"""Where a fit's scores come from, and those of their control."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.cues.listening import TRAINED_ON, CrossFitter
from bayes_zp.design.scores import Scores
from bayes_zp.errors import InputError, require_known
from bayes_zp.model.listener import LISTENERS

DISTANCE_CLASSES = (0, 1, 2, 3, 4, 5, 7, 10, 15, 25, 40, 60)
"""Each starts a class. Far distances share one, or many would hold a single choice, which would keep its own score."""


class Listener(NamedTuple):
    name: str
    scores: Callable[[frozenset[str]], Scores | None]
    """Takes the documents that K-fold holds out. Scores that the user gave cannot take notice of them."""


def listener_for(corpus: Corpus, name: str | None, given: Scores | None, seed: int) -> Listener:
    """Nothing is computed until the scores are asked for, and then only once."""
    name = name or ("counts" if given is None else "neural")
    require_known("listener", name, LISTENERS)
    if name == "neural" and given is None:
        raise InputError("the neural listener needs --scores, which `zpr2 listen` makes")
    if name != "neural" and given is not None:
        raise InputError(f"the {name} listener takes no scores; they are for the neural listener")
    if name not in TRAINED_ON:
        return Listener(name, lambda hidden: given)
    fitter = CrossFitter(corpus, name, seed)
    return Listener(name, cache(lambda hidden: fitter.table(hidden).set_index("id")["score"]))


def averaged(scores: pd.Series, choices: pd.DataFrame) -> pd.Series:
    """Each score replaced by the mean of those at its distance, in its role and language. An empty one stays empty.

    The means give L the same floor, and know nothing of referents. Shuffled scores would also be noisy, and
    so easier to beat. A choice's form bears on the later scores of its document, so the means are of other documents.
    """
    classes = [np.digitize(choices["distance"].astype(float).fillna(-1), DISTANCE_CLASSES)]
    classes += [pd.factorize(choices[column])[0] for column in ("role", "language") if column in choices]
    documents, positions = (choices[column].to_numpy() for column in ("document", "position"))
    tally = pd.DataFrame({"sum": scores.fillna(0), "count": scores.notna().astype(int)})

    def in_other_documents(keys: list[np.ndarray]) -> pd.DataFrame:
        return tally.groupby(keys).transform("sum") - tally.groupby([*keys, documents]).transform("sum")

    def earlier(keys: list[np.ndarray]) -> pd.DataFrame:
        until = tally.groupby(keys).cumsum()
        return (until - tally).groupby([*keys, positions]).transform("first")

    # A corpus of one document has only the earlier choices. Where a class has no scores to give, a wider one serves.
    among, means = in_other_documents if choices["document"].nunique() > 1 else earlier, scores * np.nan
    for kept in reversed(range(len(classes) + 1)):
        totals = among([np.zeros(len(scores)), *classes[:kept]])
        means = means.fillna(totals["sum"] / totals["count"].where(totals["count"] > 0))
    return means.clip(0, 1).where(scores.notna())
