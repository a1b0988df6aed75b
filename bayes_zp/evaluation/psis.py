"""Pareto-smoothed importance sampling LOO (Vehtari et al. 2024), for a block of choices at once.

ArviZ fits one choice at a time and wants the whole log-likelihood in memory; the tests hold this to its results.
The same code runs in NumPy on a CPU, where XLA sorts slowly, and compiled on a GPU.
"""

import math
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from bayes_zp.deferred import Array
from bayes_zp.results.prediction import Block, Columns

PRODUCT_TERMS, LEAST_TAIL = 8, 5
COMPILED_ROWS = 256
"""Blocks are padded to a multiple of it, so that they share their code."""


def fit_pareto(excess: Float[Array, "choices tail"], library: Any) -> tuple[Array, Array]:
    """Zhang and Stephens' (2009) shape and scale for each sorted row, with the shape shrunk a little towards 0.5."""
    size = excess.shape[1]
    points = 30 + int(size**0.5)
    quartile, largest = excess[:, int(size / 4 + 0.5) - 1, None], excess[:, -1:]
    thetas = 1 / largest + (1 - np.sqrt(points / (np.arange(points) + 0.5)))[None] / (3 * quartile)
    # A logarithm takes longer than all the rest, so take one of each product of several terms.
    parts = library.split(library.pad(excess, ((0, 0), (0, -size % PRODUCT_TERMS))).T[:, :, None], PRODUCT_TERMS)
    shapes = library.log(math.prod(1 - thetas[None] * part for part in parts)).sum(0) / size
    profile = size * (library.log(-thetas / shapes) - shapes - 1)
    weights = library.exp(profile - profile.max(1, keepdims=True))
    theta = ((thetas * weights).sum(1) / weights.sum(1))[:, None]
    shape = library.log1p(-theta * excess).mean(1, keepdims=True)
    return (size * shape + 5) / (size + 10), -shape / theta


def _largest(weights: Array, count: int) -> Array:
    """Where each row's largest values are, in rising order."""
    if not isinstance(weights, np.ndarray):
        return jax.lax.top_k(weights, count)[1][:, ::-1]
    top = np.argpartition(weights, -count, axis=1)[:, -count:]
    return np.take_along_axis(top, np.argsort(np.take_along_axis(weights, top, 1), axis=1), 1)


def smoothed_scores(likelihood: Float[Array, "choices draws"], scored: dict[str, Array], size: int) -> dict[str, Array]:
    """The log of each `scored` probability's mean, weighted by 1 / likelihood with its `size` largest values smoothed.

    With Pareto k, which is NaN where no tail can be fitted.
    """
    library = likelihood.__array_namespace__()
    weights = 1 / library.maximum(likelihood, 1e-300)
    top = _largest(weights, size + 1)
    cutoff, tail = library.split(library.take_along_axis(weights, top, 1), [1], axis=1)
    excess, shape = tail - cutoff, library.full_like(cutoff, np.nan)
    if size >= LEAST_TAIL:
        shape, scale = fit_pareto(excess, library)
        quantiles = scale * library.expm1(-shape * np.log1p(-(np.arange(size) + 0.5) / size)[None]) / shape
        excess = library.where(library.isfinite(quantiles), library.minimum(quantiles, excess[:, -1:]), excess)
    weights = library.minimum(weights, cutoff)

    def mean(each: Array) -> Array:
        of_tail = (excess * library.take_along_axis(each, top[:, 1:], 1)).sum(1)
        return (library.einsum("cd,cd->c", weights, each) + of_tail) / (weights.sum(1) + excess.sum(1))

    # If no draw changes a choice's likelihood, there is no tail to fit, and its LOO score is exact.
    is_exact = library.ptp(likelihood, axis=1) <= 1e-9 * likelihood[:, 0]
    scores = {name: library.log(mean(each)) for name, each in scored.items()}
    return scores | {"pareto_k": library.where(is_exact, 0, shape[:, 0])}


compiled_scores = jax.jit(smoothed_scores, static_argnums=2)


def loo(block: Block, efficiency: float, compiled: bool = False) -> Columns:
    """`efficiency` is the effective sample size per draw."""
    choices, draws = block.p_used.shape
    size = int(3 * (draws / efficiency) ** 0.5 if draws * efficiency > 225 else draws / 5)
    arrays = block.p_used, {"elpd": block.p_binary} | ({"elpd_form": block.p_used} if block.p_overt else {})
    if compiled:
        padded = jax.tree.map(lambda x: np.pad(x, ((0, -choices % COMPILED_ROWS), (0, 0))), arrays)
        found = jax.device_get(compiled_scores(*padded, size))
    else:
        with np.errstate(all="ignore"):
            found = smoothed_scores(*arrays, size)
    return {name: found[name][:choices].copy() for name in ("elpd", "pareto_k", "elpd_form") if name in found}
