"""Wall time and peak memory of whole jobs, each in a new process.

python benchmarks/timings.py demo million long-document
"""

import argparse
import tempfile
from pathlib import Path

from measuring import machine, measure

JOBS = ("demo", "million", "long-document")
DEMO = "run stories/test/novels.marked --listener counts,neural"
PREPARE = """
import sys, time, bayes_zp as zp
from bayes_zp.design.approximation import Approximator
from bayes_zp.design.design import Design
start = time.perf_counter()
design = Design.of(zp.Model(salience=sys.argv[2]), zp.read(sys.argv[1]))
Approximator(design).over_prior(1, 1e-7).arrays
print(f"{len(design.corpus.mentions):,} mentions read and prepared in {time.perf_counter() - start:.1f} s")
"""
JOIN = """
import sys, pandas as pd
table = pd.read_csv(sys.argv[1], nrows=int(sys.argv[3]))[["document", "sentence", "referent", "form", "participant"]]
table.assign(sentence=table.groupby(["document", "sentence"]).ngroup(), document="one").to_csv(sys.argv[2], index=False)
"""


def show(label: str, *arguments: object) -> None:
    run = measure(*arguments)
    print(f"{label}: {run.seconds:.0f} s, {run.gigabytes:.2f} GB\n{run.output}", flush=True)


def simulated(folder: Path, choices: int) -> Path:
    measure("-m", "bayes_zp", "simulate", "--choices", choices, "--out", folder / "simulated.csv")
    return folder / "simulated.csv"


def time_job(job: str, folder: Path) -> None:
    if job == "demo":
        show(job, "-m", "bayes_zp", *DEMO.split(), "--out", folder)
    elif job == "million":
        show(job, "-c", PREPARE, simulated(folder, 935_000), "recency")
    else:
        source = simulated(folder, 100_000)
        for size in (25_000, 100_000):
            measure("-c", JOIN, source, folder / "one.csv", size)
            for salience in ("recency", "window", "whole"):
                show(f"one document, {salience}", "-c", PREPARE, folder / "one.csv", salience)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("jobs", nargs="+", choices=JOBS)
arguments = parser.parse_args()
print(machine())
for job in arguments.jobs:
    with tempfile.TemporaryDirectory() as folder:
        time_job(job, Path(folder))
