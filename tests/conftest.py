import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora."""
    if not os.environ.get("BAYES_ZP_DATA"):
        pytest.skip("set BAYES_ZP_DATA to the folder of real corpora")
    return Path(os.environ["BAYES_ZP_DATA"]).resolve()
