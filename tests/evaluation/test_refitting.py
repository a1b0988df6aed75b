from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import bayes_zp as zp
from bayes_zp.evaluation import assessment, psis
from bayes_zp.results.prediction import Block
from bayes_zp.sampling.devices import in_float64

FIXED = {"rationality": 0, "cost": 1}
MODEL = zp.Model(salience="whole", cost_function="constant", fixed=FIXED, predictors="speed")
OUTLIERS = [5, 50]


@pytest.fixture(scope="module")
def table():
    """Zeros are likelier at speed. Two choices lie far out, and have the form that the others rule out."""
    rng = np.random.default_rng(1)
    speed = rng.normal(size=60)
    zero = rng.random(60) < expit(2.5 * speed)
    speed[OUTLIERS], zero[OUTLIERS] = (-14, 12), (True, False)
    form = np.where(zero, "zero", "name")
    return pd.DataFrame({"document": "a", "sentence": range(60), "referent": "r", "form": form, "speed": speed})


def by_quadrature(table):
    """Each choice's exact LOO score, from the posterior without it on a grid over the one slope."""
    slope, speed = np.linspace(-8, 8, 4001)[:, None], (table["speed"] - table["speed"].mean()) / table["speed"].std()
    likelihood = expit(slope * np.where(table["form"] == "zero", speed, -speed))
    without = stats.norm.pdf(slope) * likelihood.prod(1, keepdims=True) / likelihood
    return np.log((without * likelihood).sum(0) / without.sum(0))


def test_planted_outliers_are_mended_to_their_exact_scores(table):
    with pytest.warns(UserWarning, match=r"LOO is unreliable for (\d) choices?.*--refits \1") as warned:
        raw = zp.fit(table, MODEL, refits=0)
    doubtful = np.flatnonzero(raw.choices["pareto_k"] > 0.7)
    assert raw.diagnostics.trusted and "Do not trust" not in f"{raw} {[str(each.message) for each in warned]}"
    assert 0 < len(doubtful) == raw.diagnostics.unreliable_loo and set(doubtful) <= set(OUTLIERS)

    mended = zp.fit(table, MODEL, refits=len(doubtful))
    assert list(mended.about["refitted"]) == raw.choices["id"][doubtful].tolist()
    assert mended.diagnostics.unreliable_loo == 0 and "LOO is reliable" in str(mended)
    assert mended.to_frame().equals(raw.to_frame())
    np.testing.assert_allclose(mended.choices["elpd"], by_quadrature(table), atol=0.2)
    errors = [np.abs(fit.choices["elpd"] - by_quadrature(table))[doubtful].sum() for fit in (raw, mended)]
    assert errors[1] < errors[0]


def test_what_is_left_is_said_beside_the_comparison_and_not_against_the_sampler(table, tmp_path):
    with pytest.warns(UserWarning, match="LOO is unreliable"):
        fit = zp.fit(table, MODEL, refits=0)
    row = zp.compare([fit]).iloc[0]
    assert row["trusted"] and row["unreliable_loo"] == fit.diagnostics.unreliable_loo
    zp.write_report(fit, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "LOO is unreliable" in page and "LOO is reliable" not in page and "Do not trust" not in page


def test_a_likelihood_that_no_draw_changes_is_scored_exactly(table):
    fit = zp.fit(table, MODEL.replace(fixed=FIXED | {"cost_speed": 2}))
    assert fit.diagnostics.unreliable_loo == 0 and fit.about["refitted"] == {}


def test_many_choices_are_scored_from_fewer_draws_unless_that_leaves_doubt(sample, fitted, monkeypatch):
    monkeypatch.setattr(assessment, "MANY_CHOICES", 100)
    monkeypatch.setattr(assessment, "SETTLED_PARETO_K", 0.1)
    fit = zp.fit(sample)
    assert (fit.about["draws_for_loo"], fitted.about["draws_for_loo"]) == (1000, 4000)
    ours, exact = fit.choices, fitted.choices
    redone = (ours["elpd"] - exact["elpd"]).abs() < 1e-12
    assert 0 < redone.sum() < len(ours) and (ours["pareto_k"][~redone] <= 0.1).all()
    assert ours["elpd"].sum() == pytest.approx(exact["elpd"].sum(), abs=0.3)
    assert fit.predict(sample)["elpd"].equals(ours["elpd"])


@pytest.mark.parametrize("draws", [1, 20, 1000])
def test_a_gpus_compiled_smoothing_is_numpys(draws):
    rng = np.random.default_rng(0)
    used = expit(rng.normal(size=(70, draws)) * np.linspace(0, 4, 70)[:, None]).repeat(2, axis=1)[
        :, :draws
    ]  # with ties
    block = Block(np.arange(70), used, {"pronoun": used}, used, np.sqrt(used), {})
    with in_float64():
        compiled, plain = (pd.DataFrame(psis.loo(block, 0.7, each)) for each in (True, False))
    pd.testing.assert_frame_equal(compiled, plain, rtol=1e-8)
    assert plain["elpd_form"].lt(plain["elpd"]).all() and plain["pareto_k"][0] == 0


@pytest.mark.slow
def test_a_gpu_smooths_the_loo_of_many_choices_itself(sample, fitted, monkeypatch):
    monkeypatch.setattr(assessment, "MANY_CHOICES", 100)
    monkeypatch.setattr(psis, "compiled_scores", spy := Mock(wraps=psis.compiled_scores))
    fit = zp.fit(sample, vectorised=True)
    assert spy.called and fit.choices["elpd"].sum() == pytest.approx(fitted.choices["elpd"].sum(), abs=0.5)
