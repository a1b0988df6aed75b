"""Between the sampler's draws and ArviZ's labelled arrays, and summaries of those."""

from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats

from bayes_zp.inference.prediction import INTERVAL
from bayes_zp.model.plan import Grouping, Plan, Values, slug
from bayes_zp.model.pooling import count_of, link, unlink


def dimension_of(grouping: Grouping) -> str:
    return f"{slug(grouping.column)}_group"


def labelled(plan: Plan, draws: Values, levels: dict[str, list[str]], chains: int) -> xr.Dataset:
    """Groups appear with their own values, as `decay_by_language`, in place of their offsets."""
    shape = (chains, count_of(draws) // chains)
    variables = {name: (("chain", "draw"), draws[name].reshape(shape)) for name in plan.priors}
    coordinates: dict[str, object] = {"chain": np.arange(shape[0]), "draw": np.arange(shape[1])}
    for grouping in plan.groupings:
        coordinates[dimension_of(grouping)] = levels[grouping.column]
        for index, name in enumerate(grouping.parameters):
            domain = plan.domains[name]
            values = unlink(link(draws[name], domain)[:, None] + draws[grouping.offsets][..., index], domain)
            variables[grouping.values(name)] = (("chain", "draw", dimension_of(grouping)), values.reshape(*shape, -1))  # type: ignore[assignment]
    return xr.Dataset(variables, coordinates)


def unlabelled(plan: Plan, posterior: xr.Dataset) -> dict[str, np.ndarray]:
    draws = {name: posterior[name].to_numpy().ravel() for name in plan.priors}
    for grouping in plan.groupings:
        offsets = [
            link(posterior[grouping.values(name)].to_numpy().reshape(-1, grouping.size), plan.domains[name])
            - link(draws[name], plan.domains[name])[:, None]
            for name in grouping.parameters
        ]
        draws[grouping.offsets] = np.stack(offsets, axis=-1)
    return draws


def scalars(posterior: xr.Dataset, most_groups: float = np.inf) -> dict[str, np.ndarray]:
    """Chains × draws for each number in the posterior, by names such as `decay_by_language[teop]`."""
    named = {}
    for name, variable in posterior.items():
        values = variable.to_numpy()
        if values.ndim == 2:
            named[str(name)] = values
        elif values.shape[2] <= most_groups:
            groups = variable[variable.dims[2]].to_numpy()
            named |= {f"{name}[{group}]": values[..., index] for index, group in enumerate(groups)}
    return named


def contrasts(plan: Plan, posterior: xr.Dataset, grouping: Grouping, parameters: list[str]) -> dict[str, np.ndarray]:
    """Each pair of groups: a ratio for a positive parameter, else a difference."""
    pairs = {}
    for name in parameters:
        values, groups = posterior[grouping.values(name)].to_numpy(), posterior[dimension_of(grouping)].to_numpy()
        sign, operation = ("/", np.divide) if plan.domains[name] == "positive" else ("-", np.subtract)
        for (i, one), (j, other) in combinations(enumerate(groups), 2):
            pairs[f"{grouping.values(name)}[{one} {sign} {other}]"] = operation(values[..., i], values[..., j])
    return pairs


def summarise(named: dict[str, np.ndarray]) -> pd.DataFrame:
    columns = ["mean", "sd", "lower", "median", "upper", "r_hat", "ess_bulk", "ess_tail", "mcse_mean"]
    if not named:
        return pd.DataFrame(columns=columns, dtype=float)
    values = np.stack(list(named.values()))
    with np.errstate(all="ignore"):  # a stuck chain has no variance; the verdict reports it
        statistics = (
            values.mean((1, 2)),
            values.std((1, 2), ddof=1),
            *np.quantile(values, (INTERVAL[0], 0.5, INTERVAL[1]), axis=(1, 2)),
            array_stats.rhat(values) if values.shape[1] > 1 else np.full(len(values), np.nan),
            array_stats.ess(values, method="bulk"),
            array_stats.ess(values, method="tail", prob=(0.05, 0.95)),
            array_stats.mcse(values, method="mean"),
        )
    return pd.DataFrame(dict(zip(columns, statistics, strict=True)), index=pd.Index(list(named), name="parameter"))
