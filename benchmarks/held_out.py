"""Does a speaker predict unseen texts better than a regression? Four folds by document.

python benchmarks/held_out.py [multicast] [--by language] [--quick]
"""

import argparse
from pathlib import Path

import pandas as pd
from study_fits import fit_once, gain, worst_diagnostics

import bayes_zp as zp

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus", nargs="?", default="multicast")
parser.add_argument("--by", action="append", default=[])
parser.add_argument("--quick", action="store_true", help="Enough draws to predict, too few for the diagnostics.")
parser.add_argument("--out", type=Path, default=Path("runs/held_out"))
arguments = parser.parse_args()

corpus, paper = zp.read(arguments.corpus), zp.Model(by=arguments.by)
full, rivals = paper.replace(preset="full"), zp.baselines(corpus, paper)
with_columns = zp.baselines(corpus, full)["regression"]
# With the counts switched off, the listener's log score is one more predictor, and rationality is its slope.
with_score = with_columns.replace(
    terms=[*with_columns.terms, "rationality", "floor"], fixed={"trust": 1, "dropping_ratio": 1, "smoothing": 1}
)
# Beside the scores, the dropping ratio and a language's own decay each have two modes, which the chains seldom cross.
with_one_mode = full.replace(
    by=[each if ":" in each else f"{each}:-decay" for each in arguments.by], fixed={"dropping_ratio": 1}
)
studies = {
    "full-cues": (with_one_mode, {"listener": "cues"}),
    "regression": (rivals.pop("regression"), {}),
    "regression-columns": (with_columns, {}),
    "regression-columns-cues": (with_score, {"listener": "cues"}),
    "extended": (paper.replace(preset="extended"), {}),
    "paper-form": (paper, {}),
} | {name: (model, {}) for name, model in rivals.items()}
settings = {"chains": 2, "draws": 150, "warmup": 150, "target_accept": 0.8, "refits": 0} if arguments.quick else {}
folder = arguments.out / "-".join([corpus.name, *arguments.by, *["quick"] * arguments.quick])
fits = {name: fit_once(folder, name, corpus, m, kfold=4, **settings, **own) for name, (m, own) in studies.items()}
print(corpus, worst_diagnostics(fits), sep="\n")

documents = corpus.choices["document"].reset_index(drop=True)
scores = pd.DataFrame({name: fit.choices["kfold_elpd"] for name, fit in fits.items()})
for name in scores.mean().sort_values(ascending=False).index:
    gap = gain(scores[name] - scores["regression"], documents)
    print(f"{name}: log loss {-scores[name].mean():.4f}, {fits[name].table.dimension} parameters, {gap} to regression")
for name in ("regression-columns", "regression-columns-cues", "extended"):
    print(f"full-cues over {name}: {gain(scores['full-cues'] - scores[name], documents)}")
print(f"The scores supply {fits['full-cues'].choices['share_of_L'].mean():.0%} of L.")
print(fits["full-cues"].summary().filter(regex=r"^[^\[]*$", axis=0).round(3).to_string())
