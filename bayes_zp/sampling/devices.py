"""Where the sampler runs. Float64 and the device are scoped, never global."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import jax

from bayes_zp.errors import InputError
from bayes_zp.sampling.compiled import keep_compiled_code

T = TypeVar("T")
GPU_WORTHWHILE = 100_000
"""With fewer observations, a CPU is expected to finish a gradient before a GPU has started on it."""


def pick_device(name: str, observations: int) -> Any:
    if name == "gpu" or (name == "auto" and observations >= GPU_WORTHWHILE):
        try:
            return jax.devices("gpu")[0]
        except RuntimeError:
            if name == "gpu":
                raise InputError("JAX finds no GPU; install the `cuda` extra, or use --device cpu") from None
    return jax.devices("cpu")[0]


@contextmanager
def in_float64(device: Any = None) -> Iterator[None]:
    keep_compiled_code()
    with jax.enable_x64(True), jax.default_device(device or jax.devices("cpu")[0]):
        yield


def in_threads(function: Callable[[Any], T], items: Iterable[Any], device: Any = None) -> list[T]:
    """JAX's scopes belong to a thread, so each enters them again."""

    def scoped(item: Any) -> T:
        with in_float64(device):
            return function(item)

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ThreadPoolExecutor(cores)
    try:
        return list(pool.map(scoped, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # an interrupt should not wait for the chains
