import numpy as np
import pandas as pd
import pytest
from calibration import ranks, uniformity

import bayes_zp as zp
from bayes_zp.design.design import Design
from bayes_zp.results.generation import discourse, draw_forms
from literal import VALUES, seen_by, slow_probabilities


def test_forms_are_those_of_drawing_one_by_one():
    model, rng = zp.Model(terms="priming"), np.random.default_rng(0)
    overt, uniform = zp.read(discourse(40, rng).assign(length=1)), rng.random(40)
    table = overt.mentions.copy()
    for number, row in enumerate(overt.choices.index):
        if uniform[number] < slow_probabilities(zp.read(table), model, VALUES)[number, 0]:
            table.loc[row, ["form", "length"]] = "zero", 0

    design = Design.of(model, zp.read(table))
    truth = {name: np.array([VALUES[name]]) for name in design.table.priors}
    drawn, _ = draw_forms(seen_by(design, overt), truth, uniform)
    assert drawn.mentions["form"].tolist() == table["form"].tolist()
    assert 5 < (table["form"] == "zero").sum() < 35


def test_discourses_vary_in_length_and_their_referents_recur():
    corpus = zp.simulate(2000, seed=1).corpus
    sizes = corpus.choices.groupby("document").size()
    assert len(corpus.choices) == 2000 and sizes.max() > 4 * sizes.min()
    assert 0.5 < (~corpus.choices["first_mention"]).mean() < 0.95
    assert corpus.mentions.equals(zp.simulate(2000, seed=1).corpus.mentions)


@pytest.mark.parametrize("wrong_length, replications, calibrated", [(1, 24, True), (3, 10, False)])
@pytest.mark.slow
def test_simulation_based_calibration_passes_unless_the_likelihood_is_broken(wrong_length, replications, calibrated):
    found = (ranks(zp.Model(), seed, 400, wrong_length) for seed in range(replications))
    assert uniformity(pd.DataFrame(filter(None, found)))["within_bands"].all() == calibrated


def test_a_fit_gives_texts_like_its_own_with_forms_from_its_posterior(fitted):
    first, second = (zp.simulate(7000, fitted, seed=seed) for seed in (0, 1))
    choices, pilot = first.corpus.choices, fitted.corpus.choices
    assert len(choices) == 7000 and choices["id"].is_unique and choices["document"].nunique() > 110
    assert first.parameters["decay"] != second.parameters["decay"]
    assert first.parameters["decay"] in fitted.posterior["decay"]
    same = choices.merge(pilot, left_on=choices["id"].str.partition("#")[0], right_on="id", suffixes=("", "_pilot"))
    assert same["referent"].equals(same["referent_pilot"]) and same["distance"].equals(same["distance_pilot"])
    assert 0.1 < ((same["form"] == "zero") != (same["form_pilot"] == "zero")).mean() < 0.4
    assert ((choices["form"] == "zero") == (choices["length"] == 0)).all()

    truth = zp.Model(fixed=first.parameters)
    again = zp.fit(first.corpus, truth, mean_length=first.mean_length).choices
    assert again["elpd"].sum() == pytest.approx(first.log_likelihood, abs=0.1)
    zeros, spread = (again["form"] == "zero").sum(), np.sqrt((again["p_zero"] * (1 - again["p_zero"])).sum())
    assert abs(zeros - again["p_zero"].sum()) < 3 * spread


def test_a_fit_with_scores_or_of_tokens_simulates_too(tangle, fixed_fit):
    scores = tangle.choices[["id"]].assign(score=np.linspace(0.01, 0.99, len(tangle.choices)))
    made = zp.simulate(2000, fixed_fit(tangle, scores, fixed={"trust": 1})).corpus.choices
    assert (made["form"] == "zero").groupby(made["score"] > 0.5).mean().diff()[True] > 0.15

    model = zp.Model(formula="speed", fixed={"Intercept": 0, "speed": 9})
    made = zp.simulate(500, zp.fit(zp.read(tangle.choices[["form", "speed"]]), model)).corpus.choices
    assert len(made) == 500 and ((made["form"] == "zero") == (made["speed"] > 0)).mean() > 0.9


def test_a_simulated_overt_form_does_not_tell_the_pilots_outcome(sample, fixed_fit):
    made, pilot = zp.simulate(20_000, fixed_fit(fixed={"cost": 1e-9})).corpus.choices, sample.choices
    was_zero = made["id"].str.partition("#")[0].isin(pilot.loc[pilot["form"] == "zero", "id"])
    alike, donors = (
        (each["distance"] == 1) & ~each["participant"] & (each["form"] != "zero") for each in (made, pilot)
    )
    shares = (made["form"] == "pronoun")[alike].groupby(was_zero).mean()
    assert shares.tolist() == pytest.approx([(pilot["form"] == "pronoun")[donors].mean()] * 2, abs=0.04)
