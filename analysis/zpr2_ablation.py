"""Song et al.'s Table 1 on open data: each task alone, both together, and both with detection.

    python analysis/zpr2_ablation.py OUT_FOLDER [SEED...]

Recovery is GuoFeng's Baidu Knows file, the domain of the paper's recovery corpus. Resolution is Multi-CAST Mandarin,
trained on its longest text, stopped on the shortest and tested on the third.
"""

import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

import bayes_zp as zp
from zpr2.devices import choose_device
from zpr2.evaluation import evaluate
from zpr2.settings import Settings
from zpr2.sources import Sources, read_recovery
from zpr2.training import train_new

SPLITS = {"mandarin/jgz": "train", "mandarin/lzh": "development", "mandarin/hml": "test"}
SETTINGS = Settings(layers=4, epochs=5, batch_tokens=512, rank_mentions=False)

out, seeds = Path(sys.argv[1]), [int(seed) for seed in sys.argv[2:]] or [0]
passages, corpus = read_recovery(["guofeng/Baidu_knows.zh"]), zp.read("multicast/mandarin")
corpus = replace(corpus, mentions=corpus.mentions.assign(split=corpus.mentions["document"].map(SPLITS)))
variants = {
    "recovery alone": (Sources(passages), 0.0),
    "resolution alone": (Sources(corpus=corpus), 0.0),
    "multi-task": (Sources(passages, corpus), 0.0),
    "multi-task with detection": (Sources(passages, corpus), 0.1),
}

tables = []
for seed in seeds:
    for name, (sources, detection_weight) in variants.items():
        settings = replace(SETTINGS, detection_weight=detection_weight, seed=seed)
        folder = out / f"{name.replace(' ', '-')}-{seed}"
        model = train_new(None, settings, sources.for_training("train"), None, folder, choose_device("auto"), print)
        for task, documents in sources.documents("test").items():
            scores = evaluate(model, documents, task, gold_zeros=False, seed=seed).scores
            tables.append(
                scores[(scores["task"] == task) & (scores["subset"] == "all")].assign(variant=name, seed=seed)
            )
        pd.concat(tables).to_csv(out / "ablation.csv", index=False)

measures = ["precision", "recall", "f1", "f1_low", "f1_high"]
print(pd.concat(tables).groupby(["task", "system", "variant"], sort=False)[measures].mean().round(1).to_string())
