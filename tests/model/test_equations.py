import numpy as np
import pandas as pd
import pytest
from numpyro.infer.util import log_density
from scipy import stats

import bayes_zp as zp
from bayes_zp.model.terms import RULE, TERMS
from bayes_zp.sampling.devices import in_float64
from literal import VALUES, fast_probabilities, slow_probabilities

MODELS = [
    *({"salience": name} for name in ("recency", "window", "whole", "power")),
    *({"cost_function": name} for name in ("local", "power", "exponential", "centering")),
    *({"terms": name} for name in (*TERMS, RULE)),
    {"preset": "full", "cost_function": "power"},
    {"outcome": "form"},
    {"outcome": "form", "preset": "extended"},
]


def model_of(arguments):
    return zp.Model(**arguments, fixed={"window": VALUES["window"]} if arguments.get("salience") == "window" else {})


@pytest.mark.parametrize("arguments", MODELS, ids=str)
def test_the_fast_speaker_is_the_literal_one(tangle, annotated, arguments):
    model = model_of(arguments)
    corpus = annotated if "animacy" in model.terms else tangle
    np.testing.assert_allclose(
        fast_probabilities(corpus, model, VALUES), slow_probabilities(corpus, model, VALUES), 1e-6
    )


def test_one_choice_worked_by_hand():
    rows = [(1, "fox", "name", False, 3), (2, "me", "pronoun", True, 1), (3, "fox", "zero", False, 0)]
    table = pd.DataFrame(rows, columns=["sentence", "referent", "form", "participant", "length"]).assign(document="a")
    values = {"dropping_ratio": 0.1, "decay": 0.8, "cost": 1.0}
    listener = 0.1 * np.exp(-2 / 0.8) / (0.1 * np.exp(-2 / 0.8) + np.exp(-1 / 0.8))
    p_zero = fast_probabilities(zp.read(table), zp.Model(fixed={"smoothing": 0}), values)[:, 0]
    np.testing.assert_allclose(p_zero, [0, 0, listener / (listener + 1 / 3)])


def test_scores_are_mixed_with_the_counts_and_an_empty_one_falls_back(tangle):
    rng, ids = np.random.default_rng(0), tangle.choices["id"]
    scores = pd.Series(np.where(rng.random(len(ids)) < 0.2, np.nan, rng.random(len(ids))), ids.tolist())
    fast = fast_probabilities(tangle, zp.Model(), VALUES, scores[::-1])
    np.testing.assert_allclose(fast, slow_probabilities(tangle, zp.Model(), VALUES, scores), 1e-6)


def test_groups_shift_their_parameters(tangle):
    model, rng = zp.Model(by=["document", "mood:cost,decay"]), np.random.default_rng(0)
    offsets = {"offsets_document": rng.normal(0, 0.5, (3, 4))[: tangle.choices["document"].nunique()]}
    offsets["offsets_mood"] = rng.normal(0, 0.5, (3, 2))

    def values(choice):
        ratio, decay, cost, smoothing = np.exp(offsets["offsets_document"]["abc".index(choice.document)])
        by_mood = np.exp(offsets["offsets_mood"][["asks", "orders", "tells"].index(choice.mood)])
        factors = {"dropping_ratio": ratio, "decay": decay * by_mood[1], "cost": cost * by_mood[0]}
        factors["smoothing"] = smoothing
        return VALUES | {name: VALUES[name] * factor for name, factor in factors.items()}

    fast = fast_probabilities(tangle, model, VALUES | offsets)
    np.testing.assert_allclose(fast, slow_probabilities(tangle, model, values), 1e-5)


def test_predictors_multiply_the_odds(tangle):
    choices = tangle.choices
    plain = fast_probabilities(tangle, zp.Model(), VALUES)
    values = VALUES | {"cost_speed": 2.0}
    added = fast_probabilities(tangle, zp.Model(predictors=["speed", "mood"]), values)
    speed = (choices["speed"] - choices["speed"].mean()) / choices["speed"].std()
    expected = 2.0**speed * np.where(choices["mood"] == choices["mood"].mode()[0], 1, 1.3)
    np.testing.assert_allclose(added[:, 0] / added[:, 1] / (plain[:, 0] / plain[:, 1]), expected)


def test_the_bare_numpyro_model_has_the_literal_density(tangle):
    values = {name: VALUES[name] for name in ("dropping_ratio", "decay", "cost", "smoothing")}
    overt = (tangle.choices["form"] != "zero").to_numpy(int)
    likelihood = np.log(slow_probabilities(tangle, zp.Model(), VALUES)[np.arange(len(overt)), overt]).sum()
    prior = stats.lognorm([1.5, 1, 1, 1.5], scale=np.exp([-1, 0, 0, -3])).logpdf(list(values.values())).sum()
    with in_float64():
        assert float(log_density(zp.Model().to_numpyro(tangle), (), {}, values)[0]) == pytest.approx(likelihood + prior)


def test_a_written_table_has_the_same_likelihood(sample, tmp_path):
    from bayes_zp.outputs import write_csv
    from corpus_fixtures import write_corefud, write_ontonotes

    write_corefud(tmp_path / "a.conllu")
    write_ontonotes(tmp_path / "onto")
    model = zp.Model(preset="extended", cost_function="centering")
    for corpus in (sample, zp.read(tmp_path / "a.conllu"), zp.read(tmp_path / "onto")):
        write_csv(corpus.mentions, tmp_path / "table.csv")
        again = fast_probabilities(zp.read(tmp_path / "table.csv"), model, VALUES)
        np.testing.assert_array_equal(again, fast_probabilities(corpus, model, VALUES))
