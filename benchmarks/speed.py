"""Effective draws per second and peak memory: bayes_zp, plain NumPyro and PyMC with nutpie, one after another.

python benchmarks/speed.py multicast 143620 [--rivals numpyro pymc] [--short] [--device gpu]

A number is the size of a simulated corpus. Each contender has a process of its own. Its clock starts once the libraries
are imported and the corpus is read. Ours counts preparation and everything else that `fit` does but LOO; the rivals are
handed their array of counts for free.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from measuring import machine, measure

import bayes_zp as zp

TRUTH = {"dropping_ratio": 0.3, "decay": 1.2, "cost": 1.0, "smoothing": 0.05}


def ours(folder: Path, device: str) -> None:
    corpus, fit = zp.read(folder / "mentions.csv"), zp.fit
    start = time.perf_counter()
    posterior = fit(corpus, loo=False, device=device).posterior
    print(json.dumps({"seconds": time.perf_counter() - start, "scale": 1}))
    np.save(folder / "draws.npy", np.stack([posterior[name] for name in TRUTH]))


def write_inputs(source: str, folder: Path, rivals: list[str]) -> None:
    from bayes_zp.design.history import History

    corpus = zp.simulate(int(source), zp.Model(fixed=TRUTH)).corpus if source.isdigit() else zp.read(source)
    print(corpus, flush=True)
    corpus.mentions.to_csv(folder / "mentions.csv", index=False)
    if rivals:
        counts = np.stack(History(corpus.mentions).salience_sums(np.eye(64), exact=True), axis=1)
        counts[~counts.any((1, 2)), 2, 0] = 1  # the listener's rule for a text's opening
        choices = {"participant": corpus.choices["participant"], "zero": corpus.choices["form"] == "zero"}
        np.savez(folder / "counts.npz", counts=counts, mean_length=corpus.mean_length, **choices)


def race(source: str, arguments: argparse.Namespace, folder: Path) -> pd.DataFrame:
    print(measure(__file__, source, "--write-inputs", folder, "--rivals", *arguments.rivals).output, end="", flush=True)
    rows = {}
    for name in ("bayes_zp", *arguments.rivals):
        if name == "bayes_zp":
            run = measure(__file__, folder, "--device", arguments.device, "--child")
        else:
            python = arguments.pymc_python if name == "pymc" else sys.executable
            script = Path(__file__).with_name("speed_rivals.py")
            run = measure(script, name, folder, arguments.device, int(arguments.short), python=python)
        timing, logs = json.loads(run.output.splitlines()[-1]), np.log(np.load(folder / "draws.npy"))
        ess = array_stats.ess(logs, method="bulk").min() * timing["scale"]
        mean, error = logs.mean((1, 2)), array_stats.mcse(logs, method="mean")
        if not rows:
            our_mean, our_error = mean, error
        rows[name] = {
            "seconds": timing["seconds"],
            "extrapolated": timing["scale"] != 1,
            "ess": ess,
            "ess_per_second": ess / timing["seconds"],
            "gigabytes": run.gigabytes,
            "gap_in_mcse": (np.abs(mean - our_mean) / np.hypot(error, our_error)).max(),
        }
    table = pd.DataFrame.from_dict(rows, "index")
    return table.assign(we_are_faster_by=table["ess_per_second"].iloc[0] / table["ess_per_second"])


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpora", nargs="+")
parser.add_argument("--rivals", nargs="*", default=["numpyro", "pymc"], choices=["numpyro", "pymc"])
parser.add_argument("--short", action="store_true", help="Extrapolate the rivals from a shorter run.")
parser.add_argument("--device", default="cpu", choices=["cpu", "gpu"])
parser.add_argument("--pymc-python", default=sys.executable, help="A Python that has pymc and nutpie.")
parser.add_argument("--out", help="A CSV file for the last corpus's table.")
parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
parser.add_argument("--write-inputs", type=Path, help=argparse.SUPPRESS)
arguments = parser.parse_args()
if arguments.child:
    ours(Path(arguments.corpora[0]), arguments.device)
elif arguments.write_inputs:
    write_inputs(arguments.corpora[0], arguments.write_inputs, arguments.rivals)
else:
    print(machine())
    for source in arguments.corpora:
        with tempfile.TemporaryDirectory() as folder:
            table = race(source, arguments, Path(folder))
        print(table.round(2).to_string(), flush=True)
        if arguments.out:
            table.to_csv(arguments.out)
