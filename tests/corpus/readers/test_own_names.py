"""Tables with columns and codes of their own."""

import pandas as pd
import pytest

import bayes_zp as zp
from corpus_fixtures import save

BRIEF = "document,sentence,referent,form"


def write(folder, name, column, value):
    rows = [f"{BRIEF},{column}", f"{name},1,me,pronoun,{value}", f"{name},2,me,zero,{value}"]
    return save(folder / f"{name}.csv", "\n".join(rows))


def frame(forms, **columns):
    return pd.DataFrame({"document": "a", "sentence": range(len(forms)), "referent": "x", "form": forms, **columns})


@pytest.mark.parametrize(
    ("ours", "typo", "value", "meaning"),
    [
        ("participant", "Partcipant", "yes", True),
        ("role", "roel", "object", "object"),
        ("choice", "choise", "no", False),
        ("split", "spilt", "test", "test"),
    ],
)
def test_a_misspelt_column_is_refused_until_it_is_named(tmp_path, ours, typo, value, meaning):
    write(tmp_path, "a", ours, value)
    for source in (write(tmp_path, "b", typo, value), tmp_path):
        with pytest.raises(
            zp.InputError, match=rf"b.csv, line 1: .*{typo} but no column {ours}.*--column {ours}={typo} "
        ):
            zp.read(source)
        assert set(zp.read(source, columns={ours: typo}).mentions[ours]) == {meaning}


def test_files_may_spell_a_column_in_several_ways(tmp_path):
    for name, column in zip("abc", ("speaker", "speeker", "who"), strict=True):
        write(tmp_path, name, column, name)
    with pytest.raises(zp.InputError, match=r"b.csv.*speeker but no column speaker"):
        zp.read(tmp_path)
    assert "".join(zp.read(tmp_path, columns={"speaker": ["speeker", "who"]}).mentions["speaker"]) == "aabbcc"


@pytest.mark.parametrize(
    ("column", "value", "notes"),
    [("participle", "yes", 0), ("participant_id", "P1", 0), ("rol", "S", 1), ("function", "S", 1)],
)
def test_a_column_that_only_resembles_ours_is_kept(tmp_path, column, value, notes):
    corpus = zp.read(write(tmp_path, "a", column, value))
    assert column in corpus.mentions
    assert [f"--column role={column}" in note for note in corpus.notes] == [True] * notes


def test_a_column_in_only_some_files_gets_a_note(tmp_path):
    a, b = write(tmp_path, "a", "participant", "yes"), write(tmp_path, "b", "mood", "asks")
    assert zp.read(tmp_path).notes == (
        f"The column participant is in {a} but not in {b}, whose mentions count as third person.",
        f"The column mood is in {b} but not in {a}, whose mentions have no value for it.",
    )


@pytest.mark.filterwarnings("error")
def test_a_column_may_be_empty_in_one_file_or_a_file_have_no_rows(tmp_path):
    write(tmp_path, "a", "weight", "")
    write(tmp_path, "b", "weight", "0.5")
    save(tmp_path / "c.csv", f"{BRIEF},weight\n")
    assert zp.read(tmp_path).mentions["weight"].fillna(-1).tolist() == [-1, -1, 0.5, 0.5]


def test_null_and_the_empty_set_are_zeros():
    assert set(zp.read(frame(["null", "NULL", "Ø", "ø", "∅"])).mentions["form"]) == {"zero"}


def test_codes_are_replaced_once_and_an_exact_match_comes_first():
    table = frame(["NP", "np", "pro", "PRO", None, "name"], role=[1, 2, 1, None, 2, 1], tone=list("abAb?a"))
    values = {
        "form": {"NP": "description", "pro": "pronoun", "PRO": "zero", None: "zero"},
        "role": {1: "subject", 2: "object"},
        "tone": {"a": "b", "b": "a", "?": None},
    }
    mentions = zp.read(table, values=values).mentions
    assert mentions["form"].tolist() == ["description", "description", "pronoun", "zero", "zero", "name"]
    assert "".join(mentions["role"].fillna("-").str[0]) == "sos-os"
    assert "".join(mentions["tone"].fillna("-")) == "baAa-b"
    assert table["form"][0] == "NP"


def test_a_recoded_column_becomes_numbers_and_an_unused_code_gets_a_note():
    corpus = zp.read(frame(["name", "zero"], freq=["0,5", "?"]), values={"freq": {"?": None, "??": None}})
    assert corpus.mentions["freq"].fillna(-1).tolist() == [0.5, -1]
    assert corpus.notes == ("--value changed nothing for freq '??', which no row has.",)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"form": {"description": "NP"}}, "your code first.*--value form:NP=description"),
        ({"shape": {"NP": "name"}}, "no column shape"),
        ({"NP": "description"}, "the codes of each column"),
    ],
)
def test_a_wrong_mapping_is_explained(values, message):
    with pytest.raises(zp.InputError, match=message):
        zp.read(frame(["NP"]), values=values)


def test_speakers_numbered_0_and_1_do_not_pass_for_persons_without_a_note():
    table = frame(["name"] * 4).assign(document=list("aaab"), referent=list("xyxz"))
    assert "--column speaker=participant" in zp.read(table.assign(participant=[1, 1, 1, 0])).notes[0]
    assert zp.read(table.assign(participant=[1, 0, 1, 1])).notes == ()


@pytest.mark.parametrize(
    "codes, hint",
    [
        (["Realized", "Deletion"], "form:Realized=overt --value form:Deletion=zero"),
        (["non-null", "null"], "form:non-null=overt"),
        (["A", "B"], "form:CODE=zero and --value form:CODE=overt. Yours are A, B"),
        (["pro", "B"], "form:CODE=zero"),
    ],
)
def test_no_hint_makes_every_code_overt(codes, hint):
    with pytest.raises(zp.InputError, match=hint):
        zp.read(pd.DataFrame({"form": codes, "stress": "weak"}))
