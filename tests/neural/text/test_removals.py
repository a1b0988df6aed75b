"""Examples that are made from plain text."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_zp import InputError
from zpr2.text.documents import AnnotatedDocument, TrueZero
from zpr2.text.plain_text import passages, read_plain_text
from zpr2.text.removals import retold, with_more_women, with_removals

ALWAYS = 1e9
PIECES = [
    "他",
    "她们",
    "我",
    "的",
    "老师",
    "学生",
    "走了",
    "看见",
    "，",
    "。",
    "\n",
    "但是",
    "自己",
    "其他",
    "这是",
    " ",
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=40).map("".join)


def marked(document):
    text = document.text
    for zero in reversed(document.zeros):
        antecedents = "".join(f"={document.text[start:end]}" for start, end in zero.antecedents)
        text = f"{text[: zero.offset]}<{zero.pronoun or ''}{antecedents}>{text[zero.offset :]}"
    return text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("他们来了，看见她，其他人说我国好", "<他们>来了，看见<她>，其他人说我国好"),
        ("抓了抓他的头，但是您不信", "抓了抓<other>头，但是<你>不信"),
        ("你好，他的确来了，在他乡", "你好，<他>的确来了，在他乡"),
        ("给他一本书，他和我走了。", "给他一本书，他和我走了。"),
        ("给他一本书，他走了。", "给他一本书，<他=他>走了。"),
        ("老师来了，老师很高兴，老师的书丢了", "老师来了，<=老师>很高兴，老师的书丢了"),
        (
            "Vino con Ana. Ana habló. Luego comió. Luego durmió.",
            "Vino con Ana. <=Ana>habló. Luego comió. Luego durmió.",
        ),
        (
            f"Vino con Ana Ruiz{' a casa' * 30} .\nRuiz habló .",
            f"Vino con Ana Ruiz{' a casa' * 30} .\n<=Ana Ruiz>habló .",
        ),
        ("Vino con Ana .\nAna , que habló , comió .", "Vino con Ana .\nAna , que habló , comió ."),
    ],
)
def test_what_can_be_removed(text, expected):
    assert marked(with_removals(AnnotatedDocument("d", text), np.random.default_rng(0), ALWAYS)) == expected


def test_true_zeros_keep_their_place():
    document = AnnotatedDocument("d", "他们来了，看见她，走了", zeros=(TrueZero(5, "他们"), TrueZero(9, "它")))
    assert marked(with_removals(document, np.random.default_rng(0), ALWAYS)) == "<他们>来了，<他们>看见<她>，<它>走了"


def test_a_true_zero_inside_a_removal_moves_to_its_place():
    document = AnnotatedDocument("d", "好。我们走吧", zeros=(TrueZero(3, "它"),))
    assert [zero.offset for zero in with_removals(document, np.random.default_rng(0), ALWAYS).zeros] == [2, 2]


def test_a_recent_referent_is_removed_more_often():
    def share(between):
        document, random = AnnotatedDocument("d", f"给他书{between}，他走了"), np.random.default_rng(0)
        return np.mean([len(with_removals(document, random).zeros) for _ in range(400)])

    assert share("") > share("，好" * 50) + 0.2


@settings(max_examples=150, deadline=None, derandomize=True)
@given(TEXTS)
def test_antecedents_precede_their_zeros_and_a_removed_phrase_has_one(text):
    emptied = with_removals(AnnotatedDocument("d", text), np.random.default_rng(0), 2)
    for zero in emptied.zeros:
        assert zero.offset <= len(emptied.text) and (zero.pronoun or zero.antecedents)
        assert all(end <= zero.offset for _, end in zero.antecedents)
        said = {emptied.text[start:end] for start, end in zero.antecedents}
        assert said <= {zero.pronoun} if zero.pronoun else len(said) == 1


def test_a_retelling_has_the_same_pronouns_spoken_or_not():
    document = AnnotatedDocument("d", "他来了，走了，好了，我看见", zeros=(TrueZero(4, "他"), TrueZero(7, "它")))
    tellings = [retold(document, np.random.default_rng(seed)) for seed in range(60)]
    assert len({each.text for each in tellings}) > 5
    for each in tellings:
        whole = marked(each).replace("=他", "").replace("<", "").replace(">", "")
        assert whole == "他来了，他走了，它好了，我看见"


def test_he_becomes_she_only_where_no_word_tells_a_sex():
    def tellings(text):
        return {with_more_women(AnnotatedDocument("d", text), np.random.default_rng(n)).text for n in range(20)}

    assert tellings("他来了，他看见他们") == {"他来了，他看见他们", "她来了，她看见他们"}
    assert tellings("父亲来了，他说他累") == {"父亲来了，他说他累"}
    assert tellings("伊去了伊朗") == {"她去了伊朗"}


@settings(max_examples=100, deadline=None, derandomize=True)
@given(TEXTS.map(lambda text: "\n".join(filter(None, map(str.strip, text.splitlines())))), st.integers(1, 20))
def test_passages_lose_no_text_and_no_zero(text, length):
    document = AnnotatedDocument("d", text, zeros=tuple(TrueZero(at, "他") for at in range(len(text) + 1)))
    parts = list(passages(document, length))
    assert "".join(map(marked, parts)) == marked(document)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_plain_text_as_users_save_it(tmp_path, encoding):
    (path := tmp_path / "a.txt").write_bytes(
        "[doc]\r\n\u3000\u3000他来了。\r\n\r\n好。 \r\n [doc]\r\n走了".encode(encoding)
    )
    assert [each.text for each in read_plain_text(path, encoding.removesuffix("-sig"))] == ["他来了。\n好。", "走了"]
    path.write_text("[doc]\n \n")
    with pytest.raises(InputError, match="no text"):
        read_plain_text(path, "utf-8")
