"""A few distances that stand in for all of them, and a bound on the error that this leaves in any log odds.

Over a range of its parameters, a salience function has low rank: k(d) ≈ Σ shares[d, i]·k(distances[i]). So each earlier
mention is shared out among those distances once, and the model then sums over a handful of them and not thousands.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from scipy import linalg
from scipy.special import ndtr

from bayes_zp.deferred import Array
from bayes_zp.design.design import WIDTH, Design
from bayes_zp.design.history import History
from bayes_zp.errors import InputError
from bayes_zp.model.arrays import Arrays, CountsByDistance
from bayes_zp.model.functions import Equation
from bayes_zp.model.parameters import Values
from bayes_zp.model.pooling import link, unlink
from bayes_zp.threads import one_blas_thread

Curves = Float[np.ndarray, "curves reach"]
"""k(d) at every distance, for many values of its parameters."""
Ranges = dict[str, tuple[float, float]]
"""The least and greatest value of each inferred parameter of the salience function, on its link's scale."""

AIMED_ERROR, ACCEPTED_ERROR = 1e-5, 1e-3
"""In log odds. The bound is set by the one draw with the least smoothing, where rounding alone may pass the aim."""
CURVES_TO_CHOOSE_BY, CURVES_TO_CHECK_BY = 96, 211
"""They have no common factor, so the check looks between the curves that the choice was made on."""
USUAL_WIDTH, MOST_WIDTHS = 7, 6
"""A range that is wider on its link's scale gets more curves in proportion, or there would be gaps between them."""
WIDEST_MARGIN = 4
MOST_DENSE_CELLS = 100_000_000
SMALL, RANK_MULTIPLE, CHEAP_MULTIPLE = 5_000, 32, 12
"""On a small corpus, compiling takes longer than sampling. So its rank is rounded up, and fits share their code."""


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


@dataclass(eq=False)
class Approximation:
    """A design's choices under one low-rank salience."""

    source: "Approximator"
    salience: LowRankSalience

    @property
    def rank(self) -> int:
        return len(self.salience.distances)

    @cached_property
    def arrays(self) -> Arrays:
        design, history = self.source.design, self.source.history
        with jax.enable_x64(True):
            return jax.device_put(design.arrays._replace(histories=self._count(history) if history else None))

    def _count(self, history: History) -> CountsByDistance:
        design, (distances, shares, exact) = self.source.design, self.salience
        subject, places = (history.mentions["role"] == "subject").to_numpy(), design.grid.filled
        halves = [~subject, subject] if "subject_salience" in design.table else [np.ones_like(subject)]
        size = 3 + (design.model.outcome == "form")
        counts = np.empty((len(places), len(distances), size * len(halves), WIDTH))
        for half, among in enumerate(halves):
            sums = history.salience_sums(shares, among, exact)
            if size > 3:
                sums += [history.competitors(shares, design.constants.pronoun_features, among, exact)]
            for index in range(size):
                counts[:, :, half * size + index] = sums.pop(0)[places].transpose(0, 2, 1)  # pop frees the memory
        opening = design.constants.opening * (history.document.total(history.heard) == 0)
        return CountsByDistance(distances, counts, design.grid.to_grid(opening))

    def error(self, draws: Values) -> float:
        """The most by which any choice's log odds are off, at any of these draws."""
        if self.salience.exact:
            return 0.0
        curves = self.source.curves(self.source.ranges(draws), CURVES_TO_CHECK_BY)
        return self.salience.error(curves) * self.source.error_amplification(draws)


@partial(jax.jit, static_argnums=0)
def _weights(salience: Equation, values: Values, distances: Array) -> Array:
    return salience(values, distances)


class Approximator:
    """The sampler's source of data (see sampling/dynamics.py). Prediction uses it too."""

    accepted_error = ACCEPTED_ERROR

    def __init__(self, design: Design) -> None:
        self.design, self.table, self.size = design, design.table, len(design.rows)
        self.inferred = [name for name in design.model.parameters_of("salience") if name in self.table.priors]
        self.history = design.history if "salience" in design.model.equations else None
        self.reach = self.history.reach if self.history else 0

    def coarse(self) -> Approximation:
        """Good enough to find the mode, anywhere in the bulk of the prior."""
        return self.accurate({}) if self.table.fixed.get("smoothing") == 0 else self.over_prior(2, 1e-3)

    def accurate(self, draws: Values, margin: int = 0) -> Approximation:
        """Within the aimed error at these draws. Each step of `margin` widens their range and tightens the error."""
        if self.reach and self.table.fixed.get("smoothing") != 0 and margin < WIDEST_MARGIN:
            tolerance = AIMED_ERROR / 3 / max(self.error_amplification(draws), 1) / 10**margin
            return self._within(tolerance, self.ranges(draws, margin), RANK_MULTIPLE * max(margin + 1, 2) // 2)
        if self.size * self.reach * 3 > MOST_DENSE_CELLS:
            raise InputError("this corpus is too large for a smoothing at or very near 0; fix it at 1e-4 or more")
        return Approximation(self, every_distance(self.reach))

    def cheap(self, draws: Values, margin: int = 0) -> Approximation:
        """The errors mostly cancel between choices, so this moves the whole log-likelihood by about a tenth."""
        smoothing = float(np.median((self.table.fixed | draws).get("smoothing", 0)))
        return self._within(8 * smoothing / self.size**0.5 / 8**margin, self.ranges(draws), CHEAP_MULTIPLE)

    def over_prior(self, deviations: float, tolerance: float) -> Approximation:
        """Accurate over the prior's central range. Two `deviations` cover about 95% of it, as for a normal."""
        ranges = {}
        for name in self.inferred:
            ends = link(self.table.priors[name].quantiles(ndtr([-deviations, deviations])), self.table[name].domain)
            low, high = np.clip(ends, -30, 30) + np.array([-deviations, deviations]) * self.table.is_pooled(name) / 2
            ranges[name] = (float(low), float(high))
        return self._within(tolerance, ranges)

    def _within(self, tolerance: float, ranges: Ranges, multiple: int = RANK_MULTIPLE) -> Approximation:
        if not self.reach:
            return Approximation(self, every_distance(0))
        multiple = multiple if self.size < SMALL else 1
        return Approximation(self, fewest_distances(self.curves(ranges, CURVES_TO_CHOOSE_BY), tolerance, multiple))

    def curves(self, ranges: Ranges, count: int) -> Curves:
        """k(d) on a Chebyshev grid over the ranges, with about `count` points for each parameter."""
        widths = np.clip(max((high - low for low, high in ranges.values()), default=0) / USUAL_WIDTH, 1, MOST_WIDTHS)
        steps = max(4, round((count * widths * len(ranges)) ** (1 / max(len(ranges), 1))))
        nodes = (1 - np.cos(np.linspace(0, np.pi, steps))) / 2
        grid = np.array(list(product(*(low + (high - low) * nodes for low, high in ranges.values()))))
        values = {name: unlink(grid[:, [index]], self.table[name].domain) for index, name in enumerate(ranges)}
        distances = np.arange(2 ** self.reach.bit_length(), dtype=float).clip(max=self.reach - 1)[None]  # few shapes
        with jax.enable_x64(True):
            weights = np.asarray(_weights(self.design.speaker.salience, self.table.fixed | values, distances), float)
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise InputError("the salience function must give a finite weight of 0 or more at every distance")
        return np.broadcast_to(weights, (len(grid), distances.size))[:, : self.reach]

    def ranges(self, draws: Values, margin: int = 0) -> Ranges:
        ends = {name: self._ends(draws, name) for name in self.inferred}
        spans = {name: (float(np.min(low)), float(np.max(high))) for name, (low, high) in ends.items()}
        return {name: (a - margin * (b - a) / 3, b + margin * (b - a) / 3) for name, (a, b) in spans.items()}

    def error_amplification(self, draws: Values) -> float:
        """How much an error in the salience curve can grow on its way into the log odds.

        A sum over the history is off by at most the curve's total error times the most mentions in a sentence. The sum
        is no smaller than the smoothing, L is a ratio of two such sums, and the rationality multiplies log L.
        """
        smoothing = self._extremes(draws, "smoothing")[0]
        subjects, rationality = (
            np.abs(self._extremes(draws, name)).max(0) for name in ("subject_salience", "rationality")
        )
        by_draw = rationality * np.maximum(1, subjects) / smoothing
        return float(2 * (self.history.most_mentions_per_sentence if self.history else 0) * by_draw.max())

    def _extremes(self, draws: Values, name: str) -> np.ndarray:
        if name not in self.table.priors:
            return np.full(2, self.table.fixed.get(name, 1))
        return unlink(np.array(self._ends(draws, name)), self.table[name].domain)

    def _ends(self, draws: Values, name: str) -> tuple[np.ndarray, np.ndarray]:
        """In each draw, the least and the greatest of the groups' values, on the link's scale."""
        low = high = link(draws[name], self.table[name].domain)
        for grouping in self.table.groupings:
            if name in grouping.parameters:
                offsets = draws[grouping.offsets][..., grouping.parameters.index(name)]
                low, high = low + offsets.min(-1), high + offsets.max(-1)
        return low, high


def arrays_for(design: Design, draws: Values) -> Arrays:
    """The design's arrays, accurate at these draws."""
    return Approximator(design).accurate(draws).arrays
