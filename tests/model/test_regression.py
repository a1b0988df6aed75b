"""A token table's model is a mixed logistic regression, and must agree with one."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from tokens import FORMULA, PRIORS, tokens_of

import bayes_zp as zp


@pytest.fixture(scope="module")
def tokens():
    rng, size = np.random.default_rng(0), 1500
    table = pd.DataFrame(
        {"id": range(size), "year": rng.integers(1950, 2020, size), "score": rng.uniform(0.02, 1, size)}
    )
    table["frequency"], table["tense"] = rng.exponential(30_000, size), rng.choice(["past", "present"], size)
    odds = 0.02 * (table["year"] - 1980) - table["frequency"] / 60_000 + (table["tense"] == "past")
    return table.assign(form=np.where(rng.random(size) < expit(odds + 0.7 * np.log(table["score"])), "zero", "overt"))


@pytest.fixture(scope="module")
def regression(tokens):
    return zp.fit(tokens, zp.Model(formula="year + frequency + tense"), scores=tokens[["id", "score"]])


@pytest.mark.slow
def test_it_matches_maximum_likelihood_on_numbers_of_any_size(tokens, regression):
    columns = tokens[["year", "frequency"]].assign(tense=tokens["tense"] == "present", score=np.log(tokens["score"]))
    columns = columns.astype(float)
    assert regression.to_arviz(pointwise=False)["prior_predictive"]["drop_rate"].notnull().all()
    classical = LogisticRegression(C=1e12, tol=1e-10).fit(
        (columns - columns.mean()) / columns.std(), tokens["form"] == "zero"
    )
    slopes = classical.coef_[0] / columns.std()
    summary = regression.summary().loc[["Intercept", "year", "frequency", "tense[present]", "rationality"]]
    gaps = (summary["mean"] - [classical.intercept_[0] - slopes @ columns.mean(), *slopes]) / summary["sd"]
    assert regression.diagnostics.trusted and gaps.abs().max() < 0.15


@pytest.mark.slow
def test_its_effects_and_predictions_are_the_literal_ones(tokens, regression, tmp_path):
    regression.save(tmp_path / "fit.nc")
    fit, draws = zp.load(tmp_path / "fit.nc"), regression.to_frame()
    columns = tokens.assign(Intercept=1, rationality=np.log(tokens["score"]))
    names = ["Intercept", "year", "frequency", "rationality"]
    past = draws[names].to_numpy() @ columns[names].to_numpy().T
    present = past + draws[["tense[present]"]].to_numpy()
    gaps = (expit(present) - expit(past)).mean(1)
    found = fit.effects("tense").iloc[1][["difference", "difference_low", "difference_high"]]
    np.testing.assert_allclose(found.astype(float), [gaps.mean(), *np.quantile(gaps, (0.025, 0.975))])
    new = tokens.assign(tense="present", form=tokens["form"].to_numpy()[::-1])
    np.testing.assert_allclose(fit.predict(new, new[["id", "score"]])["p_zero"], expit(present).mean(0))


def test_a_score_of_0_is_refused(tokens):
    with pytest.raises(zp.InputError, match="that of '0' is empty or 0"):
        zp.fit(tokens, scores=tokens[["id", "score"]].replace(tokens["score"][0], 0))


@pytest.mark.slow
def test_its_report_speaks_of_no_speaker(regression, tmp_path):
    zp.write_report(regression, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "where tense is" in page and "It matters: a zero is likelier" in page and "logistic regression" in page
    assert not [word for word in ("salience", "Dropping ratio", "neural", "Rational Speech") if word in page]


# From benchmarks/tokens.R, on the table of benchmarks/tokens.py: the posterior mean, standard deviation and Monte
# Carlo error of brms 2.23.0 under the same priors, and then the estimate of lme4 2.0-6.
FROM_R = {
    "Intercept": (0.0611, 0.4464, 0.0104, 0.0493),
    "role[subject]": (0.6883, 0.5070, 0.0108, 0.7238),
    "animacy[nonhuman]": (0.3761, 0.0932, 0.0011, 0.3815),
    "log(distance + 1)": (-0.9574, 0.0363, 0.0004, -0.9573),
    "role[subject]:animacy[nonhuman]": (-1.1076, 0.1234, 0.0014, -1.1141),
    "Intercept_sd_language": (1.3381, 0.2943, 0.0049, 1.257),
    "role[subject]_sd_language": (1.5815, 0.3302, 0.0053, 1.530),
    "cor(Intercept, role[subject] | language)": (-0.2810, 0.2379, 0.0041, -0.474),
}


@pytest.mark.slow
def test_ten_languages_agree_with_brms_and_lme4_and_their_effects_with_a_loop(corpora):
    table = tokens_of(zp.read(corpora / "multicast"))
    fit = zp.fit(table, zp.Model(formula=FORMULA, priors=PRIORS), loo=False)
    theirs = pd.DataFrame(FROM_R, ["mean", "sd", "mcse", "lme4"]).T
    ours = fit.summary().loc[theirs.index]
    assert len(table) == 14_552 and fit.diagnostics.trusted
    assert ((ours["mean"] - theirs["mean"]).abs() < 3.5 * np.hypot(ours["mcse_mean"], theirs["mcse"])).all()
    np.testing.assert_allclose(ours["sd"], theirs["sd"], 0.07)
    assert ((ours["mean"] - theirs["lme4"]).abs() < 0.1 * ours["sd"])[:5].all()

    own, gaps = table[table["language"] == "jinghpaw"], []
    nonhuman, distance = (own["animacy"] == "nonhuman").to_numpy(), np.log1p(own["distance"].to_numpy(float))
    for draw in fit.to_frame().to_dict("records"):
        as_object = draw["Intercept_by_language[jinghpaw]"] + draw["animacy[nonhuman]"] * nonhuman
        as_object += draw["log(distance + 1)"] * distance
        more = draw["role[subject]_by_language[jinghpaw]"] + draw["role[subject]:animacy[nonhuman]"] * nonhuman
        gaps.append(expit(as_object + more).mean() - expit(as_object).mean())
    found = fit.effects("role", "language").query("group == 'jinghpaw' and level == 'subject'")
    expected = [np.mean(gaps), *np.quantile(gaps, (0.025, 0.975))]
    np.testing.assert_allclose(found[["difference", "difference_low", "difference_high"]].iloc[0], expected)
