import json
import subprocess
import sys
from pathlib import Path

import h5py
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest

import bayes_zp as zp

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


def test_a_fit_of_format_1_still_opens_predicts_and_reports(tmp_path):
    fit = zp.load(STORED / "format-1.nc")
    expected = pd.read_csv(STORED / "format-1.csv", index_col=0)
    np.testing.assert_allclose(fit.summary().loc[expected.index, "mean"], expected["mean"])
    predicted = fit.predict(fit.corpus, fit.choices[["id", "score"]])
    np.testing.assert_allclose(predicted["p_zero"], fit.choices["p_zero"], 1e-4)
    zp.write_report(fit, tmp_path / "report.html")
    assert fit.corpus.mentions["document"].iloc[0] in (tmp_path / "report.html").read_text("utf-8")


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
