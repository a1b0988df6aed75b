import csv
import hashlib
import io
import re

import openpyxl
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.corpus.sources import SAMPLE
from corpus_fixtures import multicast_text, save

# Documents, mentions, choices, zero choices, mean length, and the accuracy in percent of Yeh and Mellish's rule.
# They come from an independent implementation of the reading rules.
REFERENCE = {
    "bora": (2, 1898, 1324, 89, 1.1204, 56.9),
    "cypgreek": (3, 1940, 1230, 753, 1.6630, 74.1),
    "english": (4, 6910, 4573, 390, 1.4831, 73.1),
    "jinghpaw": (11, 2077, 1491, 734, 1.7827, 63.8),
    "kalamang": (6, 1675, 1284, 358, 1.5319, 61.1),
    "mandarin": (3, 2070, 1325, 555, 1.7865, 76.5),
    "matukar": (8, 2442, 1842, 1104, 1.4912, 64.6),
    "nkurd": (2, 2604, 1626, 756, 1.3753, 65.8),
    "sanzhi": (8, 1563, 1170, 663, 1.3611, 65.5),
    "teop": (4, 1869, 1311, 435, 1.8637, 63.2),
}
TALE = """
## an/ln old/ln woman/np.h:s/0001 came/v:pred
## ZERO/0.h:a/0001 saw/v:pred -3sg/-pro_1_a/0001 Li/pn_np.h:p/0002 #rc who/rel_pro.h:s/0002 slept/v:pred %
## Li/pn_np.h:dt/0002 he/pro.h:s/0002 woke/v:pred #nc er/nc/0002 % up/rv
##ds I/pro.1:a/0002 hurt/v:pred =1sg/=pro.1:a/0002 myself/refl.1:p/0002 #cc ZERO/f0.1:s/0002 falling/v:pred %
"""


def read(tmp_path, text, name="tale.tsv", **options):
    return zp.read(save(tmp_path / name, text), **options)


@pytest.fixture(scope="module")
def everything(corpora):
    return zp.read(corpora / "multicast")


@pytest.mark.parametrize("language", REFERENCE)
def test_counts_of_the_real_corpora(everything, language):
    corpus = zp.Corpus(everything.mentions[everything.mentions["language"] == language])
    zeros = (corpus.choices["form"] == "zero").sum()
    counts = corpus.mentions["document"].nunique(), len(corpus.mentions), len(corpus.choices), zeros
    mentions, choices = corpus.mentions, corpus.choices
    follows = set(zip(mentions["document"], mentions["referent"], mentions["sentence"] + 1, strict=True))
    rule = choices.set_index(["document", "referent", "sentence"]).index.isin(follows) & (choices["role"] == "subject")
    accuracy = 100 * (rule == (choices["form"] == "zero")).mean()
    assert (*counts, round(corpus.mean_length, 4), round(accuracy, 1)) == REFERENCE[language]


def test_every_id_names_the_mention_that_it_named_in_the_release(everything):
    """The checksum was computed with release 691b8ad, from each mention's id, first word and form."""
    rows = everything.mentions.join(everything.text.spans["start"], on="id").sort_values("id")
    listing = rows[["id", "start", "form"]].to_csv(index=False, lineterminator="\n")
    assert (
        hashlib.sha256(listing.encode()).hexdigest()
        == "131429b026c60ca24468937adf71e818c2ac18cd9b085954d0ab88a5e81c7cea"
    )


def test_real_corpora_come_with_their_cautions_credit_and_characters(everything):
    assert [note.split()[0] for note in everything.notes] == ["Bora", "english/london01", "nkurd/muserz02"]
    assert any("Multi-CAST Mandarin" in citation for citation in everything.citations)
    words = everything.text.words
    assert words.loc[words["document"].str.startswith("mandarin"), "word"].str.contains("[一-鿿]").mean() > 0.98


def test_a_corpus_without_referent_ids_is_refused(corpora):
    with pytest.raises(zp.InputError, match="no referent ids"):
        zp.read(corpora / "multicast_unindexed")


def test_the_sample_is_big_enough_and_says_what_it_is():
    sample = zp.read("sample")
    assert sample.mentions["document"].nunique() >= 10
    assert len(sample.choices) >= 500
    assert set(sample.choices["form"]) == {"zero", "pronoun", "name", "description"}
    assert "model-written and model-labelled" in sample.notes[0]


def test_mentions_and_choices(tmp_path):
    corpus = read(tmp_path, multicast_text(TALE))
    assert corpus.mentions[["sentence", "referent", "form", "role", "length", "choice"]].to_numpy().tolist() == [
        [1, "0001", "description", "subject", 3, True],
        [2, "0001", "zero", "subject", 0, True],
        [2, "0002", "name", "object", 1, True],
        [3, "0002", "pronoun", "subject", 1, False],
        [4, "0002", "name", "other", 1, False],
        [4, "0002", "pronoun", "subject", 1, False],
        [5, "0002", "pronoun", "subject", 1, True],
        [5, "0002", "pronoun", "object", 1, False],
        [6, "0002", "zero", "subject", 0, False],
    ]
    assert corpus.mentions["participant"].tolist() == [False] * 6 + [True] * 3
    assert not corpus.mentions["bound"].any()
    assert sorted(corpus.left_out.values()) == [1, 1, 1]


def test_clauses_are_numbered_as_spoken_and_ids_count_markers(tmp_path):
    text = """
    ## then/other #ac Bo/pn_np.h:s/0001 sat/v:pred % ZERO/0.h:a/0001 ate/v:pred rice/np:p/0002
    ## he/pro.h:s/0001 #ac ZERO/0.h:s/0001 humming/v:pred % left/v:pred
    ## oh/other #ac rice/np:obl/0002 %
    ## #cc:p it/pro:s/0002 burnt/v:pred % ZERO/0.h:a/0001 said/v:pred
    """
    corpus = read(tmp_path, multicast_text(text.replace("    ", "")))
    mentions, (words, spans, _) = corpus.mentions, corpus.text
    assert mentions["sentence"].tolist() == mentions["position"].tolist() == [1, 2, 2, 3, 4, 6, 7, 8]
    assert [int(id.split(":")[1]) for id in mentions["id"]] == [2, 1, 1, 3, 4, 6, 8, 7]
    assert mentions["distance"].fillna(0).tolist() == [0, 1, 0, 1, 1, 4, 1, 4]
    assert mentions["clause_type"].tolist() == ["ac", "main", "main", "main", "ac", "ac", "cc", "main"]
    assert words["sentence"].tolist() == [2, 1, 1, 2, 2, 3, 4, 3, 5, 6, 7, 7, 8]
    zeros = spans.loc[mentions.loc[mentions["form"] == "zero", "id"]]
    assert words["word"][zeros["gap"]].tolist() == ["ate", "humming", "said"]


def rewritten(text, change=lambda cell: cell, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([change(cell) for cell in line.split("\t")] for line in text.splitlines())
    return out.getvalue()


RESAVED = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "trailing tabs trimmed": lambda text: re.sub(r"\t+\n", "\n", text),
    "numbered by R": lambda text: re.sub(r"\n(?=toy)", lambda line: f"\n{line.start()}\t", text),
    "fwrite": lambda text: re.sub(r"(?<=\t)(?=[\t\n])", '""', text),
    "zeros lost": lambda text: re.sub(r"\t0+(?=[1-9])", "\t", text),
    "semicolons": lambda text: rewritten(text, delimiter=";"),
    "quoted": lambda text: rewritten(text, delimiter="\t", quoting=csv.QUOTE_ALL),
    "through R": lambda text: rewritten(text, lambda cell: cell or "NA", delimiter="\t"),
    "title and gaps": lambda text: "My text\n\n" + text.replace("gform", "GForm ").replace("\n", "\n\t\t\n"),
    "a quotation mark as a word": lambda text: text.replace("came", '"').replace("woke", '"woke'),
}


@pytest.mark.parametrize("change", RESAVED.values(), ids=RESAVED)
def test_a_file_saved_again_reads_the_same(tmp_path, change):
    text = multicast_text(TALE)
    pd.testing.assert_frame_equal(read(tmp_path, change(text)).mentions, read(tmp_path, text).mentions)


def as_r_writes(text, separator, row_names):
    """R's write.table quotes every cell, and puts a backslash before a quotation mark."""
    rows = [['"' + cell.replace('"', '\\"') + '"' for cell in line.split("\t")] for line in text.splitlines()]
    numbered = ([f'"{number}"'] * bool(row_names and number) + row for number, row in enumerate(rows))
    return "".join(separator.join(row) + "\n" for row in numbered)


@pytest.mark.parametrize("row_names", [False, True])
@pytest.mark.parametrize("separator", ["\t", " "])
def test_a_table_that_r_wrote_reads_the_same(tmp_path, separator, row_names):
    text = multicast_text(TALE.replace("came", '"came'))
    saved, original = read(tmp_path, as_r_writes(text, separator, row_names), "mc.txt"), read(tmp_path, text)
    pd.testing.assert_frame_equal(saved.mentions, original.mentions)
    pd.testing.assert_frame_equal(saved.text.words, original.text.words)


@pytest.mark.parametrize("types", [{}, {"dtype": str, "keep_default_na": False}, {"dtype": "category"}])
def test_a_dataframe_reads_as_its_file_does(tmp_path, types):
    original = read(tmp_path, multicast_text(TALE))
    corpus = zp.read(pd.read_csv(tmp_path / "tale.tsv", sep="\t", **types))
    pd.testing.assert_frame_equal(corpus.mentions, original.mentions)
    pd.testing.assert_frame_equal(corpus.text.words, original.text.words)
    assert corpus.unit == "clause"


def test_arguments_without_a_referent_id_are_counted(tmp_path):
    corpus = read(tmp_path, multicast_text(TALE + "## ZERO/0:a ate/v:pred rice/np:p today/np:other er/nc_np:s"))
    assert corpus.left_out["a subject or object without a referent id"] == 2


def test_a_cloned_repository_gives_speakers_and_characters(tmp_path, monkeypatch):
    text = save(tmp_path / "cldf/media/mc_toy_tale.tsv", multicast_text("## māo/np:s/0001 pǎo/v:pred"))
    save(text.with_suffix(".eaf"), "<ANNOTATION_DOCUMENT/>")
    about = save(tmp_path / "cldf/texts.csv", "ID,Speaker,Type\ntale,S7,AN\n")
    utterances = save(tmp_path / "cldf/utterances.csv", "ID,add_orthography\ntale_0001,猫跑\n")
    monkeypatch.chdir(text.parent)
    for source in (tmp_path, text.parent, text.name):
        corpus = zp.read(source)
        assert corpus.mentions[["speaker", "genre"]].to_numpy().tolist() == [["S7", "AN"]]
        assert corpus.text.words["word"].tolist() == ["猫", "跑"]
        assert {file.resolve() for file in corpus.files} == {text, about, utterances}

    save(about, "ID,Speaker\nfable,S7\n")
    assert "texts.csv has no row with the ID tale" in zp.read(text).notes[0]
    save(about, "ID,Speaker\ntale,José\n".encode("cp1252"))
    with pytest.raises(zp.InputError, match=r"texts.csv, line 2: .*save it as UTF-8$"):
        zp.read(text)


def test_a_workbook_in_which_clitics_became_formulas(tmp_path):
    text, book = multicast_text(TALE.replace("I/pro.1:a/0002", "")), openpyxl.Workbook()
    for line in text.splitlines():
        book.active.append(line.split("\t"))
    book.save(tmp_path / "tale.xlsx")
    mentions = zp.read(tmp_path / "tale.xlsx").mentions
    assert mentions["bound"].sum() == 1
    pd.testing.assert_frame_equal(mentions, read(tmp_path, text).mentions)


def test_a_text_continues_in_file_name_order_though_one_part_lost_its_zeros(tmp_path):
    first, second = TALE.strip().split("\n", 1)
    parts = [
        save(tmp_path / "b.tsv", RESAVED["zeros lost"](multicast_text(second, first=2))),
        save(tmp_path / "a.tsv", multicast_text(first)),
    ]
    pd.testing.assert_frame_equal(zp.read(parts).mentions, read(tmp_path, multicast_text(TALE)).mentions)


def test_merged_files_read_the_same_but_not_beside_their_parts(tmp_path):
    parts = [save(tmp_path / path.name, path.read_bytes()) for path in sorted(SAMPLE.glob("*.tsv"))[:2]]
    apart = zp.read(tmp_path).mentions
    merged = read(tmp_path, b"".join(b"\xef\xbb\xbf" + path.read_bytes() for path in parts), "merged.tsv")
    pd.testing.assert_frame_equal(merged.mentions, apart)
    with pytest.raises(zp.InputError, match=r"merged.tsv, line 2: this text is also in"):
        zp.read(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\t=pro\t", "\t#NAME?\t", "line 27: gform is '#NAME.*formula"),
        ("tale\t0001\told", "Tale\t0001\told", "line 4: text is 'Tale', but 'tale' above"),
        ("\trefind", "\tref", "line 1: no column refind"),
        ("0003\twoke", "0001\twoke", "line 19: uid .* order of speech"),
        ("came\t", "came\t\tx\t\t\t\t\t", "line 6: more cells"),
        ("came", "came\n" + "toy\ttale\t0001\tand\t\t\tother\n" * 5000 + "toy\ttale\t0001\tcame", "limit of 5,000"),
    ],
    ids=["formula", "capital", "column", "sorted", "wide", "endless"],
)
def test_damage_is_named(tmp_path, old, new, message):
    with pytest.raises(zp.InputError, match=message):
        read(tmp_path, multicast_text(TALE).replace(old, new))
