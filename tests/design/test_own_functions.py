"""A user's function may read a value that changes between fits, as in a notebook."""

import json
import shutil
from pathlib import Path

import h5netcdf
import jax.numpy as jnp
import numpy as np
import pytest

import bayes_zp as zp
from release_files import by_distance

SETTINGS = {"scale": 1.0, "weights": np.ones(2000)}


def scaled(choices, cost):
    return cost * SETTINGS["scale"] * jnp.asarray(SETTINGS["weights"])[-1] * (choices.mean_length + 1)


@pytest.mark.parametrize("name, value", [("scale", 10.0), ("weights", np.append(np.ones(1999), 10))])
def test_a_cost_function_is_fitted_as_it_is_now(tangle, fixed_fit, monkeypatch, name, value):
    before = fixed_fit(tangle, cost_function=scaled)
    monkeypatch.setitem(SETTINGS, name, value)
    np.testing.assert_allclose(fixed_fit(tangle, cost_function=scaled).choices["C"], 10 * before.choices["C"])


def test_so_is_a_salience_that_reads_a_closure(tangle, fixed_fit):
    def mine(distance, decay):
        return jnp.exp(-distance / (stretch * decay))

    for stretch in (1, 3):
        expected = fixed_fit(tangle, fixed={"decay": stretch}).choices["L"]
        np.testing.assert_allclose(fixed_fit(tangle, salience=mine).choices["L"], expected, 1e-4)


@pytest.mark.slow
def test_the_posterior_follows_the_function_also_in_run(tangle, monkeypatch, tmp_path):
    def cost():
        fixed = {"dropping_ratio": 0.5, "decay": 1, "smoothing": 0.05}
        fits, _ = zp.run(tangle, tmp_path, cost_functions=scaled, fixed=fixed, priors={"cost": "LogNormal(0, 9)"})
        return float(fits["counts-recency-scaled"].posterior["cost"].median())

    before = cost()
    monkeypatch.setitem(SETTINGS, "scale", 10.0)
    assert cost() == pytest.approx(before / 10, rel=0.05)


def test_a_fit_does_not_predict_with_a_function_that_has_changed(tangle, fixed_fit, monkeypatch, tmp_path):
    fit = fixed_fit(tangle, cost_function=scaled)
    fit.save(tmp_path / "fit.nc")
    monkeypatch.setitem(SETTINGS, "scale", 10.0)
    for use in (lambda: fit.predict(tangle), lambda: zp.load(tmp_path / "fit.nc", cost_function=scaled)):
        with pytest.raises(zp.InputError, match="cost function no longer computes what was fitted"):
            use()
    rewritten = zp.load(tmp_path / "fit.nc", cost_function=lambda choices, cost: cost + cost * choices.mean_length)
    np.testing.assert_allclose(rewritten.predict(tangle)["p_zero"], fit.choices["p_zero"], 1e-6)


def sloped(choices, cost, slope):
    return cost + slope * choices.local_length


def test_loading_refuses_swapped_parameters_but_not_reordered_arguments(tangle, fixed_fit, tmp_path):
    fixed_fit(tangle, cost_function=sloped, fixed={"slope": 0.2}).save(path := tmp_path / "fit.nc")
    zp.load(path, cost_function=lambda choices, slope, cost: sloped(choices, cost, slope))
    with pytest.raises(zp.InputError, match="no longer computes what was fitted"):
        zp.load(path, cost_function=lambda choices, cost, slope: sloped(choices, slope, cost))


def test_format_3_tried_every_parameter_at_one_value(tmp_path):
    folder = Path(__file__).parents[1] / "release/stored/2224f6c"
    count = np.arange(64)
    values = 0.6 * np.exp(0.6 * np.minimum(np.where(count > 0, count - 1, np.inf), 5))
    with h5netcdf.File(path := shutil.copyfile(folder / "own.nc", tmp_path / "own.nc"), "r+") as file:
        added = {"opening": 0.0, "functions": {"cost_function": values.tolist()}}
        file.attrs.update(bayes_zp_format=3, constants=json.dumps(json.loads(file.attrs["constants"]) | added))
    zp.load(path, cost_function=by_distance).save(tmp_path / "again.nc")
    zp.load(tmp_path / "again.nc", cost_function=by_distance)
    with pytest.raises(zp.InputError, match="no longer computes what was fitted"):
        zp.load(path, cost_function=sloped)
