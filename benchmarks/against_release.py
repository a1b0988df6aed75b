"""Whole jobs under this checkout and under an earlier commit, one after the other, each in a new process.

    python benchmarks/against_release.py mandarin five-models pooled sweep [--commit 2224f6c]

Both use the libraries of this environment, and read the same mention table, since readers get corrected.
`sweep` runs under this checkout alone.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from measuring import machine, measure

ROOT = Path(__file__).parents[1]
TABLES = {
    "mandarin": "table multicast/mandarin",
    "five-models": "simulate --choices 143620",
    "pooled": "table multicast",
}
POOLED = """
import sys, time, bayes_zp as zp
corpus, model, fit = zp.read(sys.argv[2]), zp.Model(preset="extended", by="language"), zp.fit
start = time.perf_counter()
fitted = fit(corpus, model, loo=False)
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


def draws_in(file):
    """The population's parameters, by name, chain and draw."""
    posterior = xr.open_dataset(file, group="posterior", engine="h5netcdf")
    return np.stack([posterior[name] for name in sorted(posterior) if posterior[name].ndim == 2])


def largest_gap(files, others):
    gaps = []
    for one, other in zip(map(draws_in, files), map(draws_in, others), strict=True):
        errors = (array_stats.mcse(each, method="mean") for each in (one, other))
        gaps += list(np.abs(one.mean((1, 2)) - other.mean((1, 2))) / np.hypot(*errors))
    return max(gaps)


def race(job, folder, sources):
    measure("-m", "bayes_zp", *TABLES[job].split(), "--out", corpus := folder / "mentions.csv")
    rows, first = {}, None
    for name, source in sources.items():
        out, where = folder / name, {"cwd": source, "cache": folder / "cache"}
        if job == "pooled":
            run, files = measure("-c", POOLED, out, corpus, **where), [out]
            seconds = float(run.output)
        else:
            run = measure("-m", "bayes_zp", "run", corpus, "--out", out, **where)
            seconds, files = run.seconds, sorted(out.glob("fits/*.nc"))
        first, ess = first or files, min(array_stats.ess(draws_in(file), method="bulk").min() for file in files)
        rows[name] = {
            "seconds": seconds,
            "gigabytes": run.gigabytes,
            "ess": ess,
            "gap_in_mcse": largest_gap(files, first),
        }
    table = pd.DataFrame.from_dict(rows, "index")
    speed = (table["ess"] if job == "pooled" else 1) / table["seconds"]
    return table.assign(times_as_fast=speed / speed.iloc[0])


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("jobs", nargs="+", choices=[*TABLES, "sweep"])
parser.add_argument("--commit", default="2224f6c")
given = parser.parse_args()
print(machine())
for job in given.jobs:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if job == "sweep":
            table = pd.DataFrame(json.loads(measure("-c", SWEEP).output), ["seconds", "gigabytes"]).T
        else:
            subprocess.run(["git", "archive", "--output", folder / "old.zip", given.commit], cwd=ROOT, check=True)
            shutil.unpack_archive(folder / "old.zip", folder / "old")
            sources = {given.commit: folder / "old", "cold": ROOT} | ({} if job == "pooled" else {"warm": ROOT})
            table = race(job, folder, sources)
    print(job, table.round(2).to_string(), sep="\n", flush=True)
