"""Checks the GPU path from end to end, with no network, and writes one table. It fails if any check does.

    python analysis/gpu_check.py [OUT.csv]

Without a GPU, the CPU runs the GPU's vectorised code at a small size.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import measure

import bayes_zp as zp
from bayes_zp.sampling.devices import pick_device

ROOT = Path(__file__).parents[1]
MOST_GAP_IN_MCSE, MOST_GAP_IN_ELPD = 4, 1
TRAIN = """
import sys, bayes_zp as zp, zpr2
from tiny_encoder import make_tiny_encoder
from pathlib import Path
folder, corpus = Path(sys.argv[1]), zp.read("sample")
encoder = make_tiny_encoder(folder / "encoder", "".join(corpus.text.words["word"]))
zpr2.train(folder / "model", resolution=corpus, encoder=encoder, epochs=3, device=sys.argv[2], progress=False)
"""

try:
    device, card = "gpu", pick_device("gpu", 0).device_kind
except zp.InputError:
    device, card = "cpu", "no GPU: the CPU stood in for it"
sizes = (2_000, 20_000, 100_000) if device == "gpu" else (500,)
rows = []


def record(check, value, passed=None):
    rows.append({"card": card, "check": check, "value": round(float(value), 3), "passed": passed})
    print(f"{check}: {value:.3g}", file=sys.stderr, flush=True)


def timed_fit(corpus, **where):
    """The second of two, which compiles nothing."""
    for _ in range(2):
        start = time.perf_counter()
        fit = zp.fit(corpus, progress=False, **where)
    return fit, time.perf_counter() - start


overtakes = np.nan
for size in sizes:
    corpus = zp.simulate(size).corpus
    ours, seconds = timed_fit(corpus, device=device, vectorised=True)
    cpu, cpu_seconds = timed_fit(corpus, device="cpu")
    one, other = ours.summary(), cpu.summary()
    gap = ((one["mean"] - other["mean"]).abs() / np.hypot(one["mcse_mean"], other["mcse_mean"])).max()
    record(f"{size:,} choices: largest gap from the CPU's means, in MCSE", gap, gap < MOST_GAP_IN_MCSE)
    gap = abs(ours.choices["elpd"].sum() - cpu.choices["elpd"].sum())
    record(f"{size:,} choices: gap from the CPU's elpd", gap, gap < MOST_GAP_IN_ELPD)
    record(f"{size:,} choices: R-hat", ours.diagnostics.r_hat, ours.diagnostics.trusted)
    record(f"{size:,} choices: times as fast as the CPU's threads, with LOO", cpu_seconds / seconds)
    overtakes = np.fmin(overtakes, size) if seconds < cpu_seconds else np.nan
record("choices from which it stays ahead of the CPU's threads", overtakes)

with tempfile.TemporaryDirectory() as name:
    folder, size = Path(name), sizes[len(sizes) // 2]
    measure(
        ROOT / "analysis/speed.py",
        size,
        "--rivals",
        "numpyro",
        "--short",
        "--device",
        device,
        "--out",
        folder / "race.csv",
    )
    race = pd.read_csv(folder / "race.csv", index_col=0)
    record(f"{size:,} choices: times plain NumPyro's effective draws a second", race["we_are_faster_by"]["numpyro"])
    record("ZPR²: seconds to train a small encoder", measure("-c", TRAIN, folder, device, cwd=ROOT / "tests").seconds)
    loss = pd.read_csv(folder / "model/log.csv")["resolution_loss"]
    record("ZPR²: last epoch's loss over the first's", loss.iloc[-1] / loss.iloc[0], loss.iloc[-1] < loss.iloc[0])

table, out = pd.DataFrame(rows), Path(sys.argv[1] if sys.argv[1:] else "runs/gpu-check.csv")
out.parent.mkdir(parents=True, exist_ok=True)
table.to_csv(out, index=False)
print(card, table.drop(columns="card").fillna("").to_string(index=False), f"wrote {out}", sep="\n")
sys.exit(0 if table["passed"].dropna().all() else 1)
