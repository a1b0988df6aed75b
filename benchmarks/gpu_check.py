"""Checks the GPU path from end to end, with no network, and writes one table. It fails if any check does.

    python benchmarks/gpu_check.py [OUT.csv]

Without a GPU, the CPU runs the GPU's vectorised code at a small size.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import jax
import numpy as np
import pandas as pd
from measuring import machine, measure

import bayes_zp as zp
from bayes_zp.sampling.devices import pick_device

HERE = Path(__file__).parent
MOST_GAP_IN_MCSE, MOST_GAP_IN_ELPD, MOST_GAP_IN_PROBABILITY = 4, 1, 1e-3
MODELS = {"default": zp.Model(), "pooled": zp.Model(preset="extended", by="language")}

try:
    device, card = "gpu", pick_device("gpu", 0).device_kind
    cases, racing_size = [("default", 2_000), ("default", 20_000), ("default", 150_000), ("pooled", 20_000)], 20_000
except zp.InputError:
    device, card = "cpu", "no GPU: the CPU stood in for it"
    cases, racing_size = [("default", 500)], 500
rows, compiling = [], []
jax.config.update("jax_enable_compilation_cache", False)
jax.monitoring.register_event_duration_secs_listener(
    lambda event, seconds, **_: compiling.append(seconds) if event.endswith("backend_compile_duration") else None
)


def record(check, value, passed=None):
    rows.append({"card": card, "check": check, "value": float(f"{value:.4g}"), "passed": passed})
    print(f"{check}: {value:.4g}", file=sys.stderr, flush=True)


def timed_fit(label, corpus, model, **settings):
    """With LOO, and with no compiled code from an earlier fit."""
    jax.clear_caches()
    compiling.clear()
    start = time.perf_counter()
    fit = zp.fit(corpus, model, progress=False, **settings)
    seconds = time.perf_counter() - start
    record(f"{label}: seconds", seconds)
    record(f"{label}: of which compiling", sum(compiling))
    record(f"{label}: effective draws", fit.diagnostics.ess_bulk, fit.diagnostics.trusted)
    return fit, seconds


def check_agreement(label, fit, reference):
    one, other = (each.summary().loc[list(fit.table.priors)] for each in (fit, reference))
    gap = ((one["mean"] - other["mean"]).abs() / np.hypot(one["mcse_mean"], other["mcse_mean"])).max()
    record(f"{label}: largest gap from the threads' means, in MCSE", gap, gap < MOST_GAP_IN_MCSE)
    gap = abs(fit.choices["elpd"].sum() - reference.choices["elpd"].sum())
    record(f"{label}: gap from the threads' elpd", gap, gap < MOST_GAP_IN_ELPD)


def check_fits(name, size):
    """Returns whether the chains in a vmap finish before the CPU's threads."""
    label, model = f"{name}, {size:,} choices", MODELS[name]
    # Groups that differ as much as the default priors allow need a second run, which would take too long here.
    truth = model.replace(priors={"spreads": "HalfNormal(0.5)"}) if model.by else model
    corpus = zp.simulate(size, truth, groups=10).corpus
    reference, cpu_seconds = timed_fit(f"{label}, CPU threads", corpus, model, device="cpu")
    label += ", short chains in a vmap"
    fit, seconds = timed_fit(label, corpus, model, device=device, vectorised=True)
    check_agreement(label, fit, reference)
    gain = fit.diagnostics.ess_bulk / reference.diagnostics.ess_bulk * cpu_seconds / seconds
    record(f"{label}: times the threads' effective draws a second", gain)
    ratio = steps_in_sequence(fit) / steps_in_sequence(reference)
    record(f"{label}: leapfrog steps in sequence for an effective draw, over four long chains'", ratio)
    return seconds < cpu_seconds


def steps_in_sequence(fit):
    """A vmap waits for its longest path. Each step of the warm-up is taken to cost as much as a later one."""
    steps, about = fit.datasets["sample_stats"]["n_steps"].to_numpy(), fit.about
    length = about["draws"] // about["subchains"]
    longest = steps[:, : length * about["subchains"]].reshape(-1, length).max(0)
    return (longest.sum() + longest.mean() / about["thinning"] * about["warmup"]) / fit.diagnostics.ess_bulk


def check_folds(name, size):
    label, corpus = f"{name}, {size:,} choices, with 5 folds", zp.simulate(size).corpus
    settings = {"device": device, "vectorised": True, "kfold": 5}
    together, seconds = timed_fit(f"{label} in one vmap", corpus, MODELS[name], **settings)
    with patch("bayes_zp.fitting.MOST_TOGETHER", 1):
        apart, longer = timed_fit(f"{label} in turn", corpus, MODELS[name], **settings)
    gap = abs(together.choices["kfold_elpd"].sum() - apart.choices["kfold_elpd"].sum())
    record(f"{label}: gap between the two in held-out elpd", gap, gap < MOST_GAP_IN_ELPD)
    record(f"{label}: times as fast in one vmap", longer / seconds)


def race_numpyro(folder):
    options = ["--rivals", "numpyro", "--short", "--device", device, "--out", folder / "race.csv"]
    measure(HERE / "speed.py", racing_size, *options)
    gain = pd.read_csv(folder / "race.csv", index_col=0)["we_are_faster_by"]["numpyro"]
    record(f"default, {racing_size:,} choices: times plain NumPyro's effective draws a second", gain)


def check_zpr2(folder):
    found = json.loads(measure(HERE / "gpu_check_zpr2.py", folder, device).output)
    record("ZPR²: last epoch's loss over the first's", found["loss_ratio"], found["loss_ratio"] < 1)
    gap = found["float32_gap"]
    record("ZPR²: largest gap from the CPU's probabilities, in float32", gap, gap < MOST_GAP_IN_PROBABILITY)
    record("ZPR²: the same for the joint network", found["joint_gap"], found["joint_gap"] < MOST_GAP_IN_PROBABILITY)
    record("ZPR²: the paper's network, in the precision that `auto` takes", found["auto_gap"])
    record("ZPR²: the same between two trainings with one seed", found["seed_gap"])
    record("ZPR²: trains so many times as fast as on the CPU", found["training_gain"])
    record("ZPR²: annotates so many times as fast as on the CPU", found["annotating_gain"])


host = machine()
overtakes = np.nan
for name, size in cases:
    is_ahead = check_fits(name, size)
    if name == "default":
        overtakes = np.fmin(overtakes, size) if is_ahead else np.nan
record("default: choices from which a vmap stays ahead of the CPU's threads", overtakes)
check_folds(*cases[0])
with tempfile.TemporaryDirectory() as scratch:
    race_numpyro(Path(scratch))
    check_zpr2(Path(scratch))

table, out = pd.DataFrame(rows), Path(sys.argv[1] if sys.argv[1:] else "runs/gpu-check.csv")
out.parent.mkdir(parents=True, exist_ok=True)
table.to_csv(out, index=False)
shown = table.drop(columns="card").fillna("").to_string(index=False, float_format="{:g}".format)
print(card, host, shown, f"wrote {out}", sep="\n")
sys.exit(0 if table["passed"].dropna().all() else 1)
