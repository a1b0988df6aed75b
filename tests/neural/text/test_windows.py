from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_zp as zp
from neural.toy_chinese import OPEN, multicast_text, row
from zpr2.network.pretrained import load_pretrained
from zpr2.paper.model import allowed_spans
from zpr2.settings import PRESETS, Settings
from zpr2.text.documents import AnnotatedDocument, TrueZero, from_corpus
from zpr2.text.tokens import is_chinese, write_out
from zpr2.text.windows import cut_windows


@pytest.fixture(scope="module")
def tokeniser(encoder):
    return load_pretrained(str(encoder))[1]


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(
    text=st.lists(st.sampled_from([*"走走走了說İ“😀\ufffd\u3000\u200b \n\r", "ABC", "[SEP]"]), max_size=150).map(
        "".join
    ),
    preset=st.sampled_from(list(PRESETS.values())),
    task=st.sampled_from(["recovery", "resolution"]),
)
def test_every_gap_of_any_text_is_decided_once_and_keeps_its_offset(tokeniser, text, preset, task):
    windows = cut_windows(AnnotatedDocument("text", text), task, tokeniser, preset, limit=24)
    offsets = [offset for window in windows for offset in window.offsets(window.gaps)]
    assert offsets == sorted(set(offsets))
    assert all(len(window.ids) <= 24 for window in windows)
    walks = tokeniser.backend.token_to_id("走")
    found = [window.offsets(gap) for window in windows for gap in window.gaps if window.ids[gap] == walks]
    assert found == [offset for offset, character in enumerate(text) if character == "走"]


def test_characters_outside_the_vocabulary_get_stand_ins(tokeniser):
    assert tokeniser("“ABC”好\u3000了").ids.tolist() == tokeniser("「abc」好，了").ids.tolist()
    assert tokeniser.special["unknown"] not in tokeniser("「abc」好，了").ids


def test_the_papers_windows_have_two_earlier_sentences_for_resolution_only(tokeniser):
    document = AnnotatedDocument("text", "狗来\n鱼来\n鸟来\n走了", zeros=(TrueZero(9, "他", ((0, 1), (3, 4))),))
    recovery, resolution = (
        cut_windows(document, task, tokeniser, PRESETS["paper"], 64)[-1] for task in ("recovery", "resolution")
    )
    assert tokeniser.backend.decode(recovery.ids) == "走 了"
    assert tokeniser.backend.decode(resolution.ids) == "鱼 来 鸟 来 走 了"
    assert resolution.antecedents == [[(1, 1)], [(0, 0)], [(0, 0)]]


def test_spans_are_whole_words_of_one_line_or_the_given_candidates(tokeniser):
    def spans(document):
        (window,) = cut_windows(document, "resolution", tokeniser, Settings(), 64)
        first, last = allowed_spans(window).T
        return [document.text[a:b] for a, b in zip(window.offsets(first), window.span_ends(last), strict=True)]

    document = AnnotatedDocument("text", "小狗来\nabc", word_edges=frozenset({0, 2, 3, 4, 7}))
    assert spans(document) == ["小狗", "小狗来", "来", "abc"]
    assert spans(replace(document, candidates=((0, 2),))) == ["小狗"]


def test_a_zero_object_stays_in_its_own_clause(tmp_path):
    rows = [OPEN, row("狗", "np", "s", "1"), row("来", "v", "pred")]
    rows += [OPEN, row("鸟", "np", "a", "2"), row("打", "v", "pred"), row("ZERO", "0", "p", "1")]
    rows += [OPEN, row("ZERO", "0", "s", "2"), row("飞", "v", "pred"), OPEN, row("狗", "np", "s", "1")]
    (tmp_path / "a.tsv").write_text(multicast_text({"a": rows}), encoding="utf-8")
    (document,) = from_corpus(zp.read(tmp_path / "a.tsv"))
    assert document.text == "狗来\n鸟打\n飞\n狗"
    assert document.zeros == (TrueZero(5, None, ((0, 1),)), TrueZero(6, None, ((3, 4),)))


def test_only_scripts_with_spaces_get_them():
    assert write_out([(1, "Ana"), (1, "vino"), (2, ""), (2, "comió")], ",") == (
        "Ana vino, comió",
        [0, 4, 9, 10],
        [3, 8, 9, 15],
    )
    assert write_out([(1, "狗"), (1, "来。"), (2, "OK"), (3, "走")], "，")[0] == "狗来。OK，走"
    assert [is_chinese(text) for text in ("他用 Python 写", "Ana vio 北京 ayer", "私は学生です")] == [
        True,
        False,
        False,
    ]
