"""Does the text add to the cues? How often each listener finds the referent of a true zero, with documents held out.

python benchmarks/zpr2_listener.py CORPUS [MODEL_FOLDER]

The control is the same pool with a network that gives every referent the same probability.
"""

import sys
from unittest.mock import patch

import numpy as np
import pandas as pd

import bayes_zp as zp
from bayes_zp.bootstrap import LEAST_DOCUMENTS, resampled_sums, with_interval
from bayes_zp.cues.listening import FOLDS, CrossFitter
from zpr2.either_model import assign_folds, load_unless_seen
from zpr2.folders import model_folder
from zpr2.joint import listener
from zpr2.network.encoder import choose_hardware
from zpr2.settings import LISTENER
from zpr2.text.documents import from_corpus

corpus, hardware = zp.read(sys.argv[1]), choose_hardware("auto", "float32")
model = load_unless_seen(model_folder(sys.argv[2] if sys.argv[2:] else None), from_corpus(corpus), hardware)


def deaf(model, text, asked, batch_tokens):
    sizes = {
        name: pd.Series(found.rows).groupby([found.owners, found.referents]) for name, (*_, found) in asked.items()
    }
    return {name: 1 / each.transform("size").to_numpy() for name, each in sizes.items()}


def pooled():
    return listener.pooled_table(model, corpus, LISTENER, assign_folds(corpus.choices, FOLDS), zeros_only=True)


tables = {"cues listener": CrossFitter(corpus, "cues", 0).table(), "neural listener": pooled()}
with patch.object(listener, "hear", deaf):
    tables["control"] = pooled()
table = pd.concat(each.assign(listener=name) for name, each in tables.items())
table = table[table["id"].isin(corpus.choices.query("form == 'zero'")["id"])]

right, log_score = (table.pivot(index=["document", "id"], columns="listener", values=x) for x in ("right", "log_score"))
right, log_loss = 100 * right.astype(float), -log_score[np.isfinite(log_score).all(axis=1)]
previous = 100 * table.query("listener == 'cues listener'")["previous_subject"].mean()
unit = "document" if table["document"].nunique() >= LEAST_DOCUMENTS else "id"
print(f"{len(right)} zeros, {len(log_loss)} in reach. The previous subject: {previous:.1f}%.")
print(f"Intervals are from resampling {'documents' if unit == 'document' else 'zeros, as if they were independent'}.")


def estimate(values, digits):
    total, count = resampled_sums(values.groupby(unit).agg(["sum", "size"]), 0).T
    return "{:.{d}f} ({:.{d}f} to {:.{d}f})".format(*with_interval("", total / count).values(), d=digits)


for measure, values, digits in (("right", right, 1), ("log loss", log_loss, 3)):
    for name, each in values.items():
        gap = estimate(values["neural listener"] - each, digits)
        print(f"{measure}, {name}: {estimate(each, digits)}; the neural listener less this: {gap}")
