import random
from dataclasses import replace

import pandas as pd
import pytest

import bayes_zp as zp
import zpr2
from bayes_zp.corpus.sources import SAMPLE
from neural.toy_chinese import marked_story
from zpr2.either_model import listen_with, load_model
from zpr2.network.encoder import choose_hardware

FLIPS = {
    "modifiers": ("[[我|4x]的小狗|1s]看[鸟|3o]。", "[∅它|1s]看[鸟|3o]。"),
    "a connective": ("然后[狗|1s]看。", "[∅它|1s]然后看。"),
    "punctuation": ("[“小、好”的狗|1s]看。", "[∅它|1s]看。"),
    "the zero's pronoun": ("[∅我|1s]看。", "[∅它|1s]看。"),
    "what is said next": ("[狗|1s]看，[∅它|1s]啃。", "[∅它|1s]看，[鱼|2s]来。"),
    "an object": ("[我|4s]把[小狗|1o]打了。", "[我|4s]打了[∅它|1o]。"),
    "inside a mention": ("[我|4s]看[[狗|1s]啃的鱼|2o]。", "[我|4s]看[[∅它|1s]啃的鱼|2o]。"),
}


@pytest.fixture(scope="module")
def model(joint_model):
    return load_model(joint_model, choose_hardware("cpu"))


def saved(folder, stories):
    (folder / "a.marked").write_text("\n[doc]\n".join(stories), "utf-8")
    return zp.read(folder / "a.marked")


@pytest.mark.parametrize("pair", FLIPS.values(), ids=FLIPS)
def test_a_choices_form_leaves_no_trace_in_its_score_or_in_earlier_ones(model, tmp_path, pair):
    scores = []
    for clause in pair:
        corpus = saved(tmp_path, [marked_story(random.Random(200), 30) + clause])
        position = corpus.choices.query("sentence == 35 and referent == '1'")["position"].item()
        known = corpus.choices.query(
            "sentence < 35 or (position == @position and referent == '1')", local_dict={"position": position}
        )
        scores.append(listen_with(model, corpus).set_index("id")["score"][known["id"]])
    pd.testing.assert_series_equal(*scores, check_exact=True)
    assert 0 < scores[0].iloc[-1] < 1


def test_zeros_of_the_sample_flipped_at_random(model, tmp_path):
    source = sorted(SAMPLE.glob("*.tsv"))[0]
    header, *lines = (line.split("\t") for line in source.read_text(encoding="utf-8").splitlines())
    word, form, original = header.index("gword"), header.index("gform"), zp.read(source)
    before = listen_with(model, original).set_index("id")["score"]
    for flipped in random.Random(0).sample([n for n, cells in enumerate(lines) if cells[form] == "0"], 4):
        edited = [cells.copy() for cells in lines]
        edited[flipped][word], edited[flipped][form] = "那条狗", "np"
        (tmp_path / source.name).write_text("\n".join(map("\t".join, [header, *edited])), encoding="utf-8")
        changed = zp.read(tmp_path / source.name)
        key = changed.choices.set_index("id")["form"].ne(original.choices.set_index("id")["form"]).idxmax()
        assert listen_with(model, changed).set_index("id")["score"][key] == before[key]


def test_the_words_resolve_what_the_cues_cannot(joint_model, tmp_path):
    corpus = saved(tmp_path, [marked_story(random.Random(200 + n), 25) for n in range(3)])
    zeros = (corpus.choices["form"] == "zero").to_numpy()
    neural, cues = zpr2.listen(corpus, init=joint_model), zp.listen(corpus)
    assert neural["score"][zeros].mean() > 0.8 > 0.65 > cues["score"][zeros].mean()
    assert neural["fold"].nunique() == 3


def test_a_documents_own_zeros_fit_nothing_that_scores_it(joint_model, tmp_path):
    stories = [marked_story(random.Random(200 + n), 15) for n in range(3)]
    corpus = saved(tmp_path, [stories[0] + "[∅它|1s]游，[∅它|2s]飞。", *stories[1:]])
    later = corpus.mentions.eval("document == 'a-1' and sentence > 19")
    changed = replace(corpus, mentions=corpus.mentions.assign(referent=corpus.mentions["referent"].mask(later, "3")))
    scores = [zpr2.listen(each, init=joint_model)["score"].fillna(0) for each in (corpus, changed)]
    own = (corpus.choices["document"] == "a-1").to_numpy()
    assert scores[0][own][:-2].equals(scores[1][own][:-2]) and not scores[0][~own].equals(scores[1][~own])


def test_one_story_is_enough(joint_model, tmp_path):
    corpus = saved(tmp_path, [marked_story(random.Random(200), 15)])
    pd.testing.assert_frame_equal(zpr2.listen(corpus, init=joint_model), zpr2.listen(corpus, model=joint_model))


def test_what_it_refuses(joint_model, marked_folder, tmp_path):
    with pytest.raises(zp.InputError, match="was trained on train/toy-01"):
        zpr2.listen(marked_folder / "train", init=joint_model)
    with pytest.raises(zp.InputError, match="not trained further"):
        zpr2.listen(marked_folder / "test", init=joint_model, epochs=2)
    with pytest.raises(zp.InputError, match="not Chinese"):
        zpr2.listen(saved(tmp_path, ["[Ana|1s] came, [∅she|1s] sat."]), model=joint_model)
