"""What can be known of the GPU path without a GPU."""

import subprocess
import sys

import jax
import pytest

import bayes_zp as zp
from bayes_zp.sampling import devices

BROKEN_PLUGIN = """
import os, shutil, warnings
from jax._src import xla_bridge
import bayes_zp as zp
from bayes_zp.sampling.devices import pick_device

def broken():
    raise RuntimeError("the driver is too old")

xla_bridge.register_backend_factory("broken", broken, priority=200, fail_quietly=False)
fixed = {"dropping_ratio": 0.5, "decay": 1.0, "cost": 1.0, "smoothing": 0.05}
print(zp.fit("sample", zp.Model(fixed=fixed), device="cpu").about["device"])
print(os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"])
shutil.which = lambda name: name
print(pick_device("auto", 10**6).platform)
pick_device("gpu", 0)
"""


@pytest.mark.slow
def test_a_broken_plugin_leaves_the_cpu_and_is_named(monkeypatch):
    monkeypatch.delenv("XLA_PYTHON_CLIENT_PREALLOCATE", raising=False)
    result = subprocess.run([sys.executable, "-c", BROKEN_PLUGIN], capture_output=True, text=True, check=False)
    assert result.stdout.split() == ["cpu", "false", "cpu"], result.stderr
    said = [line for line in result.stderr.splitlines() if "the driver is too old" in line]
    assert "running on the CPU" in said[0] and "JAX finds no GPU" in said[-1]


def test_the_device_is_checked_wherever_it_is_given(fixed_fit, sample):
    fit = fixed_fit()
    for call in (lambda: fit.predict(sample, device="tpu"), lambda: fit.effects("role", device="tpu")):
        with pytest.raises(zp.InputError, match="unknown device"):
            call()


def test_other_fixed_values_and_priors_compile_nothing(sample, caplog):
    def fit(decay, scale):
        model = zp.Model(fixed={"decay": decay}, priors={"cost": f"LogNormal({scale}, 0.01)"})
        with pytest.warns(zp.UntrustedFitWarning):
            return zp.fit(sample, model, chains=1, draws=25, warmup=25, loo=False)

    first = fit(0.7, 0)
    with jax.log_compiles():
        second = fit(0.9, 1)
    assert "Compiling" not in caplog.text
    assert (second.posterior["cost"].mean() / first.posterior["cost"].mean()).item() == pytest.approx(2.7, abs=0.15)
    curve = second.datasets["salience_curve"]["weight"].sel(distance=1)
    assert curve.to_numpy() == pytest.approx(0.329, abs=0.001)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the limit on mappings is Linux's")
def test_a_long_study_does_not_run_out_of_memory_mappings():
    program = """
import bayes_zp as zp
from bayes_zp.sampling import code_cache

for salience, code_cache.MOST_MAPPINGS in ("recency", 10**6), ("power", 10**6), ("whole", 0):
    zp.fit("sample", zp.Model(salience=salience), chains=1, draws=25, warmup=25, loo=False)
    print(code_cache.MAPPINGS.read_bytes().count(b"\\n"))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    one, two, after_making_room = map(int, result.stdout.split())
    assert two > one + 200 and after_making_room < two


def test_a_helpers_failure_is_raised_even_after_an_interrupt():
    def save():
        raise OSError("the disk is full")

    with pytest.raises(OSError, match="full"), devices.helper(0) as meanwhile:
        meanwhile(save)
        raise KeyboardInterrupt
