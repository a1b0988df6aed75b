"""Where a fit's scores come from, and the control that has the same scores in the wrong places."""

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

DISTANCE_CLASSES = (1, 2, 3, 4, 5, 7, 10, 15, 25, 40, 60)
"""Each starts a class. Far distances share one, or many would hold a single choice, which no shuffle can move."""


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


def shuffled(scores: pd.Series, choices: pd.DataFrame, seed: int) -> pd.Series:
    """The scores, dealt anew among the choices of the same language and distance. An empty score stays where it is.

    They keep what distance alone would tell, and the floor that they give L. They lose all knowledge of referents.
    """
    distance = np.digitize(choices["distance"].astype(float).fillna(-1), (0, *DISTANCE_CLASSES))
    language = pd.factorize(choices["language"])[0] if "language" in choices else np.zeros(len(choices))
    keys = distance, language, scores.isna().to_numpy()
    values, chance = scores.to_numpy().copy(), np.random.default_rng(seed).random(len(choices))
    values[np.lexsort(keys)] = values[np.lexsort((chance, *keys))]
    return pd.Series(values, scores.index, name=scores.name)
