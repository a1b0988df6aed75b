"""A speaker that the user writes is a model like any other."""

import math

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.design.design import Design
from bayes_zp.report.methods import methods
from bayes_zp.report.study import Study
from literal import VALUES, fast_probabilities

FIXED = {"dropping_ratio": 0.5, "decay": 1.0, "cost": 1.0, "smoothing": 0.05}
CUT = {"cost": 1.0, "steep": 2.0, "cut": 0.3}


def wary(choices, salience, dropping_ratio, cost, ambiguity):
    """An overt form can be misunderstood too."""
    own = jnp.where(choices.participant, 1, dropping_ratio) * salience.own
    zero = own / (own + salience.participants + dropping_ratio * salience.others)
    overt = 1 - ambiguity * (1 - zero)
    return jnp.log(zero / overt * cost * (choices.mean_length + 1))


def threshold(choices, salience, cost, steep, cut):
    """McDonald's speaker drops once the score passes a cut."""
    return jnp.log(cost) + steep * jnp.tanh(jnp.nan_to_num(choices.score) - cut)


def by_mood(choices, salience, cost):
    return jnp.zeros_like(salience.own) + cost * choices.columns["mood"]["asks"] - choices.columns["speed"]


def in_logs(choices, salience, dropping_ratio, overt_cost):
    """The paper's speaker, with a sum as its last step."""
    own = jnp.where(choices.participant, 1, dropping_ratio) * salience.own
    return jnp.log(own) - jnp.log(own + salience.participants + dropping_ratio * salience.others) + jnp.log(overt_cost)


@pytest.mark.parametrize(
    "arguments",
    [{}, {"cost_function": "centering", "salience": "power"}, {"terms": ["role", "subject_salience"]}],
    ids=str,
)
def test_the_papers_speaker_as_a_function_gives_the_built_in_probabilities(tangle, arguments):
    expected = fast_probabilities(tangle, zp.Model(**arguments), VALUES)
    np.testing.assert_allclose(
        fast_probabilities(tangle, zp.Model(speaker=in_logs, **arguments), VALUES), expected, 1e-9
    )


def test_a_new_parameter_does_what_the_function_says(tangle, fixed_fit):
    paper, own = fixed_fit(tangle).choices, fixed_fit(tangle, speaker=wary, fixed={"ambiguity": 0.4}).choices
    odds = paper["L"] / (1 - 0.4 * (1 - paper["L"])) * paper["C"]
    np.testing.assert_allclose(own["p_zero"], odds / (1 + odds), 1e-9)


def test_a_speaker_may_show_its_steps_and_choose_among_four_forms(tangle):
    def three(choices, salience, bias):
        return {"zero": bias + jnp.log(salience.own), "pronoun": jnp.log(2.0), "name": 0.0, "own": salience.own}

    model = zp.Model(speaker=three, outcome="form", fixed={"bias": 0, "decay": 1, "smoothing": 0.05})
    found = zp.fit(tangle, model).choices
    np.testing.assert_allclose(found["p_pronoun"], 2 / (found["own"] + 4), 1e-9)


@pytest.mark.parametrize(
    "body, message",
    [
        (lambda choices, salience: None, "must return a number for each choice, but it returns nothing"),
        (lambda choices, salience: "zero", "it returns a str"),
        (lambda choices, salience: (salience.own, salience.own), "it returns a tuple"),
        (lambda choices, salience: salience.own.ravel(), r"returns the shape \(64,\)"),
        (lambda choices, salience: salience.own[:, :1], r"returns the shape \(2, 1\)"),
        (lambda choices, salience: salience.own.sum(), "from that choice alone"),
        (lambda choices, salience: salience.own - salience.own.mean(), "from that choice alone"),
        (lambda choices, salience: {"L": salience.own}, "it lacks zero"),
        (lambda choices, salience: 1.0 * (choices.form == 0), "reads form, which a speaker does not know"),
        (lambda choices, salience: np.log(salience.own), "use jax.numpy"),
        (lambda choices, salience: 1.0 if choices.subject[0, 0] else 0.0, "in place of if"),
        (lambda choices, salience: jnp.log(salience.own - 0.1), "gives no number for the choice 'a:"),
        (lambda choices, salience: jnp.log(choices.score * salience.own), "depends on choices.score"),
        (lambda choices, salience: 1.0 if choices.subject else 0.0, "jnp.where in place of if"),
        (lambda choices, salience: choices.subject and choices.named, "jnp.where in place of if"),
        (lambda choices, salience: min(choices.distance, 5), "jnp.where in place of if"),
        (lambda choices, salience: math.log(salience.own), "use jax.numpy"),
    ],
)
@pytest.mark.parametrize("fixed", [{"decay": 1, "smoothing": 0.05}, {"decay": 1}], ids=["fixed", "sampled"])
def test_a_wrong_function_is_named(tangle, body, message, fixed):
    def mine(choices, salience):
        return body(choices, salience)

    with pytest.raises(zp.InputError, match=message) as raised:
        zp.fit(tangle, zp.Model(speaker=mine, fixed=fixed))
    assert "mine" in str(raised.value)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"speaker": wary}, "wary's ambiguity needs a prior"),
        ({"speaker": lambda choices, cost: cost}, "must take choices and salience first"),
        ({"speaker": wary, "fixed": {"ambiguity": 0}, "cost_function": "local"}, "no argument overt_cost"),
        ({"speaker": in_logs, "terms": "floor"}, "needs a speaker that has the argument listener_floor"),
        ({"speaker": in_logs, "priors": {"rationality": "Normal(0, 1)"}}, "no parameter 'rationality'"),
        ({"speaker": wary, "priors": {"ambiguty": "Beta(1, 1)"}}, "you gave one for ambiguty"),
        ({"speaker": lambda choices, salience, cost, trust: cost * salience.own}, "never reads its argument trust"),
        ({"speaker": threshold, "fixed": CUT | {"decay": 1}}, "no parameter 'decay'"),
        ({"speaker": threshold, "fixed": CUT, "salience": "power"}, "never reads one"),
        ({"speaker": threshold, "fixed": CUT, "terms": "subject_salience"}, "needs a speaker that reads the salience"),
        ({"speaker": "wary"}, "unknown speaker 'wary'"),
    ],
)
def test_what_the_function_would_not_use_or_lacks_is_refused(arguments, message):
    with pytest.raises(zp.InputError, match=message):
        zp.Model(**arguments)


def test_a_preset_adds_only_the_terms_that_the_speaker_can_use():
    assert {*zp.Model(preset="full").terms} - {*zp.Model(speaker=in_logs, preset="full").terms} == {
        "rationality",
        "floor",
    }


def test_scores_that_a_speaker_never_reads_get_a_note(tangle, fixed_fit):
    def scored(choices, salience, cost, trust):
        return jnp.log(cost * (trust * choices.score + (1 - trust) * salience.own))

    scores = pd.Series(0.5, tangle.choices["id"])
    assert "in_logs never reads choices.score" in str(fixed_fit(tangle, scores, speaker=in_logs))
    assert "never reads" not in str(
        fixed_fit(tangle, scores, speaker=scored, fixed={"trust": 0.5, "dropping_ratio": None})
    )


def test_a_speaker_that_needs_scores_is_refused_without_them(tangle):
    model, scores = zp.Model(speaker=threshold, fixed=CUT), pd.Series(0.8, tangle.choices["id"])
    for each in (model, zp.Model(speaker=lambda choices, salience: jnp.log(choices.score))):
        with pytest.raises(zp.InputError, match=r"depends on choices\.score"):
            zp.fit(tangle, each)
    made = zp.simulate(200, zp.fit(tangle, model, scores=scores)).corpus
    with pytest.raises(zp.InputError, match=r"scores=corpus\.choices"):
        zp.fit(made, model)
    np.testing.assert_allclose(
        zp.fit(made, model, scores=made.choices).choices["p_zero"], 1 / (1 + np.exp(-2 * np.tanh(0.5)))
    )


def test_a_speaker_that_can_do_without_scores_gets_a_note(tangle):
    def either(choices, salience):
        return jnp.log(jnp.where(jnp.isnan(choices.score), salience.own, choices.score))

    fit = zp.fit(tangle, zp.Model(speaker=either, fixed={"decay": 1, "smoothing": 0.05}))
    assert "either reads choices.score, but this fit has no scores" in str(fit)


def test_a_speaker_that_reads_no_salience_has_none(tangle, tmp_path):
    model = zp.Model(speaker=by_mood, columns=["mood", "speed"], fixed={"cost": 2})
    zp.fit(tangle, model).save(tmp_path / "fit.nc")
    fit, choices = zp.load(tmp_path / "fit.nc"), tangle.choices
    np.testing.assert_allclose(
        fit.choices["p_zero"], 1 / (1 + np.exp(choices["speed"] - 2 * (choices["mood"] == "asks")))
    )
    assert list(fit.parameters.index) == ["cost"] and fit.parameters.loc["cost", "label"] == "cost"
    text = f"{model} {fit.model} {methods(Study({'mine': fit}))}"
    assert not [word for word in ("decay", "smoothing", "recency", "Chen", "listener") if word in text]
    assert "subject_salience" not in model.replace(preset="extended").rows
    with pytest.raises(zp.InputError, match="reads no salience"):
        zp.fit(tangle, zp.Model(speaker=lambda choices, salience: 1.0 * choices.subject)).resolve(tangle)


def test_run_fits_such_a_speaker_once_and_reports_its_listener(tangle, tmp_path):
    scores = pd.Series(np.linspace(0, 1, len(tangle.choices)), tangle.choices["id"])
    fits, _ = zp.run(tangle, tmp_path, speakers=threshold, saliences=["recency", "power"], scores=scores, fixed=CUT)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert list(fits) == ["supplied-threshold"] and "The model had the supplied listener." in page
    assert "threshold, McDonald" in page and "builds in" not in page
    with pytest.raises(zp.InputError, match="you gave one for stee,"):
        zp.run(tangle, tmp_path, speakers=threshold, scores=scores, fixed={"stee": 1, "cut": 0.5})


def test_a_misspelt_level_gets_the_levels(tangle):
    model = zp.Model(speaker=lambda choices, salience: choices.columns["mood"]["Asks"], columns="mood")
    with pytest.raises(zp.InputError, match="mood has no level 'Asks'; its levels are asks, orders, tells"):
        zp.fit(tangle, model)


@pytest.mark.parametrize("formula, speed", [(None, "cost_speed"), ("speed", "speed")])
def test_the_regression_baseline_gets_the_columns_that_the_speaker_reads(tangle, formula, speed):
    rival = zp.baselines(tangle, zp.Model(speaker=by_mood, columns=["mood", "speed"], formula=formula))["regression"]
    features = Design.of(rival, tangle).features()
    assert [name for name in features if "speed" in name] == [speed]
    assert np.corrcoef(features[speed], tangle.choices["speed"])[0, 1] == pytest.approx(1)
    assert len([name for name in features if name.startswith("cost_mood_")]) == 2


def test_the_regression_is_the_same_model_with_and_without_chains(tangle):
    arguments = {"formula": "speed", "fixed": {"Intercept": -1, "speed": 0.5}}
    tokens = zp.fit(zp.read(tangle.choices[["form", "speed"]]), zp.Model(**arguments))
    chained = zp.fit(tangle, zp.Model(speaker="regression", **arguments))
    np.testing.assert_allclose(chained.choices["p_zero"], tokens.choices["p_zero"])
    np.testing.assert_allclose(chained.choices["p_zero"], 1 / (1 + np.exp(1 - 0.5 * tangle.choices["speed"])))


@pytest.mark.slow
def test_the_papers_speaker_as_a_function_gives_the_built_in_posterior(sample, fitted):
    own = zp.fit(sample, zp.Model(speaker=in_logs), seed=1)
    one, other = own.summary(), fitted.summary()
    assert ((one["mean"] - other["mean"]).abs() < 4 * np.hypot(one["mcse_mean"], other["mcse_mean"])).all()
    assert own.choices["elpd"].sum() == pytest.approx(fitted.choices["elpd"].sum(), abs=0.3)


@pytest.mark.slow
def test_a_simulated_ambiguity_is_recovered():
    truth = zp.simulate(8000, zp.Model(speaker=wary, fixed=FIXED | {"ambiguity": 0.7}), seed=1)
    model = zp.Model(speaker=wary, priors={"ambiguity": "Beta(1, 1)"})
    found = zp.fit(truth.corpus, model, mean_length=truth.mean_length, loo=False).summary().loc["ambiguity"]
    assert abs(found["mean"] - 0.7) < 3 * found["sd"] < 0.3


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayes_zp.UntrustedFitWarning")
def test_folds_groups_a_formula_effects_saving_and_the_report_all_take_it(sample, tmp_path):
    arguments = {"priors": {"ambiguity": "Beta(1, 1)"}, "formula": "role", "by": "document:cost", "kfold": 2}
    fits, comparison = zp.run(
        sample, tmp_path, speakers=["paper", wary], cost_functions="global", draws=150, **arguments
    )
    assert list(fits) == ["counts-recency-global", "counts-recency-wary"] and comparison["kfold_elpd"].notna().all()

    fit = zp.fit(sample, zp.Model(speaker=wary, priors=arguments["priors"], formula="role", by="genre"), draws=150)
    assert 0 < fit.posterior["ambiguity_by_genre"].min() < fit.posterior["ambiguity_by_genre"].max() < 1
    assert fit.effects("role")["difference"].abs().max() > 0.01 and len(fit.resolve(sample)) > 245
    assert "ambiguity" in zp.simulate(900, fit).parameters
    fit.save(tmp_path / "wary.nc")
    bare, whole = zp.load(tmp_path / "wary.nc"), zp.load(tmp_path / "wary.nc", speaker=wary)
    pd.testing.assert_frame_equal(whole.effects("role"), fit.effects("role"))
    with pytest.raises(zp.InputError, match=r"load\(path, speaker=wary\)"):
        bare.predict(sample)
    for each in (bare, whole):
        zp.write_report(each, tmp_path / "wary.html")
        page = (tmp_path / "wary.html").read_text("utf-8")
        assert "your own speaker, wary: an overt form can be misunderstood too." in page and "Ambiguity" in page
        assert "Rational Speech Acts speaker of" not in page and "global cost function" not in page
