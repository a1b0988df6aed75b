"""Turn a choice from overt to zero in the source file: nothing about it may change but its form."""

import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.corpus.table import OVERT_ONLY
from corpus_fixtures import conllu_text, multicast_text, save, write_ontonotes_document


def known_about(corpus, id):
    """The choice's row, its history, and the words left when it is taken out, with its gap and predicate marked."""
    mentions = corpus.mentions.set_index("id")
    choice = mentions.loc[id]
    history = mentions[(mentions["document"] == choice["document"]) & (mentions["position"] < choice["position"])]
    history = history.drop(columns="token_id", errors="ignore")  # it counts the words before
    # The length of another referent's mention is in no cost.
    history = history.assign(length=history["length"].where(history["referent"] == choice["referent"]))
    text = []
    if corpus.text is not None:
        span, words = corpus.text.spans.loc[id], corpus.text.words["word"].tolist()
        for row, word in enumerate([*words, "end"]):
            text += ["gap"] * int(row == span["gap"])
            text += [] if row in span["cut"] else [word + "*" * int(row == span["predicate"])]
    return choice.drop([*OVERT_ONLY, "word"], errors="ignore"), history, text


def assert_only_the_form_differs(overt, zero, id):
    forms = [corpus.choices.set_index("id").loc[id, "form"] for corpus in (overt, zero)]
    assert forms[0] != "zero" == forms[1]
    (row, history, text), (other_row, other_history, other_text) = known_about(overt, id), known_about(zero, id)
    pd.testing.assert_series_equal(row, other_row)
    pd.testing.assert_frame_equal(history, other_history)
    assert len(history) > 0
    assert text == other_text


def test_table(tmp_path):
    rows = "document,sentence,referent,form\na,1,x,name\na,2,y,pronoun\na,2,x,{}\na,3,x,zero\n"
    overt, zero = (zp.read(save(tmp_path / "t.csv", rows.format(form))) for form in ("description", "zero"))
    assert_only_the_form_differs(overt, zero, "a:2")


@pytest.mark.parametrize(
    ("overt", "zero", "id"),
    [
        (
            "## then/other her/ln_pro.h:poss/0002 son/np.h:a/0001 ate/v:pred it/pro:p/0003",
            "## ZERO/0.h:a/0001 then/other ate/v:pred it/pro:p/0003",
            "0001:subject",
        ),
        (
            "## ate/v:pred it/pro:p/0003 the/ln boy/np.h:a/0001 #rc she/pro.h:a/0002 loved/v:pred %",
            "## ZERO/0.h:a/0001 ate/v:pred it/pro:p/0003",
            "0001:subject",
        ),
        (
            "## he/pro.h:a/0001 the/ln pear/np:p/0003 ate/v:pred up/rv",
            "## he/pro.h:a/0001 ate/v:pred up/rv ZERO/0:p/0003",
            "0003:object",
        ),
        (
            "## then/other #ac Bo/pn_np.h:s/0001 sat/v:pred % the/ln boy/np.h:a/0001 ate/v:pred it/pro:p/0003",
            "## then/other #ac Bo/pn_np.h:s/0001 sat/v:pred % ZERO/0.h:a/0001 ate/v:pred it/pro:p/0003",
            "0001:subject",
        ),
        (
            "## he/pro.h:a/0001 #ac ZERO/0.h:s/0001 sitting/v:pred % ate/v:pred it/pro:p/0003",
            "## ZERO/0.h:a/0001 #ac ZERO/0.h:s/0001 sitting/v:pred % ate/v:pred it/pro:p/0003",
            "0001:subject",
        ),
        ("## #rc sang/v:pred % boy/np.h:s/0001 left/v:pred", "## ZERO/0.h:s/0001 left/v:pred", "0001:subject"),
        (
            "## #rc ZERO/rel_0.h:s/0001 sang/v:pred % boy/np.h:s/0001 left/v:pred",
            "## ZERO/0.h:s/0001 left/v:pred",
            "0001:subject",
        ),
    ],
    ids=[
        "possessor",
        "relative clause",
        "object",
        "after a fronted clause",
        "before an embedded clause",
        "after its relative clause",
        "after a mention in its relative clause",
    ],
)
def test_multicast(tmp_path, overt, zero, id):
    start = "## Li/pn_np.h:a/0002 gave/v:pred Bo/pn_np.h:g/0001 pears/np:p/0003\n"
    corpora = (zp.read(save(tmp_path / "t.tsv", multicast_text(start + clause))) for clause in (overt, zero))
    assert_only_the_form_differs(*corpora, f"toy/tale:2:{id}")


MARKED = {
    "after a connective": ("然后[他|1s]就走了。", "[∅他|1s]然后就走了。", "2:1:subject"),
    "a zero placed late": ("[老王|1s]然后看[门|3o]。", "然后[∅他|1s]看[门|3o]。", "2:1:subject"),
    "possessor": ("[[她|2x]的朋友|1s]走了。", "[∅他|1s]走了。", "2:1:subject"),
    "commas inside": ("[又高、又瘦，还黑的他|1s]走了。", "[∅他|1s]走了。", "2:1:subject"),
    "a choice inside": ("[[她|2s]喜欢的人|1s]走了。", "[∅他|1s]走了。", "2:1:subject"),
    "inside a mention": ("[[他|1s]喜欢的人|2s]走了。", "[[∅他|1s]喜欢的人|2s]走了。", "2:1:subject"),
    "after a topic": ("[她|2x][他|1s]见过。", "[∅他|1s][她|2x]见过。", "2:1:subject"),
    "a late subject": ("“好。”答道[他|1s]", "“好。”[∅他|1s]答道", "3:1:subject"),
    "in speech": ("[她|2s]说：“[你|1s]走吧。”", "[她|2s]说：“[∅你|1s]走吧。”", "3:1:subject"),
    "a second subject": ("[她|2s]知道[他|1s]走了。", "[她|2s]知道[∅他|1s]走了。", "2:1:subject"),
    "a second subject after a connective": (
        "[她|2s]告诉[我|3o]虽然[他|1s]穷。",
        "[她|2s]告诉[我|3o][∅他|1s]虽然穷。",
        "2:1:subject",
    ),
    "a second subject after a topic": (
        "[她|2s]说对[小兰|3x][他|1s]好。",
        "[她|2s]说[∅他|1s]对[小兰|3x]好。",
        "2:1:subject",
    ),
    "late in a mention": ("[昨天[他|1s]见的人|2s]走了。", "[[∅他|1s]昨天见的人|2s]走了。", "2:1:subject"),
    "opening an object": ("给[她|2o]看[[他|1s]写的信|3o]。", "给[她|2o]看[[∅他|1s]写的信|3o]。", "2:1:subject"),
    "an object in a mention": ("[把[他|1o]打了的人|2s]走了。", "[打了[∅他|1o]的人|2s]走了。", "2:1:object"),
    "I and another": ("[[我|3x]和妈妈|4s]走了。", "[∅我们|4s]走了。", "2:4:subject"),
    "you, counted": ("[你们四个|4s]走吧。", "[∅你们|4s]走吧。", "2:4:subject"),
    "our family": ("[我们全家|4s]走了。", "[∅我们|4s]走了。", "2:4:subject"),
    "my mother": ("[我妈妈|4s]走了。", "[∅她|4s]走了。", "2:4:subject"),
    "a reflexive": ("[我|3s]想，[自己|3s]错了。", "[我|3s]想，[∅我|3s]错了。", "3:3:subject"),
    "object": ("[她|2s]看[他|1o]了。", "[她|2s]看了[∅他|1o]。", "2:1:object"),
    "object with 把": ("[她|2s]把[他|1o]打了。", "[她|2s]打了[∅他|1o]。", "2:1:object"),
    "object before a recipient": ("[她|2s]交[他|1o]给[我|3x]。", "[她|2s]交给[我|3x][∅他|1o]。", "2:1:object"),
    "a clause of its own": ("[他|1s]，[她|2s]走了。", "[∅他|1s]，[她|2s]走了。", "2:1:subject"),
    "English": ("Then [the old man|1s] left.", "[∅he|1s] Then left.", "2:1:subject"),
}


@pytest.mark.parametrize(("overt", "zero", "id"), MARKED.values(), ids=MARKED)
def test_marked_text(tmp_path, overt, zero, id):
    corpora = (zp.read(save(tmp_path / "t.marked", f"[老王|1s]看见[她|2o]。\n{each}")) for each in (overt, zero))
    assert_only_the_form_differs(*corpora, f"t:{id}")


FINITE = "Number=Sing|Person=3|VerbForm=Fin"
COREFUD = {
    "possessor and relative clause": (
        f"""1 Su DET 2:det (e1--2(e2--1)
        2 hijo NOUN 7:nsubj Gender=Masc
        3 que PRON 4:obj PronType=Rel
        3.1 _ PRON 4:nsubj (e2--1)
        4 quiere VERB 2:acl {FINITE} e1)
        5 no ADV 7:advmod Polarity=Neg
        6 la PRON 7:iobj PronType=Prs (e2--1)
        7 llama VERB 0:root {FINITE}""",
        f"""1 no ADV 3:advmod Polarity=Neg
        2 la PRON 3:iobj PronType=Prs (e2--1)
        2.1 _ PRON 3:nsubj (e1--1)
        3 llama VERB 0:root {FINITE}""",
        "e1:subject",
    ),
    "after a copula": (
        """1 Soy AUX 2:cop Person=1|VerbForm=Fin
        2 médico NOUN 0:root (e1--1)
        3 yo PRON 2:nsubj Number=Sing|Person=1 (e1--1)""",
        """0.1 _ PRON 1:nsubj (e1--1)
        1 Soy AUX 2:cop Person=1|VerbForm=Fin
        2 médico NOUN 0:root (e1--1)""",
        "e1:subject",
    ),
    "inside a mention of its referent": (
        f"""1 Luis PROPN 0:root (e1--1
        2 cuando SCONJ 5:mark
        3 el DET 4:det (e1--2
        4 pobre NOUN 5:nsubj e1)
        5 canta VERB 1:acl {FINITE} e1)""",
        f"""1 Luis PROPN 0:root (e1--1
        2 cuando SCONJ 3:mark
        2.1 _ PRON 3:nsubj (e1--1)
        3 canta VERB 1:acl {FINITE} e1)""",
        "e1:subject",
    ),
    "object": (
        f"""1 Me PRON 3:obj Person=1|PronType=Prs (e2--1)
        2 él PRON 3:nsubj (e1--1)
        3 ve VERB 0:root {FINITE}""",
        f"""1 él PRON 2:nsubj (e1--1)
        2 ve VERB 0:root {FINITE}
        2.1 _ PRON 2:obj (e2--1)""",
        "e2:object",
    ),
}


@pytest.mark.parametrize(("overt", "zero", "id"), COREFUD.values(), ids=COREFUD)
def test_corefud(tmp_path, overt, zero, id):
    start = f"0.1 _ PRON 1:nsubj (e1--1)\n1 Vio VERB 0:root {FINITE}\n1.1 _ PRON 1:obj (e2--1)\n\n"
    corpora = (zp.read(save(tmp_path / "t.conllu", conllu_text(start + sentence))) for sentence in (overt, zero))
    assert_only_the_form_differs(*corpora, f"tale:2:{id}")


@pytest.mark.parametrize(
    ("tree", "overt", "id"),
    [
        (
            "(IP (NP-SBJ#1 {}) (VP (VV#5 走) (NP-OBJ#2 (NN 路))))",
            "(DNP (NP#2 (PN 他)) (DEG 的)) (NP (NN 儿子))",
            "1:subject",
        ),
        ("(IP (NP-SBJ#1 {}) (VP (VV#5 走)))", "(PN 他)", "1:subject"),
        ("(IP (NP-SBJ#2 (PN 他)) (VP (VV 看) (NP-OBJ#1 {})))", "(NR 李明)", "1:object"),
        ("(NP#1 (CP (IP (NP-SBJ#1 {}) (VP (VV 笑))) (DEC 的)) (NP (NN 人)))", "(PN 自己)", "1:subject"),
    ],
    ids=["possessor", "a verb that refers", "object", "inside a mention of its referent"],
)
def test_ontonotes(tmp_path, tree, overt, id):
    assert_only_the_form_differs(*ontonotes_pair(tmp_path, tree, overt), f"nw/a/00/a_0001:000:2:{id}")


def ontonotes_pair(folder, tree, overt):
    start = "(TOP (IP (NP-SBJ#1 (NR 李明)) (VP (VV 见) (NP-OBJ#2 (NR 王五)))))"
    return [
        zp.read(write_ontonotes_document(folder, "nw/a/00/a_0001", [start, f"(TOP {tree.format(form)})"]))
        for form in (overt, "(-NONE- *pro*)")
    ]


def test_a_pronoun_makes_its_chain_a_participant_but_never_itself(tmp_path):
    """So its form reaches the flags of its own referent's mentions, which no sum of its salience reads."""
    pair = ontonotes_pair(tmp_path, "(IP (NP-SBJ#1 {}) (VP (VV 走)))", "(PN 我)")
    (row, history, _), (other_row, other_history, _) = (known_about(c, "nw/a/00/a_0001:000:2:1:subject") for c in pair)
    pd.testing.assert_series_equal(row, other_row)
    assert not row["participant"]
    changed = history.compare(other_history)
    assert history.loc[changed.index, "referent"].tolist() == ["1"]
    assert set(changed.columns.get_level_values(0)) == {"participant", "choice", "no_choice"}
