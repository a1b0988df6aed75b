"""Simulation-based calibration (Talts et al. 2018): are the true values' ranks among the draws uniform?

python benchmarks/calibration.py default|pooled|short-chains|bent|centred [--replications 200]
python benchmarks/calibration.py normal|surrogate --choices 5000

`short-chains` is the GPU's configuration, `bent` always learns a bend, and `centred` infers the rationality.
The last two have narrow priors, so that the sampler takes those fast paths. How many did is printed.
"""

import argparse
import warnings
from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import bayes_zp as zp
from bayes_zp.sampling import dynamics, sampler

NARROW = {
    name: f"LogNormal({mean}, 0.3)"
    for name, mean in (("dropping_ratio", -1), ("decay", 0), ("cost", 0), ("smoothing", -3))
}
MODELS = {
    "default": zp.Model(),
    "pooled": zp.Model(by="group"),
    "short-chains": zp.Model(),
    "bent": zp.Model(),
    "centred": zp.Model(terms=["rationality", "role", "floor"]),
    "normal": zp.Model(priors=NARROW),
    "surrogate": zp.Model(priors=NARROW, by="group:cost"),
}
KEPT, THINNING = 49, 5
taken = Counter()


def ranks(model: zp.Model, seed: int, choices: int, wrong_length: float = 1.0, **own) -> dict[str, int] | None:
    """One replication. `wrong_length` breaks the likelihood, to show that the check can fail."""
    truth = zp.simulate(choices, model, seed=seed, groups=4, from_prior=True)
    if (truth.corpus.choices["form"] == "zero").nunique() < 2:
        return None  # `fit` refuses it, and a rule that looks only at the data leaves the ranks uniform
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Do not trust")  # one chain has no R-hat
        settings = {"chains": 1, "draws": KEPT * THINNING, "warmup": 150, "seed": seed, "loo": False, "progress": False}
        fit = zp.fit(truth.corpus, model, mean_length=truth.mean_length * wrong_length, **settings | own)
    taken[fit.about["dynamics"]] += 1
    draws = fit.to_frame().iloc[:, 3:]
    draws["log_likelihood"] = fit.to_arviz(pointwise=False)["sample_stats"]["total_log_likelihood"].to_numpy().ravel()
    true = truth.parameters | {"log_likelihood": truth.log_likelihood}
    return {name: int((values[THINNING - 1 :: THINNING] < true[name]).sum()) for name, values in draws.items()}


def _extremity(rows: np.ndarray) -> np.ndarray:
    """How far each row's ECDF strays at its worst point, as a binomial tail (Säilynoja et al. 2022)."""
    size, cuts = rows.shape[1], np.arange(1, KEPT + 1)
    below, share = (rows[:, :, None] < cuts).sum(1), cuts / (KEPT + 1)
    return np.minimum(stats.binom.cdf(below, size, share), stats.binom.sf(below - 1, size, share)).min(1)


def uniformity(table: pd.DataFrame) -> pd.DataFrame:
    """By quantity: the chance of so extreme an ECDF, and whether it keeps within 95% bands shared by all quantities."""
    null = np.sort(_extremity(np.random.default_rng(0).integers(KEPT + 1, size=(10_000, len(table)))))
    chance = (np.searchsorted(null, _extremity(table.to_numpy().T), "right") + 1) / (len(null) + 1)
    return pd.DataFrame({"p": chance, "within_bands": chance > 0.05 / len(chance)}, table.columns)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--choices", type=int, default=400)
    parser.add_argument("--out", type=Path, default=Path("runs/calibration"))
    arguments = parser.parse_args()
    if arguments.model == "surrogate":
        dynamics.LEAST_RANK_TO_LOWER = 0
    if arguments.model == "bent":
        sampler.LEAST_GAIN, sampler.LEAST_DRAWS_TO_BEND = -np.inf, 0
    own = {"short-chains": {"vectorised": True, "warmup": None}, "bent": {"warmup": 450}}.get(arguments.model, {})

    path = arguments.out / f"{arguments.model}-{arguments.choices}.csv"  # a stopped run goes on from here
    path.parent.mkdir(parents=True, exist_ok=True)
    done = pd.read_csv(path, index_col=0).to_dict("index") if path.exists() else {}
    for seed in count(max(done, default=-1) + 1):
        if len(done) >= arguments.replications:
            break
        if found := ranks(MODELS[arguments.model], seed, arguments.choices, **own):
            done[seed] = found
            pd.DataFrame.from_dict(done, "index").to_csv(path)
    print(f"Fast paths taken since this start: {dict(taken)}")
    print(f"{len(done)} replications", uniformity(pd.DataFrame.from_dict(done, "index")).round(4).to_string(), sep="\n")
