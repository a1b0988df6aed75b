"""The commands in a process of their own, with the standard streams that a user's shell would give them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import sys
from zpr2.cli import app
model, recovery, out = sys.argv[1:]
lines = [[*command, "--help"] for command in ([], ["train"], ["evaluate"], ["annotate"], ["listen"])]
lines += [["evaluate", model, "--recovery", recovery, "--out", out], ["annotate", model, recovery]]
assert not any([app(line, prog_name="zpr2", standalone_mode=False) for line in lines])
app(["annotate", out, recovery])
"""


@pytest.mark.parametrize("code_page", ["cp1252", "cp437", "cp936"])
@pytest.mark.slow
def test_help_and_output_survive_a_windows_code_page(code_page, paper_model, short_file, tmp_path):
    command = [sys.executable, "-c", PROGRAM, paper_model, short_file, tmp_path / "结果"]
    result = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": code_page})
    assert result.returncode == 2, result.stderr.decode(code_page)
    assert "no ZPR² model".encode(code_page, "backslashreplace") in result.stderr
    assert result.stdout.count(b"Usage:") == 5
    assert "pronoun 他".encode(code_page, "backslashreplace") in result.stdout
    assert "<他>走了".encode() in result.stdout


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_annotating_onto_a_full_disk_gives_one_message(paper_model):
    with Path("/dev/full").open("wb") as full:
        command = [sys.executable, "-m", "zpr2", "annotate", paper_model]
        result = subprocess.run(command, input="走了".encode(), stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 2
    assert result.stderr == b"error: standard output: cannot be written: No space left on device\n"
