"""A few distances that stand in for all of them.

Over a range of its parameters, a salience function has low rank: k(d) ≈ Σ shares[d, a]·k(anchor a). So each earlier
mention is shared out among the anchors once, and the model sums over a handful of distances in place of thousands.
The error that this leaves in any choice's salience is bounded here, and checked again over the posterior's draws.
"""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float
from scipy import linalg

from bayes_zp.model.blas import one_blas_thread
from bayes_zp.model.plan import Plan, Values, call
from bayes_zp.model.pooling import link, unlink

Ranges = dict[str, tuple[float, float]]
"""The least and greatest value of each free salience parameter, on its link's scale."""


class Anchors(NamedTuple):
    distances: Float[np.ndarray, " anchors"]
    shares: Float[np.ndarray, "distances anchors"]
    exact: bool = False


def every_distance(reach: int) -> Anchors:
    return Anchors(np.arange(reach, dtype=float), np.eye(reach), exact=True)


def ranges_of(plan: Plan, draws: Values, names: Iterable[str]) -> Ranges:
    """The range that holds every group's value in every draw."""
    ranges = {}
    for name in names:
        if name in plan.priors:
            low = high = link(draws[name], plan.domains[name])
            for grouping in plan.groupings:
                if name in grouping.parameters:
                    offsets = draws[grouping.offsets][..., grouping.parameters.index(name)]
                    low, high = low + offsets.min(-1), high + offsets.max(-1)
            ranges[name] = (float(np.min(low)), float(np.max(high)))
    return ranges


def curves(plan: Plan, ranges: Ranges, reach: int, count: int) -> Float[np.ndarray, "curves distances"]:
    """k(d) at about `count` points of the ranges for each parameter, their ends included."""
    steps = max(4, round((count * len(ranges)) ** (1 / max(len(ranges), 1))))
    nodes = (1 - np.cos(np.linspace(0, np.pi, steps))) / 2
    grid = np.array(list(product(*(low + (high - low) * nodes for low, high in ranges.values()))))
    values = dict(plan.fixed) | {name: unlink(grid[:, [i]], plan.domains[name]) for i, name in enumerate(ranges)}
    weights = call(plan.salience, jnp.asarray(np.arange(reach, dtype=float)[None]), values)
    return np.broadcast_to(np.asarray(weights, float), (len(grid), reach))


@one_blas_thread()
def choose_anchors(weights: Float[np.ndarray, "curves distances"], tolerance: float, multiple: int = 1) -> Anchors:
    """The fewest anchors, rounded up to a `multiple`, with Σ|error of k(d)| within `tolerance` on every curve."""
    tails = np.cumsum(np.abs(weights[:, ::-1]), axis=1).max(0)
    weights = weights[:, : max(1, int((tails > tolerance / 100).sum()))]
    basis, triangle, order = linalg.qr(weights, mode="economic", pivoting=True)
    usable = int((np.abs(np.diag(triangle)) > 1e-15 * abs(triangle[0, 0])).sum())
    residual, needed = weights[:, order], 0
    while needed < usable and (needed == 0 or np.abs(residual).sum(1).max() > tolerance):
        residual = residual - np.outer(basis[:, needed], triangle[needed])
        needed += 1
    size = max(1, needed) if needed <= 1 else -(-needed // multiple) * multiple
    rank = min(size, usable)

    distances, shares = np.zeros(size), np.zeros((weights.shape[1], size))
    distances[:rank] = order[:rank]
    shares[order, :rank] = linalg.solve_triangular(triangle[:rank, :rank], triangle[:rank]).T
    return Anchors(distances, shares)


def error_of(anchors: Anchors, weights: Float[np.ndarray, "curves distances"]) -> float:
    """The largest Σ|error of k(d)| among the curves: the error of a sum over one mention a sentence."""
    reach = len(anchors.shares)
    rebuilt = weights[:, anchors.distances.astype(int)] @ anchors.shares.T
    return float((np.abs(rebuilt - weights[:, :reach]).sum(1) + np.abs(weights[:, reach:]).sum(1)).max())
