"""What a neural listener's scores add to the counts, and the pragmatic listener as a resolver.

python analysis/listeners.py multicast/mandarin SCORES.csv...
"""

import sys
from pathlib import Path

import pandas as pd

import bayes_zp as zp
from bayes_zp.evaluation.comparison import standard_errors
from bayes_zp.results.resolution import accuracy

corpus = zp.read(sys.argv[1])
documents = pd.factorize(corpus.choices["document"])[0]
for preset in ("paper", "extended"):
    model = zp.Model(preset=preset)
    counts = zp.fit(corpus, model).choices["elpd"]
    print(f"{preset} speaker, counts: elpd {counts.sum():.1f}")
    for path in map(Path, sys.argv[2:]):
        fit = zp.fit(corpus, model, scores=path)
        gains = (fit.choices["elpd"] - counts).to_numpy()
        errors = "± {:.1f} (clustered {:.1f})".format(*standard_errors(gains, documents))
        trust = "trust {median:.2f} ({lower:.2f} to {upper:.2f})".format(**fit.summary().loc["trust"])
        print(f"  {path.stem}: gain {gains.sum():+.1f} {errors}, {trust}", flush=True)

    # Up to five groups of documents, each resolved by a speaker fitted to the others, as in `zpr2 listen`.
    fold, resolved = pd.Series(pd.factorize(corpus.mentions["document"], sort=True)[0] % 5), []
    for held in (fold == k for k in fold.unique()):
        others = zp.read(corpus.mentions.assign(choice=corpus.mentions["choice"] & ~held))
        resolved.append(zp.fit(others, model, loo=False, draws=500).resolve(zp.read(corpus.mentions[held])))
    candidates = pd.concat(resolved)
    print(f"  Eq. 1 resolves {accuracy(candidates):.1%}; salience alone {accuracy(candidates, 'salience'):.1%}")
