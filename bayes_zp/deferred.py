"""Libraries that are imported when they are first used.

`bayes-zp --help` lists the saliences, costs and terms from the files that define them. Those files take their heavy
libraries from here, so that help does not wait for JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["Array", "dist", "jax", "jnp", "stats"]


class _Deferred:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self._module), name)


Array = Any
"""An array of NumPy's or JAX's. A parameter that is fixed is a plain number."""

if TYPE_CHECKING:
    import jax
    import jax.numpy as jnp
    import numpyro.distributions as dist
    from scipy import stats
else:
    jax, jnp, dist, stats = map(_Deferred, ("jax", "jax.numpy", "numpyro.distributions", "scipy.stats"))
