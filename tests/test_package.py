import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tiny_encoder import make_tiny_encoder

ROOT = Path(__file__).parents[1]


def python(*arguments, **options):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_help_and_table_load_neither_jax_nor_torch(tmp_path):
    program = (
        "import sys; from bayes_zp.cli.main import app\n"
        "for line in (['--help'], ['run', '--help'], ['table', 'sample', '--out', 'a.csv']):\n"
        "    app(line, standalone_mode=False)\n"
        "assert not {'jax', 'torch'} & set(sys.modules)"
    )
    assert "replicate" in python("-c", program, cwd=tmp_path)
    assert (tmp_path / "a.csv").exists()


def test_importing_starts_no_backend_and_changes_no_setting():
    program = (
        "from bayes_zp import *; import jax; from jax._src import xla_bridge\n"
        "print(Model(preset='extended') and xla_bridge.backends_are_initialized(), jax.config.jax_enable_x64)"
    )
    assert python("-c", program) == "False False\n"


@pytest.mark.slow
def test_the_wheel_runs_the_main_job_outside_the_checkout(sample, tmp_path):
    pytest.importorskip("torch")
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", tmp_path / "site", *tmp_path.glob("*.whl"))
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert python("-c", "import bayes_zp, zpr2; print(bayes_zp, zpr2)", **outside).count(str(tmp_path / "site")) == 2

    encoder = make_tiny_encoder(tmp_path / "encoder", "".join(sample.text.words["word"]))
    options = ["--listener", "counts,neural", "--cost-function", "global", "--encoder", encoder, "--out", "results"]
    python(tmp_path / "site/bin/bayes-zp", "run", "sample", *options, **outside)
    comparison = pd.read_csv(tmp_path / "results/comparison.csv")
    assert sorted(comparison["model"]) == ["counts-recency-global", "neural-recency-global"]
    assert comparison["trusted"].all()
    assert "The neural listener" in (tmp_path / "results/report.html").read_text("utf-8")


def test_links_in_the_docs_lead_somewhere():
    links = [
        page.parent / target
        for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    ]
    assert len(links) > 10 and [link for link in links if not link.exists()] == []


ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="the cache folder is named by XDG_CACHE_HOME")


def compile_with_cache(folder, **own):
    """Returns the cache's entries."""
    program = (
        "import jax; from bayes_zp.sampling import devices\n"
        "assert jax.config.jax_compilation_cache_dir is None\n"
        "with devices.in_float64(): [jax.jit(each)(jax.numpy.ones(3)) for each in (jax.numpy.cumsum, jax.numpy.sort)]"
    )
    environment = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(folder), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    python("-c", program, env=environment | own)
    return sorted(folder.glob("bayes_zp_compiled/*-cache"))


@ON_LINUX
@pytest.mark.parametrize("own", [{"JAX_ENABLE_COMPILATION_CACHE": "false"}, {"JAX_COMPILATION_CACHE_MAX_SIZE": "0"}])
def test_no_compiled_code_is_kept_if_the_user_says_so(tmp_path, own):
    assert compile_with_cache(tmp_path, **own) == []


@ON_LINUX
def test_compiled_code_is_kept_and_a_damaged_cache_heals(tmp_path):
    *_, cut, sound = entries = compile_with_cache(tmp_path)
    whole, written = cut.read_bytes(), sound.stat().st_mtime_ns
    cut.write_bytes(whole[:100])
    sound.with_name(sound.name.replace("-cache", "-atime")).unlink()
    assert compile_with_cache(tmp_path, PYTHONWARNINGS="error::UserWarning") == entries and "cumsum" in cut.name
    assert cut.stat().st_size > 0.9 * len(whole) and sound.stat().st_mtime_ns == written


@pytest.mark.slow
def test_another_process_finds_the_compiled_code(tmp_path):
    """NumPyro orders a distribution's fields by their hashes, so flattening one would change the code."""
    program = "import bayes_zp as zp; zp.fit('sample', chains=1, draws=25, warmup=25)"
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path), "JAX_ENABLE_COMPILATION_CACHE": "true"}
    kept = []
    for seed in "12":
        python(
            "-c", program, env=environment | {"PYTHONHASHSEED": seed, "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
        )
        kept.append({path.name for path in tmp_path.iterdir()})
    assert any("chunk" in name for name in kept[0]) and kept[0] == kept[1]


def test_zpr2_starts_without_the_neural_extra():
    missing = "torch", "transformers", "tokenizers", "safetensors", "opencc", "sklearn"
    program = f"import sys, zpr2.cli; print([name for name in {missing} if name in sys.modules])"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert result.stdout.strip() == "[]"
