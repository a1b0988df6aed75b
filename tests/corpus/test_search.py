"""Every file in a folder is read, named or counted."""

import openpyxl
import pytest

import bayes_zp as zp
from bayes_zp.corpus import sources
from corpus_fixtures import multicast_text, save

UNREAD = "a file in the folder that was not read"


def table(name, separator=","):
    return f"document,sentence,referent,form\n{name},1,x,name\n{name},2,x,zero\n".replace(",", separator)


def test_text_files_and_macro_workbooks_are_read_if_they_are_tables(tmp_path):
    save(tmp_path / "a.csv", table("a"))
    save(tmp_path / "b.TXT", "\ufeff" + table("b", "\t"))
    book = openpyxl.Workbook()
    for line in table("c").splitlines():
        book.active.append(line.split(","))
    book.save(tmp_path / "c.xlsm")
    save(tmp_path / "LICENSE.txt", "CC0")
    save(tmp_path / "coding.txt", "Each row has a document, sentence, referent and form. See gform and gfunc too.")
    save(tmp_path / "talk.wav", b"RIFF")
    corpus = zp.read(tmp_path)
    assert corpus.mentions["document"].unique().tolist() == ["a", "b", "c"]
    assert corpus.left_out == {UNREAD: 3}
    (note,) = corpus.notes
    assert "coding.txt" in note and "LICENSE" not in note and "talk.wav" not in note


@pytest.mark.parametrize("text", [table("b"), multicast_text("## Li/np:s/0001")], ids=["table", "multicast"])
def test_a_file_in_another_encoding_is_named_with_the_option_that_reads_it(tmp_path, text):
    save(tmp_path / "b.txt", text.encode("utf-16"))
    with pytest.raises(zp.InputError, match=r"b.txt, line 1: .*--encoding utf-16 "):
        zp.read(tmp_path)
    assert [file.name for file in zp.read(tmp_path, encoding="utf-16").files] == ["b.txt"]
    save(tmp_path / "a.csv", table("a"))
    (note,) = zp.read(tmp_path).notes
    assert "b.txt" in note and "--encoding utf-16 " in note


def test_a_table_beside_a_corpus_is_named(tmp_path):
    save(tmp_path / "mc_toy_tale.tsv", multicast_text("## Li/np:s/0001\n## ZERO/0:s/0001"))
    save(tmp_path / "mine.csv", table("a"))
    assert f"Not read: {tmp_path / 'mine.csv'}." in zp.read(tmp_path).notes[0]


def test_our_own_results_are_passed_over_silently(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "written_by_us", lambda path: path.parent.name == "results")
    save(tmp_path / "a.csv", table("a"))
    save(tmp_path / "results/choices.csv", table("a"))
    corpus = zp.read(tmp_path)
    assert (corpus.files, corpus.notes, corpus.left_out) == ((tmp_path / "a.csv",), (), {})


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("t.conllup", "CoNLL-U Plus.*save it as .conllu"),
        ("t.eaf", "ELAN.*read the .tsv"),
        ("t.RData", "save it as CSV"),
    ],
)
def test_a_near_relative_is_refused_alone_and_named_beside_a_table(tmp_path, name, message):
    for source in (save(tmp_path / name, "?"), tmp_path):
        with pytest.raises(zp.InputError, match=f"{name}: .*{message}"):
            zp.read(source)
    save(tmp_path / "a.csv", table("a"))
    assert name in zp.read(tmp_path).notes[0]
