"""ArviZ's groups that hold a value for each draw and choice. Being too large to store, they are made on request."""

import numpy as np
import xarray as xr

from bayes_zp.design.design import Design
from bayes_zp.errors import InputError
from bayes_zp.results.draws import unlabelled
from bayes_zp.results.prediction import Block, Columns, over_blocks

MOST_VALUES = 1_000_000_000


def pointwise_datasets(design: Design, datasets: dict[str, xr.Dataset], seed: int) -> dict[str, xr.Dataset]:
    """Each group has the variable `zero`, and for a model of four forms also `form`."""
    posterior, observed, forms = datasets["posterior"], datasets["observed_data"], design.speaker.outcome.forms
    shape = (posterior.sizes["chain"], posterior.sizes["draw"], len(design.rows))
    if np.prod(shape) * (1 + (len(forms) > 2)) > MOST_VALUES:
        raise InputError("the log-likelihood would take over 8 GB; pass pointwise=False, and use `compare` for LOO")

    def keep(block: Block) -> Columns:
        uniform = np.random.default_rng([seed, block.rows[0]]).random(block.p_zero.shape)
        kept = {
            "log_likelihood/zero": np.log(block.p_binary),
            "posterior_predictive/zero": np.int8(uniform < block.p_zero),
        }
        if block.p_overt:
            below = np.cumsum([block.p_zero, *(block.p_overt[form] for form in forms[1:-1])], axis=0)
            kept["log_likelihood/form"] = np.log(block.p_used)
            kept["posterior_predictive/form"] = (below <= uniform).sum(0, np.int8)
        return kept  # type: ignore[return-value]

    coordinates = {"chain": posterior["chain"], "draw": posterior["draw"], "choice": observed["choice"]}
    result = {group: xr.Dataset(coords=coordinates) for group in ("log_likelihood", "posterior_predictive")}
    for key, values in over_blocks(design, unlabelled(design.table, posterior), keep).items():
        group, name = key.split("/")
        result[group][name] = ("chain", "draw", "choice"), values.T.reshape(shape)
    if len(forms) > 2:
        result["observed_data"] = observed.assign(form=("choice", design.grid.from_grid(design.choice_arrays["form"])))
    return result
