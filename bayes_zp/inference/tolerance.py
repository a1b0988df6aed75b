"""How many anchors a set of draws needs, and a bound on the error that they leave in any choice's log odds."""

import numpy as np

from bayes_zp.errors import InputError
from bayes_zp.model.anchors import Anchors, Ranges, error_of, every_distance, ranges_of
from bayes_zp.model.design import Design
from bayes_zp.model.plan import Values
from bayes_zp.model.pooling import unlink

ACCEPTED_ERROR = 1e-5
MOST_DENSE_CELLS = 100_000_000


def _extremes(design: Design, draws: Values, name: str, default: float) -> tuple[float, float]:
    plan = design.plan
    if name not in plan.priors:
        return (dict(plan.fixed).get(name, default),) * 2
    low, high = unlink(np.array(ranges_of(plan, draws, [name])[name]), plan.domains[name])
    return low, high


def _leverage(design: Design, draws: Values) -> float:
    """From an error in the salience curve to one in the log odds.

    A sum over the history is off by at most the curve's total error times the most mentions in a sentence. It is no
    smaller than the smoothing, L is a ratio of such sums, and the rationality multiplies its logarithm.
    """
    smoothing = _extremes(design, draws, "smoothing", 1)[0]
    subjects, rationality = (_extremes(design, draws, name, 1)[1] for name in ("subject_salience", "rationality"))
    return 2 * rationality * design.history.crowding * max(1, subjects) / smoothing


def _ranges(design: Design, draws: Values, margin: float) -> Ranges:
    ranges = ranges_of(design.plan, draws, design.plan.salience_parameters)
    return {
        name: (low - margin * (high - low) / 3, high + margin * (high - low) / 3)
        for name, (low, high) in ranges.items()
    }


def error_bound(design: Design, anchors: Anchors, draws: Values) -> float:
    if anchors.exact:
        return 0.0
    return error_of(anchors, design.curves(_ranges(design, draws, 0), 211)) * _leverage(design, draws)


def anchors_for(design: Design, draws: Values, margin: float = 0) -> Anchors:
    """Anchors for these draws and a `margin` around them. Where no few will do, every distance is an anchor."""
    if dict(design.plan.fixed).get("smoothing") != 0 and margin < 4:
        tolerance = ACCEPTED_ERROR / 3 / max(_leverage(design, draws), 1) / 10**margin
        return design.anchors(_ranges(design, draws, margin), tolerance)
    if len(design.table) * design.history.reach * 3 > MOST_DENSE_CELLS:
        raise InputError("this corpus is too large for a smoothing at or very near 0; fix it at 1e-4 or more")
    return every_distance(design.history.reach)


def rough_anchors(design: Design, draws: Values) -> Anchors:
    """Enough that the errors, which mostly cancel between choices, move the log-likelihood by about a tenth."""
    smoothing = np.median(draws["smoothing"]) if "smoothing" in draws else dict(design.plan.fixed)["smoothing"]
    return design.anchors(_ranges(design, draws, 0), 8 * float(smoothing) / len(design.table) ** 0.5)
