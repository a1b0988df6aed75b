"""Does the extended speaker predict unseen texts better than a regression? Four folds by document.

python analysis/held_out.py [multicast] [--by language] [--quick]
"""

import argparse
from pathlib import Path

from study_fits import fit_once, worst_diagnostics

import bayes_zp as zp

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus", nargs="?", default="multicast")
parser.add_argument("--by", action="append", default=[])
parser.add_argument("--quick", action="store_true", help="Enough draws to predict, too few for the diagnostics.")
parser.add_argument("--out", type=Path, default=Path("runs/held_out"))
arguments = parser.parse_args()

corpus, paper = zp.read(arguments.corpus), zp.Model(by=arguments.by)
models = {"extended": paper.replace(preset="extended"), **zp.baselines(corpus, paper), "paper-form": paper}
settings = {"chains": 2, "draws": 500, "warmup": 200, "target_accept": 0.9} if arguments.quick else {}
folder = arguments.out / "-".join([corpus.name, *arguments.by, *["quick"] * arguments.quick])
fits = {name: fit_once(folder, name, corpus, model, kfold=4, **settings) for name, model in models.items()}

columns = ["log_loss", "kfold_log_loss", "kfold_elpd_diff", "kfold_dse", "kfold_dse_clustered", "kfold_verdict"]
print(corpus, zp.compare(fits)[[*columns, "trusted"]].round(4).to_string(), worst_diagnostics(fits), sep="\n")
print(fits["extended"].summary().filter(regex=r"^[^\[]*$", axis=0).round(3).to_string())
