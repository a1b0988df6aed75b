import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from jaxtyping import install_import_hook

import bayes_zp as zp

# So that (N, 1) × (N,) cannot pass unseen. Threads and child processes read it from here too.
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
# The workers share few cores, and torch's threads spin while they wait for one.
os.environ["OMP_NUM_THREADS"] = "1"
# Wherever a module annotates the shapes of arrays, they are checked. `import bayes_zp` has loaded none of those yet.
install_import_hook(
    [
        ".".join(path.relative_to(Path(zp.__file__).parents[1]).with_suffix("").parts)
        for path in Path(zp.__file__).parent.rglob("*.py")
        if "from jaxtyping import" in path.read_text("utf-8")
    ],
    "beartype.beartype(conf=beartype.BeartypeConf(is_pep484_tower=True))",
)


@pytest.fixture(scope="session", autouse=True)
def _compile_once(tmp_path_factory):
    """Workers and child processes share JAX's compiled code, for this run only."""
    folder = tmp_path_factory.getbasetemp()
    cache = str((folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "compiled")
    import jax

    os.environ["JAX_COMPILATION_CACHE_DIR"] = cache
    jax.config.update("jax_compilation_cache_dir", cache)


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora."""
    if not os.environ.get("BAYES_ZP_DATA"):
        pytest.skip("set BAYES_ZP_DATA to the folder of real corpora")
    return Path(os.environ["BAYES_ZP_DATA"]).resolve()


@pytest.fixture(scope="session")
def sample():
    return zp.read("sample")


@pytest.fixture(scope="session")
def fitted(sample):
    """The default model at the default settings."""
    return zp.fit(sample)


@pytest.fixture(scope="session")
def fixed_fit(sample):
    """Makes a fit with nothing to sample, which is quick."""

    def make(corpus=sample, scores=None, **arguments):
        fixed = {"dropping_ratio": 0.5, "decay": 1.0, "cost": 1.0, "smoothing": 0.05} | arguments.pop("fixed", {})
        fixed = {name: value for name, value in fixed.items() if value is not None}
        return zp.fit(corpus, zp.Model(fixed=fixed, **arguments), scores=scores)

    return make


@pytest.fixture(scope="session")
def tangle():
    """A table with gaps between sentences, ties of position, and referents that change person."""
    rng, size = np.random.default_rng(5), 170
    sentence = np.cumsum(rng.choice([0, 0, 1, 1, 1, 4], size))
    table = pd.DataFrame(
        {
            "document": np.repeat(["a", "b", "c"], [90, 79, 1]),
            "sentence": sentence,
            "position": 2 * sentence + rng.integers(2, size=size),
            "referent": rng.choice(list("pqrst"), size, p=[0.4, 0.3, 0.15, 0.1, 0.05]),
            "form": rng.choice(["zero", "pronoun", "name", "description"], size),
            "role": rng.choice(["subject", "object", "other"], size),
            "participant": rng.random(size) < 0.3,
            "choice": rng.random(size) < 0.8,
            "mood": rng.choice(["asks", "tells", "orders"], size),
            "speed": rng.normal(size=size).round(2),
            "clause_type": rng.choice(["main", "ac", "cc", "rc", "cv"], size),
            "direct_speech": rng.random(size) < 0.3,
            "function": rng.choice(["s", "a", "p"], size),
        }
    ).drop_duplicates(["document", "position", "referent", "role"])
    return zp.read(table.assign(length=np.where(table["form"] == "zero", 0, rng.integers(1, 5, len(table)))))


@pytest.fixture(scope="session")
def annotated(tangle):
    """The same with animacy, which the four forms' listener would read too."""
    human = tangle.mentions["referent"].isin(["p", "r"])
    return zp.read(tangle.mentions.assign(animacy=np.where(human, "human", "nonhuman")))
