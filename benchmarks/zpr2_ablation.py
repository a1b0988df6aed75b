"""Song et al.'s Table 1 on open data: each task alone, both together, and both with detection.

    python benchmarks/zpr2_ablation.py OUT.csv [--layers N] [--epochs N] [--seed N]

Recovery is GuoFeng, and resolution the rewrites.
Each variant's gain over its task alone has an interval from resampling the same test documents for both.
That leaves out the noise of training, so try more than one seed.
"""

import argparse
import copy
from dataclasses import replace

import pandas as pd

from bayes_zp.bootstrap import resampled_sums, with_interval
from zpr2.network.encoder import choose_hardware
from zpr2.paper.evaluation import evaluate_task
from zpr2.paper.model import ZPR2Model
from zpr2.paper.training import Dataset, train
from zpr2.progress import tell
from zpr2.scoring import f1
from zpr2.settings import CHINESE_ENCODER, PRESETS
from zpr2.text.sources import Sources

VARIANTS = [
    ("alone", ["recovery"], 0.0),
    ("alone", ["resolution"], 0.0),
    ("multi-task", ["recovery", "resolution"], 0.0),
    ("multi-task with detection", ["recovery", "resolution"], 0.1),
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("out")
parser.add_argument("--layers", type=int, default=3)
parser.add_argument("--epochs", type=int, default=1)
parser.add_argument("--seed", type=int, default=0)
given = parser.parse_args()

sources = Sources.read("guofeng", "dialogue", "utf-8")
sources.dialogues = [each for each in sources.dialogues if each.domain == "rewrites"]
splits, test = sources.for_training("train"), sources.documents("test")

# Every run starts from the same network, so that its frozen layers read each window only once.
settings = replace(PRESETS["compact"], layers=given.layers, epochs=given.epochs, batch_tokens=512, seed=given.seed)
start = ZPR2Model.pretrained(CHINESE_ENCODER, [], settings, choose_hardware("auto"))
start.network.encoder.train_top(given.layers)
initial = copy.deepcopy({name: weight for name, weight in start.network.named_parameters() if weight.requires_grad})

rows, alone = [], {}
for name, tasks, detection_weight in VARIANTS:
    tell(f"{' and '.join(tasks)}, {name}")
    start.network.load_state_dict(initial, strict=False)
    model = replace(start, settings=replace(settings, detection_weight=detection_weight), thresholds={})
    train(model, *(Dataset({task: split[task] for task in tasks}) for split in splits))
    for task in tasks:
        scores, gaps = evaluate_task(model, test[task], task, gold_zeros=False, seed=0)
        tally = gaps.groupby("document")[[f"{task}_right", f"{task}_said"]].sum()
        tally["true"] = pd.Series({document.name: len(document.zeros) for document in test[task]})
        resampled = f1(*resampled_sums(tally, 0).T)
        baseline = scores.query("task == @task and subset == 'all' and system == 'baseline'")["f1"].item()
        gain = with_interval("gain", resampled - alone.setdefault(task, resampled))
        rows.append({"task": task, "variant": name, "baseline": baseline} | with_interval("f1", resampled) | gain)
    pd.DataFrame(rows).to_csv(given.out, index=False)
print(pd.DataFrame(rows).sort_values("task", kind="stable").round(1).to_string(index=False))
