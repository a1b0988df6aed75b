"""Compare the cost functions, and one of your own, by how well they predict held-out choices.

python analysis/costs.py CORPUS FOLDER
"""

import sys
from pathlib import Path

import jax.numpy as jnp

import bayes_zp as zp

corpus, folder = zp.read(sys.argv[1]), Path(sys.argv[2])


def by_person(choices, cost, person_cost):
    """An overt first or second person has a cost of its own."""
    return cost * (choices.mean_length + 1) * jnp.where(choices.participant, person_cost, 1)


models = {name: zp.Model(cost_function=name) for name in ("global", "local", "power", "exponential")}
if corpus.choices["role"].notna().all():
    models["centering"] = zp.Model(cost_function="centering")
models["by person"] = zp.Model(cost_function=by_person, priors={"person_cost": "LogNormal(0, 1)"})

fits = zp.fit_all(corpus, models)
comparison = zp.compare(fits)
print(comparison[["elpd", "elpd_diff", "dse", "dse_clustered", "verdict", "trusted"]].round(1))

folder.mkdir(parents=True, exist_ok=True)
comparison.to_csv(folder / "costs.csv", index=False)
zp.plots.comparison(fits).savefig(folder / "costs.pdf")
