"""Turn one choice from zero to overt or back: nothing that the speaker knew before it may change."""

import numpy as np
import pytest

import bayes_zp as zp
from bayes_zp.design.design import Design
from bayes_zp.model.terms import ALL_TERMS
from literal import VALUES, fast_probabilities

EVERYTHING = {"terms": list(ALL_TERMS), "predictors": ["mood", "speed"]}
MODELS = [
    *({"cost_function": name, **EVERYTHING} for name in ("local", "centering")),
    {"salience": "power", "cost_function": "exponential", "outcome": "form", "preset": "extended"},
    {"formula": "previous_form * role + ns(speed, 2) + log(sentence + 1) + (1 + previous_form | mood)"},
]


@pytest.mark.parametrize("arguments", MODELS, ids=["local", "centering", "form", "formula"])
def test_a_flip_changes_only_later_choices(annotated, arguments):
    model, choices = zp.Model(**arguments), annotated.choices
    design = Design.of(model, annotated)
    rng = np.random.default_rng(0)
    values = VALUES | {x.offsets: rng.normal(size=(x.size, len(x.parameters))) for x in design.table.groupings}
    values |= {row.name: rng.normal() / 2 for row in design.table.rows if row.kind == "coefficient"}
    before, later_changed = fast_probabilities(annotated, model, values), False
    for row in choices.sample(15, random_state=0).itertuples():
        table = annotated.mentions.copy()
        table.loc[row.Index, ["form", "length"]] = ("name", 6) if row.form == "zero" else ("zero", 0)
        after = fast_probabilities(zp.read(table), model, values, like=design)
        later = ((choices["document"] == row.document) & (choices["position"] > row.position)).to_numpy()
        np.testing.assert_allclose(after[~later], before[~later], 1e-12)
        later_changed |= not np.allclose(after[later], before[later])
    assert later_changed


@pytest.mark.parametrize(
    "use", ["predictors", "by", "columns", "role:{}", "log(speed + {})", "(1 | mood:{})", "({} | mood)"]
)
@pytest.mark.parametrize("column", ["form", "length", "no_choice", "dropped", "pinyin", "slip"])
def test_what_gives_the_outcome_away_is_refused(tangle, use, column):
    zero = tangle.mentions["form"] == "zero"
    table = tangle.mentions.assign(dropped=zero, pinyin=tangle.mentions["referent"].mask(zero), no_choice="")
    table["slip"] = table["pinyin"].fillna({table.index[zero & table["choice"]][0]: "p"})
    with pytest.raises(zp.InputError, match="gives the outcome away"):
        arguments = {"formula": use.format(column)} if "{}" in use else {use: column}
        zp.fit(zp.read(table), zp.Model(cost_function=lambda choices, cost: cost, **arguments))


def test_a_gender_that_only_pronouns_have_is_not_used(tangle):
    table, model = tangle.mentions, zp.Model(outcome="form")
    gender = table["referent"].isin(["p", "q"]).map({True: "f", False: "m"})
    everywhere, on_pronouns = gender, gender.where((table["form"] == "pronoun") & (table.index % 2 == 0))
    used = [Design.of(model, zp.read(table.assign(gender=each))).constants for each in (everywhere, on_pronouns)]
    assert [each.pronoun_features for each in used] == [["participant", "gender"], ["participant"]]
