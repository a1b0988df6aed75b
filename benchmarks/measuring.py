"""Wall time and peak memory of a child process, for the benchmarks."""

import os
import platform
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    output: str


def measure(
    *arguments: object, python: str = sys.executable, cache: Path | None = None, cwd: Path | None = None
) -> Measured:
    """Runs Python with these arguments, with compiled code kept in the `cache` folder or not at all.

    On Linux a child's peak memory starts from its parent's, so the caller must stay small.
    """
    environment = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(cache)} if cache else {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    start = time.perf_counter()
    with subprocess.Popen(
        [python, *map(str, arguments)], stdout=subprocess.PIPE, text=True, env=environment, cwd=cwd
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return Measured(time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6), output)


def machine() -> str:
    return f"{os.cpu_count()} cores, {platform.machine()}, load {os.getloadavg()[0]:.1f} at the start"
