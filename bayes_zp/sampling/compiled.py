"""Keeps compiled code between runs. On a small corpus, compiling takes longer than sampling."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import jax

MOST_BYTES = 1 << 30
LEAST_SECONDS = 0.05


@cache
def keep_compiled_code() -> None:
    """JAX has one cache for the whole process, so this waits for the first computation, and yields to a user's own."""
    if jax.config.values["jax_compilation_cache_dir"] or not jax.config.values["jax_enable_compilation_cache"]:
        return
    import pooch  # slow to import

    folder = Path(pooch.os_cache("bayes_zp_compiled"))
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_compilation_cache_max_size", MOST_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", LEAST_SECONDS)
