import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import zpr2
from bayes_zp import InputError
from zpr2.either_model import load_model
from zpr2.folders import CHECKPOINT
from zpr2.network import training
from zpr2.network.encoder import choose_hardware
from zpr2.paper.model import ZPR2Model
from zpr2.paper.training import optimise
from zpr2.settings import Settings
from zpr2.text.sources import Sources, read_recovery


@pytest.fixture
def train(zpr2_command, encoder, short_file):
    def run(out, *options, status=0):
        arguments = ("--recovery", short_file, "--encoder", encoder, "--epochs", 3, "--layers", 1)
        return zpr2_command("train", *arguments, "--out", out, *options, status=status)

    return run


def manifest(folder):
    return json.loads((folder / "zpr2.json").read_text(encoding="utf-8"))


def test_a_model_is_safetensors_and_json_with_a_log(paper_model):
    assert sorted(path.suffix for path in paper_model.glob("*.*")) == [".csv", ".json", ".json", ".safetensors"]
    log = pd.read_csv(paper_model / "log.csv")
    losses = log[["recovery_loss", "resolution_loss", "detection_loss", "ranking_loss"]]
    assert (losses.iloc[-1] < losses.iloc[0]).all()


def test_a_crash_while_saving_resumes_to_the_same_model(train, tmp_path, monkeypatch):
    def crash_in_second_epoch(tensors, path, metadata):
        if Path(path).with_name(CHECKPOINT).exists():
            Path(path).write_bytes(b"half")
            raise KeyboardInterrupt
        save_file(tensors, path, metadata)

    save_file = training.save_file
    with monkeypatch.context() as patch:
        patch.setattr(training, "save_file", crash_in_second_epoch)
        train(tmp_path / "resumed", status=130)
    assert "other data or settings" in train(tmp_path / "resumed", "--seed", 1, status=2).stderr
    assert "Resuming after epoch 1" in train(tmp_path / "resumed").stderr
    train(tmp_path / "whole")
    train(tmp_path / "other seed", "--seed", 1)
    resumed, whole, other = (
        manifest(tmp_path / name)["files"]["weights"] for name in ("resumed", "whole", "other seed")
    )
    assert resumed == whole != other


def test_a_crash_while_replacing_a_model_leaves_the_old_one(paper_model, tmp_path, monkeypatch):
    folder = shutil.copytree(paper_model, tmp_path / "model")
    before = zpr2.load(folder).zeros("好了，走了。")
    model = load_model(folder, choose_hardware("cpu"))
    model.network.recovery_head.weight.data.zero_()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "replace", lambda path, to: 1 / 0 if to.name == "zpr2.json" else path.rename(to))
        model.save(folder)
    assert zpr2.load(folder).zeros("好了，走了。") == before
    model.save(folder)
    assert zpr2.load(folder).zeros("好了，走了。") != before
    assert len(list(folder.glob("*.safetensors"))) == 1


def test_training_stops_early_and_keeps_the_best_epoch(encoder, short_file):
    documents = Sources(read_recovery([short_file])).documents("development")["recovery"]
    model = ZPR2Model.pretrained(str(encoder), documents, Settings(epochs=9, patience=2), choose_hardware("cpu"))
    scores, biases = iter([1, 5, 4, 3, 9]), []

    def assess():
        biases.append(model.network.recovery_head.bias.tolist())
        return {"score": next(scores)}

    assert optimise(model, model.windows(documents, "recovery"), assess) == 2
    assert len(biases) == 4
    assert model.network.recovery_head.bias.tolist() == biases[1] != biases[3]


@pytest.mark.parametrize(("preset", "used"), [("default", {"train", "development"}), ("paper", {"train"})])
def test_no_preset_touches_the_test_documents(train, tmp_path, short_file, preset, used):
    train(tmp_path, "--preset", preset)
    seen = manifest(tmp_path)["seen"]
    assert {passage.split for passage in read_recovery([short_file]) if passage.name in seen} == used
    assert bool(manifest(tmp_path)["thresholds"]) == (preset == "default")


def test_the_papers_resolver_on_gold_zeros_can_listen(zpr2_command, encoder, stories, tmp_path):
    options = ("--resolution", stories, "--zeros", "gold")
    zpr2_command("train", *options, "--preset", "paper", "--epochs", 1, "--encoder", encoder, "--out", tmp_path)
    result = zpr2_command("listen", "sample", "--model", tmp_path, "--out", tmp_path / "scores.csv")
    assert "not calibrated" in result.stderr
    assert pd.read_csv(tmp_path / "scores.csv")["score"].dropna().between(0, 1).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[doc]\n好\n" * 10, "no restored pronouns"), ("<我>_S想\n", "no train documents"), ("", "no text")],
)
def test_bad_training_data(zpr2_command, tmp_path, text, cause):
    (tmp_path / "bad.zh").write_text(text, encoding="utf-8")
    assert cause in zpr2_command("train", "--recovery", tmp_path / "bad.zh", "--out", tmp_path / "m", status=2).stderr
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("pattern", "damage", "cause"),
    [
        ("zpr2.json", lambda data: data.replace(b'"format": 4', b'"format": 5'), "upgrade bayes-zp"),
        ("zpr2.json", lambda data: data[:100], "damaged"),
        ("zpr2.json", lambda data: data.replace(b'"tasks"', b'"other"'), "has no 'tasks'"),
        ("weights-*", lambda data: data[:-4] + b"flip", "checksum"),
        ("tokenizer-*", lambda data: b"", "checksum"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(paper_model, tmp_path, pattern, damage, cause):
    (path,) = shutil.copytree(paper_model, tmp_path / "model").glob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=cause):
        zpr2.load(tmp_path / "model")


@pytest.mark.slow
def test_chinese_bert_trains_and_keeps_offsets(zpr2_command, tmp_path):
    (tmp_path / "few.zh").write_text("[doc]\n他看了看表，<他>_S走了。\n" * 3, encoding="utf-8")
    zpr2_command("train", "--recovery", tmp_path / "few.zh", "--layers", 1, "--epochs", 8, "--out", tmp_path / "m")
    assert manifest(tmp_path / "m")["encoder_name"] == "google-bert/bert-base-chinese"
    restored = zpr2.load(tmp_path / "m").restore("“OK”😀\ufffd\u3000說：他看了看表，走了。")
    assert restored.endswith("他看了看表，<他>走了。")
