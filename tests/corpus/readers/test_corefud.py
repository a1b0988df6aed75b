import pandas as pd
import pytest

import bayes_zp as zp
from corpus_fixtures import conllu_text, save, write_corefud

FINITE = "Number=Sing|Person=3|VerbForm=Fin"
TALE = f"""
1 La DET 2:det (e1-person-2-gstype:a=b
2 mujer NOUN 5:nsubj
3 que PRON 4:nsubj PronType=Rel (e1--1)
4 canta VERB 2:acl {FINITE} e1)
5 vino VERB 0:root {FINITE}
6-7 del _ _
6 de ADP 8:case
7 el DET 8:det (e2--2
8 puerto NOUN 5:obl e2)

1 Ana PROPN 4:nsubj (e4--1(e1--1)
2 y CCONJ 3:cc
3 Luis PROPN 1:conj (e3--1)e4)
4 ven VERB 0:root Number=Plur|Person=3|VerbForm=Fin
5 Lima PROPN 4:obj (e2--1)(NOCOREF:Spec--1)

1 No ADV 2:advmod Polarity=Neg
1.1 yo PRON 2:nsubj (e3--1)
2 soy AUX 3:cop Number=Sing|Person=1|VerbForm=Fin
3 médico NOUN 0:root (e3--1-CorefType:pred.indefinit)
"""


def read(tmp_path, text):
    return zp.read(save(tmp_path / "es_toy-corefud-dev.conllu", text))


def test_mentions_choices_and_their_order(tmp_path):
    corpus = read(tmp_path, conllu_text(TALE))
    columns = ["sentence", "referent", "form", "role", "length", "no_choice"]
    assert corpus.mentions[columns].fillna("").to_numpy().tolist() == [
        [1, "e1", "description", "subject", 4, ""],
        [1, "e1", "description", "subject", 1, "a relative pronoun"],
        [1, "e2", "description", "other", 2, "neither subject nor object"],
        [2, "e4", "name", "subject", 3, ""],
        [2, "e1", "name", "subject", 1, "one part of a coordination"],
        [2, "e3", "name", "other", 1, "neither subject nor object"],
        [2, "e2", "name", "object", 1, "the corpus marks no zero objects"],
        [3, "e3", "zero", "subject", 0, ""],
        [3, "e3", "description", "other", 1, "neither subject nor object"],
    ]
    assert corpus.choices["first_mention"].tolist() == [True, True, False]
    assert corpus.choices[["person", "number"]].to_numpy().tolist() == [["3", "sing"], ["3", "plur"], ["1", "sing"]]
    assert corpus.choices["participant"].tolist() == [False, False, True]
    assert corpus.left_out == {"a mention that names no entity": 1}
    assert set(corpus.mentions["language"]) == {"es"}


def test_words_and_gaps(tmp_path):
    corpus = read(tmp_path, conllu_text(TALE))
    words, spans = corpus.text.words["word"], corpus.text.spans.loc[corpus.choices["id"]]
    assert " ".join(words) == "La mujer que canta vino de el puerto Ana y Luis ven Lima No soy médico"
    assert words[spans["gap"]].tolist() == ["vino", "ven", "No"]
    assert words[spans["predicate"]].tolist() == ["vino", "ven", "médico"]
    assert spans["cut"].tolist() == [(0, 1, 2, 3), (8, 9, 10), ()]


def test_the_habits_of_other_corpora(tmp_path):
    sentences = f"""
    1 Knihu NOUN 2:obj (e1[1/2]--1)
    2 čte VERB 0:root {FINITE}
    3 novou ADJ 1:amod (e1[2/2]--1)
    4 a CCONJ 5:cc
    4.1 on/#PersPron PRON 2:nsubj|5:nsubj (e2--1)(e3--1)
    5 chce VERB 2:conj {FINITE}
    5.1 _/#Cor PRON 6:nsubj (e2--1)
    6 spát VERB 5:xcomp VerbForm=Inf
    6.1 _/#Gen PRON 6:obj

    1 Vidí VERB 0:root {FINITE}
    1.1 ji/#PersPron PRON 1:obj (e1--1)
    2 dům NOUN 1:obl (e9--1

    1 stojí VERB 0:root e9)
    """
    corpus = read(tmp_path, conllu_text(sentences))
    assert corpus.mentions[["referent", "role", "length", "no_choice"]].fillna("").to_numpy().tolist() == [
        ["e1", "object", 2, ""],
        ["e2", "subject", 0, ""],
        ["e3", "subject", 0, "its predicate has a wider mention in this role"],
        ["e2", "subject", 0, "a zero that its construction forces"],
        ["e1", "object", 0, ""],
    ]
    assert corpus.text.words["word"][corpus.text.spans["predicate"].iloc[1]] == "chce"
    assert corpus.left_out == {"a mention that does not end in its sentence": 1, "a zero linked to no referent": 1}


@pytest.mark.parametrize("second", ["2.1 _ PRON", "3 Luis PROPN"])
def test_a_predicate_with_two_subjects_holds_no_choice_in_either_form(tmp_path, second):
    sentence = f"\n1 Ana PROPN 2:nsubj (e1--1)\n2 ve VERB 0:root {FINITE}\n{second} 2:nsubj (e3--1)"
    mentions = read(tmp_path, conllu_text(TALE + sentence)).mentions
    assert mentions.loc[mentions["sentence"] == 4, "choice"].tolist() == [False, False]


def test_the_header_names_the_fields_and_heads_may_be_absent(tmp_path):
    sentences = f"1 The DET 2:det (person-7\n2 man NOUN 3:nsubj 7)\n3 left VERB 0:root {FINITE}"
    mention = read(tmp_path, conllu_text(sentences, fields="etype-GRP")).mentions.iloc[0]
    assert mention[["referent", "form", "role", "length", "choice"]].tolist() == [
        "7",
        "description",
        "subject",
        2,
        False,
    ]


def test_files_give_the_splits_and_datasets_keep_their_documents_apart(tmp_path):
    for name in ("es_toy-corefud-train", "ca_toy-corefud-dev"):
        write_corefud(tmp_path / f"{name}.conllu", documents=1)
    corpus = zp.read(tmp_path)
    assert set(corpus.split("development").mentions["document"]) == {"ca_toy/text0"}
    write_corefud(tmp_path / "es_toy-corefud-test.conllu", documents=1)
    with pytest.raises(zp.InputError, match=r"line 1: .* already has a document es_toy/text0"):
        zp.read(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        str.rstrip,
        lambda text: text.replace("\n", " \t\n"),
        lambda text: text.replace("\tEntity=(e3--1)\n", '\t"Entity=(e3--1)"\n'),
    ],
    ids=["windows", "no last line", "trailing blanks", "quoted cell"],
)
def test_a_file_saved_again_reads_the_same(tmp_path, change):
    text = conllu_text(TALE)
    pd.testing.assert_frame_equal(read(tmp_path, change(text)).mentions, read(tmp_path, text).mentions)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Entity=e2)", "_", "line 10: a mention of e2 opens here and never closes"),
        ("Entity=(e2--2", "_", "line 11: a mention of e2 closes here"),
        ("(e2--2", "(e2--9", "line 10: the head of e2"),
        ("# global.Entity", "# other", "line 3: Entity= needs"),
        ("6-7", "07-Jun", "line 8: the id '07-Jun'"),
        ("\tmujer\t", " mujer ", "line 4: 8 tab-separated columns"),
        ("\t5\tnsubj", "\t1\tnsubj", "line 3: the heads run in a circle"),
        ("\t5\tobl", "\t50\tobl", "line 11: the head '50'"),
        ("e2)\n\n", "e2)\n", "line 12: the id is 1 where 9"),
        ("Entity=(e2--2", "Entity=" + "(e2--2" * 300, "line 10: .*limit of 200"),
        ("Entity=(", "Name=(", "line 6: a mention of e1 closes"),
    ],
    ids=lambda value: value[:12],
)
def test_damage_is_named(tmp_path, old, new, message):
    with pytest.raises(zp.InputError, match=f"conllu, {message}"):
        read(tmp_path, conllu_text(TALE).replace(old, new))


def test_ancora_accounts_for_every_zero(corpora):
    corpus = zp.read(corpora / "corefud/es_ancora")
    zeros = corpus.mentions[corpus.mentions["form"] == "zero"]
    assert zeros["no_choice"].fillna("choice").value_counts().to_dict() == {
        "choice": 778,
        "its predicate has two phrases in this role": 2,
    }
    assert set(corpus.choices["role"]) == {"subject"}
    assert corpus.text.words.groupby(["document", "sentence"]).ngroups == 1367
    assert corpus.mentions["document"].nunique() + corpus.left_out["a document without mentions"] == 131


def persons_of_the_object(tmp_path, *sentences):
    """The person of each mention of e2, which the last sentence drops as its object."""
    last = f"1 Hledá VERB 0:root {FINITE}\n1.1 _ PRON 1:obj (e2--1)"
    mentions = read(tmp_path, conllu_text("\n\n".join([*sentences, last]))).mentions.query("referent == 'e2'")
    assert mentions["participant"].tolist() == (mentions["person"] != "3").tolist()
    return "".join(mentions["person"])


def test_an_object_takes_its_person_from_earlier_mentions(tmp_path):
    you = f"1 Zná VERB 0:root {FINITE}\n2 tě PRON 1:obj Person=2 (e2--1)"
    cook = "0.1 _ PRON 2:nsubj (e2--1)\n1 Jsem AUX 2:cop Person=1|VerbForm=Fin\n2 kuchař NOUN 0:root (e2--1)"
    named = f"1 Zná VERB 0:root {FINITE}\n2 Evu PROPN 1:obj (e2--1)"
    # The first is itself a choice. As a zero it would show no person, so as a pronoun it may not either.
    assert persons_of_the_object(tmp_path, you, you) == "322"
    assert persons_of_the_object(tmp_path, cook) == "131"
    assert persons_of_the_object(tmp_path, you, named) == "323"


@pytest.mark.parametrize(
    ("header", "misc", "message"),
    [
        ("", "ClusterId=c1|MentionSpan=1", "line 1: .*CorefUD 0.1.*download"),
        ("", "SpaceAfter=No|ClusterId[1]=c1", "line 1: .*CorefUD 0.1"),
        ("", "start_char=0|coref_chains=unit-repr-id0", "line 1: .*Stanza.*as a table"),
        ("# global.columns = ID FORM UPOS HEAD DEPREL MISC COREF\n", "Entity=(e1--1)", "line 1: .*CoNLL-U Plus"),
    ],
)
def test_a_near_relative_is_named_even_beside_a_good_file(tmp_path, header, misc, message):
    write_corefud(tmp_path / "good.conllu", documents=1)
    save(tmp_path / "other.conllu", f"{header}1\tEva\tEva\tPROPN\t_\t_\t0\troot\t_\t{misc}\n")
    with pytest.raises(zp.InputError, match=f"other.conllu, {message}"):
        zp.read(tmp_path)


def test_a_file_without_coreference_is_named(tmp_path):
    write_corefud(tmp_path / "good.conllu", documents=1)
    save(tmp_path / "plain.conllu", conllu_text("1 Eva PROPN 0:root"))
    assert "plain.conllu has no Entity=" in zp.read(tmp_path).notes[0]


@pytest.mark.parametrize(
    "word, form",
    [
        ("Ella PRON 2:nsubj PronType=Prs", "pronoun"),
        ("Eso PRON 2:nsubj PronType=Dem", "description"),
        ("Todo DET 2:nsubj PronType=Tot", "description"),
        ("Mío PRON 2:nsubj Poss=Yes|PronType=Prs", "description"),
        ("Lo PRON 2:nsubj Case=Acc|PronType=Prs", "description"),
    ],
)
def test_only_a_personal_pronoun_is_a_pronoun(tmp_path, word, form):
    text = conllu_text(f"1 {word} (e1--1)\n2 cae VERB 0:root")
    assert zp.read(save(tmp_path / "t.conllu", text)).mentions["form"].item() == form


CLAUSES = """1 Ana PROPN 2:nsubj (e1--1)
2 dijo/decir VERB 0:root Mood=Ind|Tense=Past|VerbForm=Fin
2.1 _ PRON 3:nsubj (e2--1)
3 venga/venir VERB 2:ccomp Mood=Sub|Tense=Pres|VerbForm=Fin
4 coma VERB 3:conj VerbForm=Fin

1 Él PRON 3:nsubj PronType=Prs (e2--1)
2 ha AUX 3:aux Mood=Ind|Tense=Pres|VerbForm=Fin
3 venido/venir VERB 0:root Tense=Past|VerbForm=Part

1 Llueve VERB 0:root VerbForm=Fin
1.1 _ PRON 2:nsubj (e2--1)
2 corre VERB 1:parataxis VerbForm=Fin"""


def test_the_table_has_what_a_study_of_subject_pronouns_needs(tmp_path):
    text = conllu_text(CLAUSES).replace("1\tÉl", "# sent_id = s-2\n1\tÉl")
    corpus = zp.read(save(tmp_path / "t.conllu", text))
    columns = ["word", "sentence_id", "token_id", "lemma", "tense", "mood", "switch_reference"]
    assert corpus.choices[columns].to_csv(index=False, header=False).split() == [
        "Ana,,1,decir,past,ind,",
        ",,2.1,venir,pres,sub,True",
        "Él,s-2,1,venir,pres,ind,False",
        ",,1.1,corre,,,True",
    ]
    for column in ("word", "token_id"):
        with pytest.raises(zp.InputError, match="gives the outcome away"):
            zp.fit(corpus, zp.Model(formula=column))


def test_a_fit_that_is_saved_without_text_has_no_words_in_its_table(tmp_path, fixed_fit):
    fixed_fit(zp.read(save(tmp_path / "t.conllu", conllu_text(CLAUSES)))).save(tmp_path / "fit.nc", text=False)
    assert {"word", "lemma", "tense"}.intersection(zp.load(tmp_path / "fit.nc").corpus.mentions) == {"tense"}


def test_a_zero_without_a_known_relation_is_named(tmp_path):
    text = conllu_text("1 Baila VERB 0:root\n1.1 _ _ 1:null (e1--1)")
    note = zp.read(save(tmp_path / "t.conllu", text)).notes[0]
    assert "1 zero with the relation `null`" in note and "nsubj" in note


def test_empty_nodes_in_a_circle_longer_than_the_depth_limit_are_read(tmp_path):
    circle = [f"1.{n} _ PRON 1.{n % 250 + 1}:nsubj" for n in range(1, 251)]
    text = conllu_text("\n".join(["1 va VERB 0:root", *circle]) + " (e1--1)")
    assert zp.read(save(tmp_path / "t.conllu", text)).mentions["form"].tolist() == ["zero"]
