"""Pretraining for recovery: remove a text's overt pronouns, and train the model to put them back."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from zpr2.network.model import ZPR2Model
from zpr2.progress import tell
from zpr2.text.documents import AnnotatedDocument, TrueZero
from zpr2.training.optimisation import optimise_without_stopping

# The characters before and after rule out common words that merely contain a pronoun:
# 其他, 自我, 吉他, 我国, 他人, 我的.
OVERT = re.compile("(?<![其自吉])[我你他她它]们?(?![国的人俩自们])")


def pretrain(model: ZPR2Model, documents: Sequence[AnnotatedDocument]) -> None:
    """Train in place for `pretraining_epochs`, with a learning-rate schedule of its own."""
    emptied = [without_pronouns(document) for document in documents]
    tell(f"Pretraining with the overt pronouns removed: {sum(len(each.zeros) for each in emptied):,} zeros.")
    epochs = model.settings.pretraining_epochs
    scheduled = replace(model, settings=replace(model.settings, epochs=epochs))
    optimise_without_stopping(scheduled, scheduled.windows(emptied, "recovery"), epochs)


def without_pronouns(document: AnnotatedDocument) -> AnnotatedDocument:
    """Each overt pronoun becomes a zero. Where one meets a true zero, the true one comes first and gives the label."""
    overt = list(OVERT.finditer(document.text))
    ends = [match.end() for match in overt]
    removed = list(accumulate((len(match[0]) for match in overt), initial=0))
    zeros = [*document.zeros, *(TrueZero(match.start(), match[0]) for match in overt)]
    moved = (zero._replace(offset=zero.offset - removed[bisect_right(ends, zero.offset)]) for zero in zeros)
    return replace(document, text=OVERT.sub("", document.text), zeros=tuple(sorted(moved, key=lambda z: z.offset)))
