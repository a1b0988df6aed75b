import random
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from neural.toy_chinese import ALPHABET, guofeng_text, multicast_text, story
from neural.toy_joint import TOY_MODEL, write_marked_stories
from tiny_encoder import make_tiny_encoder
from zpr2.cli import app
from zpr2.settings import PRESETS


@pytest.fixture(scope="session")
def zpr2_command():
    """Runs `zpr2` and checks its exit status. Bad input must give exactly one error message."""

    def run(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(app, [str(argument) for argument in arguments], input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert result.stderr.count("error: ") == (status == 2), result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return make_tiny_encoder(tmp_path_factory.mktemp("encoder"), ALPHABET)


@pytest.fixture(scope="session")
def recovery_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("recovery") / "toy.zh"
    path.write_text(guofeng_text(random.Random(0), documents=30, length=24), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def short_file(tmp_path_factory):
    """Recovery data for tests in which the model need not get it right."""
    path = tmp_path_factory.mktemp("short") / "short.zh"
    path.write_text(guofeng_text(random.Random(0), documents=20, length=3), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def stories(tmp_path_factory):
    path = tmp_path_factory.mktemp("stories") / "stories.tsv"
    path.write_text(multicast_text({f"s{n}": story(random.Random(n), 40) for n in range(10)}), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def paper_model(tmp_path_factory, zpr2_command, encoder, recovery_file, stories):
    folder = tmp_path_factory.mktemp("paper")
    data = ["--recovery", recovery_file, "--resolution", stories]
    schedule = ["--epochs", 20, "--learning-rate", 0.005, "--precision", "float32"]
    with pytest.MonkeyPatch.context() as patch:
        # The score dips while the learning rate peaks, and rounding would decide whether training stops there.
        patch.setitem(PRESETS, "default", replace(PRESETS["default"], patience=20))
        zpr2_command("train", *data, "--encoder", encoder, *schedule, "--out", folder)
    return folder


@pytest.fixture(scope="session")
def marked_folder(tmp_path_factory):
    return write_marked_stories(tmp_path_factory.mktemp("marked"))


@pytest.fixture(scope="session")
def joint_model():
    return TOY_MODEL
