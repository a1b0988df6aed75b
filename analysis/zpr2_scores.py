"""A model's scores on test documents, as its card gives them.

    python analysis/zpr2_scores.py [MODEL_FOLDER]

Intervals come from resampling documents. Where there are under ten, they come from resampling stretches of 300
characters, and so do not allow for the differences between one text and another.
"""

import sys
from collections import Counter
from pathlib import Path

import pandas as pd

from bayes_zp.bootstrap import format_estimate, resampled_sums, with_interval
from zpr2.evaluation.baselines import baseline_gaps
from zpr2.evaluation.scoring import f1, is_right, true_zeros
from zpr2.evaluation.tasks import evaluate_task
from zpr2.network.devices import choose_hardware
from zpr2.network.model import ZPR2Model
from zpr2.shipped import model_folder
from zpr2.text.documents import counts_for
from zpr2.text.sources import Sources

NARRATIVE = ("Web_Fiction_valid", "Movie_Subtitle_valid")
STRETCH = 300

model = ZPR2Model.load(model_folder(Path(sys.argv[1]) if sys.argv[1:] else None), choose_hardware("auto"))
model.network.encoder.for_inference()


def by_stretch(documents, task, gaps, right):
    """F1 in each resample, where the answers marked `right` are those of the model or of the baseline."""
    zeros = [(each.name, zero.offset // STRETCH) for each in documents for zero in each.zeros if counts_for(task, zero)]
    answers = pd.DataFrame({"right": right, "said": gaps[f"{task}_said"]})
    tally = answers.groupby([gaps["document"], gaps["offset"] // STRETCH]).sum()
    tally = tally.assign(true=pd.Series(Counter(zeros))).fillna(0).loc[[each.name for each in documents]]
    return f1(*resampled_sums(tally, 0).T)


def show(title, documents, task, gold_zeros=False, groups=()):
    seen = model.has_seen(documents)
    documents = [each for each in documents if each.name not in seen]
    print(f"\n{title}: {len(documents)} documents, less {len(seen)} whose text the model has seen")
    scores, gaps = evaluate_task(model, documents, task, gold_zeros=gold_zeros, seed=0)
    ours, baseline = (scores[scores["system"] == system].to_dict("records") for system in ("model", "baseline"))
    for row, trivial in zip(ours, baseline, strict=True):
        counts = f"{row['right']} right of {row['zeros']}, P {row['precision']:.1f}, R {row['recall']:.1f}"
        figures = f"F1 {format_estimate(row, 'f1')}, baseline {format_estimate(trivial, 'f1')}"
        print(f"  {row['task']}, {row['subset']}: {counts}, {figures}", flush=True)

    for domains in groups:
        own = [each for each in documents if each.domain in domains]
        figures = {"F1": by_stretch(own, task, gaps, gaps[f"{task}_right"])}
        if gold_zeros:
            guessed = is_right(baseline_gaps(gaps, documents, None), task, true_zeros(documents, model.tokeniser))
            figures["baseline"] = by_stretch(own, task, gaps, guessed & gaps[f"{task}_said"])
            figures["gain"] = figures["F1"] - figures["baseline"]
        said = (f"{name} {format_estimate(with_interval('', each), '')}" for name, each in figures.items())
        print(f"  by stretches, {' and '.join(domains) or 'all'}: {', '.join(said)}")


guofeng = Sources.read("guofeng", None, "utf-8").documents("test")["recovery"]
show("GuoFeng", guofeng, "recovery", groups=[NARRATIVE, *zip(NARRATIVE), ["Government_Report"]])
both = Sources.read(None, "dialogue", "utf-8").documents("test")["resolution"]
for name in ("rewrites", "semantic roles"):
    dialogues = [each for each in both if each.domain == name]
    show(name, dialogues, "resolution")
    show(f"{name}, at given positions", dialogues, "resolution", gold_zeros=True)
for candidates, which in (("none", "any span"), ("gold", "among its mentions")):
    mandarin = Sources.read(None, "multicast/mandarin", "utf-8", candidates).documents("all")["resolution"]
    show(f"Multi-CAST Mandarin, at given positions, {which}", mandarin, "resolution", gold_zeros=True, groups=[[""]])
