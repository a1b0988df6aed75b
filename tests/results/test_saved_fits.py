import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.design.design import Design
from bayes_zp.model.priors import Prior
from bayes_zp.model.specification import BUILT_IN

STORED = Path(__file__).parents[1] / "release/stored/691b8ad"


@pytest.fixture
def path(fitted, tmp_path):
    fitted.save(tmp_path / "fit.nc")
    return tmp_path / "fit.nc"


def test_a_fit_comes_back_whole(fitted, path):
    loaded = zp.load(path)
    for table in (
        lambda fit: fit.summary(),
        lambda fit: fit.choices,
        lambda fit: fit.checks,
        lambda fit: fit.parameters,
        lambda fit: fit.sensitivity,
    ):
        pd.testing.assert_frame_equal(table(loaded), table(fitted))
    pd.testing.assert_frame_equal(loaded.corpus.text.words, fitted.corpus.text.words)
    assert (repr(loaded), loaded.about, str(loaded.model)) == (repr(fitted), fitted.about, str(fitted.model))


def test_arviz_opens_it_without_this_package(fitted, path):
    program = (
        "import sys, xarray, arviz_stats\n"
        "print(arviz_stats.summary(xarray.open_datatree(sys.argv[1]), round_to=6)['mean'].to_json())\n"
        "assert 'bayes_zp' not in sys.modules"
    )
    means = json.loads(subprocess.run([sys.executable, "-c", program, path], capture_output=True, check=True).stdout)
    assert means == pytest.approx(fitted.summary()["mean"].to_dict(), abs=1e-5)


def test_the_words_can_be_left_out(fitted, path):
    fitted.save(path, text=False)
    with h5py.File(path) as file:
        assert "words" not in file
    assert zp.load(path).corpus.text is None


def test_a_newer_or_damaged_file_is_named(path):
    with h5py.File(path, "r+") as file:
        file.attrs["bayes_zp_format"] = 99
    with pytest.raises(zp.InputError, match="format 99, from a newer"):
        zp.load(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(zp.InputError, match=r"fit\.nc: not a fit"):
        zp.load(path)


@pytest.mark.slow
def test_a_fit_of_format_1_still_opens_predicts_and_reports(tmp_path):
    fit = zp.load(STORED / "format-1.nc")
    expected = pd.read_csv(STORED / "format-1.csv", index_col=0)
    np.testing.assert_allclose(fit.summary().loc[expected.index, "mean"], expected["mean"])
    predicted = fit.predict(fit.corpus, fit.choices[["id", "score"]])
    np.testing.assert_allclose(predicted["p_zero"], fit.choices["p_zero"], 1e-4)
    zp.write_report(fit, tmp_path / "report.html")
    assert fit.corpus.mentions["document"].iloc[0] in (tmp_path / "report.html").read_text("utf-8")


def test_a_fit_keeps_its_priors_when_the_defaults_change(path, monkeypatch, tmp_path):
    monkeypatch.setitem(BUILT_IN, "decay", replace(BUILT_IN["decay"], prior=Prior("Gamma", (2, 2))))
    assert "decay ~ Gamma(2, 2)" in str(zp.Model())
    for fit in (zp.load(path), zp.load(STORED / "default.nc")):
        assert fit.parameters.loc["decay", "prior"] == "LogNormal(0, 1)" and "decay ~ LogNormal(0, 1)" in str(fit.model)
        expected = dist.LogNormal(0, 1).log_prob(fit.posterior["decay"].to_numpy())
        np.testing.assert_allclose(fit.to_arviz(pointwise=False)["log_prior"]["decay"], expected, 1e-5)


def test_format_1_gets_the_table_preset_and_unit_that_a_new_fit_has(tmp_path):
    old, corpus = zp.load(STORED / "forms.nc"), zp.read(STORED / "table.csv")
    new = Design.of(
        zp.Model(outcome="form", preset="extended", salience="window"), corpus, old.choices[["id", "score"]]
    )
    assert old.table == new.table and old.model.arguments == new.model.arguments and old.corpus.unit == "clause"
    old.save(tmp_path / "fit.nc")
    with h5py.File(tmp_path / "fit.nc") as file:
        assert file.attrs["bayes_zp_format"] == 4
    assert zp.load(tmp_path / "fit.nc").table == old.table


def test_format_1s_unreliable_loo_is_no_longer_the_samplers_problem(tmp_path):
    shutil.copy(STORED / "default.nc", path := tmp_path / "old.nc")
    with h5py.File(path, "r+") as file:
        problems = ["LOO is unreliable for 1,002 choices (Pareto k above 0.70); compare with --kfold."]
        file.attrs["diagnostics"] = json.dumps(json.loads(file.attrs["diagnostics"]) | {"problems": problems})
    assert (zp.load(path).diagnostics.trusted, zp.load(path).diagnostics.unreliable_loo) == (True, 1002)


@pytest.mark.slow
def test_a_users_own_function_and_prior(tangle, tmp_path):
    def by_distance(choices, cost, slope):
        return cost * jnp.exp(slope * jnp.minimum(choices.distance, 5))

    fixed = {"dropping_ratio": 0.5, "decay": 1, "smoothing": 0.1}
    model = zp.Model(cost_function=by_distance, priors={"slope": dist.Laplace(0, 1)}, fixed=fixed)
    fit = zp.fit(tangle, model)
    fit.save(tmp_path / "own.nc")
    loaded = zp.load(tmp_path / "own.nc")
    assert list(loaded.summary().index) == ["cost", "slope"]
    zp.write_report(loaded, tmp_path / "report.html")
    assert "by_distance cost function" in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(zp.InputError, match="needs your function again"):
        loaded.predict(tangle)
    predicted = zp.load(tmp_path / "own.nc", cost_function=by_distance).predict(tangle)
    np.testing.assert_allclose(predicted[["p_zero", "elpd"]], fit.choices[["p_zero", "elpd"]], 1e-6)
