"""Song et al.'s Table 1 on open data: each task alone, both together, and both with detection.

    python analysis/zpr2_ablation.py OUT.csv [--layers N] [--epochs N] [--seeds N...]

Recovery is GuoFeng's Baidu Knows file, the domain of the paper's recovery corpus. Resolution is Multi-CAST Mandarin,
trained on its longest text, stopped on the shortest and tested on the third.
"""

import argparse
import copy
from dataclasses import replace
from itertools import product

import pandas as pd

import bayes_zp as zp
from zpr2.evaluation.tasks import evaluate_task
from zpr2.network.devices import choose_hardware
from zpr2.network.model import ZPR2Model
from zpr2.settings import CHINESE_ENCODER, Settings
from zpr2.text.sources import Sources, read_recovery
from zpr2.training.stages import Dataset, train

SPLITS = {"mandarin/jgz": "train", "mandarin/lzh": "development", "mandarin/hml": "test"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("out")
parser.add_argument("--layers", type=int, default=2)
parser.add_argument("--epochs", type=int, default=15, help="Resolution finds nothing in its first four.")
parser.add_argument("--seeds", type=int, nargs="+", default=[0])
given = parser.parse_args()

passages, corpus = read_recovery(["guofeng/Baidu_knows.zh"]), zp.read("multicast/mandarin")
corpus = replace(corpus, mentions=corpus.mentions.assign(split=corpus.mentions["document"].map(SPLITS)))
variants = {
    "recovery alone": (Sources(passages), 0.0),
    "resolution alone": (Sources(corpus=corpus), 0.0),
    "multi-task": (Sources(passages, corpus), 0.0),
    "multi-task with detection": (Sources(passages, corpus), 0.1),
}

# Every run starts from the same network, so that its frozen layers read each window only once.
settings = Settings(given.layers, given.epochs, patience=given.epochs, learning_rate=2e-4, batch_tokens=512)
start = ZPR2Model.pretrained(CHINESE_ENCODER, [], settings, choose_hardware("auto"))
start.network.encoder.train_top(given.layers)
initial = copy.deepcopy({name: weight for name, weight in start.network.named_parameters() if weight.requires_grad})

tables = []
for seed, (name, (sources, detection_weight)) in product(given.seeds, variants.items()):
    print(f"{name}, seed {seed}")
    start.network.load_state_dict(initial, strict=False)
    model = replace(start, settings=replace(settings, detection_weight=detection_weight, seed=seed), thresholds={})
    training, development = sources.for_training("train")
    train(model, Dataset(training), Dataset(development), tell_epoch=print)
    for task, documents in sources.documents("test").items():
        scores = evaluate_task(model, documents, task, gold_zeros=False, seed=seed).scores
        tables.append(scores[(scores["task"] == task) & (scores["subset"] == "all")].assign(variant=name, seed=seed))
    pd.concat(tables).to_csv(given.out, index=False)

measures = ["zeros", "precision", "recall", "f1", "f1_low", "f1_high"]
print(pd.concat(tables).groupby(["task", "system", "variant"], sort=False)[measures].mean().round(1).to_string())
