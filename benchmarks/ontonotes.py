"""Chen et al.'s Table 2 and Song et al.'s resolution rows on OntoNotes 5.0 Chinese, beside the published figures.

python benchmarks/ontonotes.py CHINESE_FOLDER SPLIT_IDS [--table-only] [options of zpr2 train]

The resolution rows train two models with the paper's settings, which wants a GPU.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import pandas as pd

import bayes_zp as zp

# Total, ZP, AZP, DNZP and NZRE accuracy, in the order of `replicate`'s rows.
CHEN = [
    (78.57, 40.88, 42.90, 28.81, 83.67),
    (77.10, 46.16, 38.34, 92.95, 81.29),
    (81.79, 22.53, 25.50, 4.81, 89.81),
    (77.05, 43.77, 41.88, 55.09, 81.56),
    (81.44, 23.67, 27.09, 3.19, 89.26),
    (75.64, 50.56, 43.08, 95.35, 79.03),
    (80.08, 25.36, 28.81, 4.77, 87.49),
    (74.04, 50.26, 48.29, 62.02, 78.04),
    (79.26, 27.47, 31.63, 2.6, 86.28),
    (86.24, 8.35, 5.18, 27.30, 96.79),
    (86.67, 3.67, 4.27, 0.08, 97.91),
    (86.13, 6.23, 6.38, 5.33, 96.95),
    (86.61, 3.84, 4.47, 0.04, 97.81),
]
# Precision, recall and F1 by zeros and candidates. The first is their single-task BERT; the others are from Table 2.
SONG = {
    ("auto", "none"): (26.87, 22.43, 24.45),
    ("auto", "gold"): (42.56, 32.03, 36.55),
    ("gold", "gold"): (59.40, 57.61, 58.49),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder")
parser.add_argument("split_ids")
parser.add_argument("--table-only", action="store_true")
parser.add_argument("--out", type=Path, default=Path("runs/ontonotes"))
arguments, training = parser.parse_known_args()

published = pd.DataFrame(CHEN, columns=["total", "zp", "azp", "dnzp", "nzre"]).add_prefix("paper_")
table = zp.replicate(zp.read(arguments.folder, split_ids=arguments.split_ids)).join(published)
print(table.round(2).to_string(index=False, na_rep="-"), flush=True)

if not arguments.table_only:
    rows, trained = [], set()
    for (zeros, candidates), figures in SONG.items():
        model, scores = arguments.out / f"{zeros}-zeros", arguments.out / f"{zeros}-zeros-{candidates}-candidates"
        shared = ["--resolution", arguments.folder, "--split-ids", arguments.split_ids, "--zeros", zeros]
        commands = [] if zeros in trained else [["train", "--out", model, "--preset", "paper", *training]]
        for command in (*commands, ["evaluate", model, "--candidates", candidates, "--out", scores]):
            subprocess.run([sys.executable, "-m", "zpr2", *command, *shared], check=True, stdout=subprocess.DEVNULL)
        trained.add(zeros)
        # The authors' code leaves a zero out of recall if its antecedent lies outside the window.
        ours = pd.read_csv(scores / "scores.csv").query("task == 'resolution' and system == 'model'")
        paper = dict(zip(("paper_precision", "paper_recall", "paper_f1"), figures, strict=True))
        rows.append(ours[["subset", "precision", "recall", "f1"]].assign(zeros=zeros, candidates=candidates, **paper))
    print(pd.concat(rows).set_index(["zeros", "candidates", "subset"]).round(2).to_string())
