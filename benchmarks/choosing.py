"""Chooses every form of held-out documents from left to right, and scores that beside Yeh and Mellish's rule.

python benchmarks/choosing.py multicast
"""

import sys

import pandas as pd

import bayes_zp as zp
from bayes_zp.evaluation.refitting import folds_of

MODELS = {"paper": zp.Model(), "extended": zp.Model(preset="extended")}


def scores(mentions: pd.DataFrame) -> dict[str, float]:
    """Every other document is held out."""
    choices = mentions[mentions["choice"]]
    held_out = mentions["document"].isin(choices["document"][folds_of(choices, 2) == 1])
    found = {"choices": (held_out & mentions["choice"]).sum()}
    for name, fit in zp.fit_all(mentions[~held_out], MODELS, loo=False, progress=False).items():
        agreement = fit.choose(mentions[held_out], again=True).attrs
        found |= {"always overt": agreement["overt_accuracy"], "rule": agreement["rule_accuracy"]}
        found[name] = agreement["accuracy"]
    return found


if __name__ == "__main__":
    table = pd.DataFrame({name: scores(rows) for name, rows in zp.read(sys.argv[1]).mentions.groupby("language")}).T
    shares = table.drop(columns="choices")
    table.loc["all"] = [table["choices"].sum(), *shares.mul(table["choices"], axis=0).sum() / table["choices"].sum()]
    print(table.round(3).to_string())
