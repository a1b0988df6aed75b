"""Whole jobs under this checkout and under an earlier commit, one after the other, each in a new process.

    python benchmarks/against_release.py languages five-models full pooled pooled-full sweep [--seeds 3] [--commit X]

Both use the libraries of this environment, and read the same mention table, since readers get corrected.
`languages` and `five-models` are whole runs, the first with no compiled code, and the later ones with what it left. The
others are one fit at each of several seeds, since the least ESS is noisy, and count effective draws a second. `sweep`
runs under this checkout alone.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from measuring import machine, measure

ROOT = Path(__file__).parents[1]
RUNS = {
    "languages": [f"table multicast/{each}" for each in ("mandarin", "matukar", "nkurd", "sanzhi")],
    "five-models": ["simulate --choices 143620"],
}
# Neither version would finish the last in an hour, if it went on until the diagnostics passed.
FITS = {
    "full": ("multicast/mandarin", {"preset": "full"}, {}),
    "pooled": ("multicast", {"preset": "extended", "by": "language"}, {}),
    "pooled-full": (
        "multicast",
        {"preset": "full", "by": "language"},
        {"chains": 2, "draws": 300, "target_accept": 0.9},
    ),
}
FIT = """
import json, sys, time, bayes_zp as zp
corpus, (model, settings), fit = zp.read(sys.argv[2]), json.loads(sys.argv[3]), zp.fit
start = time.perf_counter()
fitted = fit(corpus, zp.Model(**model), loo=False, **settings)
print(time.perf_counter() - start)
fitted.save(sys.argv[1])
"""
SWEEP = """
import json, resource, time, warnings, numpy as np, bayes_zp as zp
warnings.simplefilter("ignore")
corpus, start, marks = zp.read("sample"), time.perf_counter(), {}
for number, decay in enumerate(np.random.default_rng(0).uniform(0.3, 3, 500), 1):
    zp.fit(corpus, zp.Model(fixed={"decay": decay}), chains=1, draws=25, warmup=25, loo=False)
    if number in (1, 50, 100, 250, 500):
        marks[number] = [time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6]
print(json.dumps(marks))
"""


def effective_draws(files):
    """Of the population's parameters and each group's."""
    posteriors = (xr.open_dataset(file, group="posterior", engine="h5netcdf") for file in files)
    draws = (each.to_numpy() for posterior in posteriors for name, each in posterior.items() if "offsets" not in name)
    ess = np.concatenate([np.ravel(array_stats.ess(each, chain_axis=0, draw_axis=1)) for each in draws])
    return {"ess": ess.min(), "median_ess": np.median(ess)}


def whole_run(corpus, out, **where):
    return measure("-m", "bayes_zp", "run", corpus, "--out", out, **where), sorted(out.glob("fits/*.nc"))


def one_fit(arguments, corpus, out, **where):
    run = measure("-c", FIT, out, corpus, json.dumps(arguments), **where)
    return run._replace(seconds=float(run.output)), [out]


def race(job, folder, sources, seeds):
    if job in FITS:
        name, model, settings = FITS[job]
        if model["preset"] == "full":
            measure("-m", "bayes_zp", "listen", name, "--out", scores := folder / "scores.csv")
            settings = settings | {"scores": str(scores)}
        heats = [(f"table {name}", partial(one_fit, [model, settings | {"seed": seed}])) for seed in range(seeds)]
    else:
        heats = [(table, whole_run) for table in RUNS[job]]
    results = []
    for number, (table, work) in enumerate(heats):
        measure("-m", "bayes_zp", *table.split(), "--out", corpus := folder / "mentions.csv")
        rows = {}
        for name, source in sources.items():
            run, files = work(corpus, folder / f"{name}-{number}", cwd=source, cache=folder / f"{name}-cache")
            rows[name] = {"seconds": run.seconds, "gigabytes": run.gigabytes} | effective_draws(files)
        results.append(pd.DataFrame.from_dict(rows, "index"))
        yield f"{job} {number + 1}: {table}", with_ratio(results[-1], job)
    if job in FITS:
        yield f"{job}: the mean", with_ratio(sum(results) / seeds, job)


def with_ratio(result, job):
    speed = (result["ess"] if job in FITS else 1) / result["seconds"]
    return result.assign(times_as_fast=speed / speed.iloc[0])


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("jobs", nargs="+", choices=[*RUNS, *FITS, "sweep"])
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--commit", default="2224f6c")
given = parser.parse_args()
print(machine())
for job in given.jobs:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if job == "sweep":
            results = [(job, pd.DataFrame(json.loads(measure("-c", SWEEP).output), ["seconds", "gigabytes"]).T)]
        else:
            subprocess.run(["git", "archive", "--output", folder / "old.zip", given.commit], cwd=ROOT, check=True)
            shutil.unpack_archive(folder / "old.zip", folder / "old")
            results = race(job, folder, {given.commit: folder / "old", "now": ROOT}, given.seeds)
        for title, table in results:
            print(title, table.round(2).to_string(), sep="\n", flush=True)
