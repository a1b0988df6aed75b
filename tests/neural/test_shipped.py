"""The model for Chinese, and what happens without it."""

import json
import random
import shutil
from contextlib import chdir

import pandas as pd
import pytest

import bayes_zp as zp
import zpr2
from bayes_zp.errors import UnavailableError
from neural.toy_chinese import multicast_text, story
from zpr2 import shipped
from zpr2.text.documents import from_corpus, seen_among
from zpr2.text.sources import Sources

needs_the_model = pytest.mark.skipif(not shipped.installed_folder(), reason="needs the package zpr2-zh")


@pytest.fixture
def installed(monkeypatch, joint_model, tmp_path):
    """A toy stands in for it."""
    folder = shutil.copytree(joint_model, tmp_path / "package")
    monkeypatch.setattr(shipped, "installed_folder", lambda: folder)
    return folder


@pytest.fixture
def absent(monkeypatch):
    monkeypatch.setattr(shipped, "installed_folder", lambda: None)


def corpus_of(tmp_path, seeds):
    texts = {f"text{seed}": story(random.Random(seed), 40) for seed in seeds}
    (tmp_path / "corpus.tsv").write_text(multicast_text(texts), encoding="utf-8")
    return tmp_path / "corpus.tsv"


def test_annotate_needs_no_folder(installed, zpr2_command, tmp_path):
    (text := tmp_path / "story.txt").write_text("好了，走了。", encoding="utf-8")
    for arguments in ([text], [], ["-"], [shipped.NAME, text], [installed, text]):
        assert zpr2_command("annotate", *arguments, stdin="好了，走了。").stdout == "好了，<他>走了。"
    assert zpr2.load().restore("好了，走了。") == "好了，<他>走了。"
    assert "No such file" in zpr2_command("annotate", tmp_path / "absent", status=2).stderr


def test_an_evaluation_is_not_written_into_the_package(installed, zpr2_command, short_file, tmp_path):
    shutil.rmtree(installed / "evaluation", ignore_errors=True)
    with chdir(tmp_path):
        zpr2_command("evaluate", "--recovery", short_file)
    assert (tmp_path / "evaluation/scores.csv").exists() and not (installed / "evaluation").exists()


def test_without_it_the_command_that_installs_it_is_named(absent, zpr2_command):
    assert zpr2_command("annotate", stdin="走了", status=2).stderr.endswith("run: pip install ./models/zh\n")
    with pytest.raises(zp.InputError, match=r"pip install \./models/zh"):
        zpr2.load()


def test_listen_starts_from_it(installed, tmp_path):
    corpus = corpus_of(tmp_path, [100, 101])
    pd.testing.assert_frame_equal(zpr2.listen(corpus, epochs=1), zpr2.listen(corpus, init=installed, epochs=1))


@pytest.mark.parametrize(("state", "said"), [("installed", "was trained on some"), ("absent", "pip install")])
def test_listen_says_when_it_starts_from_plain_bert(request, monkeypatch, encoder, tmp_path, capsys, state, said):
    request.getfixturevalue(state)
    monkeypatch.setattr("zpr2.network.model.CHINESE_ENCODER", encoder)
    corpus = corpus_of(tmp_path, [2, 101])  # the toy was trained on the first
    scores = zpr2.listen(corpus, epochs=1)
    assert said in capsys.readouterr().err
    pd.testing.assert_frame_equal(scores, zpr2.listen(corpus, encoder=encoder, epochs=1))


@needs_the_model
def test_it_is_small_and_has_seen_no_test_document(corpora):
    folder = shipped.installed_folder()
    assert sum(path.stat().st_size for path in folder.iterdir()) < 15e6
    seen = json.loads((folder / "zpr2.json").read_text("utf-8"))["seen"]
    sources = Sources.read(corpora / "guofeng", corpora / "dialogue", "utf-8")
    held_out = [*sources.documents("test").values(), from_corpus(zp.read(corpora / "multicast/mandarin"))]
    assert not {document.name for documents in held_out for document in documents} & set(seen)
    # The rewrites have three test lines that stand among their other lines too.
    assert [len(seen_among(documents, seen)) for documents in held_out] == [0, 3, 0]
    assert all(len(seen_among(each, seen)) == len(each) for each in sources.documents("train").values())


@pytest.mark.slow
@needs_the_model
def test_it_restores_and_resolves():
    try:
        annotator = zpr2.load(precision="float32")
    except UnavailableError as error:
        pytest.skip(str(error))
    assert annotator.restore("你去哪儿了？\n去了一趟超市。") == "你去哪儿了？\n<我>去了一趟超市。"
    last = annotator.zeros("甲：你看过《流浪地球》吗？\n乙：看过，很好看。")[-1]
    assert last.pronoun == "它" and last.antecedent_text.strip("《》") == "流浪地球"
