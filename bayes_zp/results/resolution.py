"""The pragmatic listener, Eq. 1: P(r | zero) ∝ P(zero | r)·P(r)."""

from dataclasses import replace
from itertools import groupby, islice

import numpy as np
import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.corpus.corpus import require_chains
from bayes_zp.corpus.table import antecedent_rows, with_antecedents
from bayes_zp.deferred import Array
from bayes_zp.design.approximation import arrays_for
from bayes_zp.design.columns import PRONOUN_FEATURES, labels
from bayes_zp.design.design import Design
from bayes_zp.design.history import History
from bayes_zp.errors import InputError
from bayes_zp.model.arrays import Arrays
from bayes_zp.model.generative import Speaker
from bayes_zp.model.parameters import Values
from bayes_zp.model.pooling import count_of
from bayes_zp.results.prediction import thinned, with_new_groups
from bayes_zp.sampling.devices import in_float64
from bayes_zp.sampling.tracing import ModelFunction

MOST_DRAWS = 200
MOST_CANDIDATES = 30
NEW = "(new referent)"


def _candidates(mentions: pd.DataFrame) -> pd.DataFrame:
    """For each zero choice, its row and the most recently mentioned referents; and a referent not yet mentioned."""
    pairs = []
    asked = (mentions["choice"] & (mentions["form"] == "zero")).to_numpy()
    documents, positions, referents = (mentions[name].tolist() for name in ("document", "position", "referent"))
    for _, document in groupby(range(len(mentions)), documents.__getitem__):
        recent: dict[str, None] = {}
        for _, run in groupby(document, positions.__getitem__):
            rows = list(run)
            for row in filter(asked.__getitem__, rows):
                pairs += [(row, referent) for referent in (*islice(reversed(recent), MOST_CANDIDATES), NEW)]
            for referent in sorted(referents[row] for row in rows):
                recent[referent] = recent.pop(referent, None)
    return pd.DataFrame(pairs, columns=["row", "candidate"])


def _suppose(design: Design, pairs: pd.DataFrame) -> tuple[Corpus, np.ndarray]:
    """Add a choice for each candidate of each zero. These rows are hypothetical, so they stay out of histories."""
    real = design.corpus.mentions
    supposed = real.iloc[pairs["row"]].assign(referent=pairs["candidate"].to_numpy())
    mentions = pd.concat([real.assign(choice=False), supposed], ignore_index=True)
    heard = np.arange(len(mentions)) < len(real)
    last = antecedent_rows(mentions, heard)
    for column in (name for name in PRONOUN_FEATURES if name in real):
        # The zero's own person would give its referent away; take the candidate's.
        usable = pd.Series(True, mentions.index)
        if (
            levels := design.levels_of(column) if column in design.model.predictors else []
        ):  # a mention that is no choice may have a level that the fit lacks
            usable = labels(mentions, column, levels).isin(levels)
        usual = real[column][usable].mode()
        fallback = False if column == "participant" else usual.iloc[0] if len(usual) else None
        of_candidate = (
            mentions[column].iloc[last].set_axis(mentions.index).where((last >= 0) & usable.to_numpy()[last], fallback)
        )
        mentions[column] = mentions[column].where(heard, of_candidate)
    return replace(design.corpus, mentions=with_antecedents(mentions, heard)), heard


@ModelFunction
def _salience_and_zero(speaker: Speaker, values: Values, arrays: Arrays) -> tuple[Array, Array]:
    reasoning = speaker.speak(arrays, values)
    return reasoning.salience, reasoning.forms.probability(0)


def resolve(design: Design, draws: Values, seed: int) -> pd.DataFrame:
    corpus = design.corpus
    require_chains(corpus, "resolving")
    if design.constants.own_columns:
        raise InputError("this fit's own function reads columns, which may tell the true referent")
    if "salience" not in design.model.equations:
        raise InputError("this fit's speaker reads no salience, and resolving takes P(r) from that")
    if design.table.fixed.get("rationality") == 0:
        raise InputError("this fit has no listener, since its rationality is 0")
    # The sentence's transition, a formula and most predictors may describe the true referent: leave them out.
    ignored = {
        name
        for name, each in design.constants.matrix["columns"].items()
        if (each["source"] == "formula" and each["parts"])
        or (each["source"] == "predictor" and each["term"] not in PRONOUN_FEATURES)
    }
    design = replace(design, ignored=frozenset(ignored))
    design.features()  # refuses a level that the fit has not seen
    pairs = _candidates(corpus.mentions)
    if pairs.empty:
        raise InputError("there are no zero choices to resolve", corpus.name)
    supposed, heard = _suppose(design, pairs)
    design = replace(design, corpus=supposed, history=History(supposed.mentions, heard))
    draws = with_new_groups(design.table, thinned(draws, MOST_DRAWS), seed)
    zero, totals = pd.factorize(pairs["row"])[0], np.zeros((2, len(pairs)))

    with in_float64():
        arrays = arrays_for(design, draws)
        arrays = arrays._replace(choices=arrays.choices._replace(transition=0 * arrays.choices.transition))
        for index in range(count_of(draws)):
            values = {name: each[index] for name, each in draws.items()}
            salience, p_zero = map(design.grid.from_grid, _salience_and_zero(design.speaker, values, arrays))
            for total, weights in zip(totals, (salience, p_zero * salience), strict=True):
                total += weights / np.maximum(np.bincount(zero, weights), 1e-300)[zero] / count_of(draws)

    asked = corpus.mentions.iloc[pairs["row"]].reset_index(drop=True)
    true = pairs["candidate"] == asked["referent"].mask(asked["first_mention"], NEW)
    results = {"candidate": pairs["candidate"], "salience": totals[0], "probability": totals[1], "true": true}
    resolved = asked[["id", "document", "sentence", "referent"]].assign(**results)
    resolved.attrs = {"accuracy": accuracy(resolved), "salience_accuracy": accuracy(resolved, "salience")}
    return resolved


def accuracy(resolved: pd.DataFrame, by: str = "probability") -> float:
    """The share of zeros whose most probable candidate is right; tied candidates share the credit."""
    best = resolved[np.isclose(resolved[by], resolved.groupby("id")[by].transform("max"), 1e-9, 0)]
    return float(best.groupby("id")["true"].mean().mean())
