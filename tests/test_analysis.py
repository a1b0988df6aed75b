import subprocess
import sys
from pathlib import Path

import pytest

import bayes_zp as zp
from corpus_fixtures import write_ontonotes
from tiny_encoder import make_tiny_encoder


@pytest.mark.slow
def test_the_ontonotes_script_sets_our_rows_beside_the_published_ones(tmp_path):
    pytest.importorskip("torch")
    write_ontonotes(folder := tmp_path / "chinese")
    encoder = make_tiny_encoder(tmp_path / "encoder", "".join(zp.read(folder).text.words["word"]))
    script = Path(__file__).parents[1] / "analysis/ontonotes.py"
    command = [sys.executable, script, folder, folder / "splits", "--encoder", encoder, "--epochs", "1"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    lines = [line.split() for line in result.stdout.splitlines()]
    assert lines[6][:3] == ["recency", "full", "global"] and lines[6][-5] == "75.64"
    assert [line[-1] for line in lines[-6:]] == ["24.45", "24.45", "36.55", "36.55", "58.49", "58.49"]
