"""The Python interface does all that the commands do."""

import inspect
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import typer

import bayes_zp as zp
import zpr2
from bayes_zp.cli.reading import Reading
from neural.toy_chinese import multicast_text, story
from zpr2.annotator import Annotator
from zpr2.cli import app


@pytest.mark.parametrize("name", ["train", "evaluate", "listen"])
def test_every_option_of_a_command_is_a_keyword_with_the_same_default(name):
    keywords = inspect.signature(getattr(zpr2, name)).parameters
    options = [each for each in typer.main.get_command(app).commands[name].params if not each.required]
    options = [each for each in options if each.param_type_name == "option"]
    own = {each.name: each.default for each in options if each.name not in inspect.signature(Reading).parameters}
    assert own and own == {option: keywords[option].default for option in own}


@pytest.mark.parametrize(
    "function", [*(getattr(zpr2, name) for name in zpr2.__all__), Annotator.zeros, Annotator.restore, Annotator.marked]
)
def test_docstrings_have_every_argument_the_result_and_an_example(function):
    for heading in (*inspect.signature(function).parameters.keys() - {"self"}, "Returns", "Example"):
        assert f" {heading}:" in function.__doc__


def test_train_returns_the_model_that_the_command_saves(zpr2_command, encoder, short_file, tmp_path, capsys):
    options = ("--recovery", short_file, "--encoder", encoder, "--epochs", 4, "--learning-rate", 0.01, "--seed", 3)
    zpr2_command("train", *options, "--out", tmp_path / "command")
    capsys.readouterr()
    keywords = {"encoder": encoder, "epochs": np.int64(4), "learning_rate": 0.01, "seed": 3, "progress": False}
    annotator = zpr2.train(str(tmp_path / "python"), recovery=short_file, **keywords)
    assert capsys.readouterr() == ("", "")
    assert (tmp_path / "python/zpr2.json").read_bytes() == (tmp_path / "command/zpr2.json").read_bytes()
    assert annotator.zeros("想了，走了。") == zpr2.load(tmp_path / "command").zeros("想了，走了。") != []


def test_evaluate_returns_the_tables_that_the_command_writes(zpr2_command, paper_model, short_file, stories, tmp_path):
    zpr2_command("evaluate", paper_model, "--recovery", short_file, "--resolution", stories, "--out", tmp_path)
    tables = zpr2.evaluate(paper_model, recovery=short_file, resolution=stories)
    assert not (paper_model / "evaluation").exists()
    assert tables.keys() == {path.stem for path in tmp_path.iterdir()} and len(tables) == 5
    for name, table in tables.items():
        assert table.to_csv(index=False, lineterminator="\n") == (tmp_path / f"{name}.csv").read_text("utf-8")


def test_listen_takes_a_corpus_or_a_path_and_prints_what_the_command_prints(zpr2_command, encoder, tmp_path, capsys):
    corpus, out = tmp_path / "corpus.tsv", tmp_path / "scores.csv"
    corpus.write_text(multicast_text({f"s{n}": story(random.Random(n), 12) for n in range(2)}), encoding="gb18030")
    printed = zpr2_command("listen", corpus, "--encoding", "gb18030", "--encoder", encoder, "--out", out).stderr
    capsys.readouterr()
    scores = zpr2.listen(corpus, tmp_path / "again.csv", encoder=encoder, encoding="gb18030")
    assert capsys.readouterr() == ("", printed) and "Fold 2 of 2" in printed and "Right referent for" in printed
    assert (tmp_path / "again.csv").read_bytes() == out.read_bytes()
    assert list(scores) == ["id", "score", "candidates", "fold"]

    quiet = zpr2.listen(zp.read(corpus, encoding="gb18030"), encoder=encoder, progress=False)
    assert capsys.readouterr() == ("", "")
    pd.testing.assert_frame_equal(quiet, scores, check_exact=True)


def test_a_dataframe_is_read_as_a_corpus(tmp_path):
    table = pd.DataFrame({"document": "a", "sentence": [1, 2], "referent": "x", "form": ["name", "zero"]})
    for call in (lambda: zpr2.listen(table), lambda: zpr2.train(tmp_path, resolution=table)):
        with pytest.raises(zp.InputError, match="no words"):
            call()


@pytest.mark.parametrize(
    ("name", "value"), [("epochs", 0), ("layers", 1.5), ("folds", 1), ("seed", -1), ("learning_rate", np.nan)]
)
def test_a_number_out_of_range_is_refused_by_name(stories, name, value):
    with pytest.raises(zp.InputError, match=f"{name} must be"):
        zpr2.listen(stories, **{name: value})


def test_importing_and_help_load_neither_torch_nor_jax():
    program = """
import sys, zpr2
from zpr2.cli import app
for command in ([], ["train"], ["evaluate"], ["annotate"], ["listen"]):
    app([*command, "--help"], standalone_mode=False)
assert not {"torch", "transformers", "jax"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert result.returncode == 0, result.stderr
