"""The default speaker's posterior, and its diagnostics by ArviZ itself.

python analysis/posterior.py multicast/mandarin [FOLDER for the plots]
"""

import sys
from pathlib import Path

import arviz_plots
import arviz_stats

import bayes_zp as zp

fit = zp.fit(zp.read(sys.argv[1]))
tree = fit.to_arviz()
print(fit, arviz_stats.summary(tree, kind="diagnostics"), arviz_stats.loo(tree), sep="\n\n")

folder = Path(sys.argv[2] if sys.argv[2:] else "runs/posterior")
folder.mkdir(parents=True, exist_ok=True)
zp.plots.parameters(fit).savefig(folder / "parameters.svg")
arviz_plots.plot_rank(tree, backend="matplotlib").savefig(folder / "ranks.svg")
