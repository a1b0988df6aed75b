"""Can the draws be trusted, and how much of each parameter is the prior's doing?"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from scipy.special import softmax

from bayes_zp.model.parameters import Domain, ParameterTable
from bayes_zp.model.pooling import link
from bayes_zp.results.draws import scalars, summarise
from bayes_zp.results.record import DRAW_MORE, Diagnostics

# The thresholds of Vehtari et al. (2021, 2024) and Kallioinen et al. (2024).
MOST_R_HAT, LEAST_ESS, MOST_PARETO_K, NOTABLE_SENSITIVITY = 1.01, 400, 0.7, 0.05
UNINFORMED_WIDTH = 0.85
LEAST_DRAWS_FOR_SENSITIVITY, POWERS = 100, (0.99, 1.01)


def diagnose(posterior: xr.Dataset, diverging: np.ndarray) -> Diagnostics:
    """The sampler's health. `with_loo` and `cautions` supply the rest of a whole fit's diagnostics."""
    table, problems = summarise(scalars(posterior)), []
    if len(table) and posterior.sizes["chain"] < 2:
        problems.append("One chain cannot be checked against another; run at least two.")
    elif not (r_hat := table["r_hat"].fillna(np.inf)).lt(MOST_R_HAT).all():
        problems.append(
            f"The chains disagree on {r_hat.idxmax()} (R-hat {r_hat.max():.3f}, not below {MOST_R_HAT}). {DRAW_MORE}"
        )
    if not (ess := table[["ess_bulk", "ess_tail"]].min(axis=1, skipna=False).fillna(0)).ge(LEAST_ESS).all():
        problems.append(f"{ess.idxmin()} has only {ess.min():.0f} effective draws, not {LEAST_ESS}. {DRAW_MORE}")
    if divergences := int(diverging.sum()):
        problems.append(
            f"{divergences:,} of {diverging.size:,} transitions diverged, so part of the posterior may be missed. "
            "Try narrower priors or fewer groups."
        )
    return Diagnostics(
        r_hat=float(table["r_hat"].max()),
        ess_bulk=float(table["ess_bulk"].min()),
        ess_tail=float(table["ess_tail"].min()),
        divergences=divergences,
        pareto_k=np.nan,
        problems=problems,
        cautions=[],
    )


def unreliable(pareto_k: pd.Series, draws: int) -> pd.Series:
    """Which LOO scores are in doubt. The fewer the draws, the lower the limit. A NaN k counts as unreliable."""
    return ~(pareto_k <= min(MOST_PARETO_K, 1 - 1 / np.log10(max(draws, 11))))


def with_loo(diagnostics: Diagnostics, pareto_k: pd.Series, draws: int) -> Diagnostics:
    return replace(diagnostics, pareto_k=float(pareto_k.max()), unreliable_loo=int(unreliable(pareto_k, draws).sum()))


def cautions(sensitivity: pd.DataFrame) -> list[str]:
    uninformed = sensitivity["width"] > UNINFORMED_WIDTH
    leaning = (sensitivity["prior"] > 2 * NOTABLE_SENSITIVITY) & ~uninformed
    notes = []
    if uninformed.any():
        names = ", ".join(sensitivity.index[uninformed])
        notes.append(f"The data say little about {names}: the posterior is about as wide as the prior.")
    if leaning.any():
        names = ", ".join(sensitivity.index[leaning])
        notes.append(f"The prior moves the estimate of {names}; try another before you report it.")
    return notes


def prior_sensitivity(table: ParameterTable, posterior: xr.Dataset, log_likelihood: np.ndarray) -> pd.DataFrame:
    """Power-scaling of the population's priors and of the likelihood, as ArviZ's `psense` does it."""
    names = list(table.priors)
    result = pd.DataFrame(
        index=pd.Index(names, name="parameter"), columns=["prior", "likelihood", "width"], dtype=float
    )
    if log_likelihood.size < LEAST_DRAWS_FOR_SENSITIVITY:
        return result
    draws = {name: posterior[name].to_numpy() for name in names}
    log_prior = sum(prior.log_density(draws[name]) for name, prior in table.priors.items())
    for scaled, log_density in (("prior", log_prior), ("likelihood", log_likelihood)):
        result[scaled] = _moved_by_scaling(list(draws.values()), log_density)
    result["width"] = [_width(table, name, draws[name]) for name in names]
    return result


def _moved_by_scaling(parameters: list[np.ndarray], log_density: Any) -> list[float]:
    if np.ptp(log_density) <= 1e-6:  # as with a flat prior
        return [0.0] * len(parameters)
    lower, upper = (softmax(array_stats.power_scale_lw(log_density, power, axis=(0, 1))) for power in POWERS)
    return [float(array_stats.power_scale_sense(draws, lower, upper, *POWERS)) for draws in parameters]


def _width(table: ParameterTable, name: str, draws: np.ndarray) -> float:
    """The posterior's width as a share of the prior's.

    A spread or a share that the data press against 0 would still be wide on a log scale, so those keep their own scale.
    """
    scale: Domain = "positive" if table[name].domain == "positive" and table[name].kind != "spread" else "real"
    ends = (0.1, 0.9)
    return np.ptp(link(np.quantile(draws, ends), scale)) / np.ptp(link(table.priors[name].quantiles(ends), scale))
