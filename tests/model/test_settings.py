import re

import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.design.caveats import caveats
from bayes_zp.design.design import Design


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"cost_function": "globl"}, "unknown cost function 'globl'; choose from global, local"),
        ({"salience": "x"}, "unknown salience"),
        ({"terms": "x"}, "unknown term"),
        ({"priors": {"decay": "__import__('os').getpid()"}}, "cannot read the prior"),
        ({"priors": {"decay": "LogNormal(0, 1 + 1)"}}, "cannot read the prior"),
        ({"priors": {"decay": "LogNormal(0)"}}, "write LogNormal(loc, scale)"),
        ({"priors": {"decay": "LogNormal(0, -1)"}}, "give no distribution"),
        ({"priors": {"decay": "Normal(1, 1)"}}, "reaches beyond"),
        ({"priors": {"decay": dist.Poisson(1)}}, "continuous"),
        ({"priors": {"window": "Gamma(1, 1)"}, "salience": "window"}, "window can only be fixed"),
        ({"priors": {"decay": "Gamma(1, 1)"}, "fixed": {"decay": 1}}, "both fixed and given a prior"),
        ({"fixed": {"decay": 0}}, "cannot be fixed at 0"),
        ({"fixed": {"decay": "0,8"}}, "no number"),
        ({"fixed": {"cost": float("nan")}}, "cannot be fixed"),
        ({"fixed": {"alpha": 1}}, "no parameter 'alpha'"),
        ({"cost_function": lambda choices, slope: slope}, "slope needs a prior"),
    ],
)
def test_a_wrong_model_is_refused(arguments, message):
    with pytest.raises(zp.InputError, match=re.escape(message)):
        zp.Model(**arguments)


@pytest.mark.parametrize("prior", ["Gamma(2, 3)", " gamma(rate=3, concentration=2.0)", dist.Gamma(2, 3)])
def test_a_prior_is_shown_however_it_was_given(prior):
    assert "decay ~ Gamma(2, 3)" in str(zp.Model(priors={"decay": prior}))


def test_a_new_preset_takes_the_place_of_the_old_one():
    extended = zp.Model(preset="extended", terms="floor")
    assert extended.replace(preset="paper").terms == ("floor",)
    assert extended.replace(salience="whole").terms == extended.terms
    assert extended.replace(terms="role").terms == ("role",)


def test_a_parameters_kind_and_domain_do_not_follow_from_its_spelling(tangle):
    def cost(choices, cost_speedy, slope_sd_mood):
        return cost_speedy * slope_sd_mood

    priors = {"cost_speedy": "Normal(0, 1)", "slope_sd_mood": "Normal(0, 1)"}
    table = Design.of(zp.Model(cost_function=cost, priors=priors, predictors="speed", by="mood"), tangle).table
    assert [(table[name].kind, table[name].domain) for name in (*priors, "cost_speed", "decay_sd_mood")] == [
        ("cost", "real"),
        ("cost", "real"),
        ("factor", "positive"),
        ("spread", "positive"),
    ]


@pytest.mark.parametrize(
    "call, advice",
    [
        (lambda: zp.fit("sample", chain=2), "did you mean 'chains'"),
        (lambda: zp.fit_all("sample", {}, k_fold=2), "did you mean 'kfold'"),
        (lambda: zp.run("sample", "results", listener="counts"), "did you mean 'listeners'"),
        (lambda: zp.Model().replace(prior={}), "did you mean 'priors'"),
        (lambda: zp.fit("sample", num_samples=2), "the arguments are corpus, model, listener, scores, chains"),
    ],
)
def test_a_misspelt_keyword_gets_advice(call, advice):
    with pytest.raises(TypeError, match=advice):
        call()


def test_without_participants_the_ratio_is_fixed_and_the_reason_given(tangle):
    design = Design.of(zp.Model(), zp.read(tangle.mentions.drop(columns="participant")))
    assert design.table.fixed["dropping_ratio"] == 1
    assert "second smoothing constant" in design.constants.notes[0]


@pytest.mark.parametrize(
    "change, arguments, message",
    [
        ({"form": "zero", "length": 0}, {}, "no choice is overt"),
        ({"form": "name", "length": 1}, {}, "no choice is zero"),
        ({"role": None}, {"cost_function": "centering"}, "needs the column role"),
        ({"role": None}, {"preset": "extended"}, "needs the column role"),
        ({"mood": "same"}, {"by": "mood"}, "one group"),
        ({}, {"by": "genre"}, "no column 'genre'"),
        ({}, {"by": "mood:window"}, "cannot pool by"),
        ({}, {"fixed": {"trust": 0.5}}, "weight of scores"),
    ],
)
def test_a_corpus_that_cannot_serve_is_refused(tangle, change, arguments, message):
    with pytest.raises(zp.InputError, match=message):
        zp.fit(zp.read(tangle.mentions.assign(**change)), zp.Model(**arguments))


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda table, zero: table.assign(id="x" + table["id"]), "another corpus's"),
        (lambda table, zero: table[1:], "1 of the corpus's choices have no row"),
        (lambda table, zero: pd.concat([table, table[:1]]), "an earlier row has too"),
        (lambda table, zero: table.assign(score=2), "not a probability"),
        (lambda table, zero: table.assign(score=np.where(zero, 0.5, np.nan)), "give the outcome away"),
        (lambda table, zero: table[["id"]], "no column score"),
    ],
)
def test_wrong_scores_are_refused(tangle, change, message):
    scores = change(tangle.choices[["id"]].assign(score=0.5), tangle.choices["form"] == "zero")
    with pytest.raises(zp.InputError, match=message):
        zp.fit(tangle, scores=scores)


def notes_of(table, **arguments):
    design = Design.of(zp.Model(**arguments), zp.read(table))
    notes = [*design.constants.notes, *caveats(design)]
    return " ".join(note for note in notes if not note.startswith("The choices include"))


def test_a_fit_says_which_choices_its_dropping_ratio_rests_on(tangle):
    assert "8 first mentions, of which 100% are overt, and names" in next(caveats(Design.of(zp.Model(), tangle)))
    assert not [*caveats(Design.of(zp.Model(), tangle.where("first_mention=false", "form=zero,pronoun")))]


def test_a_handful_of_participants_does_not_make_the_ratio_meaningful(tangle):
    table = tangle.mentions
    assert notes_of(table) == ""
    assert "do not interpret it" in notes_of(table.assign(participant=table.index == 3))
    only_a = table.assign(participant=table["participant"] & (table["document"] == "a"))
    assert "first or second person in b" in notes_of(only_a, by="document")
    assert Design.of(zp.Model(), zp.read(only_a).where("document=b")).table.fixed["dropping_ratio"] == 1


def test_costs_of_length_say_when_there_are_no_lengths(tangle):
    assert "Add a `length` column" in notes_of(tangle.mentions.drop(columns="length"), cost_function="local")
    assert notes_of(tangle.mentions, cost_function="local") == ""


def test_a_predictors_coding_is_spelled_out(tangle):
    rows = tangle.mentions.index
    table = tangle.mentions.assign(speaker=rows % 3, human=np.where(rows % 3, "+hum", "-hum"))
    notes = notes_of(table, predictors=["speaker", "human", "speed"])
    assert "cost_human_minus_hum sets human = -hum against +hum." in notes
    assert notes.count("sets speaker") == 2 and "cost_speed is for each standard deviation" in notes


def test_a_factor_of_every_choice_is_left_out(tangle):
    assert Design.of(zp.Model(terms="role"), tangle.where("role=object")).table.factors == ()


def test_a_negative_cost_is_refused(tangle, fixed_fit):
    with pytest.raises(zp.InputError, match="negative"):
        fixed_fit(tangle, cost_function=lambda choices, cost: cost - 0.4 * choices.local_length)
