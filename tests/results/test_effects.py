"""Effects against a literal loop over draws and choices."""

import re

import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.design.design import Design
from bayes_zp.model.terms import RULE
from bayes_zp.report.answers import answers
from bayes_zp.report.study import Study
from bayes_zp.results.effects import COLUMNS, effect_draws, summarised
from literal import VALUES, slow_probabilities

MODEL = zp.Model(preset="extended", terms=RULE, salience="power", by="mood:cost,object_cost")
MOODS, DRAWS = ["asks", "orders", "tells"], 3


@pytest.fixture(scope="module")
def case(tangle):
    rng = np.random.default_rng(0)
    scores = pd.Series(rng.random(len(tangle.choices)), tangle.choices["id"])
    design = Design.of(MODEL, tangle, scores)
    draws = {name: VALUES.get(name, 1) * rng.uniform(0.6, 1.4, DRAWS) for name in design.table.priors}
    return design, draws | {"offsets_mood": rng.normal(size=(DRAWS, 3, 2))}, scores


def literal(tangle, draws, scores, **supposed):
    """Draws × choices."""

    def parameters(choice, draw):
        own = VALUES | {name: values[draw] for name, values in draws.items()}
        cost, object_cost = np.exp(own["offsets_mood"][MOODS.index(choice.mood)])
        return own | {"cost": own["cost"] * cost, "object_cost": own["object_cost"] * object_cost}

    return np.array(
        [
            slow_probabilities(tangle, MODEL, lambda choice, draw=draw: parameters(choice, draw), scores, **supposed)[
                :, 0
            ]
            for draw in range(DRAWS)
        ]
    )


@pytest.mark.parametrize(
    "of, level, reference, supposed",
    [
        ("role", "object", "subject", ({"role": "object"}, {"role": "subject"})),
        ("person", "1 or 2", "3", ({"participant": True}, {"participant": False})),
        ("previous_form", "zero", "name", ({"previous_form": "zero"}, {"previous_form": "name"})),
        ("distance", 4, 0, ({"distance": 4}, {"distance": 0})),
        ("distance", 300, 1, ({"distance": 300}, {"distance": 1})),
        ("mood", "tells", "asks", ({"mood": "tells"}, {"mood": "asks"})),
        ("score", 0.9, 0.2, ({}, {})),
    ],
)
def test_an_effect_is_the_literal_average(tangle, case, of, level, reference, supposed):
    design, draws, scores = case
    heard = [scores * 0 + each if of == "score" else scores for each in (level, reference)]
    one, other = (literal(tangle, draws, *each[:1], **each[1]) for each in zip(heard, supposed, strict=True))
    for by, groups in ((None, [None]), ("mood", MOODS)):
        table = summarised(effect_draws(design, draws, of, by, {of: [level]}, reference))
        assert tuple(table) == COLUMNS and len(table) == 2 * len(groups)
        for group, row in zip(groups, table[table["level"] == level].itertuples(), strict=True):
            among = (tangle.choices["mood"] == group).to_numpy() | (group is None)
            among &= ~tangle.choices["first_mention"].to_numpy() | (of not in ("distance", "score"))
            mean, gap = one[:, among].mean(1), (one - other)[:, among].mean(1)
            expected = [x for each in (mean, gap) for x in (each.mean(), *np.quantile(each, (0.025, 0.975)))]
            np.testing.assert_allclose(row[5:], [*expected, (gap > 0).mean()], atol=1e-5)
            assert (row.against, row.group) == (reference, group)


def test_other_columns_can_be_held_at_a_value(tangle, case):
    design, draws, scores = case
    table = summarised(effect_draws(design, draws, "role", None, {"distance": "1", "mood": "TELLS"}, None))
    expected = literal(tangle, draws, scores, role="other", distance=1, mood="tells").mean()
    assert table.set_index("level").loc["other", "p_zero"] == pytest.approx(expected, abs=1e-5)


def test_a_number_is_set_to_its_quartiles(tangle, fixed_fit):
    fit = fixed_fit(tangle, formula="speed", fixed={"speed": 0.7})
    table, choices = fit.effects("speed"), fit.choices
    np.testing.assert_allclose(table["level"], choices["speed"].quantile([0.25, 0.5, 0.75]))
    odds = choices["L"] * choices["C"] * np.exp(0.7 * (table["level"][2] - choices["speed"]))
    assert table["p_zero"][2] == pytest.approx((odds / (1 + odds)).mean())
    assert table["difference"][0] == 0 and table["against"].eq(table["level"][0]).all()


def test_an_effect_that_the_model_cannot_have_says_so(fitted):
    with pytest.warns(match="the model has no term for role"):
        assert not fitted.effects("role")["difference"].any()


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"of": "rol"}, "did you mean 'role'"),
        ({"of": "form"}, "form has no effect to give"),
        ({"of": "score"}, "counts listener, which has no score"),
        ({"of": "role", "by": "form"}, "gives the outcome away"),
        ({"of": "role", "reference": "topic"}, "role has no level 'topic'"),
        ({"of": "role", "at": {"distance": [1, 2]}}, "one value for distance"),
        ({"of": "distance", "at": {"distance": [1, 2.5]}}, "whole number"),
        ({"of": "distance", "reference": "near"}, "'near' is none"),
    ],
)
def test_a_bad_question_is_refused(fitted, arguments, message):
    with pytest.raises(zp.InputError, match=re.escape(message)):
        fitted.effects(**arguments)


def test_the_plots_show_the_numbers(fitted):
    table = fitted.effects("distance", "role", at={"distance": [1, 3]})
    left = zp.plots.effects(fitted, "distance", "role", at={"distance": [1, 3]}).axes[0]
    np.testing.assert_allclose(sorted(x for line in left.lines for x in line.get_xdata()), sorted(table["p_zero"]))

    choices, panels = fitted.choices, zp.plots.drop_rates(fitted, by="role").axes
    for role, axes in zip(("object", "subject"), panels[::4], strict=True):
        own = choices[choices["role"] == role]
        predicted, observed = (line.get_ydata()[0] for line in axes.lines)
        assert role in axes.get_ylabel() and observed == pytest.approx((own["form"] == "zero").mean())
        assert predicted == pytest.approx(own["p_zero"].mean(), abs=0.01)


def test_distance_moves_the_history_even_where_the_formula_takes_it_as_a_factor(tangle):
    near = tangle.where("distance=1,2,")
    with pytest.warns(match="separates the outcome in part"):
        design = Design.of(zp.Model(formula="factor(distance)"), near)
    draws = {name: np.array([VALUES.get(name, 0.0)]) for name in design.table.priors}
    found = summarised(effect_draws(design, draws, "distance", None, {"distance": [1, 2]}, None))
    later = ~near.choices["first_mention"].to_numpy()
    expected = [slow_probabilities(near, zp.Model(), VALUES, distance=each)[later, 0].mean() for each in (1, 2)]
    np.testing.assert_allclose(found["p_zero"], expected, atol=1e-5)


def test_the_report_finds_the_effect_of_what_a_cost_function_reads(tangle, fixed_fit):
    fit = fixed_fit(tangle, cost_function=lambda choices, cost: cost * (1 + 9 * choices.subject))
    assert [title for title, _ in answers(Study({"mine": fit}))][3:5] == ["Cost function", "Role"]
