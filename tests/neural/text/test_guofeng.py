from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_zp import InputError
from bayes_zp.corpus.readers.guofeng import PRONOUNS, read_guofeng
from zpr2.text.sources import Sources, read_recovery


def read(folder, text, encoding="utf-8"):
    path = folder / "chat.zh"
    path.write_bytes(text.encode(encoding))
    return read_guofeng(path, encoding)


def test_published_counts(corpora):
    files = {path.stem.split("_")[0]: read_guofeng(path) for path in (corpora / "guofeng").glob("*.zh")}
    assert {name: (sum(len(p.pronouns) for p in passages), len(passages)) for name, passages in files.items()} == {
        "Baidu": (732, 182),
        "Government": (1195, 7),
        "Movie": (493, 15),
        "Personal": (906, 218),
        "Web": (446, 10),
    }
    assert sum(len(p.pronouns) for passages in files.values() for p in passages if p.split == "test") == 550


@pytest.mark.parametrize(
    ("marked", "text", "pronouns"),
    [
        ("<你>_S确定<它>_O", "确定", [(0, "你"), (2, "它")]),
        ("<我们>__S走，<我>S来，<他>去", "走，来，去", [(0, "我们"), (2, "我"), (4, "他")]),
        ("<他們>_S说<我的>_Pa书给<你自己>_R", "说书给", [(0, "他们"), (1, "other"), (3, "other")]),
        ("读<玉台新咏>，IF>10", "读<玉台新咏>，IF>10", []),
        ("<他>_SCI论文，<他>SCI论文", "CI论文，SCI论文", [(0, "他"), (5, "他")]),
    ],
)
def test_markup(tmp_path, marked, text, pronouns):
    (passage,) = read(tmp_path, marked)
    assert (passage.text, list(passage.pronouns)) == (text, pronouns)


def test_empty_documents_do_not_count_towards_the_split(tmp_path):
    passages = read(tmp_path, "[doc]\n\n" + "[doc]\n[doc]\n好\n" * 20)
    assert [n for n, passage in enumerate(passages) if passage.split == "test"] == [0, 5, 10, 15]
    assert Counter(passage.split for passage in passages) == {"train": 14, "development": 2, "test": 4}


def test_joined_files_keep_their_documents_apart(tmp_path):
    assert [passage.text for passage in read(tmp_path, "\ufeff[doc]\n好\n" * 2)] == ["好", "好"]


def test_a_folder_gives_its_zh_files_in_any_case_but_no_hidden_ones(tmp_path):
    for name in ("a.zh", "b.ZH", "._a.zh", "LICENSE"):
        (tmp_path / name).write_text("好", encoding="utf-8")
    assert [passage.domain for passage in read_recovery([tmp_path])] == ["a", "b"]


def test_the_files_of_a_folder_that_are_not_read_are_named_once(tmp_path, capsys):
    for name in ("a.zh", "b.txt", "more/c.zh", "more/d.en", ".backup/a-copy.zh"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("好", encoding="utf-8")
    assert [passage.domain for passage in Sources.read(tmp_path, None, "utf-8").passages] == ["a", "c"]
    unread, hidden = capsys.readouterr().err.splitlines()
    assert unread.endswith("Not read: b.txt, more/d.en.") and hidden.endswith("hidden files not read: 1.")
    (tmp_path / "more/c.zh").unlink()
    with pytest.raises(InputError, match=r"give its own path: d\.en"):
        read_recovery(tmp_path / "more")


def test_a_file_without_text_is_refused(tmp_path):
    with pytest.raises(InputError, match="no text"):
        read(tmp_path, "[doc]\n \n")


piece = st.tuples(st.sampled_from([None, *PRONOUNS[:-1]]), st.text("我好，。😀9“", min_size=1, max_size=4))


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(
    documents=st.lists(
        st.lists(st.lists(piece, min_size=1, max_size=4), min_size=1, max_size=3), min_size=1, max_size=3
    ),
    suffix=st.sampled_from(["", "_S", "__O", "_Pa", "_UN"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-16", "gb18030"]),
)
def test_pronouns_are_read_back_where_they_were_written(tmp_path_factory, documents, suffix, newline, encoding):
    def written(lines, suffix):
        return ["".join(f"<{pronoun}>{suffix}{text}" if pronoun else text for pronoun, text in line) for line in lines]

    marked = newline.join(line for lines in documents for line in ["[doc]", *written(lines, suffix)])
    for passage, lines in zip(read(tmp_path_factory.getbasetemp(), marked, encoding), documents, strict=True):
        text = passage.text
        for offset, pronoun in reversed(passage.pronouns):
            text = f"{text[:offset]}<{pronoun}>{text[offset:]}"
        assert text.split("\n") == written(lines, "")
