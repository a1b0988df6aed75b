"""Does the text add to the cues? How often each resolver finds the referent of a true zero, with documents held out.

    python analysis/zpr2_listener.py multicast/mandarin
    python analysis/zpr2_listener.py ANCORA.conllu --own-text

By default the resolver starts from the model for Chinese. With `--own-text`, the documents are dealt into two halves,
and each half's resolver starts from an encoder that was pretrained on the other half's text. Pretraining on a choice's
own document would show it the overt forms that it is later asked about.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

import bayes_zp as zp
from bayes_zp.bootstrap import LEAST_DOCUMENTS, resampled_sums, with_interval
from bayes_zp.cues.cross_fitting import CrossFitter
from zpr2.listener.cross_fitting import assign_folds, cross_fit, load_unless_seen
from zpr2.network.devices import choose_hardware
from zpr2.network.model import ZPR2Model
from zpr2.settings import LISTENER, PRESETS
from zpr2.shipped import model_folder
from zpr2.text.documents import from_corpus
from zpr2.training.pretraining import pretrain

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus")
parser.add_argument("--own-text", action="store_true")
parser.add_argument("--precision", default="auto")
given = parser.parse_args()
corpus, hardware = zp.read(given.corpus), choose_hardware("auto", given.precision)


def heard(model, part, text=True):
    """Without the `text`, the ranker and its candidates are the same, but the encoder's states are all 0."""
    network, folds = model.network, assign_folds(part.choices, 5)
    before = {name: each.clone() for name, each in network.state_dict().items() if not name.startswith("encoder.")}
    with network.encoder.register_forward_hook(lambda _, __, states: states * text):
        table = cross_fit(replace(model, settings=LISTENER), part, folds, ({}, {}), zeros_only=True)
    network.load_state_dict(before, strict=False)
    return table


def resolvers(part, other):
    documents = from_corpus(part)
    yield "cues listener", CrossFitter(part, "cues", 0).table()
    if other is None:
        model = load_unless_seen(model_folder(None), documents, hardware)
    else:
        model = ZPR2Model.pretrained(None, documents, replace(PRESETS["compact"], batch_tokens=512), hardware)
        pretrain(model, [replace(document, zeros=()) for document in from_corpus(other)])
        model.network.encoder.merge_low_rank()
    yield "with the text", heard(model, part)
    yield "without the text", heard(model, part, text=False)


pairs = [(corpus, None)]
if given.own_text:
    names = np.sort(corpus.mentions["document"].unique())
    halves = [replace(corpus, mentions=corpus.mentions[corpus.mentions["document"].isin(names[n::2])]) for n in (0, 1)]
    pairs = [halves, halves[::-1]]
table = pd.concat(each.assign(resolver=name) for pair in pairs for name, each in resolvers(*pair))
table = table[table["id"].isin(corpus.choices.query("form == 'zero'")["id"])]

right, log_score = (
    table.pivot(index=["document", "id"], columns="resolver", values=name) for name in ("right", "log_score")
)
right, log_loss = 100 * right.astype(float), -log_score[np.isfinite(log_score).all(axis=1)]
previous = 100 * table.query("resolver == 'cues listener'")["previous_subject"].mean()
unit = "document" if table["document"].nunique() >= LEAST_DOCUMENTS else "id"
print(f"{len(right)} zeros, {len(log_loss)} in every resolver's reach. The previous subject: {previous:.1f}%.")
print(f"Intervals are from resampling {'documents' if unit == 'document' else 'zeros, as if they were independent'}.")


def estimate(values, digits):
    total, count = resampled_sums(values.groupby(unit).agg(["sum", "size"]), 0).T
    return "{:.{d}f} ({:.{d}f} to {:.{d}f})".format(*with_interval("", total / count).values(), d=digits)


for measure, values, digits in (("right", right, 1), ("log loss", log_loss, 3)):
    for name, each in values.items():
        gap = estimate(values["with the text"] - each, digits)
        print(f"{measure}, {name}: {estimate(each, digits)}; with the text, less this: {gap}")
