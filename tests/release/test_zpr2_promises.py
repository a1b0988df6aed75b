"""A ZPR² model that a release trained opens with the same predictions.

Run this file with a release's code to store its model: `PYTHONPATH=tests python THIS_FILE FOLDER`.
"""

import json
import random
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import zpr2
from neural.toy_chinese import ALPHABET, guofeng_text, multicast_text, story
from tiny_encoder import make_tiny_encoder
from zpr2.cli import app

torch = pytest.importorskip("torch")

TEXT = "天气很好，走了，abc「天气」？\r\n好了，想了，请了。\n鸟来\n鱼来\n狗来\n游\n啃\n狗来，走了。"
MODELS = sorted(Path(__file__).parent.glob("stored/*/zpr2_model"))


def command(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--device", "cpu"], catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(params=MODELS, ids=lambda model: model.parent.name)
def release(request, monkeypatch):
    """The stored predictions were computed in float32."""
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return request.param.parent


def test_a_release_has_stored_a_model():
    assert MODELS


def test_a_stored_model_finds_and_restores_the_same_zeros(release):
    stored = json.loads((release / "zpr2_annotations.json").read_text("utf-8"))
    annotator = zpr2.load(release / "zpr2_model", device="cpu")
    assert annotator.restore(text=stored["text"]) == stored["restored"]
    for zero, expected in zip(annotator.zeros(text=stored["text"]), stored["zeros"], strict=True):
        assert zero._fields[: len(expected)] == tuple(expected)
        for name, value in expected.items():
            assert getattr(zero, name) == (tuple(value) if isinstance(value, list) else pytest.approx(value, abs=1e-5))


def test_a_stored_model_gives_the_same_listener_scores(release, tmp_path):
    command("listen", release / "zpr2_stories.tsv", "--model", release / "zpr2_model", "--out", tmp_path / "scores.csv")
    today, stored = pd.read_csv(tmp_path / "scores.csv"), pd.read_csv(release / "zpr2_scores.csv")
    pd.testing.assert_frame_equal(today, stored, rtol=0, atol=1e-5)


def test_a_stored_model_still_knows_the_documents_that_it_was_trained_on(release, tmp_path):
    (tmp_path / "seen.tsv").write_text(multicast_text({"renamed": story(random.Random(2), 40)}), encoding="utf-8")
    arguments = ["listen", tmp_path / "seen.tsv", "--model", release / "zpr2_model", "--out", tmp_path / "scores.csv"]
    assert "was trained on toy/renamed" in CliRunner().invoke(app, list(map(str, arguments))).stderr


def store(folder):
    """Run in an empty working directory, so that the model records no path of the machine."""
    Path("toy.zh").write_text(guofeng_text(random.Random(0), documents=30, length=24), encoding="utf-8")
    Path("toy.tsv").write_text(multicast_text({f"s{n}": story(random.Random(n), 40) for n in range(10)}), "utf-8")
    model, stories = folder / "zpr2_model", folder / "zpr2_stories.tsv"
    data = ["--recovery", "toy.zh", "--resolution", "toy.tsv", "--encoder", make_tiny_encoder("tiny", ALPHABET)]
    command("train", *data, "--epochs", 20, "--learning-rate", 0.005, "--out", model)

    stories.write_text(multicast_text({f"new{n}": story(random.Random(100 + n), 20) for n in range(2)}), "utf-8")
    command("listen", stories, "--model", model, "--out", folder / "zpr2_scores.csv")
    annotator = zpr2.load(model, device="cpu")
    zeros = [zero._asdict() for zero in annotator.zeros(TEXT)]
    annotations = {"text": TEXT, "restored": annotator.restore(TEXT), "zeros": zeros}
    (folder / "zpr2_annotations.json").write_text(json.dumps(annotations, ensure_ascii=False, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    destination = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        store(destination)
