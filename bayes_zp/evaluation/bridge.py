"""One choice's LOO score from two posteriors: that of all the choices, and that of all but this one.

The score is the ratio of their normalising constants. Averaging the choice's probability over the second posterior
alone comes out too low for an outlier, since the few draws that favour it are rarely met. Bridge sampling (Bennett
1976; Meng and Wong 1996) uses both sets of draws, and tells how far they overlap.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit, logsumexp

SMALLEST_PROBABILITY = 1e-300


def bridged_scores(likelihood: np.ndarray, probabilities: dict[str, np.ndarray]) -> tuple[dict[str, float], float]:
    """The log of each probability's mean without the choice, and the Monte Carlo error of those logs.

    Each array has a value for every draw of both posteriors, which have as many draws each. `likelihood` is the
    choice's own. The error treats the draws as independent.
    """
    logs = np.log(np.maximum(likelihood, SMALLEST_PROBABILITY))
    # At the true log ratio, half of all the draws are expected to come from each posterior.
    ratio = brentq(lambda ratio: expit(logs - ratio).mean() - 0.5, logs.min() - 1, logs.max() + 1)
    log_weights = log_expit(ratio - logs)
    scores = {
        name: float(logsumexp(log_weights, b=np.maximum(each, SMALLEST_PROBABILITY)) - logsumexp(log_weights))
        for name, each in probabilities.items()
    }
    overlap = np.exp(log_weights + log_expit(logs - ratio)).sum()
    return scores, float(np.sqrt(max(1 / overlap - 4 / len(logs), 0)))
