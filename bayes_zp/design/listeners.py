"""Where a fit's scores come from, and those of their control."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.cues.cross_fitting import TRAINED_ON, CrossFitter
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
    so easier to beat.
    """
    keys = [np.digitize(choices["distance"].astype(float).fillna(-1), DISTANCE_CLASSES)]
    keys += [pd.factorize(choices[column])[0] for column in ("role", "language") if column in choices]
    return scores.groupby(keys).transform("mean").where(scores.notna())
