"""Effective draws a second of models pooled over the ten languages, against those that a user would else write.

    python benchmarks/pooled_speed.py extended
    python benchmarks/pooled_speed.py regression [--bambi-python PYTHON]

The extended speaker races plain NumPyro, and the regression Bambi with nutpie. Ours is a whole default fit without LOO,
compiling included. A rival would take hours, so it runs two short chains, which pooled_rivals.py extrapolates.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from measuring import machine, measure

import bayes_zp as zp
from bayes_zp.design.design import Design
from bayes_zp.results.draws import unlabelled

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", choices=["extended", "regression"])
parser.add_argument("--bambi-python", default=sys.executable, help="A Python that has bambi and nutpie.")
given = parser.parse_args()
jax.config.update("jax_enable_compilation_cache", False)
print(machine())

corpus, model, fit = zp.read("multicast"), zp.Model(preset="extended", by="language:-smoothing"), zp.fit
if given.model == "regression":
    model = zp.baselines(corpus, model)["regression"]
start = time.perf_counter()
fitted = fit(corpus, model, loo=False, progress=False)
seconds = time.perf_counter() - start
print(fitted.diagnostics, flush=True)

design, table = Design.of(model, corpus), fitted.table
(grouping,), draws = table.groupings, unlabelled(table, fitted.posterior)
subject = (corpus.mentions["role"] == "subject").to_numpy()
sums = [each for among in (~subject, subject) for each in design.history.salience_sums(np.eye(64), among, exact=True)]
inputs = {
    "zero": design.rows["form"] == "zero",
    "participant": design.rows["participant"],
    "language": design.groups[0],
    "mean_length": design.rows["language"].map(fitted.constants.language_lengths).to_numpy(float),
    "counts": np.stack(sums, axis=1),
    "factors": table.factors,
    "features": np.column_stack(list(design.features().values())).astype(float),
    "pooled": grouping.parameters,
    "offsets": draws[grouping.offsets],
}
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    np.savez(folder / "inputs.npz", **inputs, **{name: draws[name] for name in table.priors})
    python = given.bambi_python if given.model == "regression" else sys.executable
    run = measure(Path(__file__).with_name("pooled_rivals.py"), given.model, folder, python=python)
    theirs, timing = dict(np.load(folder / "draws.npz")), json.loads(run.output.splitlines()[-1])

ours, theirs = (np.log([each[name] for name in table.priors]) for each in (fitted.posterior, theirs))
ess = [array_stats.ess(each, method="bulk").min() * ours[0].size / each[0].size for each in (ours, theirs)]
errors = np.hypot(*(array_stats.mcse(each, method="mean") for each in (ours, theirs)))
result = pd.DataFrame(
    {"seconds": [seconds, *[timing["seconds"]] * 2], "ess": [*ess, ours[0].size]},
    ["bayes_zp", "the rival", "the rival, if every draw were independent"],
)
speed = result["ess"] / result["seconds"]
print(result.assign(ess_per_second=speed, we_are_faster_by=speed.iloc[0] / speed).round(2).to_string())
print(f"Steps a draw: {fitted.datasets['sample_stats']['n_steps'].mean():.0f} against {timing['steps']:.0f}.")
print(f"The largest gap in means is {(np.abs(ours.mean((1, 2)) - theirs.mean((1, 2))) / errors).max():.1f} MCSE.")
