import re

import pandas as pd
import pytest

import bayes_zp as zp

TOKENS = "Form;Speaker;Position;Participant;Distance;Role\nnull;Ana;initial;P1;0,5;S\npronoun;Bo;medial;P2;2;A\n"


def test_a_token_tables_columns_are_the_users_whatever_their_names(tmp_path):
    (path := tmp_path / "tokens.csv").write_text(TOKENS, "utf-8")
    corpus = zp.read(path)
    assert not corpus.has_chains and "read as a token table" in corpus.notes[0]
    assert corpus.choices.drop(columns="choice").to_numpy().tolist() == [
        ["1", "1", "zero", "Ana", "initial", "P1", 0.5, "S"],
        ["2", "2", "pronoun", "Bo", "medial", "P2", 2.0, "A"],
    ]
    assert re.search(r"By position.*\n +initial +1 +1 +100.0%", corpus.describe())
    narrowed = corpus.where("distance>1").mentions
    assert zp.read(narrowed).choices["id"].tolist() == ["2"]


@pytest.mark.parametrize("columns", [["entity"], ["referant"], ["document", "sentence"], ["referent"]])
def test_a_table_that_may_have_chains_is_no_token_table_unless_the_user_says_so(columns):
    frame = pd.DataFrame({"form": ["zero", "overt"]} | dict.fromkeys(columns, "1"))
    with pytest.raises(zp.InputError, match=r"no column .* --format tokens"):
        zp.read(frame)
    assert len(zp.read(frame, format="tokens").choices) == 2


def test_the_outcome_may_have_a_name_and_codes_of_its_own():
    frame = pd.DataFrame({"dropped": [1, 0, 0], "text": list("aab")})
    with pytest.raises(zp.InputError, match="no column form"):
        zp.read(frame)
    corpus = zp.read(frame, columns={"form": "dropped", "document": "text"}, values={"form": {1: "zero", 0: "overt"}})
    assert corpus.choices["form"].tolist() == ["zero", "overt", "overt"]
    assert corpus.choices["document"].tolist() == list("aab")


def test_what_needs_chains_says_so(fixed_fit):
    tokens = zp.read(pd.DataFrame({"form": ["zero", "overt"] * 3}))
    uses = [zp.listen, zp.replicate, fixed_fit().predict, fixed_fit().resolve, fixed_fit().choose]
    uses += [lambda x, y=y: zp.fit(x, zp.Model(**y)) for y in ({"preset": "extended"}, {"cost_function": "local"})]
    for use in uses:
        with pytest.raises(zp.InputError, match="this is a token table"):
            use(tokens)


def test_a_column_that_only_some_files_have_gets_a_note(tmp_path):
    (tmp_path / "a.csv").write_text(TOKENS, "utf-8")
    (tmp_path / "b.csv").write_text(TOKENS.replace("Speaker", "Talker"), "utf-8")
    corpus = zp.read(tmp_path, format="tokens")
    assert corpus.choices["id"].tolist() == list("1234")
    assert [note.split()[2] for note in corpus.notes] == ["speaker", "Talker"]
