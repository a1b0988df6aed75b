"""A listener is credited only with what it knows beyond distance."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayes_zp as zp
from bayes_zp.cues.listening import CrossFitter
from bayes_zp.design.listeners import DISTANCE_CLASSES, averaged
from bayes_zp.evaluation.refitting import with_control
from bayes_zp.report.answers import sureness
from bayes_zp.report.findings import comparison_findings, trust
from bayes_zp.report.methods import methods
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


@pytest.mark.slow
def test_noise_gains_against_the_counts_but_not_against_its_control_and_a_planted_score_does(planted):
    corpus, truth = planted
    noise = pd.Series(np.random.default_rng(1).permutation(truth), truth.index)
    fits = {"counts": zp.fit(corpus, zp.Model(fixed=FIXED | {"cost": 1}))}
    fits |= {
        n: zp.fit(corpus, zp.Model(fixed=FIXED), scores=s, control=True) for n, s in (("noise", noise), ("true", truth))
    }
    table = zp.compare(fits)
    assert table["elpd"]["noise"] > table["elpd"]["counts"] + 100
    assert table["control_verdict"]["true"] == "better" and table["control_gain"]["noise"] < 0

    sentences = {
        name: dict(comparison_findings(Study({name: fits[name]})))["Supplied listener"] for name in ("noise", "true")
    }
    assert "do not show" in sentences["noise"] and "do not show" not in sentences["true"]


def test_no_noise_is_called_better_than_its_control(planted):
    corpus, truth = planted
    for seed in range(10):
        noise = pd.Series(np.random.default_rng(100 + seed).permutation(truth), truth.index)
        assert "better" not in zp.compare([zp.fit(corpus, EXACT, scores=noise, control=True)])["control_verdict"].item()


def test_the_control_keeps_distance_role_and_language_and_nothing_else(sample):
    choices = sample.choices.assign(language=np.arange(len(sample.choices)) % 2)
    known = choices["distance"].fillna(9).clip(upper=9).replace({6: 5, 7: 9, 8: 9}).astype(float)
    known = pd.Series((known + 10 * choices["language"] + 20 * (choices["role"] == "object")).to_numpy(), choices["id"])
    classes = [known.to_numpy(), np.digitize(choices["distance"].fillna(-1).astype(float), DISTANCE_CLASSES)]
    shared = (choices["document"].groupby(classes).transform("nunique") > 1).to_numpy()
    assert shared.mean() > 0.9
    np.testing.assert_allclose(averaged(known / 100, choices)[shared], known[shared] / 100)
    noise = pd.Series(np.random.default_rng(0).random(len(choices)), choices["id"]).mask(lambda each: each < 0.1)
    means = averaged(noise, choices)
    assert means.isna().equals(noise.isna()) and means.mean() == pytest.approx(noise.mean(), abs=0.02)
    assert means.std() < noise.std() / 2


@pytest.mark.parametrize("documents", [1, 2, 12])
def test_a_controls_score_does_not_depend_on_the_later_scores_of_its_document(sample, documents):
    choices = sample.choices[sample.choices["document"].isin(sample.choices["document"].unique()[:documents])]
    scores = pd.Series(np.random.default_rng(0).random(len(choices)), choices["id"])
    first = (choices["document"] == choices["document"].iloc[0]).to_numpy()
    position = choices["position"].to_numpy()
    before = averaged(scores, choices)
    assert before.notna().mean() > 0.9
    for now in np.unique(position[first])[::5]:
        after = averaged(scores.mask(first & (position >= now), 1), choices)
        np.testing.assert_allclose(after[first & (position <= now)], before[first & (position <= now)])


def test_a_control_whose_sampler_failed_is_named_beside_its_gain(tangle):
    fit = zp.fit(tangle, EXACT, listener="cues")
    fit = with_control(fit, replace(fit, diagnostics=replace(fit.diagnostics, problems=["The chains disagree."])))
    study = Study({"cues": fit})
    assert "in doubt" in dict(comparison_findings(study))["Cues listener"]
    assert not study.comparison["control_trusted"].item()
    assert "the control of cues" in sureness(study) and "the control of cues" in methods(study)
    assert "The chains disagree." in trust(study)[0]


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


@pytest.mark.slow
def test_run_fits_a_control_beside_each_listener_and_a_saved_fit_keeps_it(tangle, tmp_path):
    listeners = ["counts", "cues"]
    fits, table = zp.run(tangle, tmp_path, listeners=listeners, cost_functions="global", fixed=EXACT.fixed)
    assert table["control_gain"].notna().to_dict() == {"counts-recency-global": False, "cues-recency-global": True}
    assert "only its mean score" in (tmp_path / "report.html").read_text("utf-8")
    saved = zp.load(tmp_path / "fits/cues-recency-global.nc")
    assert saved.listener == "cues" and saved.choices.equals(fits["cues-recency-global"].choices)
    np.testing.assert_allclose(saved.predict(tangle)["p_zero"], saved.choices["p_zero"])
    with pytest.warns(UserWarning, match="had direct_speech, which this corpus lacks"):
        plainer = saved.predict(tangle.mentions.drop(columns=["direct_speech", "id"]).replace({"document": {"a": "z"}}))
    assert plainer["score"].notna().any()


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
