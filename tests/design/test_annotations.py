"""The terms of the preset `full` that read a column."""

import pytest

import bayes_zp as zp
from bayes_zp.design.design import Design

FULL, COLUMNS = zp.Model(preset="full"), ["clause_type", "animacy", "direct_speech", "function"]


def test_a_corpus_without_the_columns_gets_a_note_and_cannot_be_predicted_by_a_fit_with_them(annotated):
    bare = zp.read(annotated.mentions.drop(columns=COLUMNS))
    assert f"no columns of their names: {', '.join(COLUMNS)}" in Design.of(FULL, bare).constants.notes[0]
    design = Design.of(FULL, annotated)
    with pytest.raises(zp.InputError, match="needs that column"):
        Design.for_prediction(FULL, design.constants, design.table, bare, None)


def test_an_unknown_code_is_refused_with_a_hint_that_works(annotated):
    table = annotated.mentions.replace({"animacy": {"human": "person", "nonhuman": "inanimate"}})
    with pytest.raises(zp.InputError, match=r"(?=.*--value animacy:person=human).*--value animacy:inanimate=nonhuman"):
        Design.of(FULL, zp.read(table))
    assert (
        "nonhuman_cost"
        in Design.of(FULL, zp.read(table, values={"animacy": {"person": "human", "inanimate": "nonhuman"}})).table
    )


def test_a_column_that_only_overt_mentions_have_is_refused(annotated):
    table = annotated.mentions.assign(animacy=lambda t: t["animacy"].mask(t["form"] == "zero"))
    with pytest.raises(zp.InputError, match="gives the outcome away"):
        Design.of(FULL, zp.read(table))


def test_the_regression_gets_the_same_columns_and_only_then(annotated):
    plain, informed = (zp.baselines(annotated, rival)["regression"] for rival in (zp.Model(preset="extended"), FULL))
    assert set(informed.terms) - set(plain.terms) == set(COLUMNS)


def test_multicasts_zeros_and_overt_forms_are_annotated_alike(corpora):
    """Animacy belongs to the referent, so neither form may stray from its referent's other mentions more often."""
    mentions = zp.read([corpora / "multicast/mandarin", corpora / "multicast/kalamang"]).mentions
    nonhuman = mentions["animacy"] == "nonhuman"
    chains = nonhuman.groupby([mentions["document"], mentions["referent"]])
    size, judged = chains.transform("size"), mentions["choice"] & (chains.transform("size") > 3)
    strays = ((chains.transform("sum") - nonhuman) / (size - 1) > 0.5) != nonhuman
    overt, zero = strays[judged].groupby(mentions["form"] == "zero").mean()
    assert abs(overt - zero) < 0.015 and mentions.loc[mentions["choice"], COLUMNS].notna().all(axis=None)
