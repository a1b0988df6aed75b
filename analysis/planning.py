"""Plan a study: how many texts like a pilot's would tell two models apart?

python analysis/planning.py PILOT FOLDER [--texts 10 20 40] [--studies 20]

Each simulated study resamples the pilot's texts, and draws their forms from one draw of the favoured model's posterior.
So the answer allows for what the pilot leaves open, but assumes that this model is true. Texts differ here only as the
model lets them; add `(1 | document)` to both formulas if yours differ more. Texts beyond the pilot's number are
repeats of its texts with new forms, so they bring no new kinds of discourse.

A study tells the models apart if both fits can be trusted and the rival is `worse`, not just `worse on these texts`.
That takes ten texts or more. `low` and `high` are the power's 95% Wilson interval.
"""

import argparse
from pathlib import Path

import pandas as pd
from scipy.stats import binomtest

import bayes_zp as zp

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("pilot")
parser.add_argument("folder", type=Path)
parser.add_argument("--texts", type=int, nargs="+", default=[10, 20, 40])
parser.add_argument("--studies", type=int, default=20, help="How many to simulate of each size.")
given = parser.parse_args()

models = {"favoured": zp.Model(cost_function="centering"), "rival": zp.Model(cost_function="global")}
pilot = zp.fit(given.pilot, models["favoured"])
choices_per_text = pilot.choices.groupby("document").size().mean()

studies = []
for texts in given.texts:
    for _ in range(given.studies):
        corpus = zp.simulate(round(texts * choices_per_text), pilot, seed=len(studies)).corpus
        comparison = zp.compare(zp.fit_all(corpus, models))
        gap = comparison.loc["favoured", "elpd"] - comparison.loc["rival", "elpd"]
        trusted = comparison["trusted"].all()
        told_apart = trusted and comparison.loc["rival", "verdict"] == "worse"
        studies.append({"texts": texts, "gap": gap, "trusted": trusted, "told_apart": told_apart})

table = pd.DataFrame(studies)
by_size = table.groupby("texts")
power = by_size.agg(median_gap=("gap", "median"), trusted=("trusted", "mean"), power=("told_apart", "mean"))
power[["low", "high"]] = [
    binomtest(int(told.sum()), len(told)).proportion_ci(method="wilson") for _, told in by_size["told_apart"]
]
print(power.round(2))
if max(given.texts) > (count := pilot.choices["document"].nunique()):
    print(f"The pilot has {count} texts. A larger study repeats them, with new forms.")
given.folder.mkdir(parents=True, exist_ok=True)
table.to_csv(given.folder / "planning.csv", index=False)
