"""The model for Chinese, and what happens without it."""

import json
import random
import shutil
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest

import bayes_zp as zp
import zpr2
from bayes_zp.errors import UnavailableError
from neural.toy_chinese import multicast_text, story
from zpr2 import folders
from zpr2.text.documents import from_corpus, from_story, sharing_clauses
from zpr2.text.sources import read_marked

TEXT, RESTORED = "我来，鸟来，鱼来，狗来，飞。", "我来，鸟来，鱼来，狗来，<它>飞。"
STORIES = Path(__file__).parents[2] / "stories"
needs_the_model = pytest.mark.skipif(not folders.installed_folder(), reason="needs the package zpr2-zh")


@pytest.fixture
def installed(monkeypatch, joint_model, tmp_path):
    """A toy stands in for it."""
    folder = shutil.copytree(joint_model, tmp_path / "package")
    monkeypatch.setattr(folders, "installed_folder", lambda: folder)
    return folder


@pytest.fixture
def absent(monkeypatch):
    monkeypatch.setattr(folders, "installed_folder", lambda: None)


def corpus_of(tmp_path, seeds):
    texts = {f"text{seed}": story(random.Random(seed), 40) for seed in seeds}
    (tmp_path / "corpus.tsv").write_text(multicast_text(texts), encoding="utf-8")
    return tmp_path / "corpus.tsv"


def test_annotate_needs_no_folder(installed, zpr2_command, tmp_path):
    (text := tmp_path / "story.txt").write_text(TEXT, encoding="utf-8")
    for arguments in ([text], [], ["-"], [folders.SHIPPED_NAME, text], [installed, text]):
        assert zpr2_command("annotate", *arguments, stdin=TEXT).stdout == RESTORED
    assert zpr2.load().restore(TEXT) == RESTORED
    assert "No such file" in zpr2_command("annotate", tmp_path / "absent", status=2).stderr


def test_an_evaluation_is_not_written_into_the_package(installed, zpr2_command, marked_folder, tmp_path):
    with chdir(tmp_path):
        zpr2_command("evaluate", "--marked", marked_folder)
    assert (tmp_path / "evaluation/scores.csv").exists() and not (installed / "evaluation").exists()


def test_without_it_the_command_that_installs_it_is_named(absent, zpr2_command):
    assert zpr2_command("annotate", stdin="走了", status=2).stderr.endswith("run: pip install ./models/zh\n")
    with pytest.raises(zp.InputError, match=r"pip install \./models/zh"):
        zpr2.load()


def test_listen_starts_from_it(installed, tmp_path):
    corpus = corpus_of(tmp_path, [100, 101])
    pd.testing.assert_frame_equal(zpr2.listen(corpus), zpr2.listen(corpus, init=installed))


@pytest.mark.parametrize(("state", "said"), [("installed", "was trained on some"), ("absent", "pip install")])
def test_listen_says_when_it_starts_from_plain_bert(request, monkeypatch, encoder, marked_folder, capsys, state, said):
    request.getfixturevalue(state)
    monkeypatch.setattr("zpr2.network.model.CHINESE_ENCODER", encoder)
    corpus = marked_folder / "development"  # the toy was calibrated on it
    scores = zpr2.listen(corpus)
    assert said in capsys.readouterr().err
    pd.testing.assert_frame_equal(scores, zpr2.listen(corpus, encoder=encoder))


@needs_the_model
def test_it_is_small_and_has_seen_no_test_document(corpora):
    folder = folders.installed_folder()
    assert sum(path.stat().st_size for path in folder.iterdir()) < 15e6
    seen = json.loads((folder / "zpr2.json").read_text("utf-8"))["seen"]
    train, test = ([from_story(each) for each in read_marked(STORIES / split, "utf-8")] for split in ("train", "test"))
    others = [each for corpus in (corpora / "multicast/mandarin", "sample") for each in from_corpus(zp.read(corpus))]
    assert sharing_clauses([*test, *others], seen) == [] and len(sharing_clauses(train, seen)) == len(train)


@pytest.mark.slow
@needs_the_model
def test_it_drafts_a_story():
    try:
        annotator = zpr2.load(precision="float32")
    except UnavailableError as error:
        pytest.skip(str(error))
    assert annotator.restore("他看了看表，就走了。") == "他看了看表，<他>就走了。"
    for text in ("妈妈下班回来了。进门以后，先洗了手。", "媽媽下班回來了。進門以後，先洗了手。"):
        zeros = [(zero.offset, zero.pronoun, zero.antecedent) for zero in annotator.zeros(text)]
        assert zeros == [(8, "她", (0, 2)), (13, "她", (0, 2))]
