"""Where JAX computes. Float64 and the device are scoped, never global."""

import os
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, TypeVar

import jax

from bayes_zp.errors import InputError, require_known, warn
from bayes_zp.sampling.code_cache import keep_compiled_code
from bayes_zp.settings import DEVICES

T = TypeVar("T")
GPU_WORTHWHILE = 100_000
"""With fewer observations, a CPU is expected to finish a gradient before a GPU has started on it."""
MOST_TO_OVERLAP = 20_000


@cache
def _start_backends() -> str | None:
    """Why there is no GPU, if there is none. A broken plugin raises only once, and leaves the CPU usable."""
    # Otherwise each process takes three quarters of the card, and an executor's second worker finds no room.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        jax.devices("gpu")
    except RuntimeError as error:
        return str(error)
    return None


def require_device(name: str) -> None:
    require_known("device", name, DEVICES)
    if (failure := _start_backends()) and name == "gpu":
        raise InputError(f"JAX finds no GPU; install the `cuda` extra, or use --device cpu. JAX says: {failure}")


def pick_device(name: str, observations: int) -> Any:
    require_device(name)
    wanted, failure = name == "gpu" or (name == "auto" and observations >= GPU_WORTHWHILE), _start_backends()
    if wanted and failure and shutil.which("nvidia-smi"):
        warn(f"running on the CPU, since JAX cannot use this machine's GPU. Is the `cuda` extra installed? {failure}")
    return jax.devices("gpu" if wanted and not failure else "cpu")[0]


def on_device(name: str, observations: int) -> AbstractContextManager[Any]:
    """Every stage inside this block runs on the device that `pick_device` gives."""
    return jax.default_device(pick_device(name, observations))


def current_device() -> Any:
    return jax.config.jax_default_device or pick_device("cpu", 0)  # type: ignore[attr-defined]


@contextmanager
def in_float64(device: Any = None) -> Iterator[None]:
    keep_compiled_code()
    with jax.enable_x64(True), jax.default_device(device or current_device()):
        yield


@contextmanager
def helper(observations: int) -> Iterator[Callable[..., Future[Any]]]:
    """Gives a function that starts work on one more thread, in order. All of it is done when the block ends.

    On a large corpus the work is done at once, since two jobs side by side would take more memory.
    """
    device, started = current_device(), list[Future[Any]]()

    def scoped(function: Callable[..., Any], *arguments: Any) -> Any:
        with jax.default_device(device):
            return function(*arguments)

    def start(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        if observations > MOST_TO_OVERLAP:
            (done := Future[Any]()).set_result(function(*arguments))
            return done
        for each in (each for each in started if each.done()):
            each.result()  # a failure should not wait for the end
        started.append(pool.submit(scoped, function, *arguments))
        return started[-1]

    try:
        # Libraries that change the warning filters for a while may, in two threads, leave them changed.
        with warnings.catch_warnings(), ThreadPoolExecutor(1) as pool:
            yield start
    finally:  # an interrupt must not hide that a fit could not be saved
        for each in started:
            each.result()


def in_threads(function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """JAX's scopes belong to a thread, so each enters them again."""
    device = current_device()

    def scoped(item: Any) -> T:
        with in_float64(device):
            return function(item)

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ThreadPoolExecutor(cores)
    try:
        return list(pool.map(scoped, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # an interrupt should not wait for the chains
