import warnings
from dataclasses import replace

import arviz_stats
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import bayes_zp as zp
from bayes_zp.design.design import Design
from bayes_zp.evaluation.baselines import is_baseline
from bayes_zp.evaluation.comparison import clustered_multiple, standard_errors, verdict_of
from bayes_zp.evaluation.refitting import folds_of, held_out_scores, sample_without
from bayes_zp.settings import completed
from literal import RANK, fast_probabilities, seen_by


def test_loo_is_arvizs(fitted):
    theirs = arviz_stats.loo(fitted.to_arviz(), pointwise=True)
    np.testing.assert_allclose(fitted.choices["elpd"], theirs.elpd_i, atol=1e-5)
    np.testing.assert_allclose(fitted.choices["pareto_k"], theirs.pareto_k, atol=0.02)
    # ArviZ 1.3 divides the variance by n - 1, as we and R's loo do, and ArviZ 0.8 by n.
    se = float(np.sqrt(theirs.elpd_i.size * theirs.elpd_i.var(ddof=1)))
    assert zp.compare([fitted]).iloc[0][["elpd", "se"]].tolist() == pytest.approx([theirs.elpd, se], abs=0.001)


def test_differences_are_from_the_best_and_paired_by_id(fitted, fixed_fit):
    poor = fixed_fit(fixed={"cost": 20})
    elsewhere = fitted.choices[["id", "elpd"]].assign(elpd=lambda table: table["elpd"] - 0.001)[::-1]
    table = zp.compare({"poor": poor, "good": fitted}, external={"brms": elsewhere})
    gaps = poor.choices["elpd"] - fitted.choices["elpd"]
    assert table["model"].tolist() == ["good", "brms", "poor"]
    assert table["verdict"].tolist() == ["best", "within noise", "worse"]
    assert table["elpd_diff"].tolist() == pytest.approx([0, -0.001 * len(gaps), gaps.sum()])
    assert table["dse"].tolist() == pytest.approx([0, 0, np.sqrt(len(gaps) * gaps.var())], abs=1e-9)


def test_a_classifiers_scores_are_scikit_learns(fitted):
    zero = fitted.choices["form"] == "zero"
    said = (np.exp(fitted.choices["elpd"]) > 0.5) == zero
    theirs = [
        score(zero, said) for score in (metrics.accuracy_score, metrics.balanced_accuracy_score, metrics.f1_score)
    ]
    assert len({*theirs}) == 3
    assert zp.compare([fitted]).iloc[0][["accuracy", "balanced_accuracy", "zero_f1"]].tolist() == pytest.approx(theirs)


def test_clustered_errors_grow_when_documents_differ():
    plain, clustered = standard_errors(np.repeat([1.0, -1.0], 50), np.repeat([0, 1], 50))
    assert (plain, clustered) == pytest.approx((100 / 99**0.5, 100))
    assert verdict_of(-50, plain, clustered, np.repeat([0, 1], 50)) == "worse on these texts"


def test_the_clustered_error_and_its_degrees_of_freedom_are_cr2s():
    """The matrices of Bell and McCaffrey (2002), for a regression on a constant."""
    documents = np.repeat(range(5), [40, 3, 9, 1, 17])
    values, size = np.random.default_rng(0).normal(size=len(documents)) + documents, len(documents)
    residual_maker, columns = np.eye(size) - 1 / size, []
    for rows in (documents == each for each in range(5)):
        eigenvalues, axes = np.linalg.eigh(residual_maker[np.ix_(rows, rows)])
        columns.append(residual_maker[:, rows] @ (axes / np.sqrt(eigenvalues) @ axes.T).sum(1))
    columns = np.array(columns)
    assert standard_errors(values, documents)[1] == pytest.approx(np.linalg.norm(columns @ values))
    spectrum = np.linalg.eigvalsh(columns @ columns.T)
    assert clustered_multiple(documents) == pytest.approx(stats.t.ppf(0.975, spectrum.sum() ** 2 / (spectrum**2).sum()))


def test_unequal_documents_are_not_called_worse_too_often():
    rng, documents, trials = np.random.default_rng(0), np.repeat(range(8), [400, 120, 60, 40, 30, 20, 20, 10]), 4000
    gaps = rng.normal(size=(trials, len(documents))) + 0.2 * rng.normal(size=(trials, 8))[:, documents]
    errors = np.array([standard_errors(each, documents)[1] for each in gaps])
    false_alarms = np.mean(np.abs(gaps.sum(1)) > clustered_multiple(documents) * errors)
    assert 0.02 < false_alarms < 0.05 + 3 * (0.05 * 0.95 / trials) ** 0.5


def test_few_documents_get_a_warning(tangle, fixed_fit):
    with pytest.warns(UserWarning, match="cannot show whether a gap holds for other texts"):
        zp.compare({"a": fixed_fit(tangle), "b": fixed_fit(tangle, fixed={"cost": 2})})
    with warnings.catch_warnings(action="error"):
        zp.compare([fixed_fit(tangle)])  # nothing is compared


def test_different_choices_are_refused(sample, fixed_fit):
    with pytest.raises(zp.InputError, match="different choices"):
        zp.compare({"all": fixed_fit(), "subjects": fixed_fit(sample.where("role=subject"))})


def test_predicting_beyond_the_fitted_subset_warns(sample, fixed_fit):
    with pytest.warns(UserWarning, match="choices where role=subject"):
        fixed_fit(sample.where("role=subject")).predict(sample)


def test_folds_deal_each_languages_documents_in_turn():
    choices = pd.DataFrame({"document": list("cabbed"), "language": list("xxxxyy")})
    assert folds_of(choices, 2).tolist() == [0, 0, 1, 1, 1, 0]


def test_a_fold_never_sees_its_own_outcomes(sample):
    """With a global cost, forms enter no history, so turning all held-out ones must mirror their scores."""
    design = Design.of(zp.Model(), sample)
    held, table = folds_of(sample.choices, 3) == 0, sample.mentions.drop(columns="length")
    rows = sample.choices.index[held]
    table.loc[rows, "form"] = np.where(table.loc[rows, "form"] == "zero", "name", "zero")
    turned = seen_by(design, zp.read(table))

    def scores(design):
        settings = completed(draws=100)
        posterior = sample_without(design, held, settings, "")
        return held_out_scores(replace(design, observed=~held), posterior)[0]["elpd"]

    one, other = scores(design), scores(turned)
    np.testing.assert_allclose(np.exp(one) + np.exp(other), 1)


@pytest.mark.slow
def test_kfold_stands_beside_loo(sample, fitted):
    fit = zp.fit(sample, kfold=2)
    assert fit.choices.groupby("document")["fold"].nunique().max() == 1
    table = zp.compare({"folded": fit, "plain": fitted})
    assert table.loc["folded", "kfold_elpd"] == pytest.approx(fit.choices["kfold_elpd"].sum())
    assert table.loc["folded", "kfold_log_loss"] == pytest.approx(table.loc["folded", "log_loss"], abs=0.03)
    assert np.isnan(table.loc["plain", "kfold_elpd"])


@pytest.mark.slow
def test_the_rule_baseline_finds_its_two_error_rates(sample):
    models = zp.baselines(sample)
    assert list(models) == ["base-rate", "rule", "paper-values", "regression", "no-listener"]
    assert all(map(is_baseline, models.values())) and not is_baseline(zp.Model(preset="extended"))
    fit = zp.fit(sample, models["rule"])
    choices = fit.choices
    assert zp.compare([fit])["calibration_error"].iloc[0] < 0.01
    rates = (choices["form"] == "zero").groupby(choices["p_zero"].round(9)).mean()
    assert len(rates) == 2
    np.testing.assert_allclose(rates.index, rates, atol=0.01)


def test_the_regression_baselines_predictors_have_their_literal_values(tangle):
    model, rows = zp.baselines(tangle)["regression"], list(tangle.mentions.itertuples())
    design = Design.of(model, tangle)
    features = design.arrays.matrix.values
    found = pd.DataFrame({name: design.grid.from_grid(features[:, i]) for i, name in enumerate(design.table.factors)})

    def literal(choice):
        history = [row for row in rows if row.document == choice.document and row.position < choice.position]
        own = [row for row in history if row.referent == choice.referent]
        last = max(own, key=lambda row: (row.position, RANK[row.role]), default=None)
        near = last is not None and choice.sentence - last.sentence <= 1
        sums = {
            "own": own,
            "subject": [row for row in own if row.role == "subject"],
            "participants": [row for row in history if row not in own and row.participant],
            "others": [row for row in history if row not in own and not row.participant],
        }
        return {
            "log_distance": np.log(max(choice.sentence - last.sentence, 1)) if last else 0,
            "in_last_sentence": near,
            "log_count": np.log(1 + len(own)) / 2,
            "after_subject": last is not None and last.role == "subject",
            "after_object": last is not None and last.role == "object",
            "log_local_length": np.log(np.mean([row.length for row in own if row.form != "zero"] or [1.5])),
            "object_in_last_sentence": near and choice.role == "object",
            "participant_in_last_sentence": near and choice.participant,
        } | {
            f"log_{reach}_{name}": np.log(0.1 + sum(np.exp((row.sentence - choice.sentence) / decay) for row in some))
            / 2
            for name, some in sums.items()
            for reach, decay in (("recent", 1), ("longer", 4))
        }

    expected = pd.DataFrame([literal(row) for row in rows if row.choice]).astype(float)
    np.testing.assert_allclose(found[expected.columns], expected, atol=1e-9)

    # It is a logistic regression on those columns, with log cost for its intercept.
    slopes = pd.Series(np.random.default_rng(0).normal(0, 0.3, found.shape[1]), found.columns)
    p_zero = fast_probabilities(tangle, model, {**np.exp(slopes), "cost": 0.7})[:, 0]
    np.testing.assert_allclose(np.log(p_zero / (1 - p_zero)), np.log(0.7) + found @ slopes, atol=1e-9)


def test_the_margin_of_four_forms_compares_with_binary_models(fixed_fit):
    fit = fixed_fit(outcome="form", fixed={"pronoun_cost": 1, "name_cost": 2, "new_name_cost": 3})
    choices = fit.choices
    np.testing.assert_allclose(choices[["p_zero", "p_pronoun", "p_name", "p_description"]].sum(axis=1), 1)
    margin = np.log(choices["p_zero"].where(choices["form"] == "zero", 1 - choices["p_zero"])).sum()
    row = zp.compare({"form": fit, "binary": fixed_fit()}).loc["form"]
    assert row["elpd"] == pytest.approx(margin) and row["elpd_form"] < margin
