"""Turn one choice from zero to overt in the source: what the resolver reads, and its score, stay the same."""

import random
from dataclasses import asdict, replace

import numpy as np
import pytest

import bayes_zp as zp
from bayes_zp.corpus.sources import SAMPLE
from neural.toy_chinese import OPEN, multicast_text, row, story
from tiny_encoder import make_tiny_encoder
from zpr2.either_model import load_model
from zpr2.network.encoder import choose_hardware
from zpr2.network.pretrained import load_pretrained
from zpr2.paper.model import ZPR2Model, referent_table
from zpr2.settings import Settings

BEFORE = [
    OPEN,
    row("狗", "np", "s", "1"),
    row("来", "v", "pred"),
    OPEN,
    row("鸟", "np", "s", "2"),
    row("飞", "v", "pred"),
]
VERB, DOG = row("看", "v", "pred"), row("狗", "np", "s", "1")
ZERO, BIRD = row("ZERO", "0", "s", "1"), row("鸟", "np", "a", "2")
RELATIVE = [row("#", "#rc"), row("啃", "v", "pred"), row("的", "other"), row("%", "%")]
SUBJECTS = {
    "a pronoun": [OPEN, row("他", "pro", "s", "1"), VERB],
    "modifiers": [OPEN, row("小", "ln"), DOG, row("好", "rn"), VERB],
    "a relative clause": [OPEN, row("小", "ln"), *RELATIVE, DOG, VERB],
    "a repeat": [OPEN, row("狗", "nc"), row("呃", "nc"), DOG, VERB],
    "a false start": [row("#", "#nc"), row("狗", "nc"), OPEN, DOG, VERB],
    "a late subject": [OPEN, VERB, DOG],
    "a zero placed elsewhere": [OPEN, VERB, ZERO],
    "what is said next": [OPEN, DOG, VERB, OPEN, ZERO, row("走", "v", "pred")],
}


@pytest.fixture(scope="module")
def resolver(paper_model):
    return load_model(paper_model, choose_hardware("cpu"))


def assert_alike(model, corpora, pick):
    """`pick` is a condition that only the flipped choice meets."""
    queries = []
    for corpus in corpora:
        (key,) = corpus.choices.query(pick)["id"]
        only = replace(corpus, mentions=corpus.mentions.assign(choice=corpus.mentions["id"] == key))
        queries += model.queries(only, participants=True)
    np.testing.assert_equal(*(asdict(replace(query, id="")) for query in queries))
    np.testing.assert_equal(*referent_table(model.network, queries)["score"])
    return queries[0]


def clause_three(folder, *versions):
    for n, rows in enumerate(versions):
        (folder / f"{n}.tsv").write_text(multicast_text({"text": BEFORE + rows}), encoding="utf-8")
        yield zp.read(folder / f"{n}.tsv")


@pytest.mark.parametrize("overt", SUBJECTS.values(), ids=SUBJECTS)
def test_a_subject_leaves_no_trace(resolver, tmp_path, overt):
    query = assert_alike(resolver, clause_three(tmp_path, [OPEN, ZERO, VERB], overt), "sentence == 3")
    assert resolver.tokeniser.backend.decode(query.ids) == "狗 来 ， 鸟 飞 ， 看 ，"
    assert query.ids[query.gap] == resolver.tokeniser.backend.token_to_id("看")


@pytest.mark.parametrize("overt", SUBJECTS.values(), ids=SUBJECTS)
def test_a_subject_leaves_no_trace_in_the_score_of_the_cues_listener(tmp_path, overt):
    scores = []
    for rows in ([OPEN, ZERO, VERB], overt):
        texts = {"text": BEFORE + rows} | {f"other{n}": story(random.Random(n), 30) for n in range(2)}
        (tmp_path / "a.tsv").write_text(multicast_text(texts), encoding="utf-8")
        choices = zp.read(tmp_path / "a.tsv").choices.merge(zp.listen(tmp_path / "a.tsv", progress=False))
        scores.append(choices.query("document == 'toy/text' and sentence == 3")["score"].item())
    assert 0 < scores[0] == scores[1] < 1


def test_an_object_takes_its_adposition_with_it(resolver, tmp_path):
    zero = [OPEN, BIRD, VERB, row("ZERO", "0", "p", "1")]
    overt = [OPEN, BIRD, row("把", "adp"), row("狗", "np", "p", "1"), VERB]
    query = assert_alike(resolver, clause_three(tmp_path, zero, overt), "role == 'object'")
    assert resolver.tokeniser.backend.decode(query.ids[query.gap - 2 :]) == "鸟 看 ，"


def test_capitals_and_commas_do_not_betray_a_spanish_subject(tmp_path):
    def sentence(*rows):
        return "".join("{}\t{}\t_\t{}\t_\t{}\t{}\t{}\t{}\t{}\n".format(*line.split()) for line in rows) + "\n"

    finite = "VERB Person=3|VerbForm=Fin 0 root 0:root _"
    start = "# newdoc id = d\n# global.Entity = eid-etype-head-other\n"
    start += sentence("1 Ana PROPN _ 2 nsubj 2:nsubj Entity=(e1-person-1)", f"2 vino {finite}")
    zero = sentence("0.1 _ PRON _ _ _ 1:nsubj Entity=(e1-person-1)", f"1 Cantó {finite}")
    overt = sentence(
        "1 Ella PRON _ 3 nsubj 3:nsubj Entity=(e1-person-1)", "2 , PUNCT _ 3 punct 3:punct _", f"3 cantó {finite}"
    )
    for name, text in (("zero", zero), ("overt", overt)):
        (tmp_path / f"{name}.conllu").write_text(start + text + zero, encoding="utf-8")
    model = ZPR2Model.pretrained(
        str(make_tiny_encoder(tmp_path / "bert", "Ana vino cantó")), [], Settings(), choose_hardware("cpu")
    )
    model.tokeniser.backend.add_tokens(["C"])
    corpora = [zp.read(tmp_path / f"{name}.conllu") for name in ("zero", "overt")]
    assert model.tokeniser.backend.decode(assert_alike(model, corpora, "sentence == 2").ids) == "ana vino, cantó,"


@pytest.mark.parametrize("slots", [False, True])
def test_zeros_of_the_sample_flipped_at_random(resolver, encoder, tmp_path, slots):
    resolver = replace(resolver, tokeniser=load_pretrained(str(encoder), slots=slots)[1])
    source = sorted(SAMPLE.glob("*.tsv"))[0]
    header, *lines = (line.split("\t") for line in source.read_text(encoding="utf-8").splitlines())
    word, form = header.index("gword"), header.index("gform")
    original = zp.read(source)
    zeros = [n for n, cells in enumerate(lines) if cells[form] == "0"]
    for flipped in random.Random(0).sample(zeros, 5):
        edited = [cells.copy() for cells in lines]
        edited[flipped][word], edited[flipped][form] = "他", "pro"
        (tmp_path / source.name).write_text("\n".join(map("\t".join, [header, *edited])), encoding="utf-8")
        changed = zp.read(tmp_path / source.name)
        forms = changed.choices.set_index("id")["form"].ne(original.choices.set_index("id")["form"])
        assert_alike(resolver, [original, changed], f"id == {forms.idxmax()!r}")
        assert forms.sum() == 1
