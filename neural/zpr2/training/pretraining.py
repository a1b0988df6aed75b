"""Pretraining: remove pronouns and repeated noun phrases from text, and train all three heads to find them again."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from bayes_zp.errors import InputError
from zpr2.network.model import ZPR2Model
from zpr2.progress import tell
from zpr2.text.documents import AnnotatedDocument
from zpr2.text.plain_text import passages
from zpr2.text.removals import with_more_women, with_removals
from zpr2.text.windows import Window
from zpr2.text.writing import characters_a_token
from zpr2.training.optimisation import optimise_in_rounds

ROUND_TOKENS = 100_000
"""A checkpoint follows each round."""
SHARE_OF_A_WINDOW = 0.88
"""A passage leaves room for the tokens that are not characters of the text."""


def pretrain(model: ZPR2Model, documents: Sequence[AnnotatedDocument], checkpoint: Path | None = None) -> None:
    """Train in place for `pretraining_epochs`, with new removals in each and a learning-rate schedule of its own."""
    random = np.random.default_rng(model.settings.seed)
    windows = [window for _ in range(model.settings.pretraining_epochs) for window in _epoch(model, documents, random)]
    zeros = [here[0] for window in windows for here in window.zeros.values()]
    if not zeros:
        raise InputError("the text for pretraining has no Chinese pronoun and no repeated name or noun to remove")
    tokens = sum(len(window.ids) for window in windows)
    pronouns, anaphoric = sum(bool(zero.pronoun) for zero in zeros), sum(bool(zero.antecedents) for zero in zeros)
    tell(f"Pretraining on {tokens:,} tokens: {pronouns:,} zeros with a pronoun, {anaphoric:,} with an antecedent.")
    rounds = np.array_split(np.arange(len(windows)), -(-tokens // ROUND_TOKENS))
    optimise_in_rounds(model, [[windows[n] for n in each] for each in rounds], checkpoint)


def _epoch(model: ZPR2Model, documents: Sequence[AnnotatedDocument], random: np.random.Generator) -> list[Window]:
    settings, chosen = model.settings, []
    tokens = int(SHARE_OF_A_WINDOW * (settings.window + settings.context))
    for _, own in groupby(documents, lambda document: document.domain):
        whole = (passage for each in own for passage in passages(each, tokens * characters_a_token(each.text)))
        emptied = [with_removals(with_more_women(passage, random), random) for passage in whole]
        chosen += _richest(emptied, settings.pretraining_characters, random)
    return model.windows((chosen[n] for n in random.permutation(len(chosen))), "both")


def _richest(
    emptied: list[AnnotatedDocument], most: int | None, random: np.random.Generator
) -> list[AnnotatedDocument]:
    """Passages up to `most` characters, by lot. Those with many zeros, and with rare pronouns, have better odds."""
    if most is None:
        return emptied
    labels, counts = np.unique([str(zero.pronoun) for each in emptied for zero in each.zeros], return_counts=True)
    worth = dict(zip(labels, counts**-0.5, strict=True))
    lengths = np.array([len(each.text) for each in emptied])
    density = np.array([sum(worth[str(zero.pronoun)] for zero in each.zeros) for each in emptied]) / (lengths + 50)
    order = np.argsort(-(density**3) / random.exponential(size=len(emptied)), kind="stable")
    return [emptied[n] for n in order[np.cumsum(lengths[order]) - lengths[order] < most]]
