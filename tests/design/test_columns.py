"""A user's column means the same whatever its type, and what the fit has not seen is named."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_zp as zp
from bayes_zp.design.columns import labels
from bayes_zp.design.design import Design
from literal import VALUES, fast_probabilities

COLUMNS = ["quoted", "checked", "speed", "code", "item"]


@pytest.fixture(scope="module")
def table(tangle):
    rng, size = np.random.default_rng(0), len(tangle.mentions)
    return tangle.mentions.assign(
        quoted=rng.integers(2, size=size),
        checked=rng.random(size) < 0.4,
        code=rng.choice(["1", "2", "other"], size),
        item=rng.choice([7, 10, 200], size),
    )


@pytest.fixture(scope="module")
def fits(table, tmp_path_factory):
    """One fitted to whole numbers, and one to the floats that an empty cell makes of them, saved and opened again."""
    fixed = {"dropping_ratio": 0.5, "decay": 1, "smoothing": 0.05}
    model, path = zp.Model(predictors=COLUMNS[:-1], by="item:cost", fixed=fixed), tmp_path_factory.mktemp("a") / "a.nc"
    with warnings.catch_warnings(action="ignore"):  # about so few draws
        whole, floats = (
            zp.fit(each, model, chains=2, draws=20, warmup=25, refits=0)
            for each in (table, table.astype({"quoted": float, "item": float}))
        )
    floats.save(path)
    return whole, zp.load(path)


def retyped(column, how):
    if how in ("float", "Int64") and column.dtype.kind in "ib":
        return column.astype(int).astype(how)
    if how == "words" and column.dtype.kind == "b":
        return column.map({True: "YES", False: "no"})
    if how == "words" and column.dtype.kind == "i":
        return column.map("{:03}".format)
    return column.astype({"text": str, "category": "category"}.get(how, object))


SAVERS = {
    "frame": None,
    "a.csv": lambda table, path: table.to_csv(path, index=False),
    "a.tsv": lambda table, path: table.to_csv(path, index=False, sep="\t", lineterminator="\r\n", encoding="utf-8-sig"),
    "german.csv": lambda table, path: table.to_csv(path, index=False, sep=";", decimal=","),
    "r.csv": lambda table, path: table.to_csv(path, index=False, na_rep="NA"),
    "a.xlsx": lambda table, path: table.to_excel(path, index=False),
}


@pytest.mark.slow
@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    types=st.dictionaries(
        st.sampled_from(COLUMNS), st.sampled_from(["float", "Int64", "text", "category", "object", "words"])
    ),
    blanked=st.sets(st.sampled_from(COLUMNS)),
    saver=st.sampled_from(list(SAVERS)),
)
def test_predictions_do_not_depend_on_types_blanks_elsewhere_or_the_file(
    table, fits, tmp_path_factory, types, blanked, saver
):
    changed = table.assign(**{name: retyped(table[name], how) for name, how in types.items()})
    changed = changed.assign(**{name: changed[name].mask(~table["choice"]) for name in blanked})
    if SAVERS[saver]:
        SAVERS[saver](changed, changed := tmp_path_factory.mktemp("table") / saver)
    for fit in fits:
        with warnings.catch_warnings(action="error", category=UserWarning):
            np.testing.assert_allclose(fit.predict(changed)["p_zero"], fits[0].choices["p_zero"], 1e-5)


def test_levels_that_differ_in_the_fit_stay_apart():
    choices = pd.DataFrame({"speaker": ["01", "1", "1.0", "f", "0", "001"]})
    assert labels(choices, "speaker", ["01", "1", "no"]).tolist() == ["01", "1", "1", "f", "no", "001"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "column, value, shown", [("code", "Other", "'Other'"), ("quoted", 2, "'2'"), ("code", None, "empty")]
)
def test_an_unseen_level_of_a_predictor_is_refused_by_name(table, fits, column, value, shown):
    row = table.index[table["choice"]][4]
    changed = table.assign(**{column: table[column].mask(table.index == row, value)})
    for use in (fits[0].predict, fits[0].resolve):
        with pytest.raises(zp.InputError, match=f"{column} is {shown} for '{table['id'][row]}', a level that the fit"):
            use(changed)


@pytest.mark.slow
def test_an_unseen_group_gets_a_note_with_its_number_of_choices(table, fits):
    count = (table["choice"] & (table["item"] == 10)).sum()
    with pytest.warns(
        UserWarning, match=rf"{count} of {table['choice'].sum()} choices are in groups of item .* \(11\)"
    ):
        fits[0].predict(table.replace({"item": {10: 11}}).assign(id="new" + table["id"]))


def test_a_candidate_may_have_a_level_that_no_choice_has(table, fixed_fit):
    animacy = table["referent"].isin(["p", "q"]).map({True: "human", False: "thing"}).where(table["choice"], "spirit")
    fit = fixed_fit(zp.read(table.assign(animacy=animacy)), predictors="animacy", fixed={"cost_animacy_thing": 0.1})
    np.testing.assert_allclose(fit.resolve(fit.corpus).groupby("id")["probability"].sum(), 1)


@pytest.mark.parametrize(
    "column, stray",
    [("speed", "?"), ("speed", "fast"), ("item", "?"), ("item", "-"), ("item", "n.a."), ("item", "#DIV/0!")],
)
def test_a_stray_cell_among_numbers_is_named_and_makes_no_categories(table, column, stray):
    changed = table.assign(
        **{column: table[column].astype(object).mask(table.index == table.index[table["choice"]][0], stray)}
    )
    with pytest.raises(zp.InputError, match=f"{column} is '.?{stray[1:]}' for .*, where it needs a number"):
        zp.fit(changed, zp.Model(predictors=column))


def test_decimal_commas_are_numbers_even_beside_a_stray_cell_that_is_no_choice(table):
    typed = table["speed"].astype(str).str.replace(".", ",").where(table["choice"], "?")
    model = zp.Model(predictors="speed")
    ours, theirs = (fast_probabilities(zp.read(each), model, VALUES) for each in (table, table.assign(speed=typed)))
    np.testing.assert_allclose(ours, theirs)


def test_columns_whose_names_collapse_keep_their_own_parameters(table):
    table = table.assign(**{"speed%": table["speed"] ** 2, "item#": table["code"], "by item": -table["speed"]})
    model = zp.Model(predictors=["speed%", "speed", "by item"], by=["item:cost", "item#:cost"])
    design = Design.of(model, zp.read(table))
    columns = {
        name: each["term"] for name, each in design.constants.matrix["columns"].items() if each["source"] == "predictor"
    }
    assert columns == {"cost_speed_": "speed%", "cost_speed": "speed", "cost_by_item": "by item"}
    assert [each.values("cost") for each in design.table.groupings] == ["cost_by_item_", "cost_by_item__"]


@pytest.mark.parametrize(
    "by, pooled", [("Q1: genre", 4), ("Q1: genre:cost", 1), ("Q1: genre:-decay", 3), ("Q1: genre : cost, decay", 2)]
)
def test_a_groups_column_may_have_a_colon_in_its_name(table, by, pooled):
    corpus, model = zp.read(table.rename(columns={"code": "Q1: genre"})), zp.Model(by=by)
    (grouping,) = Design.of(model, corpus).table.groupings
    assert (grouping.column, len(grouping.parameters), grouping.size) == ("Q1: genre", pooled, 3)
    assert Design.of(zp.baselines(corpus, model)["base-rate"], corpus).table.groupings[0].column == "Q1: genre"


def test_a_languages_mean_length_is_found_whatever_the_type_of_its_id(table):
    table = table.assign(language=table["document"].map({"a": 1, "b": 2, "c": 2}))
    fitted = Design.of(zp.Model(by="language"), zp.read(table))
    changed = zp.read(table.astype({"language": float}).assign(length=table["length"] * 3))
    again = Design.for_prediction(fitted.model, fitted.constants, fitted.table, changed, None)
    assert len(set(fitted.constants.language_lengths.values())) == 2
    np.testing.assert_array_equal(again.arrays.choices.mean_length, fitted.arrays.choices.mean_length)


def test_truth_values_are_one_level_whether_words_or_digits():
    assert labels(pd.DataFrame({"quoted": ["TRUE", "1", "0", "false"]}), "quoted").nunique() == 2


def test_percentages_are_numbers(table):
    shares = (table["speed"].abs() * 10).round()
    model, written = zp.Model(predictors="speed"), (shares / 100, shares.map("{:.0f}%".format))
    np.testing.assert_allclose(*(fast_probabilities(zp.read(table.assign(speed=s)), model, VALUES) for s in written))


def test_a_predictor_that_may_hold_decimals_or_thousands_is_refused(table):
    typed = table["item"].map({7: "950", 10: "1.250", 200: "2.375"}).where(table["choice"], "?")
    with pytest.raises(zp.InputError, match="may be a decimal or a thousand"):
        zp.fit(table.assign(item=typed), zp.Model(predictors="item"))


def test_a_column_whose_values_tell_every_zero_from_every_overt_form_is_refused(table):
    gloss = table["code"] + np.where(table["form"] == "zero", "-silent", "-said")
    with pytest.raises(zp.InputError, match="gives the outcome away"):
        zp.fit(table.assign(gloss=gloss), zp.Model(predictors="gloss"))


def test_levels_that_look_alike_get_a_note(table):
    changed = zp.read(table.assign(mood=table["mood"].replace({"orders": "Asks"})))
    assert "look alike" in " ".join(Design.of(zp.Model(predictors="mood"), changed).constants.notes)
