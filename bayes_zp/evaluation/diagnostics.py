"""Can the draws be trusted, and how much of each parameter is the prior's doing?"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from scipy import stats
from scipy.special import softmax

from bayes_zp.model.parameters import Domain, ParameterTable
from bayes_zp.model.pooling import link
from bayes_zp.results.draws import scalars, summarise
from bayes_zp.results.record import DRAW_MORE, Diagnostics

# The thresholds of Vehtari et al. (2021, 2024) and Kallioinen et al. (2024).
MOST_R_HAT, LEAST_ESS, MOST_PARETO_K, NOTABLE_SENSITIVITY = 1.01, 400, 0.7, 0.05
USUAL_COUNT = 10
"""How many parameters that limit on R-hat is meant for."""
UNINFORMED_WIDTHS = 0.85, 1.5
"""As shares of the prior's width. A still wider posterior has been drawn out into the prior's tail."""
LEAST_DRAWS_FOR_SENSITIVITY, POWERS = 100, (0.99, 1.01)


def r_hat_limits(posterior: xr.Dataset, names: pd.Index) -> pd.Series:
    """Among many groups, the largest R-hat passes 1.01 by chance. Its excess is about a multiple of a χ² with a degree
    for each half chain but one, so the groups' limit grows with that χ²'s quantile for their number."""
    of_groups = ~names.isin(list(posterior))
    quantiles = stats.chi2.isf(
        0.05 / np.array([max(of_groups.sum(), USUAL_COUNT), USUAL_COUNT]), 2 * posterior.sizes["chain"] - 1
    )
    return pd.Series(1 + (MOST_R_HAT - 1) * np.where(of_groups, quantiles[0] / quantiles[1], 1), names)


def diagnose(
    posterior: xr.Dataset,
    diverging: np.ndarray,
    has_tried: bool = False,
    was_careful: bool = True,
    missed_peak: dict[str, float] | None = None,
) -> Diagnostics:
    """The sampler's health. The model is blamed only if it `has_tried` longer runs, or `was_careful` in its steps."""
    table, problems = summarise(named := scalars(posterior)), list[str]()

    def advice(name: str) -> str:
        text = _what_it_trades_with(name, named) if has_tried else DRAW_MORE
        return "" if has_tried and any(text in each for each in problems) else f" {text}"

    if missed_peak:
        place = " and ".join(f"{name} is {value:.3g}" for name, value in missed_peak.items())
        problems.append(
            f"The posterior has another peak, about as high, where {place}. No chain went there. "
            "Choose between the two with a narrower prior, or fix a parameter."
        )
    limits = r_hat_limits(posterior, table.index)
    if len(table) and posterior.sizes["chain"] < 2:
        problems.append("One chain cannot be checked against another; run at least two.")
    elif not (r_hat := table["r_hat"].fillna(np.inf)).lt(limits).all():
        worst = (r_hat - limits).idxmax()
        problems.append(
            f"The chains disagree on {worst} (R-hat {r_hat[worst]:.3f}, not below {limits[worst]:.4g}).{advice(worst)}"
        )
    if not (ess := table[["ess_bulk", "ess_tail"]].min(axis=1, skipna=False).fillna(0)).ge(LEAST_ESS).all():
        problems.append(
            f"{ess.idxmin()} has only {ess.min():.0f} effective draws, not {LEAST_ESS}.{advice(ess.idxmin())}"
        )
    if divergences := int(diverging.sum()):
        places = {
            name: stats.rankdata(each)[diverging.ravel()].mean() / each.size - 0.5
            for name, each in named.items()
            if name in posterior
        }
        name = max(places, key=lambda name: abs(places[name]))
        remedy = "fix it, or narrow its prior" if was_careful else "raise --target-accept, or leave it out"
        problems.append(
            f"{divergences:,} of {diverging.size:,} transitions diverged, so part of the posterior may be missed. "
            f"They lie mostly where {name} is {'high' if places[name] > 0 else 'low'}: {remedy}."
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


def _what_it_trades_with(name: str, named: dict[str, np.ndarray]) -> str:
    ranks = pd.DataFrame(
        {each: draws.ravel() for each, draws in named.items() if "_by_" not in each or each == name}
    ).rank()
    partners = ranks.drop(columns=name).corrwith(ranks[name]).abs().dropna()
    cause = (
        f"cannot tell it from {partners.idxmax()}" if (partners > 0.5).any() else "allow it values that lie far apart"
    )
    return f"Longer runs did not help. The data probably {cause}: fix it, or narrow its prior."


def worst_figures(runs: Iterable[Diagnostics]) -> dict[str, Any]:
    table = pd.DataFrame(map(vars, runs))
    worst = table.agg({"r_hat": "max", "ess_bulk": "min", "ess_tail": "min"}).to_dict()
    return worst | {"divergences": int(table["divergences"].sum())}


def unreliable(pareto_k: pd.Series, draws: int) -> pd.Series:
    """Which LOO scores are in doubt. The fewer the draws, the lower the limit. A NaN k counts as unreliable."""
    return ~(pareto_k <= min(MOST_PARETO_K, 1 - 1 / np.log10(max(draws, 11))))


def with_loo(diagnostics: Diagnostics, pareto_k: pd.Series, draws: int) -> Diagnostics:
    return replace(diagnostics, pareto_k=float(pareto_k.max()), unreliable_loo=int(unreliable(pareto_k, draws).sum()))


def are_uninformed(sensitivity: pd.DataFrame) -> pd.Series:
    return sensitivity["width"].between(*UNINFORMED_WIDTHS, inclusive="right")


def cautions(sensitivity: pd.DataFrame) -> list[str]:
    uninformed = are_uninformed(sensitivity)
    conflicts = sensitivity["width"] > UNINFORMED_WIDTHS[1]
    leaning = ((sensitivity["prior"] > 2 * NOTABLE_SENSITIVITY) | conflicts) & ~uninformed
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
