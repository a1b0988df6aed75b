import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayes_zp as zp
from bayes_zp.evaluation.diagnostics import diagnose, with_loo
from literal import VALUES, slow_probabilities


@pytest.mark.parametrize(
    "shift, diverging, pareto_k, trusted, said",
    [
        (0, 0, 0.3, True, "no divergences. LOO is reliable"),
        (1, 0, 0.3, False, "chains disagree"),
        (0, 2, 0.3, False, "2 of 4,000"),
        (0, 0, 0.8, True, "no divergences. LOO is unreliable for 1 choice "),
        (0, 0, np.nan, True, "no divergences. LOO is unreliable for 1 choice "),
    ],
)
def test_the_verdict_names_each_problem(shift, diverging, pareto_k, trusted, said):
    draws = np.random.default_rng(0).normal(size=(4, 1000)) + np.array([[shift], [0], [0], [0]])
    sampler = diagnose(xr.Dataset({"decay": (("chain", "draw"), draws)}), np.arange(4000) < diverging)
    verdict = with_loo(sampler, pd.Series([0.1, pareto_k]), 4000)
    assert verdict.trusted == trusted and said in str(verdict)


def test_one_chain_has_no_r_hat_to_report(sample, tmp_path):
    with pytest.warns(UserWarning, match="One chain"):
        fit = zp.fit(sample, chains=1)
    zp.write_report(fit, tmp_path / "report.html", text=False)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "R-hat could not be computed" in page and not re.search(r"\snan\b", page)


@pytest.mark.slow
def test_one_sentence_documents_say_nothing_about_the_decay(sample, fitted, tmp_path):
    fit = zp.fit(zp.read(sample.mentions.assign(sentence=1)), loo=False)
    assert any("say little about" in note and "decay" in note for note in fit.notes)
    assert not any("decay" in note for note in fitted.notes)
    zp.write_report(fit, tmp_path / "report.html")
    assert "half-life" not in (tmp_path / "report.html").read_text("utf-8")


def test_predictive_checks_hold_the_observed_and_expected_rates(fitted):
    checks, choices = fitted.checks.set_index(["by", "group"]), fitted.choices
    for key, rows in {
        ("role", "object"): choices["role"] == "object",
        ("distance", "1"): choices["distance"] == 1,
    }.items():
        row, some = checks.loc[key], choices[rows.fillna(False)]
        assert (row["choices"], row["observed"]) == pytest.approx((len(some), (some["form"] == "zero").mean()))
        assert row["predicted"] == pytest.approx(some["p_zero"].mean(), abs=0.01)
        assert row["lower"] < row["predicted"] < row["upper"]


def test_table_2_has_the_papers_rows_and_the_literal_speakers_scores(tangle):
    table = zp.replicate(tangle).set_index(["discourse", "model", "cost"])
    zero = (tangle.choices["form"] == "zero").to_numpy()
    assert len(table) == 14 and list(table) == ["total", "zp", "azp", "dnzp", "nzre", "balanced"]
    assert table.iloc[-1][["total", "zp", "balanced"]].tolist() == pytest.approx([100 * (~zero).mean(), 0, 50])
    for salience in ("window", "recency", "whole"):
        for name, ratio in (("full", 0.1), ("-dropping ratio", 1)):
            values = VALUES | {"dropping_ratio": ratio, "decay": 0.8, "window": 1, "cost": 1, "smoothing": 1e-200}
            p_zero = slow_probabilities(tangle, zp.Model(salience=salience), values)[:, 0]
            heard = ~tangle.choices["first_mention"].to_numpy() & (
                (tangle.choices["distance"] <= 1).fillna(False).to_numpy() | (salience != "window")
            )
            right = ((p_zero > 0.5) & heard) == zero
            row = table.loc[salience, name, "global"]
            assert row[["total", "zp"]].tolist() == pytest.approx([100 * right.mean(), 100 * right[zero].mean()])


def test_table_2_counts_the_zeros_that_are_in_neither_class():
    rows = [("fox", "zero", False), ("me", "zero", True), ("hen", "name", False), ("hen", "zero", False)]
    table = pd.DataFrame(rows, columns=["referent", "form", "participant"]).assign(document="a", sentence=range(4))
    about = zp.replicate(table).attrs
    assert about["choices"] == {"total": 4, "zp": 3, "azp": 1, "dnzp": 1, "nzre": 1}
    assert "Of the 3 zeros, 1 fall" in about["notes"][-1]


def test_the_rule_scores_its_reference_accuracy_on_mandarin(corpora):
    assert zp.replicate(zp.read("multicast/mandarin"))["total"][0] == pytest.approx(76.45, abs=0.005)
