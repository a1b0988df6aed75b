"""Check a saved fit with ArviZ: trace, rank and energy plots, predictive checks and LOO. It needs arviz-plots.

python analysis/diagnostics.py FIT.nc FOLDER
"""

import sys
from pathlib import Path

import arviz_plots as azp
import arviz_stats as azs

import bayes_zp as zp

fit, folder = zp.load(sys.argv[1]), Path(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)

tree, names = fit.to_arviz(), list(fit.sensitivity.index)  # the population's parameters, without the groups'
loo = azs.loo(tree, var_name="zero", pointwise=True)
print(azs.summary(tree, var_names=names), loo, fit.diagnostics, sep="\n\n")

azp.plot_trace_dist(tree, var_names=names, backend="matplotlib").savefig(folder / "trace.png")
azp.plot_rank(tree, var_names=names, backend="matplotlib").savefig(folder / "rank.png")
azp.plot_energy(tree, backend="matplotlib").savefig(folder / "energy.png")
azp.plot_khat(loo, backend="matplotlib").savefig(folder / "pareto_k.png")

# Predictive checks: does the model give the corpus's drop rates, and is a choice with P(zero) = p a zero that often?
zp.plots.drop_rates(fit).savefig(folder / "drop_rates.png")
azp.plot_ppc_pava(tree, var_names="zero", backend="matplotlib").savefig(folder / "calibration.png")
