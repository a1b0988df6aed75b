import json
import random

import pytest

import zpr2
from neural.toy_chinese import guofeng_text
from zpr2.outputs import PRETRAINING
from zpr2.text.sources import read_recovery
from zpr2.training import optimisation, pretraining


@pytest.fixture
def plain(tmp_path):
    """It alone tells which pronoun goes with 打."""
    lines = random.Random(0).choices(["好了，你打了。", "天气很好，你打了。", "好了，天气很好。"], k=400)
    (path := tmp_path / "plain.txt").write_text("\n".join(lines), encoding="utf-8")
    return path


@pytest.fixture
def train(zpr2_command, encoder, short_file):
    def run(out, *options, status=0):
        return zpr2_command(
            "train",
            "--recovery",
            short_file,
            "--encoder",
            encoder,
            "--epochs",
            1,
            "--out",
            out,
            *options,
            status=status,
        ).stderr

    return run


def manifest(folder):
    return json.loads((folder / "zpr2.json").read_text("utf-8"))


def test_plain_text_teaches_a_pronoun_that_the_annotations_lack(train, plain, tmp_path):
    options = ("--pretraining-epochs", 25, "--learning-rate", 0.003)
    train(tmp_path / "with", "--pretrain", plain, *options)
    train(tmp_path / "without", *options)
    taught, untaught = (zpr2.load(tmp_path / name).restore("好了，打了。") for name in ("with", "without"))
    assert taught == "好了，<你>打了。" != untaught
    assert "plain:0" in manifest(tmp_path / "with")["seen"]


def test_it_reads_training_documents_alone(train, tmp_path, short_file, monkeypatch):
    read, passages = [], pretraining.passages
    monkeypatch.setattr(pretraining, "passages", lambda each, length: read.append(each.name) or passages(each, length))
    train(tmp_path / "without", "--pretraining-epochs", 0)
    train(tmp_path / "with")
    assert read == [passage.name for passage in read_recovery([short_file]) if passage.split == "train"]
    assert manifest(tmp_path / "with")["files"]["weights"] != manifest(tmp_path / "without")["files"]["weights"]


def test_an_interrupted_pretraining_resumes_to_the_same_model(train, plain, tmp_path, monkeypatch):
    def interrupt(message):
        if message.startswith("round 2"):
            raise KeyboardInterrupt

    monkeypatch.setattr(pretraining, "ROUND_TOKENS", 1000)
    options = ("--pretrain", plain, "--preset", "compact")
    with monkeypatch.context() as patch:
        patch.setattr(optimisation, "tell", interrupt)
        train(tmp_path / "resumed", *options, status=130)
    assert "other data or settings" in train(tmp_path / "resumed", *options, "--seed", 1, status=2)
    assert "Resuming pretraining after round 2" in train(tmp_path / "resumed", *options)
    train(tmp_path / "whole", *options)
    assert manifest(tmp_path / "resumed")["files"] == manifest(tmp_path / "whole")["files"]
    assert not (tmp_path / "resumed" / PRETRAINING).exists()


def test_a_file_gives_no_more_than_it_is_allowed(train, plain, tmp_path):
    def tokens(*options):
        said = train(tmp_path / "model", "--pretrain", plain, *options)
        return int(said.partition("Pretraining on ")[2].split()[0].replace(",", ""))

    assert tokens("--pretraining-characters", 300) < 1500 < 3000 < tokens()


def test_a_document_of_nothing_but_a_pronoun(zpr2_command, encoder, tmp_path):
    (tmp_path / "few.zh").write_text("[doc]\n<我>_S走了\n" * 3 + "[doc]\n你\n", encoding="utf-8")
    options = ("--recovery", tmp_path / "few.zh", "--encoder", encoder, "--epochs", 1)
    assert "Saved the model" in zpr2_command("train", *options, "--out", tmp_path / "m").stderr


def test_a_stressed_domain_is_read_three_times(encoder, tmp_path, monkeypatch):
    for name in ("tales", "news"):
        (tmp_path / f"{name}.zh").write_text(guofeng_text(random.Random(0), documents=5, length=2), encoding="utf-8")
    domains, epoch = [], optimisation._epoch

    def counting(network, state, examples, *rest):
        domains.extend(window.document.domain for window in examples)
        return epoch(network, state, examples, *rest)

    monkeypatch.setattr(optimisation, "_epoch", counting)
    zpr2.train(tmp_path / "m", recovery=tmp_path, stress="tales", encoder=encoder, epochs=1, pretraining_epochs=0)
    assert domains.count("tales") == 3 * domains.count("news") == 9


def test_bad_input(train, zpr2_command, encoder, stories, plain, tmp_path):
    out = tmp_path / "model"
    assert "--pretraining-epochs of 1" in train(out, "--pretrain", plain, "--preset", "paper", status=2)
    assert "no such file" in train(out, "--pretrain", tmp_path / "absent.txt", status=2)
    assert "choose from short" in train(out, "--stress", "tales", status=2)
    assert "--layers of 1" in train(out, "--rank", 4, "--layers", 0, status=2)
    plain.write_text("天气很好。", encoding="utf-8")
    options = ("--resolution", stories, "--pretrain", plain, "--encoder", encoder, "--out", out)
    assert "no repeated name or noun" in zpr2_command("train", *options, status=2).stderr
    assert not out.exists()
