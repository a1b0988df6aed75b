from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.design.design import Design
from bayes_zp.evaluation.refitting import sample_without
from bayes_zp.evaluation.robustness import on_usual_population
from bayes_zp.report.methods import methods
from bayes_zp.report.robustness_findings import robustness_findings
from bayes_zp.report.study import Study

COLUMNS = {"role": ["Subject", "Object"], "kind": ["human", "thing"], "given": ["old", "new"], "tense": ["past", "now"]}


def test_a_prior_that_reaches_below_0_lets_the_rationality_be_negative(tangle):
    model = zp.Model(terms="rationality", priors={"rationality": "Normal(0, 1)"}, by="mood")
    assert Design.of(model, tangle).table["rationality"].domain == "real"
    assert zp.Model(terms="rationality").rows["rationality"].domain == "positive"


def test_the_baseline_without_a_listener_keeps_all_else(tangle):
    priors = {
        "decay": "Gamma(2, 2)",
        "decay_sd_mood": "HalfNormal(2)",
        "rationality": "Normal(0, 1)",
        "speed": "Normal(0, 9)",
    }
    model = zp.Model(preset="extended", cost_function="local", formula="speed", by="mood:cost,decay", priors=priors)
    speaker, rival = (Design.of(each, tangle).table for each in (model, zp.baselines(tangle, model)["no-listener"]))
    gone = {"dropping_ratio", "decay", "smoothing", "rationality", "subject_salience", "decay_sd_mood"}
    assert rival.priors == {name: prior for name, prior in speaker.priors.items() if name not in gone}
    assert rival.fixed["rationality"] == 0


@pytest.mark.parametrize(
    "by, kept",
    [("mood:decay,-smoothing", ()), ("mood:decay,-cost", ()), ("mood:-smoothing", ("mood",)), ("mood", ("mood",))],
)
def test_the_baseline_without_a_listener_pools_no_more_than_its_speaker(tangle, by, kept):
    assert zp.baselines(tangle, zp.Model(by=by))["no-listener"].by == kept


@pytest.mark.slow
def test_a_speaker_who_ignores_the_listener_is_found_to(tmp_path):
    truth = zp.simulate(3000, zp.Model(terms="role", fixed={"rationality": 0, "object_cost": 0.3, "cost": 0.5}))
    listener = {"dropping_ratio": 1, "decay": 1, "smoothing": 0.05}  # such data cannot inform these
    model = zp.Model(terms="role", priors={"rationality": "Normal(0, 1)"}, fixed=listener)
    fits = zp.fit_all(truth.corpus, {"speaker": model, "none": zp.baselines(truth.corpus, model)["no-listener"]})
    lower, upper = fits["speaker"].summary().loc["rationality", ["lower", "upper"]]
    assert -0.2 < lower < 0 < upper < 0.2 and fits["speaker"].diagnostics.trusted
    zp.write_report(fits, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "do not show that it matters" in page and "predicts about as well as none, which has none" in page


@pytest.mark.slow
def test_mandarins_dropping_ratio_reverses_among_zeros_and_pronouns(corpora, tmp_path, capsys):
    corpus, settings = zp.read(corpora / "multicast/mandarin"), {"cost_functions": "global", "robustness": True}
    zp.run(corpus, tmp_path, **settings)
    table = pd.read_csv(tmp_path / "robustness.csv")
    ratio = table[table["parameter"] == "dropping_ratio"].set_index("variant")
    assert len(ratio) == 7 and not ratio["holds"].any() and table["trusted"].all()
    assert ratio["conclusion"][["subjects only", "zero against pronoun"]].tolist() == ["below", "above"]
    narrowed = zp.fit(corpus.where("form=zero,pronoun"), loo=False).summary().loc["dropping_ratio"]
    found = ratio.loc["zero against pronoun", ["estimate", "low", "high"]].astype(float)
    np.testing.assert_allclose(found, narrowed[["median", "lower", "upper"]].astype(float), 0.08)
    assert table.query("variant == 'third person only' and parameter.str.startswith('person')")["low"].isna().all()
    assert "opposite answers, where the main fit gives none, for “dropping_ratio”" in (
        tmp_path / "report.html"
    ).read_text("utf-8")

    zp.run(corpus, tmp_path, **settings)
    assert f"reusing {tmp_path / 'robustness.csv'}" in capsys.readouterr().err
    fits, _ = zp.run(corpus, tmp_path, cost_functions="global")
    said, usual = " ".join(capsys.readouterr().err.split()), ratio.loc["later mentions, zero against pronoun"]
    assert 4 < usual["estimate"] < 6.5 and f"ratio is then {usual['estimate']:.2f} (" in said
    assert "The answer reverses" in said and "effect of distance shrinks greatly" in said
    effect = table.query("variant == 'as fitted' and parameter.str.startswith('distance')")["estimate"].iloc[-1]
    assert effect == pytest.approx(fits["counts-recency-global"].effects("distance")["difference"].iloc[-1])
    assert not (tmp_path / "robustness.csv").exists() and (tmp_path / "earlier/robustness.csv").exists()


@pytest.mark.slow
def test_a_population_says_nothing_of_what_it_cannot_tell_apart(sample):
    table = zp.robustness(zp.fit(sample, zp.Model(terms="first_mention", formula="role"), loo=False))
    unknown = table[table["conclusion"] == "cannot be estimated"].groupby("variant")["parameter"].agg(set)
    assert unknown["subjects only"] == {"cost", "role[subject]", "role: object against subject"}
    assert unknown["without first mentions"] == {"first_mention_cost"}
    wide, own = (
        table[(table["variant"] == x) & (table["parameter"] == "smoothing")] for x in ("wider priors", "as fitted")
    )
    assert wide["low"].item() < own["low"].item() / 1.2


def test_the_findings_follow_from_the_table():
    conclusions = {"a": "above above", "b": "unclear below above", "c": "below unclear", "d": "unclear unclear"}
    rows = [
        {"parameter": name, "conclusion": each, "variant": f"v{number}", "trusted": number < 2}
        for name, listed in conclusions.items()
        for number, each in enumerate(listed.split())
    ]
    table = pd.DataFrame(rows).assign(kind="parameter", estimate=2, low=1, high=3, neutral=1, choices=9, holds=True)
    found = dict(robustness_findings(table))
    assert found["Holds throughout"] == "a is above 1." and found["Never clear"] == "d."
    assert found["Reverses"].startswith("b is") and found["Clear only in some"].startswith("c is")
    assert "v2" in found["In doubt"]


@pytest.mark.slow
def test_an_effect_that_a_population_confounds_with_another_is_not_estimated():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice(levels, 900) for name, levels in COLUMNS.items()})
    table["given"] = table["given"].mask(
        table["role"] == "Subject", table["kind"].map({"human": "old", "thing": "new"})
    )
    table["form"] = np.where(rng.random(900) < np.where(table["kind"] == "human", 0.7, 0.2), "zero", "pronoun")
    found = zp.robustness(zp.fit(table, zp.Model(formula=" + ".join(COLUMNS)), loo=False))
    assert found["variant"].unique().tolist() == ["as fitted", "subjects only", "wider priors"]
    subjects = found[found["variant"] == "subjects only"].dropna(subset="estimate")
    assert subjects["parameter"].str.startswith("tense").tolist() == [True, True]
    assert found.loc[found["parameter"].str.startswith("kind"), "holds"].all()


def test_a_coefficient_named_like_a_listeners_parameter_keeps_its_prior(tangle):
    corpus = zp.read(tangle.mentions.assign(trustworthiness=tangle.mentions["speed"]))
    model = zp.Model(formula="trustworthiness", priors={"trustworthiness": "Normal(0, 0.1)"})
    assert list(zp.baselines(corpus, model)["no-listener"].priors) == ["trustworthiness"]


@pytest.mark.filterwarnings("ignore::bayes_zp.UntrustedFitWarning", "ignore::bayes_zp.UnreliableLooWarning")
def test_refits_keep_the_users_settings_and_the_methods_own_up_to_every_run(sample, monkeypatch):
    fit = zp.fit(sample, draws=25, warmup=25, target_accept=0.95, kfold=2, refits=0)
    assert fit.diagnostics.r_hat >= max(fold["r_hat"] for fold in fit.about["folds"])
    assert fit.diagnostics.ess_bulk <= min(fold["ess_bulk"] for fold in fit.about["folds"])
    monkeypatch.setattr("bayes_zp.evaluation.robustness.sample_without", spy := Mock(wraps=sample_without))
    table = on_usual_population(fit, device="cpu", progress=False)
    assert [spy.call_args.args[2][name] for name in ("warmup", "target_accept")] == [25, 0.95]
    paragraph = methods(Study({"a": replace(fit, about=fit.about | {"runs": 3})}, robustness=table))
    assert "discarded 2 runs" in paragraph and "for a and the variant “later mentions, zero" in paragraph
