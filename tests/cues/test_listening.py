"""No score depends on its choice's outcome, its own document's zeros, or a document that is held out."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.cues import shipped
from bayes_zp.cues.candidates import Discourse
from bayes_zp.cues.listening import CrossFitter


def with_forms_flipped(table, rows):
    zero = table["form"] == "zero"
    flipped = table["form"].mask(rows & zero, "name").mask(rows & ~zero, "zero")
    return zp.read(table.assign(form=flipped, length=(flipped != "zero").astype(int)))


@pytest.mark.parametrize("listener", ["cues", "literal"])
def test_a_flip_changes_no_score_up_to_it_in_its_own_document(tangle, listener):
    table, choices = tangle.mentions, tangle.choices.reset_index(drop=True)
    middle = table["position"][40]
    flipped = with_forms_flipped(table, (table["document"] == "a") & (table["position"] >= middle))
    before, after = (zp.listen(each, listener=listener, progress=False)["score"] for each in (tangle, flipped))
    early = (choices["document"] == "a") & (choices["position"] <= middle)
    np.testing.assert_allclose(after[early], before[early], 1e-12)
    assert not np.allclose(*(each[choices["document"] == "b"].dropna() for each in (before, after)))


@pytest.mark.parametrize("languages", [("x", "x"), ("teop", "mandarin"), ("x", "mandarin")])
def test_a_hidden_document_plays_no_part_in_any_other_score(tangle, languages, monkeypatch):
    table = pd.concat(
        tangle.mentions.assign(document=lambda t, n=n: t["document"] + str(n), language=language).drop(columns="id")
        for n, language in enumerate(languages)
    )
    asked, real = [], shipped.weights_without
    monkeypatch.setattr(shipped, "weights_without", lambda *key: asked.append(key[0]) or real(*key))
    corpora = zp.read(table), with_forms_flipped(table, table["document"] == "a1")
    before, after = (CrossFitter(each, "cues", 0).table({"a1"}).query("document != 'a1'") for each in corpora)
    pd.testing.assert_frame_equal(before, after)
    # Every shipped set but the one without Mandarin was trained on Mandarin's documents.
    assert set(asked) == {"mandarin" if "mandarin" in languages else ""}


def test_the_weights_for_a_multicast_text_never_saw_its_language_even_if_it_is_renamed(corpora):
    for _, rows in zp.read(corpora / "multicast").mentions.groupby("document"):
        disguised = rows.drop(columns="language").assign(document="mine")
        assert shipped.trained_language(Discourse(disguised)) == rows["language"].iloc[0]
    assert not np.array_equal(*(shipped.weights_without(each, "cues").direct for each in ("teop", "")))


def test_mandarins_zeros_are_resolved_better_than_by_the_previous_subject(corpora, tmp_path):
    zp.listen(corpora / "multicast/mandarin", referents=tmp_path / "referents.csv", progress=False)
    zeros = pd.read_csv(tmp_path / "referents.csv")
    assert list(zeros) == ["id", "right", "p_true"] and len(zeros) == 555
    assert zeros["right"].mean() >= 0.71 and -np.log(zeros.query("p_true > 0")["p_true"]).mean() <= 0.86


def test_one_document_with_four_columns_is_enough():
    forms = ["name", "name", "zero", "name", "zero"]
    table = pd.DataFrame({"document": "a", "sentence": range(5), "referent": list("xyyzx"), "form": forms})
    scores = zp.listen(table, progress=False)
    assert scores["candidates"].tolist() == [0, 1, 2, 3, 4]
    first, new, recent, _, distant = scores["score"]
    assert np.isnan(first) and new == 0 < distant < 0.5 < recent < 1
    assert scores["right"].tolist() == [False, False, True, False, False]


def test_the_order_of_rows_and_a_subset_of_choices_change_no_score(tangle):
    whole = zp.listen(tangle, progress=False).set_index("id")["score"]
    subjects = zp.listen(tangle.where("role=subject"), progress=False).set_index("id")["score"]
    pd.testing.assert_series_equal(subjects, whole[subjects.index])
    reordered = zp.listen(tangle.mentions.sample(frac=1, random_state=0), progress=False).set_index("id")["score"]
    np.testing.assert_allclose(reordered[whole.index], whole, 1e-12)


def test_the_command_loads_neither_jax_nor_torch(tmp_path):
    program = "import sys; sys.modules.update(torch=None, jax=None); from bayes_zp.cli.main import app; app()"
    arguments = ["listen", "sample", "--out", tmp_path / "scores.csv"]
    result = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True)
    assert "Right referent for" in result.stderr and len(pd.read_csv(tmp_path / "scores.csv")) == 691


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"listener": "neural"}, "choose from cues, literal"),
        ({"folds": 1}, "at least 2"),
        ({"out": "a.csv", "referents": "a.csv"}, "two files"),
    ],
)
def test_bad_input(tangle, arguments, message):
    with pytest.raises(zp.InputError, match=message):
        zp.listen(tangle, **arguments)


def test_a_corpus_without_choices_is_refused(tangle):
    with pytest.raises(zp.InputError, match="no choices"):
        zp.listen(replace(tangle, mentions=tangle.mentions.assign(choice=False)))


@pytest.mark.parametrize("column", ["verb_person", "clause_type", "predicate_word"])
def test_a_cue_that_only_zeros_have_is_refused(tangle, column):
    table = tangle.mentions.assign(
        **{column: pd.Series("3", tangle.mentions.index).where(tangle.mentions["form"] == "zero")}
    )
    with pytest.raises(zp.InputError, match=f"{column} gives the outcome away"):
        zp.listen(table)


def test_agreement_in_other_codes_than_the_candidates_is_refused(tangle):
    with pytest.raises(zp.InputError, match="'sg', which number never has"):
        zp.listen(tangle.mentions.assign(number="sing", verb_number="sg"))


@pytest.mark.parametrize("document, language, trained", [("Bora", "", ""), ("a", "Mandarin Chinese", "mandarin")])
def test_a_language_is_known_by_its_name_and_not_by_a_documents(tangle, document, language, trained):
    assert shipped.trained_language(Discourse(tangle.mentions.assign(document=document, language=language))) == trained


def test_three_documents_get_no_interval(tangle, sample, capsys):
    for corpus in (tangle, sample):
        zp.listen(corpus)
        assert (" to " in capsys.readouterr().err) == (corpus is sample)
