import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from literal import VALUES

MODEL = zp.Model(preset="extended", cost_function="local")
STRONG = VALUES | {"cost": 0.9, "after_zero": 6.0}


@pytest.fixture(scope="module")
def speaker(tangle):
    return zp.fit(tangle, MODEL.replace(fixed={name: STRONG[name] for name in MODEL.rows}), mean_length=2)


@pytest.fixture(scope="module")
def blanked(tangle):
    """Two thirds of the choices have lost their form, but not their length, which gives a zero away."""
    table = tangle.mentions.copy()
    table.loc[table["choice"] & (table.index % 3 > 0), "form"] = None
    return table


def test_each_form_follows_from_the_forms_chosen_before_it(tangle, speaker, blanked):
    chosen = speaker.choose(blanked)
    assert list(chosen) == ["id", "form", "p_zero"] and chosen["id"].tolist() == tangle.choices["id"].tolist()
    is_open = blanked.loc[blanked["choice"], "form"].isna().to_numpy()
    assert chosen["form"][~is_open].tolist() == tangle.choices["form"][~is_open].tolist()
    assert chosen["form"][is_open].tolist() == np.where(chosen["p_zero"][is_open] > 0.5, "zero", "overt").tolist()
    assert 5 < (chosen["form"][is_open] == "zero").sum() < is_open.sum() - 5

    # Only choosing from left to right gives forms that agree with the probabilities that they lead to.
    filled = blanked.assign(form=blanked["form"].fillna(blanked["id"].map(chosen.set_index("id")["form"])))
    filled["length"] = filled["length"].mask(blanked["form"].isna(), 2 * (filled["form"] != "zero"))
    np.testing.assert_allclose(chosen["p_zero"], speaker.predict(filled)["p_zero"], 1e-5)
    assert not np.allclose(chosen["p_zero"], speaker.choices["p_zero"], atol=0.05)


def test_nothing_of_a_hidden_form_reaches_the_choice(tangle, speaker):
    again, table = speaker.choose(tangle, again=True), tangle.mentions
    bare = table.assign(form=table["form"].mask(table["choice"]), length=table["length"].mask(table["choice"], 9))
    pd.testing.assert_frame_equal(again, speaker.choose(bare))

    zero = (tangle.choices["form"] == "zero").to_numpy()
    rule = [
        row.role == "subject"
        and not table.query(
            "document == @row.document & referent == @row.referent & sentence == @row.sentence - 1"
        ).empty
        for row in tangle.choices.itertuples()
    ]
    guesses = {"accuracy": again["form"] == "zero", "rule_accuracy": np.array(rule), "overt_accuracy": False}
    assert again.attrs == pytest.approx({name: (guess == zero).mean() for name, guess in guesses.items()})


@pytest.mark.slow
def test_sampled_forms_are_seeded_and_follow_their_probabilities(sample, fitted):
    one, same, other = (fitted.choose(sample, again=True, sample=True, seed=seed) for seed in (1, 1, 2))
    assert one.equals(same) and not one.equals(other)
    for _, half in one.groupby(one["p_zero"] > 0.4):
        error = np.sqrt((half["p_zero"] * (1 - half["p_zero"])).sum())
        assert abs((half["form"] == "zero").sum() - half["p_zero"].sum()) < 3 * error


@pytest.mark.slow
def test_a_speaker_of_four_forms_chooses_among_them(tangle):
    model = zp.Model(outcome="form")
    fit = zp.fit(tangle, model.replace(fixed={name: VALUES[name] for name in model.rows if name != "rationality"}))
    chosen = fit.choose(tangle, again=True, sample=True)
    assert set(chosen["form"]) == {"zero", "pronoun", "name", "description"}


@pytest.mark.slow
def test_the_cues_listener_hears_the_chosen_forms_and_never_the_hidden_ones(tangle):
    fixed = {name: VALUES[name] for name in ("dropping_ratio", "decay", "cost", "smoothing")} | {"trust": 1}
    fit, table = zp.fit(tangle, zp.Model(fixed=fixed), listener="cues"), tangle.mentions
    others = table.assign(form=table["form"].mask(table["choice"], "name"), length=None)
    found = [fit.choose(each, again=True) for each in (table.assign(length=None), others)]
    pd.testing.assert_frame_equal(*found)
    with pytest.warns(match="every choice has its form"):
        assert not np.allclose(fit.choose(others)["p_zero"], found[0]["p_zero"])


def test_a_table_with_open_forms_cannot_be_fitted(blanked):
    with pytest.raises(zp.InputError, match="only serves for `choose`"):
        zp.fit(zp.read(blanked, open_forms=True))


def test_a_story_does_not_open_with_a_zero(fitted):
    story = pd.DataFrame({"document": "story", "sentence": [1, 2], "referent": "fox", "role": "subject"})
    chosen = fitted.choose(story)
    assert chosen["form"][0] == "overt" and chosen["p_zero"][0] < 0.15
