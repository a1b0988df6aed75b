"""Between the sampler's draws and ArviZ's labelled arrays, and summaries of those."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from scipy import stats

from bayes_zp.model.parameters import Grouping, ParameterTable, Values
from bayes_zp.model.pooling import count_of, covariance_root, link, unlink

INTERVAL = (0.025, 0.975)
MEDIAN_AND_INTERVAL = (INTERVAL[0], 0.5, INTERVAL[1])


def labelled(table: ParameterTable, draws: Values, levels: dict[str, list[str]], chains: int) -> xr.Dataset:
    """The draws by chain. A group appears with its own value, as in `decay_by_language`, and not with its offset."""
    shape = (chains, count_of(draws) // chains) if draws else (1, 1)
    variables = {name: (("chain", "draw"), draws[name].reshape(shape)) for name in table.priors}
    coordinates: dict[str, object] = {"chain": np.arange(shape[0]), "draw": np.arange(shape[1])}
    for grouping in table.groupings:
        coordinates[grouping.dimension] = levels[grouping.column]
        for index, name in enumerate(grouping.parameters):
            domain = table[name].domain
            values = unlink(_population(table, draws, name) + draws[grouping.offsets][..., index], domain)
            variables[grouping.values(name)] = (("chain", "draw", grouping.dimension), values.reshape(*shape, -1))  # type: ignore[assignment]
        variables |= {
            name: (("chain", "draw"), each.reshape(shape)) for name, each in _correlations(table, grouping, draws)
        }
    return xr.Dataset(variables, coordinates)


def _population(table: ParameterTable, draws: Values, name: str) -> np.ndarray:
    return np.reshape(link((table.fixed | draws)[name], table[name].domain), (-1, 1))


def _correlations(table: ParameterTable, grouping: Grouping, draws: Values) -> Iterator[tuple[str, np.ndarray]]:
    """Those that are sampled as partial correlations."""
    for one, other in (pair for block in grouping.blocks for pair in combinations(block[1:], 2)):
        if grouping.correlation(one, other, partial=True) in table.priors:
            rows = covariance_root(table, grouping, draws)[:, list(map(grouping.parameters.index, (one, other)))]
            rows /= np.linalg.norm(rows, axis=-1, keepdims=True)
            yield grouping.correlation(one, other), rows.prod(1).sum(-1)


def unlabelled(table: ParameterTable, posterior: xr.Dataset) -> dict[str, np.ndarray]:
    draws = {name: posterior[name].to_numpy().ravel() for name in table.priors}
    for grouping in table.groupings:
        offsets = [
            link(posterior[grouping.values(name)].to_numpy().reshape(-1, grouping.size), table[name].domain)
            - _population(table, draws, name)
            for name in grouping.parameters
        ]
        draws[grouping.offsets] = np.stack(offsets, axis=-1)
    return draws


def log_prior(table: ParameterTable, posterior: xr.Dataset) -> xr.Dataset:
    """The prior's log density at each draw: a variable for each parameter, and one for each grouping's offsets."""
    draws, shape = unlabelled(table, posterior), (posterior.sizes["chain"], posterior.sizes["draw"])
    densities = {name: prior.log_density(draws[name]) for name, prior in table.priors.items()}
    for grouping in table.groupings:
        root = covariance_root(table, grouping, draws)
        standard = np.linalg.solve(root, draws[grouping.offsets].mT)
        log_scale = np.log(np.diagonal(root, axis1=-2, axis2=-1)).sum(-1)
        densities[grouping.offsets] = stats.norm.logpdf(standard).sum((1, 2)) - grouping.size * log_scale
    variables = {name: (("chain", "draw"), values.reshape(shape)) for name, values in densities.items()}
    return xr.Dataset(variables, {name: posterior[name] for name in ("chain", "draw")})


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


def as_frame(posterior: xr.Dataset) -> pd.DataFrame:
    chain, iteration = np.indices((posterior.sizes["chain"], posterior.sizes["draw"])).reshape(2, -1) + 1
    columns = {name: values.ravel() for name, values in scalars(posterior).items()}
    return pd.DataFrame({".chain": chain, ".iteration": iteration, ".draw": np.arange(len(chain)) + 1} | columns)


def contrasts(
    table: ParameterTable, posterior: xr.Dataset, grouping: Grouping, parameters: list[str]
) -> dict[str, np.ndarray]:
    """Each pair of groups: a ratio for a positive parameter, else a difference."""
    pairs = {}
    for name in parameters:
        values, groups = posterior[grouping.values(name)].to_numpy(), posterior[grouping.dimension].to_numpy()
        sign, operation = ("/", np.divide) if table[name].domain == "positive" else ("-", np.subtract)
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
            *np.quantile(values, MEDIAN_AND_INTERVAL, axis=(1, 2)),
            array_stats.rhat(values) if values.shape[1] > 1 else np.full(len(values), np.nan),
            array_stats.ess(values, method="bulk"),
            array_stats.ess(values, method="tail", prob=(0.05, 0.95)),
            array_stats.mcse(values, method="mean"),
        )
    return pd.DataFrame(dict(zip(columns, statistics, strict=True)), index=pd.Index(list(named), name="parameter"))
