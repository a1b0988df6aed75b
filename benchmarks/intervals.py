"""Do 95% intervals cover a known interaction, and a known rationality of 0, about 95% of the time?

python benchmarks/intervals.py [--replications 200] [--fixed-listener]
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy import stats

import bayes_zp as zp

INTERACTION = "role[subject]:participant[true]"
TRUTH = {"rationality": 0, "cost": 0.2, "role[subject]": 0.7, "participant[true]": -0.4, INTERACTION: 0.8}
MODEL = zp.Model(formula="role * participant", priors={"rationality": "Normal(0, 1)"})
LISTENER = {"dropping_ratio": 1, "decay": 1, "smoothing": 0.05}


def covered_by_wald(choices: pd.DataFrame) -> pd.Series:
    """The control, which shares the corpora's luck: the true regression's intervals, from each cell's counts."""
    counts = pd.crosstab([choices["participant"], choices["role"] == "subject"], choices["form"] == "zero").to_numpy()
    log_odds, variances = np.log(counts[:, 1] / counts[:, 0]), (1 / counts).sum(1)
    contrasts = {"role[subject]": np.array([-1, 1, 0, 0]), INTERACTION: np.array([1, -1, -1, 1])}
    errors = {name: (each @ log_odds - TRUTH[name]) / np.sqrt(each**2 @ variances) for name, each in contrasts.items()}
    return pd.Series(errors).abs() < stats.norm.ppf(0.975)


def intervals(seed: int, choices: int, model: zp.Model) -> pd.DataFrame:
    simulated = zp.simulate(choices, MODEL.replace(priors={}, fixed=TRUTH), seed=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", zp.UntrustedFitWarning)  # it is counted below
        settings = {"chains": 2, "draws": 750, "seed": seed, "loo": False, "progress": False}
        fit = zp.fit(simulated.corpus, model, mean_length=simulated.mean_length, **settings)
    found = fit.summary().loc[["rationality", "role[subject]", INTERACTION], ["mean", "lower", "upper", "trusted"]]

    # With no listener, the true effect of role follows from the coefficients and the share of participants.
    participant = simulated.corpus.choices["participant"]
    as_object = np.log(TRUTH["cost"] * (simulated.mean_length + 1)) + TRUTH["participant[true]"] * participant
    as_subject = as_object + TRUTH["role[subject]"] + TRUTH[INTERACTION] * participant
    true_effect = np.mean(stats.logistic.cdf(as_subject) - stats.logistic.cdf(as_object))
    effect = fit.effects("role").iloc[1]
    found.loc["effect of role"] = [
        *effect[["difference", "difference_low", "difference_high"]],
        fit.diagnostics.trusted,
    ]
    found["truth"] = pd.Series(TRUTH | {"effect of role": true_effect})
    return found.assign(covered_by_wald=covered_by_wald(simulated.corpus.choices))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--choices", type=int, default=1000)
    parser.add_argument("--fixed-listener", action="store_true", help="Fix the parameters that L depends on.")
    arguments = parser.parse_args()
    model = MODEL.replace(fixed=LISTENER if arguments.fixed_listener else {})
    warnings.simplefilter("ignore", zp.UntrustedFitWarning)
    table = pd.concat(intervals(seed, arguments.choices, model) for seed in range(arguments.replications))
    table["covered"] = table["truth"].between(table["lower"], table["upper"])
    print(table.astype(float).groupby(level=0, sort=False).mean().round(3).to_string())
    print(
        "Chance alone gives a coverage of",
        np.divide(stats.binom.interval(0.95, arguments.replications, 0.95), arguments.replications),
    )
