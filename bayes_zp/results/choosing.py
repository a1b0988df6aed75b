"""The speaker as a generator: chooses each open form in turn, with its own earlier choices as the history."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.corpus.table import FORMS, OPEN_FORM, with_antecedents
from bayes_zp.design.approximation import Approximator
from bayes_zp.design.design import Design
from bayes_zp.errors import warn
from bayes_zp.model.choices import Choices
from bayes_zp.model.parameters import Values
from bayes_zp.model.terms import rule
from bayes_zp.results.prediction import Block, Columns, over_blocks
from bayes_zp.sampling.devices import in_float64


def open_mentions(corpus: Corpus, again: bool) -> pd.Series:
    mentions = corpus.mentions
    is_open = mentions.get(OPEN_FORM, False) | (mentions["choice"] & again)
    if not (is_open & mentions["choice"]).any():
        warn("every choice has its form already, so none is chosen; leave forms empty, or give --again")
    return is_open


def with_forms(corpus: Corpus, is_open: pd.Series, forms: np.ndarray | str, mean_length: float) -> Corpus:
    """An open mention that is overt has the mean length, or one word as a pronoun."""
    mentions = corpus.mentions.copy()
    mentions.loc[is_open, "form"] = forms
    lengths = mentions["form"].map({"zero": 0, "pronoun": 1}).astype(float).fillna(mean_length)
    return replace(
        corpus, mentions=with_antecedents(mentions.assign(length=mentions["length"].where(~is_open, lengths)))
    )


def choose(
    design: Design, redesign: Callable[[Corpus], Design], is_open: pd.Series, draws: Values, uniform: np.ndarray | None
) -> pd.DataFrame:
    """The likeliest forms, or those at the `uniform` quantiles. In `design`, every open mention is overt.

    All are chosen at once, again and again. A choice whose history has stopped changing is final, so this ends at
    exactly what choosing from left to right would give. Each round looks only at the choices that it bears on.
    """
    names, is_choice = np.array(design.speaker.outcome.forms), design.corpus.mentions["choice"]
    asked, to_choose = is_open[is_choice].to_numpy(), is_open & is_choice
    probabilities, known = np.empty((len(asked), len(names))), np.array(np.inf)
    with in_float64():
        histories = design.choices(Approximator(design).accurate(draws).salience).histories  # forms do not bear on them
    while len(stale := np.flatnonzero((known != (known := _from_forms(design))).any(1))):
        choices = Choices(**design.choice_arrays, histories=histories)
        probabilities[stale] = over_blocks(design, draws, _mean_probabilities, choices, stale)["forms"]
        if uniform is None:
            picks = np.where(probabilities[:, 0] > 0.5, 0, 1 + probabilities[:, 1:].argmax(1))
        else:
            picks = (probabilities.cumsum(1)[:, :-1] <= uniform[:, None]).sum(1)
        design = redesign(with_forms(design.corpus, to_choose, names[picks[asked]], design.constants.mean_length))
    return design.rows[["id", "form"]].assign(p_zero=probabilities[:, 0])


def _from_forms(design: Design) -> np.ndarray:
    """For each choice, all that earlier forms can change."""
    arrays = [design.grid.from_grid(design.choice_arrays[name]) for name in ("local_length", "named", "score")]
    own = [pd.Index(FORMS).get_indexer(design.rows["previous_form"])] if "previous_form" in design.model.columns else []
    return np.nan_to_num(np.column_stack([*arrays, *own, *design.features().values()]).astype(float), nan=-1)


def _mean_probabilities(block: Block) -> Columns:
    means = [each.mean(1) for each in (block.p_zero, *block.p_overt.values())]
    return {"forms": np.column_stack(means if block.p_overt else [*means, 1 - means[0]])}


def agreement(chosen: pd.DataFrame, corpus: Corpus, design: Design) -> dict[str, float]:
    """How often the chosen forms, Yeh and Mellish's rule and "always overt" agree with the given ones on being zero."""
    choices = corpus.choices.reset_index(drop=True)
    zero, given = (choices["form"] == "zero").to_numpy(), ~choices.get(OPEN_FORM, pd.Series(False, choices.index))
    guesses = {"accuracy": chosen["form"] == "zero", "overt_accuracy": pd.Series(False, choices.index)}
    if choices["role"].notna().all():
        guesses["rule_accuracy"] = pd.Series(rule(choices, design.history)["rule_applies"])
    return {name: float((guess == zero)[given].mean()) for name, guess in guesses.items() if given.any()}
