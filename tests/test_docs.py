"""Every `sh` and `python` block of the manual runs, in the order of its page."""

import re
import shlex
from contextlib import chdir
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bayes_zp.cli.main import app

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page, written",
    [("README.md", "report.html"), ("docs/tutorial.md", "drop_rates.pdf"), ("docs/r.md", "choices.csv")],
)
def test_the_examples_run(page, written, tmp_path):
    names = {}
    with chdir(tmp_path):
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S):
            if language == "python":
                exec(code, names)
                continue
            for program, *arguments in (shlex.split(line, comments=True) for line in code.splitlines()):
                result = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert (program, result.exit_code) == ("bayes-zp", 0), result.output
    assert (tmp_path / written).stat().st_size > 1000
