"""Compiles every function of a `run` for an H100, without one, and counts the kernel launches in a leapfrog step.

    make h100-check

A card pays for each launch, so the count says more about its speed than the arithmetic does. Nothing is run on it.
"""

import os

os.environ |= {"JAX_PLATFORMS": "cpu", "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1", "JAX_ENABLE_COMPILATION_CACHE": "false"}

import re
import tempfile
import warnings
from collections import Counter
from unittest.mock import patch

import jax
import numpy as np
from jax.experimental import topologies

import bayes_zp as zp
from bayes_zp.evaluation.psis import compiled_scores
from bayes_zp.sampling.tracing import ModelFunction, _split

H100 = """
gpu_device_info {
  threads_per_block_limit: 1024 threads_per_warp: 32 threads_per_core_limit: 2048 core_count: 132 fpus_per_core: 128
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448 shared_memory_per_core: 233472
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  memory_bandwidth: 3352320000000 l2_cache_size: 52428800 clock_rate_ghz: 1.98 device_memory_size: 84978434048
  registers_per_core_limit: 65536 registers_per_block_limit: 65536 cuda_compute_capability { major: 9 }
}
platform_name: "CUDA" dnn_version_info { major: 9 minor: 10 } device_description_str: "NVIDIA H100"
"""
JOBS = {"default": {}, "pooled": {"preset": "extended", "by": "document"}}
MOST_LAUNCHES = {"default": 50, "pooled": 45}
LAUNCH = re.compile(r" (fusion|custom-call|copy)\((?:.*custom_call_target=\"([^\"]+))?")
LEAPFROG_DEPTH = 3
"""Its loop lies within that of a tree's doublings, which lies within that of the draws."""


def calls_of_a_run(options: dict) -> dict:
    """Each compiled function's first call, with the GPU's vectorised chains."""
    calls, call, for_each = {}, ModelFunction.__call__, ModelFunction.for_each

    def noted(function, model, *arguments):
        calls.setdefault(function.jitted.__name__, (function.jitted, *_split(model), *arguments))
        return call(function, model, *arguments)

    def noted_for_each(function, models, *stacks):
        shape, numbers = _split(models[0])
        calls.setdefault(function.mapped.__name__, (function.mapped, shape, numbers[None], *stacks))
        return for_each(function, models, *stacks)

    with (
        patch.multiple(ModelFunction, __call__=noted, for_each=noted_for_each),
        patch("bayes_zp.sampling.dynamics.LARGE", 0 if options else 5000),
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore"),  # so few draws fail their diagnostics
    ):
        settings = {"chains": 2, "draws": 25, "warmup": 25, "refits": 0, "vectorised": True, "progress": False}
        zp.run("sample", folder, cost_functions="global", **options, **settings)
    block = np.ones((256, 1000))  # only a large corpus has its LOO smoothed on the card
    return calls | {"smoothed_scores": (compiled_scores, block, {"elpd": block}, 94)}


def compiled_for(card, function, *arguments) -> str:
    def placed(leaf):
        if not isinstance(leaf, np.ndarray | jax.Array):
            return leaf
        return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=jax.sharding.SingleDeviceSharding(card))

    with jax.enable_x64(True):
        return function.lower(*jax.tree.map(placed, arguments)).compile().as_text()


def launches_in_a_step(program: str) -> Counter:
    """By kind or library call. A loop within the step counts once."""
    bodies = dict(re.findall(r"^(?:ENTRY )?%(\S+) .*\{\n((?:  .*\n)*)", program, re.MULTILINE))

    def loops(name):
        return re.findall(r"body=%([\w.-]+)", bodies[name])

    def launches(name):
        return sum(map(launches, loops(name)), Counter(target or kind for kind, target in LAUNCH.findall(bodies[name])))

    level = re.findall(r"ENTRY %(\S+)", program)
    for _ in range(LEAPFROG_DEPTH):
        level = [inner for name in level for inner in loops(name)]
    return max(map(launches, level), key=Counter.total)


jax.devices()  # finds the plugin
card = topologies.get_topology_desc("h100", "cuda", topology="1x1x1", target_config=H100).devices[0]
for job, options in JOBS.items():
    programs = {name: compiled_for(card, *call) for name, call in calls_of_a_run(options).items()}
    step = launches_in_a_step(programs["_all_chains"])
    print(f"{job}: compiled {', '.join(programs)}.\n  {step.total()} launches in a leapfrog step: {dict(step)}")
    if on_host := [name for name, text in programs.items() if "callback" in text or "lapack" in text]:
        raise SystemExit(f"{on_host} would call the host")
    if any("solver" in kind for kind in step) or step.total() > MOST_LAUNCHES[job]:
        raise SystemExit(f"a leapfrog step should factorise nothing, and take at most {MOST_LAUNCHES[job]} launches")
