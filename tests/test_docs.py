"""Every `sh` and `python` block of the manual runs, in the order of its page."""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bayes_zp.cli.main import app
from bayes_zp.model.cost import COST_FUNCTIONS
from bayes_zp.model.salience import SALIENCES
from bayes_zp.model.speakers import LISTENERS
from bayes_zp.model.terms import TERMS

ROOT = Path(__file__).parents[1]


def run_zpr2(arguments):
    file = arguments[-1] if ">" in arguments else None
    done = subprocess.run([sys.executable, "-m", "zpr2", *arguments[: -2 if file else None]], capture_output=True)
    if b"cannot be downloaded" in done.stderr:
        pytest.skip("needs the encoder")
    assert done.returncode == 0, done.stderr.decode()
    if file:
        Path(file).write_bytes(done.stdout)


@pytest.mark.parametrize(
    "page, written",
    [
        ("README.md", "report.html"),
        ("docs/tutorial.md", "role.pdf"),
        ("docs/r.md", "choices.csv"),
        ("docs/formulas.md", "formula.nc"),
        ("docs/speakers.md", "speakers.html"),
        ("docs/effects.md", "forms.csv"),
    ],
)
@pytest.mark.slow
def test_the_examples_run(page, written, tmp_path, request):
    if page in ("docs/tutorial.md", "docs/speakers.md"):
        request.getfixturevalue("corpora")
    if page == "docs/tutorial.md":
        for folder in ("docs", "stories"):
            shutil.copytree(ROOT / folder, tmp_path / folder)
    names = {}
    with chdir(tmp_path):
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S):
            if language == "python":
                exec(code, names)
                continue
            for program, *arguments in (
                shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines()
            ):
                if program == "zpr2":  # torch gets a process of its own
                    run_zpr2(arguments)
                    continue
                result = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert (program, result.exit_code) == ("bayes-zp", 0), result.output
    assert (tmp_path / written).stat().st_size > 1000


def test_the_manual_and_the_help_name_everything_that_can_be_chosen():
    manual = (ROOT / "docs/model.md").read_text("utf-8")
    help = CliRunner().invoke(app, ["run", "--help"], env={"COLUMNS": "300"}).stdout
    for name in (*SALIENCES, *COST_FUNCTIONS, *TERMS, *LISTENERS):
        assert f"`{name}`" in manual, f"docs/model.md should describe `{name}`"
        assert name in help


@pytest.mark.slow
def test_the_notebook_shows_its_fit_and_plots_without_a_warning(tmp_path):
    nbclient, nbformat = map(pytest.importorskip, ("nbclient", "nbformat"))
    notebook = nbformat.read(ROOT / "docs/example.ipynb", 4)
    nbclient.execute(notebook, str(tmp_path))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [each.text for each in outputs if each.get("name") == "stderr"] == []
    results = [each.data for each in outputs if each.output_type == "execute_result"]
    assert "<table" in results[1]["text/html"] and "can be trusted" in results[1]["text/html"]
    assert sum("image/svg+xml" in each for each in results) == 2
