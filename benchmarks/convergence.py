"""Do the three presets pass their diagnostics at the default settings, on each language and at several seeds?

python benchmarks/convergence.py [--seeds 3] [--languages mandarin teop]
"""

import argparse
import time
import warnings
from itertools import product

import pandas as pd

import bayes_zp as zp

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--languages", nargs="+", help="By default all of Multi-CAST that has been downloaded.")
arguments = parser.parse_args()
warnings.simplefilter("ignore")  # a failure is counted below

rows = []
for language in arguments.languages or zp.read("multicast").mentions["language"].unique():
    corpus = zp.read(f"multicast/{language}")
    scores = {"paper": None, "extended": None, "full": zp.listen(corpus)}
    for preset, seed in product(scores, range(arguments.seeds)):
        start = time.perf_counter()
        fit = zp.fit(corpus, zp.Model(preset=preset), scores=scores[preset], seed=seed, loo=False, progress=False)
        found = {name: getattr(fit.diagnostics, name) for name in ("trusted", "r_hat", "ess_bulk", "divergences")}
        rows.append({"preset": preset, "runs": fit.about["runs"], "seconds": time.perf_counter() - start} | found)
        print(language, seed, *(f"{x:.4g}" if isinstance(x, float) else x for x in rows[-1].values()), flush=True)

summary = {"trusted": "sum", "runs": ["mean", "max"], "r_hat": "max", "ess_bulk": "min", "seconds": ["median", "max"]}
print(pd.DataFrame(rows).groupby("preset", sort=False).agg(summary).round(3).to_string())
