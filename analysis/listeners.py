"""What each listener adds to the counts and to its own control, and the pragmatic listener as a resolver.

python analysis/listeners.py multicast/mandarin [SCORES.csv]
"""

import sys

import pandas as pd
from study_fits import gain

import bayes_zp as zp
from bayes_zp.results.resolution import accuracy

corpus = zp.read(sys.argv[1])
listeners = {"cues": None, "literal": None} | ({"neural": sys.argv[2]} if sys.argv[2:] else {})
for preset in ("paper", "full"):
    model = zp.Model(preset=preset)
    counts = zp.fit(corpus, model).choices
    print(f"{preset} speaker, counts: elpd {counts['elpd'].sum():.1f}")
    if "floor" not in model.terms:
        floor = zp.fit(corpus, model.replace(terms=["floor"])).choices
        print(f"  a floor alone: {gain(floor['elpd'] - counts['elpd'], counts['document'])}")
    for name, scores in listeners.items():
        found = zp.fit(corpus, model, listener=name, scores=scores, control=True).choices
        gains = (gain(found["elpd"] - other, counts["document"]) for other in (counts["elpd"], found["elpd_control"]))
        print(f"  {name}: " + "{} over counts, {} over its control".format(*gains), end="")
        print(f"; the scores supply {found['share_of_L'].mean():.0%} of L", flush=True)

# Up to five groups of documents, each resolved by the paper's speaker as fitted to the others.
fold, resolved = pd.Series(pd.factorize(corpus.mentions["document"], sort=True)[0] % 5), []
for held in (fold == k for k in fold.unique()):
    others = zp.read(corpus.mentions.assign(choice=corpus.mentions["choice"] & ~held))
    resolved.append(zp.fit(others, loo=False, draws=500).resolve(zp.read(corpus.mentions[held])))
candidates = pd.concat(resolved)
print(f"Eq. 1 resolves {accuracy(candidates):.1%}; salience alone {accuracy(candidates, 'salience'):.1%}")
