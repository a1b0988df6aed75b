"""A few distances that stand in for all of them.

Over a range of its parameters, a salience function has low rank: k(d) ≈ Σ shares[d, i]·k(distances[i]). So each earlier
mention is shared out among those distances once, and the model then sums over a handful of them and not thousands.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import linalg

from bayes_zp.threads import one_blas_thread

Curves = Float[np.ndarray, "curves reach"]
"""k(d) at every distance, for many values of its parameters."""


class LowRankSalience(NamedTuple):
    distances: Float[np.ndarray, " rank"]
    shares: Float[np.ndarray, "reach rank"]
    exact: bool = False

    def error(self, curves: Curves) -> float:
        """The largest Σ|error of k(d)| among the curves. It bounds the error of a sum over one mention a sentence."""
        reach = len(self.shares)
        rebuilt = curves[:, self.distances.astype(int)] @ self.shares.T
        return float((np.abs(rebuilt - curves[:, :reach]).sum(1) + np.abs(curves[:, reach:]).sum(1)).max())


def every_distance(reach: int) -> LowRankSalience:
    return LowRankSalience(np.arange(reach, dtype=float), np.eye(reach), exact=True)


@one_blas_thread()
def fewest_distances(curves: Curves, tolerance: float, multiple: int = 1) -> LowRankSalience:
    """Enough distances to keep the `error` within `tolerance`, found by a pivoted QR and rounded up to a `multiple`."""
    tails = np.cumsum(np.abs(curves[:, ::-1]), axis=1).max(0)
    curves = curves[:, : max(1, int((tails > tolerance / 100).sum()))]  # leave out where every curve has faded
    basis, triangle, order = linalg.qr(curves, mode="economic", pivoting=True)
    usable = int((np.abs(np.diag(triangle)) > 1e-15 * abs(triangle[0, 0])).sum())
    residual, needed = curves[:, order], 0
    while needed < usable and (needed == 0 or np.abs(residual).sum(1).max() > tolerance):
        residual = residual - np.outer(basis[:, needed], triangle[needed])
        needed += 1
    size = max(1, needed) if needed <= 1 else -(-needed // multiple) * multiple
    rank = min(size, usable)

    distances, shares = np.zeros(size), np.zeros((curves.shape[1], size))
    distances[:rank] = order[:rank]
    shares[order, :rank] = linalg.solve_triangular(triangle[:rank, :rank], triangle[:rank]).T
    return LowRankSalience(distances, shares)
