import re
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_zp as zp
from bayes_zp.corpus.readers.marks import DRAFT, Mark, parse, with_marks

STORY = (
    "[老王|1s]推开[门|2o]，[∅他|1s]看见[[他|1x]的女儿|3o]。[她|3s]捧着[一本书|4o]，[∅她|3s]正看[∅它|4o]得入神。\n"
    "[老王|1s]问[她|3o]：“[∅你|3s]吃了吗？[我|1s]给[你|3x]做[面|5o]。”\n"
)


@pytest.fixture
def read(tmp_path):
    def saved(text, name="story.marked", encoding="utf-8"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return zp.read(path, encoding=encoding)

    return saved


def test_each_mark_is_a_mention(read):
    corpus = read(STORY)
    rows = corpus.mentions[["sentence", "referent", "form", "role", "participant", "choice"]].to_numpy().tolist()
    assert rows[:5] == [
        [1, "1", "overt", "subject", False, True],
        [1, "2", "overt", "object", False, True],
        [2, "1", "zero", "subject", False, True],
        [2, "1", "pronoun", "other", False, False],
        [2, "3", "overt", "object", False, True],
    ]
    assert rows[11:13] == [[6, "3", "zero", "subject", True, True], [7, "1", "pronoun", "subject", True, True]]
    assert corpus.mentions.query("direct_speech")["sentence"].unique().tolist() == [6, 7]
    assert corpus.mentions["length"].tolist()[:5] == [1, 1, 0, 1, 3]
    assert "".join(corpus.text.words["word"]) == parse(STORY)[0].replace("\n", "")
    assert (corpus.unit, corpus.notes) == ("clause", ())


def test_another_language(read):
    corpus = read("[Ana|1s] pagó 1,50 euros. [∅ella|1s] Dijo: [∅yo|1s] vi [la casa grande|2o].")
    assert corpus.mentions[["sentence", "participant", "length"]].to_numpy().tolist() == [
        [1, False, 1],
        [2, False, 0],
        [3, True, 0],
        [3, False, 3],
    ]
    assert "no participants" in read("[Aino|1s] tuli. [∅hän|1s] Istui.").notes[0]


@pytest.mark.parametrize(
    ("text", "persons", "pronouns"),
    [
        ("[Ben|1s] left [the US|2o]. [∅he|1s] Saw [US|2o], [Øystein|3o] and [me|4o].", "333331", 1),
        ("[Ben|1s] geldim. [∅ben|1s] [onu|2o] gördüm.", "113", 2),
        ("[Egli|1s] [li|2o] vide, e [ci|3o] chiamò.", "331", 3),
        ("[Ana y yo|1s] [la|2o] vimos. [∅we|1s] Salimos.", "131", 1),
    ],
)
def test_a_story_has_the_pronouns_of_one_language(read, text, persons, pronouns):
    mentions = read(text).mentions
    assert ("".join(mentions["person"]), (mentions["form"] == "pronoun").sum()) == (persons, pronouns)


def test_participants_that_could_only_be_zeros_are_refused(read):
    with pytest.raises(zp.InputError, match="every participant would be a zero"):
        read("[Minä|1s] tulin. [∅I|1s] Istuin.\n" * 11)


@pytest.mark.parametrize("speech", ["«{}»", "»{}«", "„{}“", "『{}』", "“「好」，{}”", "“好。\n“{}”", '"{}"'])
def test_quotation_marks(read, speech):
    mentions = read(f"[他|1s]说：{speech.format('[我|1s]走了。')}[他|1s]走了。").mentions
    assert mentions["direct_speech"].tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("text", "name", "encoding"),
    [
        ("\ufeff" + STORY.replace("\n", "\r\n"), "story.marked", "utf-8"),
        (f"\n[doc] \n\n{STORY}\n\n[doc]\n", "story.MARKED", "utf-8"),
        (STORY, "story.txt", "gb18030"),
        (STORY, "story.txt", "utf-16"),
    ],
)
def test_a_file_as_an_editor_saves_it(read, text, name, encoding):
    pd.testing.assert_frame_equal(read(text, name, encoding).mentions, read(STORY).mentions)


def test_stories_are_named_by_file_and_split_by_folder(read, tmp_path):
    read(f"{STORY}[doc]\n{STORY}", "train/tales.marked")
    read(STORY, "test/tales.marked")
    mentions = zp.read(tmp_path).mentions
    assert dict(zip(mentions["document"], mentions["split"], strict=True)) == {
        "test/tales": "test",
        "train/tales-1": "train",
        "train/tales-2": "train",
    }


def test_a_draft_stays_one_in_its_table_and_its_fit(read, fixed_fit, tmp_path):
    draft = read(f"{DRAFT}\n{STORY}")
    table = zp.read(draft.mentions)
    assert "This is a draft" in draft.notes[0] and (table.notes, table.unit) == (draft.notes, "clause")
    fixed_fit(draft).save(tmp_path / "fit.nc")
    assert "This is a draft" in str(zp.load(tmp_path / "fit.nc"))
    pd.testing.assert_frame_equal(draft.mentions.assign(draft=False), read(STORY).mentions)


@pytest.mark.parametrize(
    ("line", "column", "cause"),
    [
        ("好【他｜1s】走了", 4, "full-width"),
        ("好[他|１s]走了", 4, "full-width"),
        ("好【他|1s]走了", 4, "full-width"),
        ("好[他|1]走了", 4, "then s, o or x"),
        ("好[他|1s走了", 4, "then s, o or x"),
        ("好[他走了\n[她|2s]", 2, "not closed"),
        ("好他|1s]", 3, "never opened"),
        ("好[他]", 4, "closes no mark"),
        ("好∅他走了", 2, "written with its pronoun"),
        ("好[Ø他|1s]", 2, "U+2205"),
        *((f"好[{zero}|1s]", 2, "U+2205") for zero in ("Øhe", "ø ella", "0", "Φ", "O他", "〇他", "*pro*")),
        ("好[∅他｜1s]", 5, "full-width"),
        ("【doc】", 1, "full-width"),
        ("好[|1s]", 2, "needs words"),
        ("[" * 300, 201, "limit"),
    ],
)
def test_a_bad_mark_is_refused_with_its_place(read, line, column, cause):
    with pytest.raises(zp.InputError, match=rf"story\.marked\D+5: column {column},.*{re.escape(cause)}"):
        read(f"{DRAFT}\n{STORY}[doc]\n{line}")


@pytest.mark.parametrize(
    "text", ["老王推开门，就走了。\n", "第一章\n老王走了。", "Ana came in, and then she sat down."]
)
def test_unmarked_text_is_told_what_to_type(read, tmp_path, text):
    for call in (lambda: read(text, "my story.txt"), lambda: zp.read(tmp_path)):
        with pytest.raises(zp.InputError, match=r"zpr2 annotate '.*my story.txt' --marked > '.*my story.marked'"):
            call()


def test_the_command_that_is_suggested_writes_over_nothing(read):
    with pytest.raises(zp.InputError, match=r"> \S*story-draft.marked"):
        read("老王走了。")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.text("老王[]|∅\\1s2号", min_size=1, max_size=4), st.sampled_from("-zmnl")), max_size=8))
def test_any_text_survives_being_marked(pieces):
    text, marks = "", []
    for words, kind in pieces:
        start, text = len(text), f"{text}{words}。"
        marks += [Mark(start, start, 1, "subject", "他", kind == "l")] * (kind in "zl")
        marks += [Mark(start, len(text) - 1, 2, "other")] * (kind == "n")
        marks += [Mark(start, len(text), 3, "object")] * (kind in "mnl")
    assert parse(with_marks(text, marks)) == (text, marks)


def test_our_own_stories_are_read():
    corpus = zp.read(sorted((Path(__file__).parents[3] / "stories").glob("test/*.marked")))
    assert corpus.mentions.groupby("genre")["document"].nunique().to_dict() == {"novels": 4, "retellings": 6}
