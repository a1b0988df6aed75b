"""The joint network on a toy language, in which only its verb tells which animal a zero stands for."""

import json
import random
import shutil

import numpy as np
import pytest

import bayes_zp as zp
import zpr2
from bayes_zp.corpus.readers.marks import DRAFT, Mark, parse, read_stories
from neural.toy_chinese import marked_story
from neural.toy_joint import train_toy
from zpr2.either_model import load_model
from zpr2.joint.chains import PRONOUNS
from zpr2.joint.evaluation import judged
from zpr2.joint.model import Proposal
from zpr2.joint.training import retold
from zpr2.network.encoder import choose_hardware
from zpr2.text.documents import from_story

MARKED = "[我|1s]来，[鸟|2s]来，[鱼|3s]来，[狗|4s]来，[∅它|3s]游，[∅我|1s]看[鸟|2o]，天气很好，[∅它|4s]啃。"
TEXT = parse(MARKED)[0]


@pytest.fixture(scope="module")
def annotator(joint_model):
    return zpr2.load(joint_model, precision="float32")


def test_the_draft_has_every_mark_and_is_a_corpus(zpr2_command, joint_model, tmp_path):
    draft = zpr2_command("annotate", joint_model, "--marked", stdin=f"{TEXT}\r\n[doc]\r\n{TEXT}".encode()).stdout_bytes
    assert draft.decode() == f"{DRAFT}\n{MARKED}\n[doc]\n{MARKED}\n"
    (path := tmp_path / "draft.marked").write_bytes(draft)
    assert len(zp.read(path).choices) == 16
    assert "this is a draft" in zpr2_command("train", "--marked", path, "--out", tmp_path / "m", status=2).stderr


def test_an_antecedent_is_the_latest_overt_mention_of_the_chain(annotator):
    text = f"{TEXT}\n[doc]\n{TEXT}"
    zeros = annotator.zeros(text)
    assert [(zero.line, text[zero.offset], zero.pronoun, zero.antecedent_text) for zero in zeros] == [
        (line, *each) for line in (1, 3) for each in ("游它鱼", "看我我", "啃它狗")
    ]
    assert zeros[3].antecedent[0] == text.rindex("鱼")
    assert all(0 < zero.confidence <= min(zero.p_zero, zero.p_pronoun, zero.p_antecedent) <= 1 for zero in zeros)


def test_traditional_characters_give_the_same_marks(annotator):
    traditional = str.maketrans("来鸟鱼气", "來鳥魚氣")
    assert annotator.marked(TEXT.translate(traditional)) == annotator.marked(TEXT).translate(traditional)


def test_a_chain_outlasts_many_windows(annotator):
    text = "我来，鸟来，鱼来，狗来，" + "天气很好，" * 200 + "游。"
    last = annotator.zeros(text)[-1]
    assert (last.offset, last.antecedent) == (len(text) - 2, (6, 7))


def test_a_zero_never_contradicts_the_pronoun_that_it_points_at(joint_model):
    model = load_model(joint_model, choose_hardware("cpu", "float32"))
    bias = model.network.linker.alone[-1].bias.data
    bias[0], bias[1 + PRONOUNS.index("他")] = -50, 20  # it never takes a referent for new, and always wants 他
    zeros = [each for each in model.draft("我来，看鸟。") if each.mark.is_zero]
    assert [(each.mark.pronoun, each.antecedent) for each in zeros] == [("我", (0, 1))]


@pytest.mark.parametrize("text", ["鸟[来]|∅\\，\u200b游😀 ABC\t“啃”\n\n\n……狗", "鸟", "鸟来了\n[doc]\n[doc]\n。"])
def test_a_draft_keeps_the_text(annotator, text):
    stories = annotator.marked(text).removeprefix(f"{DRAFT}\n").split("[doc]")
    assert "[doc]".join(parse(story)[0] for story in stories) == f"{text}\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Ana came and sat down.", "not Chinese"),
        ("東京都知事は記者会見を開いた。", "not Chinese"),
        (MARKED, "marks already"),
    ],
)
def test_other_text_is_refused(zpr2_command, joint_model, text, cause):
    assert cause in zpr2_command("annotate", joint_model, stdin=text, status=2).stderr


def test_evaluation_uses_the_test_stories_and_sets_a_baseline_beside_them(joint_model, marked_folder, capsys):
    scores = zpr2.evaluate(joint_model, marked=marked_folder)["scores"].set_index(["system", "task"])
    assert scores.loc["model", "f1"].min() > 90 and scores.loc["baseline", "f1"].max() < 80
    assert scores["zeros"].eq((marked_folder / "test/toy.marked").read_text("utf-8").count("∅")).all()
    assert "has seen" not in capsys.readouterr().err
    given = zpr2.evaluate(joint_model, marked=marked_folder, split="development", zeros="gold")["scores"]
    assert given["predicted"].max() == given["zeros"].max() and "has seen 3 of these 3" in capsys.readouterr().err


def test_what_counts_as_right(tmp_path):
    (path := tmp_path / "a.marked").write_text("[老王|1s]看见[那个人|2o]，然后[∅他|1s]走了。", "utf-8")
    document = from_story(*read_stories([path]))

    def verdicts(offset, pronoun, antecedent, slack=0):
        row = judged([Proposal(Mark(offset, offset, 0, "subject", pronoun), 1, antecedent=antecedent)], document, slack)
        return row.filter(like="_right").iloc[0].tolist()

    assert verdicts(10, "他", (0, 2)) == verdicts(8, "他", (1, 2), slack=4) == [True, True, True]
    assert verdicts(10, "她", (4, 7)) == [True, False, False]
    assert verdicts(8, "他", (0, 2)) == verdicts(7, "他", (0, 2), slack=4) == [False, False, False]


def test_retelling_drops_only_pronouns_and_moves_the_other_marks(tmp_path):
    (path := tmp_path / "a.marked").write_text("[老王|1s]来了\n[他|1s]看[门|2o]\n" * 40, "utf-8")
    story = retold(*read_stories([path]), np.random.default_rng(2))
    said = [story.text[mark.start : mark.end] or mark.pronoun for mark in story.marks]
    assert said == ["老王", "他", "门"] * 40 and 0 < sum(mark.is_zero for mark in story.marks) < 20


def test_training_beats_the_baseline(encoder, marked_folder, tmp_path):
    train_toy(tmp_path, marked_folder, encoder, epochs=6)
    scores = zpr2.evaluate(tmp_path, marked=marked_folder)["scores"].set_index(["system", "task"])["f1"]
    assert (scores["model"] > scores["baseline"] + 10).all()


def test_an_interrupted_training_resumes_to_the_same_model(encoder, tmp_path, monkeypatch):
    (path := tmp_path / "a.marked").write_text(
        "\n[doc]\n".join(marked_story(random.Random(n), 8) for n in range(4)), "utf-8"
    )

    def train(name):
        zpr2.train(tmp_path / name, marked=path, encoder=encoder, epochs=2, rank=2)
        return json.loads((tmp_path / name / "zpr2.json").read_text("utf-8"))

    def interrupt(message):
        if message.startswith("epoch 1"):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("zpr2.network.training.tell", interrupt)
        train("resumed")
    assert train("resumed") == train("whole")


def test_the_papers_network_learns_from_marked_text_too(encoder, marked_folder, tmp_path):
    small = shutil.copytree(marked_folder / "test", tmp_path / "small")
    annotator = zpr2.train(tmp_path / "model", marked=small, preset="paper", encoder=encoder, epochs=1)
    assert set(zpr2.evaluate(tmp_path / "model", marked=small)["scores"]["data"]) == {"recovery", "resolution"}
    with pytest.raises(zp.InputError, match="finds no overt mentions"):
        annotator.marked(TEXT)
