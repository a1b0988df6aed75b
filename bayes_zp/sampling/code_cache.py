"""JAX's compiled code, in memory and between runs. On a small corpus, compiling takes longer than sampling."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import jax
import zstandard
from filelock import FileLock

LIMITS = {"jax_compilation_cache_max_size": (-1, 1 << 30), "jax_persistent_cache_min_compile_time_secs": (1.0, 0.05)}
"""JAX's default, and ours."""
MAPPINGS, MOST_MAPPINGS = Path("/proc/self/maps"), 30_000


def make_room_to_compile() -> None:
    """Each compiled kernel takes memory mappings, and Linux ends a process at 65,530: after some 50 shapes of model."""
    if MAPPINGS.exists() and MAPPINGS.read_bytes().count(b"\n") > MOST_MAPPINGS:
        jax.clear_caches()


@cache
def keep_compiled_code() -> None:
    """JAX has one cache for the whole process, so this waits for the first computation, and yields to a user's own."""
    if jax.config.values["jax_compilation_cache_dir"] or not jax.config.values["jax_enable_compilation_cache"]:
        return
    import pooch  # slow to import

    folder = Path(pooch.os_cache("bayes_zp_compiled"))
    with suppress(OSError):  # without a folder that we can write to, nothing is kept
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        heal(folder)
        jax.config.update("jax_compilation_cache_dir", str(folder))
        for name, (default, ours) in LIMITS.items():
            if jax.config.values[name] == default and name.upper() not in os.environ:
                jax.config.update(name, ours)


def heal(folder: Path) -> None:
    """JAX never replaces an entry that it cannot read, and writes nothing while any entry lacks its `-atime` file."""
    checked = folder / ".checked"
    with FileLock(folder / ".lockfile", timeout=10):  # the lock that JAX takes
        since = checked.stat().st_mtime if checked.exists() else 0
        for entry in folder.glob("*-cache"):
            last_used = entry.with_name(entry.name.removesuffix("cache") + "atime")
            last_used.touch()
            if entry.stat().st_mtime >= since and not _is_whole(entry.read_bytes()):
                entry.unlink()
                last_used.unlink()
        checked.touch()


def _is_whole(entry: bytes) -> bool:
    """JAX compresses with zstandard wherever it is installed."""
    try:
        return bool(zstandard.decompress(entry))
    except zstandard.ZstdError:
        return False
