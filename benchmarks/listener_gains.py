"""What each listener adds to its control and to the counts, in each corpus by itself.

python benchmarks/listener_gains.py CORPUS... [--preset full] [--counts] [--scores SCORES.csv] [--resolve] [--quick]
"""

import argparse

import pandas as pd
from study_fits import gain

import bayes_zp as zp
from bayes_zp.results.resolution import accuracy

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpora", nargs="+")
parser.add_argument("--preset", default="paper")
parser.add_argument("--counts", action="store_true", help="Also compare with the counts, with and without a floor.")
parser.add_argument("--scores", help="The neural listener's.")
parser.add_argument("--resolve", action="store_true", help="Also score the pragmatic listener of Eq. 1 as a resolver.")
parser.add_argument("--quick", action="store_true", help="Enough draws to predict, too few for the diagnostics.")
arguments = parser.parse_args()

model = zp.Model(preset=arguments.preset)
settings = {"chains": 2, "draws": 400, "warmup": 150, "target_accept": 0.8, "refits": 0} if arguments.quick else {}
listeners = {"cues": None, "literal": None} | ({"neural": arguments.scores} if arguments.scores else {})
for corpus in map(zp.read, arguments.corpora):
    print(corpus)
    documents = corpus.choices["document"]
    if arguments.counts:
        counts, floor = (
            zp.fit(corpus, each).choices["elpd"] for each in (model, model.replace(terms=[*model.terms, "floor"]))
        )
        print(f"  counts: elpd {counts.sum():.1f}; a floor alone: {gain(floor - counts, documents)}")
    for name, scores in listeners.items():
        fit = zp.fit(corpus, model, listener=name, scores=scores, control=True, **settings)
        found, sound = fit.choices, fit.diagnostics.trusted and fit.about["control"]["trusted"]
        figures = [f"{gain(found['elpd'] - found['elpd_control'], documents)} over its control"]
        figures += [f"{gain(found['elpd'] - counts, documents)} over the counts"] if arguments.counts else []
        figures += [f"{found['share_of_L'].mean():.0%} of L", *["NOT TRUSTED"] * (not sound)]
        print(f"  {name}: {'; '.join(figures)}", flush=True)

    if arguments.resolve:  # up to five groups of documents, each resolved by the speaker as fitted to the others
        fold, resolved = pd.Series(pd.factorize(corpus.mentions["document"], sort=True)[0] % 5), []
        for held in (fold == k for k in fold.unique()):
            others = zp.read(corpus.mentions.assign(choice=corpus.mentions["choice"] & ~held))
            resolved.append(zp.fit(others, model, loo=False, draws=500).resolve(zp.read(corpus.mentions[held])))
        candidates = pd.concat(resolved)
        print(f"  Eq. 1 resolves {accuracy(candidates):.1%}; salience alone {accuracy(candidates, 'salience'):.1%}")
