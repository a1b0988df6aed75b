import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.corpus.readers.trees import noun_phrases
from corpus_fixtures import save, write_ontonotes, write_ontonotes_document

PARSE = """(TOP (IP (NP-SBJ (NP-APP (NN 经理))
                 (NP-PN (NR 张三)))
         (VP (VV 访问) (NP-OBJ (NN 中美)) (PU （) (NN A-AMP-B) (PU -RRB-))))

(TOP (IP (NP-TPC (-NONE- *pro*)) (NP-SBJ-1 (-NONE- *pro*))
         (VP (VV 想) (IP-OBJ (NP-SBJ (-NONE- *PRO*)) (VP (VV 见) (NP-OBJ (PN 我)))))))

(TOP (IP (NP-SBJ (-NONE- *pro*))
         (VP (VV 喜欢) (NP-OBJ (CP (WHNP-1 (-NONE- *OP*))
                                   (IP (NP-SBJ (-NONE- *pro*)) (VP (VV 写) (NP-OBJ (-NONE- *T*-1)))) (DEC 的))
                               (NP (NN 书))))))

(TOP (IP (NP-SBJ (-NONE- *pro*)) (VP (VV 走) (PU <))))

(TOP (IP (NP-SBJ (PN 他)) (VP (VV 来) (NP-OBJ (-NONE- *pro*)))))
"""
COREF = """<DOC DOCNO="bc/talk/00/talk_0001@0001@talk@bc@ch@on">
<TEXT PARTNO="000">
<COREF ID="1" TYPE="IDENT"><COREF ID="9" TYPE="APPOS" SUBTYPE="ATTRIB">经理</COREF> \
<COREF ID="9" TYPE="APPOS" SUBTYPE="HEAD">张三</COREF></COREF> 访问 \
<COREF ID="2" TYPE="IDENT" E_OFF="1"><COREF ID="3" TYPE="IDENT" S_OFF="1">中美</COREF></COREF> ( A&B ）
<COREF ID="2" TYPE="IDENT">*pro*</COREF> <COREF ID="7" TYPE="IDENT"><COREF ID="1" TYPE="IDENT">*pro*</COREF></COREF> \
想 <COREF ID="1" TYPE="IDENT">*PRO*</COREF> 见 <COREF ID="4" TYPE="IDENT">我</COREF>
<COREF ID="4" TYPE="IDENT">*pro*</COREF> 喜欢 \
<COREF ID="5" TYPE="IDENT">*OP* <COREF ID="1" TYPE="IDENT">*pro*</COREF> 写 *T*-1 的 书</COREF>
</TEXT>
<TEXT PARTNO="001">
<COREF ID="6" TYPE="IDENT" SPEAKER="Wang Li">*pro*</COREF> 走 <
<COREF ID="1" TYPE="IDENT">他</COREF> 来 *pro*
</TEXT>
</DOC>
"""
SPEAKER = "0.0 1.0 Wang Li female native\n" * 4 + "-\n"


def write(folder, coref=COREF, parse=PARSE, speaker=SPEAKER):
    for suffix, text in {"coref": coref, "parse": parse, "speaker": speaker}.items():
        save(folder / f"annotations/bc/talk/00/talk_0001.{suffix}", text)
    return folder


def test_a_document_with_every_quirk(tmp_path):
    corpus = zp.read(write(tmp_path))
    columns = ["referent", "form", "role", "length", "participant", "anaphoric", "choice", "in_paper"]
    assert corpus.mentions[columns].to_numpy().tolist() == [
        ["1", "name", "subject", 2, False, False, False, True],
        ["2", "description", "other", 1, False, False, False, True],
        ["3", "description", "other", 1, False, False, False, True],
        ["2", "zero", "other", 0, False, True, False, True],
        ["1", "zero", "subject", 0, False, True, True, True],
        ["7", "zero", "subject", 0, False, False, False, False],
        ["4", "pronoun", "object", 1, False, False, False, True],
        ["4", "zero", "subject", 0, True, True, True, True],
        ["5", "description", "object", 3, False, False, False, True],
        ["1", "zero", "subject", 0, False, True, True, True],
        ["6", "zero", "subject", 0, True, False, True, True],
        ["1", "pronoun", "subject", 1, False, False, False, True],
    ]
    assert corpus.mentions["document"].unique().tolist() == ["bc/talk/00/talk_0001:000", "bc/talk/00/talk_0001:001"]
    assert corpus.mentions["speaker"].fillna("").tolist() == ["Wang Li"] * 11 + [""]
    assert set(corpus.mentions["genre"]) == {"bc"}
    assert corpus.left_out == {
        "an apposition, which is not identity": 2,
        "an empty element other than *pro*": 1,
        "a zero linked to no referent": 1,
    }
    assert "referring expressions 11 (143,620); anaphoric zeros 4 (14,675); deictic zeros 1 (2,454)" in corpus.notes[-1]


def test_words_gaps_and_phrases(tmp_path):
    corpus = zp.read(write(tmp_path))
    words, spans, phrases = corpus.text
    words, spans = words["word"], spans.loc[corpus.choices["id"]]
    assert " ".join(words) == "经理 张三 访问 中美 （ A&B ) 想 见 我 喜欢 写 的 书 走 < 他 来"
    assert words[spans["gap"]].tolist() == words[spans["predicate"]].tolist() == ["想", "喜欢", "写", "走"]
    found = ["".join(words[start:end]) for start, end in phrases.to_numpy()]
    assert found == ["经理", "经理张三", "张三", "中美", "我", "写的书", "书", "他"]


def test_windows_files_read_the_same(tmp_path):
    saved = write(tmp_path / "a", *("\ufeff" + text.replace("\n", "\r\n") for text in (COREF, PARSE, SPEAKER)))
    pd.testing.assert_frame_equal(zp.read(saved).mentions, zp.read(write(tmp_path / "b")).mentions)


def test_splits_come_from_the_lists_given_or_the_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYES_ZP_DATA", str(tmp_path / "data"))
    folder = write_ontonotes(tmp_path / "release", sentences=5)
    assert "split" not in zp.read(folder).mentions
    corpus = zp.read(folder, split_ids=folder / "splits")
    assert set(corpus.split("development").mentions["document"]) == {"tc/calls/00/text_0000:000"}
    assert "train documents 4 (1,391)" in corpus.notes[-1]
    (tmp_path / "data").mkdir()
    (folder / "splits").rename(tmp_path / "data/ontonotes_splits")
    pd.testing.assert_frame_equal(zp.read(folder).mentions, corpus.mentions)


def test_the_rest_of_the_release_is_passed_over(tmp_path):
    write(tmp_path / "chinese")
    write(tmp_path / "english", COREF.replace("@ch@", "@en@"))
    save(tmp_path / "chinese/annotations/wb/blog/00/blog_0001.parse", PARSE)
    corpus = zp.read(tmp_path)
    assert len(corpus.mentions) == 12
    assert corpus.left_out["a file that is not Chinese"] == corpus.left_out["a file with trees but no .coref"] == 1


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"coref": COREF.replace(" 喜欢 ", " ")}, "coref, line 5: 7 tokens, but the tree at line 8 .* has 8"),
        ({"parse": PARSE + "(TOP (VV 好))"}, "coref, line 9: 5 sentences, but .* 6 trees"),
        ({"coref": COREF.replace("书</COREF>", "书")}, "coref, line 5: a COREF tag is not closed"),
        ({"parse": PARSE.replace("(PU <)", "(PU <")}, "parse, line 13: this tree never closes"),
        ({"parse": "(NP " * 1000}, "parse, line 1: .*limit of 200"),
        ({"speaker": SPEAKER + "-\n"}, "speaker, line 6: 6 lines, but"),
    ],
    ids=["tokens", "sentences", "tag", "bracket", "depth", "speakers"],
)
def test_a_damaged_document_stops_the_run_unless_skipped(tmp_path, damage, message):
    write_ontonotes(write(tmp_path, **damage), documents=1, sentences=3)
    with pytest.raises(zp.InputError, match=f"talk_0001.{message}.*--skip-damaged"):
        zp.read(tmp_path)
    corpus = zp.read(tmp_path, skip_damaged=True)
    assert set(corpus.mentions["genre"]) == {"nw"}
    assert "talk_0001" in corpus.notes[0]
    assert corpus.left_out["a damaged file"] == 1


def test_a_speaker_file_may_end_early(tmp_path):
    corpus = zp.read(write(tmp_path, speaker="0.0 1.0 Lin female native\n"))
    assert corpus.mentions["speaker"].fillna("").tolist() == ["Lin"] * 3 + [""] * 9
    assert corpus.left_out["the speaker of a sentence past the end of its .speaker"] == 4


def test_code_leaves_are_no_words(tmp_path):
    tree = "(TOP (IP (CODE [A]) (NP-SBJ#1 (CODE [noise]) (PN 他)) (VP (VV 走))))"
    corpus = zp.read(write_ontonotes_document(tmp_path, "tc/a/00/a_0001", [tree]))
    assert corpus.text.words["word"].tolist() == ["他", "走"]
    assert corpus.mentions[["form", "role", "length"]].to_numpy().tolist() == [["pronoun", "subject", 1]]
    assert corpus.left_out == {"a CODE leaf, which is no word": 2}


def test_conll_2012_files_are_refused(tmp_path):
    path = save(tmp_path / "cctv_0001.v4_gold_conll", "#begin document")
    for source in (path, tmp_path):
        with pytest.raises(zp.InputError, match="lost the zero pronouns"):
            zp.read(source)


def test_a_parsers_phrases_are_matched_by_their_characters(tmp_path):
    tree = "(TOP (IP (NP-SBJ#1 (NR 李) (NR 明)) (VP (VV 看书) (NP-OBJ (NN 时)))))"
    corpus = zp.read(write_ontonotes_document(tmp_path, "nw/a/00/a_0001", [tree, tree]))
    parsed = "(ROOT (IP (NP (NR 李明)) (VP (VV 看) (NP (NN 书)) (NP (NN 时)))))\n"
    phrases = noun_phrases([save(tmp_path / "parsed.txt", parsed * 2)], corpus)
    assert phrases.to_numpy().tolist() == [[0, 2], [3, 4], [4, 6], [7, 8]]
    for text, message in [(parsed + parsed.replace("看", "写"), "line 2: the tree reads"), (parsed, "end before")]:
        with pytest.raises(zp.InputError, match=message):
            noun_phrases([save(tmp_path / "parsed.txt", text)], corpus)
