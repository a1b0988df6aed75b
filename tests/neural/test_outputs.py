"""No command writes over an input, and a failed write leaves the earlier output as it was."""

import random
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

import bayes_zp as zp
import zpr2
from neural.toy_chinese import multicast_text, story
from zpr2.network.training import TrainingState

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path, monkeypatch, encoder, paper_model, short_file):
    """A working directory with one input of every kind."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BAYES_ZP_DATA", str(tmp_path / "downloads"))
    shutil.copytree(encoder, "encoder")
    shutil.copytree(paper_model, "model")
    corpus = multicast_text({f"n{n}": story(random.Random(100 + n), 30) for n in range(6)})
    recovery = short_file.read_text("utf-8")
    files = {"corpus/c.tsv": corpus, "downloads/multicast/mandarin/c.tsv": corpus, "out/referents.csv": corpus}
    files |= {"recovery/a.zh": recovery, "downloads/guofeng/a.zh": recovery, "out/log.csv": recovery}
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    Path("out/scores.csv").write_text(f"(IP (NP (NN {''.join(zp.read('corpus').text.words['word'])})))", "utf-8")
    Path("linked").symlink_to("out")
    Path("soft.csv").symlink_to("corpus/c.tsv")
    Path("hard.csv").hardlink_to("corpus/c.tsv")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def room_for(size):
    """The operating system fails any write that makes a file larger than this, as it would on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    "line",
    [
        "listen corpus/c.tsv --encoder encoder --out corpus/c.tsv",
        "listen corpus --encoder encoder --out corpus/c.tsv",
        "listen soft.csv --encoder encoder --out corpus/c.tsv",
        "listen corpus --encoder encoder --out hard.csv",
        "listen multicast/mandarin --encoder encoder --out downloads/multicast/mandarin/c.tsv",
        "listen corpus --encoder encoder --recovery recovery --out recovery/a.zh",
        "listen corpus --encoder encoder --recovery guofeng --out downloads/guofeng/a.zh",
        "listen corpus --encoder encoder --out encoder/config.json",
        "listen corpus --model model --out model/zpr2.json",
        "listen corpus --init model --out model/log.csv",
        "train --encoder encoder --recovery out/log.csv --out out",
        "train --encoder encoder --recovery out/log.csv --out linked",
        "annotate model recovery/a.zh --html recovery/a.zh",
        "annotate model recovery/a.zh --html model/zpr2.json",
        "evaluate model --resolution out/referents.csv --out out",
        "evaluate model --resolution corpus --candidates out/scores.csv --out linked",
    ],
)
def test_an_input_is_never_overwritten(zpr2_command, project, line):
    before = contents(project)
    assert "also an input" in zpr2_command(*line.split(), status=2).stderr
    assert contents(project) == before


def test_a_corpus_that_was_read_earlier_and_a_models_weights_are_protected_too(project):
    for out in ("corpus/c.tsv", *Path("model").glob("weights-*")):
        with pytest.raises(zp.InputError, match="also an input"):
            zpr2.listen(zp.read("corpus").where("role=subject"), out, model="model")


@pytest.mark.parametrize(
    ("line", "room", "failing"),
    [
        ("listen corpus --model model --out out/scores.csv", 1000, "out/scores.csv"),
        ("train --encoder encoder --recovery recovery --epochs 1 --out model", 1000, "model/checkpoint.safetensors"),
        # There is room for the scores, but not for the gaps.
        ("evaluate model --recovery recovery --split all --out out", 10_000, "out/recovery_gaps.csv"),
    ],
)
def test_a_full_disk_gives_one_message_and_keeps_the_earlier_output(zpr2_command, project, line, room, failing):
    before = contents(project)
    with room_for(room):
        result = zpr2_command(*line.split(), status=2)
    assert f"error: {failing}: cannot be written" in result.stderr
    assert contents(project) == before


def test_a_disk_that_fills_after_the_last_epoch_keeps_the_earlier_model_and_its_log(project, monkeypatch):
    monkeypatch.setattr(TrainingState, "save", lambda *_: None)
    before = contents(project)
    with room_for(50_000), pytest.raises(zp.InputError, match=r"weights-.*cannot be written"):
        zpr2.train("model", recovery="recovery", encoder="encoder", epochs=1, progress=False)
    assert contents(project) == before


def test_files_of_an_earlier_evaluation_are_named(zpr2_command, project):
    assert "also holds" not in zpr2_command("evaluate", "model", "--recovery", "recovery").stderr
    assert "also holds recovery_gaps.csv," in zpr2_command("evaluate", "model", "--resolution", "corpus").stderr
