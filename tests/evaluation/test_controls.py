"""A listener is credited only with what it knows beyond distance."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayes_zp as zp
from bayes_zp.cues.cross_fitting import CrossFitter
from bayes_zp.design.listeners import shuffled
from bayes_zp.report.findings import comparison_findings
from bayes_zp.report.study import Study

FIXED = {"dropping_ratio": 0.5, "decay": 0.3, "smoothing": 0.001}
EXACT = zp.Model(fixed=FIXED | {"cost": 1, "trust": 0.5})


@pytest.fixture(scope="module")
def planted(sample):
    """Forms that follow a hidden score, which says nothing about distance."""
    rng, mentions = np.random.default_rng(0), sample.mentions
    score = rng.beta(0.5, 1, len(mentions))
    zero = rng.random(len(mentions)) < expit(np.log(3 * score))
    corpus = zp.read(mentions.assign(form=np.where(zero, "zero", "name"), length=(~zero).astype(int)))
    return corpus, pd.Series(score, mentions["id"])


def test_noise_gains_against_the_counts_but_not_against_its_control_and_a_planted_score_does(planted):
    corpus, truth = planted
    noise = pd.Series(np.random.default_rng(1).permutation(truth), truth.index)
    fits = {"counts": zp.fit(corpus, zp.Model(fixed=FIXED | {"cost": 1}))}
    fits |= {
        n: zp.fit(corpus, zp.Model(fixed=FIXED), scores=s, control=True) for n, s in (("noise", noise), ("true", truth))
    }
    table = zp.compare(fits)
    assert table["elpd"]["noise"] > table["elpd"]["counts"] + 100
    assert table["control_verdict"].dropna().to_dict() == {"true": "better", "noise": "within noise"}

    sentences = {
        name: dict(comparison_findings(Study({name: fits[name]})))["Neural listener"] for name in ("noise", "true")
    }
    assert "do not show" in sentences["noise"] and "do not show" not in sentences["true"]


def test_the_controls_test_errs_about_one_time_in_twenty(planted):
    corpus, truth = planted
    verdicts = []
    for seed in range(20):
        noise = pd.Series(np.random.default_rng(100 + seed).permutation(truth), truth.index)
        verdicts += zp.compare([zp.fit(corpus, EXACT, scores=noise, control=True)])["control_verdict"].tolist()
    assert verdicts.count("within noise") >= 17


def test_scores_move_only_within_a_language_and_a_distance(sample):
    choices = sample.choices.assign(language=np.arange(len(sample.choices)) % 2)
    scores = pd.Series(np.arange(len(choices), dtype=float), choices["id"]).mask(lambda each: each % 10 == 0)
    mixed = shuffled(scores, choices, 0)
    assert mixed.isna().equals(scores.isna()) and sorted(mixed.dropna()) == sorted(scores.dropna())
    assert (mixed == scores).mean() < 0.1
    own, source = choices[scores.notna().to_numpy()], choices.iloc[mixed.dropna().astype(int)]
    for key in (lambda t: t["language"], lambda t: t["distance"].fillna(-1).clip(upper=5)):
        assert key(own).tolist() == key(source).tolist()


def test_each_fold_is_fitted_to_scores_that_its_documents_had_no_part_in(sample):
    fit = zp.fit(sample, EXACT, listener="cues", kfold=2)
    for _, rows in fit.choices.groupby("fold"):
        scores = CrossFitter(sample, "cues", 0).table(set(rows["document"]))
        expected = zp.fit(sample, EXACT, scores=scores).choices["elpd"][rows.index]
        np.testing.assert_allclose(rows["kfold_elpd"], expected, 1e-6)
        assert not np.allclose(rows["elpd"], expected)


def test_the_share_of_l_is_what_the_score_supplies(tangle):
    model = EXACT.replace(terms="floor", fixed=EXACT.fixed | {"listener_floor": 0.2})
    choices = zp.fit(tangle, model, listener="literal").choices
    np.testing.assert_allclose(choices["share_of_L"], 0.8 * 0.5 * choices["score"].fillna(0) / choices["L"], 1e-6)


def test_run_fits_a_control_beside_each_listener_and_a_saved_fit_keeps_it(tangle, tmp_path):
    listeners = ["counts", "cues"]
    fits, table = zp.run(tangle, tmp_path, listeners=listeners, cost_functions="global", fixed=EXACT.fixed)
    assert table["control_gain"].notna().to_dict() == {"counts-recency-global": False, "cues-recency-global": True}
    assert "scores shuffled" in (tmp_path / "report.html").read_text("utf-8")
    saved = zp.load(tmp_path / "fits/cues-recency-global.nc")
    assert saved.listener == "cues" and saved.choices.equals(fits["cues-recency-global"].choices)
    np.testing.assert_allclose(saved.predict(tangle)["p_zero"], saved.choices["p_zero"])


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"control": True}, "a control needs a listener that has scores"),
        ({"listener": "neural"}, "needs --scores"),
        ({"listener": "cues", "scores": "a.csv"}, "takes no scores"),
    ],
)
def test_bad_input(tangle, arguments, message):
    with pytest.raises(zp.InputError, match=message):
        zp.fit(tangle, **arguments)
