"""A cross-linguistic study of pro-drop: the paper's speaker, partially pooled over the Multi-CAST languages.

python benchmarks/crosslinguistic.py [--figures docs/figures]

It reads every language that has been downloaded (`bayes-zp fetch multicast`), except Bora, whose zeros are marked by
another rule.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from study_fits import fit_once, worst_diagnostics

import bayes_zp as zp

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("runs/crosslinguistic"))
parser.add_argument("--figures", type=Path, help="By default beside the fits.")
arguments = parser.parse_args()

mentions = zp.read("multicast").mentions
corpus, paper = zp.read(mentions[mentions["language"] != "bora"]), zp.Model(by="language")
folder = arguments.out / f"{corpus.mentions['language'].nunique()}-languages"
costs = {
    f"recency-{name}": paper.replace(cost_function=name)
    for name in ("global", "local", "power", "exponential", "centering")
}
saliences = {f"{name}-global": paper.replace(salience=name) for name in ("window", "whole", "power")}
models = costs | saliences | {"extended": zp.Model(by="language", preset="extended")}
fits = {name: fit_once(folder, name, corpus, model) for name, model in models.items()}
print(corpus, worst_diagnostics(fits), sep="\n")


def interval(draws) -> str:
    return "{1:.2f} ({0:.2f} to {2:.2f})".format(*np.quantile(draws, (0.025, 0.5, 0.975)))


for name in ("recency-global", "recency-centering", "extended"):
    posterior, rows = fits[name].posterior, {}
    for each in ("dropping_ratio", "decay", "cost"):
        groups = posterior[f"{each}_by_language"]
        rows[each] = {
            language: interval(groups.sel(language_group=language)) for language in groups.language_group.values
        }
        rows[each] |= {"population": interval(posterior[each]), "sd of log": interval(posterior[f"{each}_sd_language"])}
    print(name, pd.DataFrame(rows).to_string(), sep="\n")
    differing = fits[name].contrasts("language", "decay")["p_greater"]
    print(f"{((differing - 0.5).abs() > 0.475).sum()} of {len(differing)} pairs of languages differ in decay")

columns = ["elpd", "elpd_diff", "dse", "dse_clustered", "log_loss", "verdict"]
for names in (costs, ["recency-global", *saliences], ["recency-global", "extended"]):
    print(zp.compare({name: fits[name] for name in names})[columns].round(4).to_string())

figures = arguments.figures or folder
figures.mkdir(parents=True, exist_ok=True)
zp.plots.groups(fits["recency-global"]).savefig(figures / "languages.svg")
zp.plots.comparison({name: fits[name] for name in costs | saliences if "whole" not in name}).savefig(
    figures / "accounts.svg"
)
