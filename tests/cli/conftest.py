import shlex
from contextlib import chdir

import pytest
from typer.testing import CliRunner

from bayes_zp.cli.main import app


@pytest.fixture
def run(tmp_path):
    def invoke(line, status=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    with chdir(tmp_path):
        yield invoke
