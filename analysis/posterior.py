"""Infer the posterior of the paper's speaker, and save it with its draws and two figures.

python analysis/posterior.py CORPUS FOLDER
"""

import sys
from pathlib import Path

import bayes_zp as zp

corpus, folder = zp.read(sys.argv[1]), Path(sys.argv[2])

model = zp.Model(salience="recency", cost_function="global")
fit = zp.fit(corpus, model)
print(model, fit, sep="\n\n")

fit.save(folder / "speaker.nc")
fit.to_frame().to_csv(folder / "draws.csv", index=False)
zp.plots.parameters(fit).savefig(folder / "parameters.pdf")
zp.plots.decay(fit).savefig(folder / "decay.pdf")
