import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bayes_zp as zp
from corpus_fixtures import write_ontonotes
from tiny_encoder import make_tiny_encoder

ROOT = Path(__file__).parents[1]


def script(name, *arguments):
    result = subprocess.run([sys.executable, ROOT / "analysis" / name, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.slow
def test_the_posterior_and_its_diagnostics(tmp_path):
    assert "can be trusted" in script("posterior.py", "sample", tmp_path / "new")
    assert "elpd_loo" in script("diagnostics.py", tmp_path / "new/speaker.nc", tmp_path / "plots")
    assert [each.stat().st_size > 5000 for each in tmp_path.glob("plots/*.png")] == [True] * 6


@pytest.mark.slow
def test_the_comparison_of_costs(tmp_path):
    script("costs.py", "sample", tmp_path)
    table = pd.read_csv(tmp_path / "costs.csv")
    assert len(table) == 6 and table["trusted"].all() and table["elpd"].nunique() == 6


@pytest.mark.slow
def test_the_listeners_and_their_controls(tmp_path):
    script("listeners.py", "sample", tmp_path)
    table = pd.read_csv(tmp_path / "listeners.csv", index_col="model")
    assert sorted(table["control_gain"].dropna().index) == ["cues", "literal"]


@pytest.mark.slow
def test_more_texts_tell_two_models_further_apart(tmp_path):
    script("planning.py", "sample", tmp_path, "--texts", "2", "60", "--studies", "2")
    few, many = (rows for _, rows in pd.read_csv(tmp_path / "planning.csv").groupby("texts"))
    assert many["gap"].min() > few["gap"].max() and not few["told_apart"].any()


@pytest.mark.slow
def test_the_ontonotes_script_sets_our_rows_beside_the_published_ones(tmp_path):
    pytest.importorskip("torch")
    write_ontonotes(folder := tmp_path / "chinese")
    encoder = make_tiny_encoder(tmp_path / "encoder", "".join(zp.read(folder).text.words["word"]))
    command = [
        sys.executable,
        ROOT / "benchmarks/ontonotes.py",
        folder,
        folder / "splits",
        "--encoder",
        encoder,
        "--epochs",
        "1",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    lines = [line.split() for line in result.stdout.splitlines()]
    assert lines[6][:3] == ["recency", "full", "global"] and lines[6][-5] == "75.64"
    assert [line[-1] for line in lines[-6:]] == ["24.45", "24.45", "36.55", "36.55", "58.49", "58.49"]
