"""A model's scores on test documents, as its card gives them.

    python analysis/zpr2_scores.py [MODEL_FOLDER]

Intervals come from resampling documents. Where there are under ten, they come from resampling stretches of 300
characters, and so do not allow for the differences between one text and another.
"""

import sys
from pathlib import Path

import pandas as pd

from bayes_zp.bootstrap import format_estimate, resampled_sums, with_interval
from zpr2.evaluation.scoring import f1
from zpr2.evaluation.tasks import evaluate_task
from zpr2.network.devices import choose_hardware
from zpr2.network.model import ZPR2Model
from zpr2.shipped import model_folder
from zpr2.text.sources import Sources

NARRATIVE = ("Web_Fiction_valid", "Movie_Subtitle_valid")
STRETCH = 300

model = ZPR2Model.load(model_folder(Path(sys.argv[1]) if sys.argv[1:] else None), choose_hardware("auto"))
model.network.encoder.for_inference()


def by_stretch(gaps, task, gold_zeros):
    """At given positions the model answers at every zero that counts, so those are the true ones."""
    columns = [f"{task}_right", f"{task}_said", f"{task}_said" if gold_zeros else "true_zeros"]
    tally = gaps.groupby(["document", gaps["offset"] // STRETCH])[list(dict.fromkeys(columns))].sum()[columns]
    return with_interval("f1", f1(*resampled_sums(tally, 0).T))


def show(title, documents, task, gold_zeros=False, subsets=True):
    assert not model.has_seen(documents), f"{title}: the model has seen these documents"
    scores, gaps = evaluate_task(model, documents, task, gold_zeros=gold_zeros, seed=0)
    domain_of = {document.name: f"domain {document.domain}" for document in documents}
    ours, baseline = (scores[scores["system"] == system].to_dict("records") for system in ("model", "baseline"))
    print(f"\n{title}")
    for row, trivial in zip(ours, baseline, strict=True):
        if row["zeros"] and (subsets or row["subset"] == "all"):
            if pd.isna(row["f1_low"]) and row["subset"] in ("all", *domain_of.values()):
                own = gaps if row["subset"] == "all" else gaps[gaps["document"].map(domain_of) == row["subset"]]
                row |= by_stretch(own, row["task"], gold_zeros) | {"f1": row["f1"]}
            counts = f"{row['right']} right of {row['zeros']}, P {row['precision']:.1f}, R {row['recall']:.1f}"
            figures = f"F1 {format_estimate(row, 'f1')}, baseline {trivial['f1']:.1f}"
            print(f"  {row['task']}, {row['subset']}: {counts}, {figures}", flush=True)


guofeng = Sources.read("guofeng", None, "utf-8").documents("test")["recovery"]
show("GuoFeng", guofeng, "recovery")
show("Its fiction and subtitles", [each for each in guofeng if each.domain in NARRATIVE], "recovery", subsets=False)
for name in ("dialogue/rewrites", "dialogue/duconv"):
    dialogues = Sources.read(None, name, "utf-8").documents("test")["resolution"]
    show(name, dialogues, "resolution", subsets=False)
    show(f"{name}, at given positions", dialogues, "resolution", gold_zeros=True, subsets=False)
for candidates, which in (("none", "any span"), ("gold", "among its mentions")):
    mandarin = Sources.read(None, "multicast/mandarin", "utf-8", candidates).documents("all")["resolution"]
    show(f"Multi-CAST Mandarin, at given positions, {which}", mandarin, "resolution", gold_zeros=True, subsets=False)
