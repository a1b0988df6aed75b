"""Test each listener against its control, which knows only distance and role. Only that gain is about referents.

python analysis/listeners.py CORPUS FOLDER [SCORES.csv]

SCORES.csv adds scores of your own, such as cloze norms or those of `zpr2 listen`.
"""

import sys
from pathlib import Path

import bayes_zp as zp

corpus, folder = zp.read(sys.argv[1]), Path(sys.argv[2])

fits = {"counts": zp.fit(corpus)}
for listener in ("cues", "literal"):
    fits[listener] = zp.fit(corpus, listener=listener, control=True)
for scores in sys.argv[3:]:
    fits[Path(scores).stem] = zp.fit(corpus, scores=scores, control=True)

comparison = zp.compare(fits)
comparison["over_counts"] = comparison["elpd"] - comparison.loc["counts", "elpd"]
gains = ["control_gain", "control_dse", "control_dse_clustered", "control_verdict", "trusted", "control_trusted"]
print(comparison[["over_counts", *gains]].round(1).to_string())

folder.mkdir(parents=True, exist_ok=True)
comparison.to_csv(folder / "listeners.csv", index=False)
