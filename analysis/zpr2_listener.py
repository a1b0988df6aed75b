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


def heard(model, part):
    return cross_fit(replace(model, settings=LISTENER), part, assign_folds(part.choices, 5), ({}, {}), zeros_only=True)


def resolvers(part, other):
    documents = from_corpus(part)
    yield "cues", CrossFitter(part, "cues", 0).table()
    yield "plain encoder", heard(ZPR2Model.pretrained(None, documents, LISTENER, hardware), part)
    if other is None:
        yield "model for Chinese", heard(load_unless_seen(model_folder(None), documents, hardware), part)
    else:
        model = ZPR2Model.pretrained(None, documents, replace(PRESETS["compact"], batch_tokens=512), hardware)
        pretrain(model, [replace(document, zeros=()) for document in from_corpus(other)])
        yield "pretrained encoder", heard(model, part)


pairs = [(corpus, None)]
if given.own_text:
    names = np.sort(corpus.mentions["document"].unique())
    halves = [replace(corpus, mentions=corpus.mentions[corpus.mentions["document"].isin(names[n::2])]) for n in (0, 1)]
    pairs = [halves, halves[::-1]]
table = pd.concat(each.assign(resolver=name) for pair in pairs for name, each in resolvers(*pair))
table = table[table["id"].isin(corpus.choices.query("form == 'zero'")["id"])]

right, log_score = (table.pivot(index="id", columns="resolver", values=name) for name in ("right", "log_score"))
right, log_loss = 100 * right.astype(float), -log_score[np.isfinite(log_score).all(axis=1)]
previous = 100 * table.query("resolver == 'cues'")["previous_subject"].mean()
print(
    f"{len(right)} zeros, {len(log_loss)} in every resolver's reach. The previous subject is right for {previous:.1f}%."
)
print("Intervals are 1.96 standard errors, with the zeros taken as independent.")
for measure, values, digits in (("right", right, 1), ("log loss", log_loss, 3)):
    for name, each in values.items():
        gain = each - values["cues"]
        figures = (f"{x.mean():.{digits}f} ± {1.96 * x.sem():.{digits}f}" for x in (each, gain))
        print("{}, {}: {}; less the cues': {}".format(measure, name, *figures))
