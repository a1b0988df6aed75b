"""This package's version, and those of the libraries that a fit's draws depend on."""

import platform
from importlib.metadata import version

__version__ = "0.3.0"


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("jax", "numpyro", "arviz-stats", "numpy")}
    return {"bayes_zp": __version__, "python": platform.python_version()} | libraries
