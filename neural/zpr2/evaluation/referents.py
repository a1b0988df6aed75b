"""The probability that the resolver gives each referent, which the listener uses, and how well it is calibrated."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp

from zpr2.evaluation.scoring import resampled_sums, with_interval
from zpr2.network.heads import Resolver
from zpr2.progress import progress
from zpr2.text.queries import Query

LOG_TEMPERATURE_SD = 0.3
CALIBRATION_BINS = 10


@torch.no_grad()
def _log_probabilities(network: Resolver, queries: Sequence[Query]) -> list[np.ndarray]:
    """Queries are run one at a time. In a batch, the rounding of a score would depend on the other choices."""
    network.eval()
    return [
        network.ranker(network.read_queries([query]))[0].double().cpu().numpy() if len(query.right) else np.zeros(0)
        for query in progress(queries, "Resolving")
    ]


def referent_table(network: Resolver, queries: Sequence[Query]) -> pd.DataFrame:
    """One row for each query.

    `score` is L_zpr2, the probability of the true referent, and is missing where there is no candidate.
    `confidence` is the probability of the likeliest referent, and `right` says whether that is the true one.
    """
    rows = []
    for query, log_p in zip(queries, _log_probabilities(network, queries), strict=True):
        row = {"id": query.id, "document": query.document, "candidates": len(log_p), "right": False}
        if len(log_p):
            log_p = log_softmax(log_p)
            referent = np.unique(query.referents, return_inverse=True)[1]
            shares = np.bincount(referent, np.exp(log_p))
            log_score = min(logsumexp(log_p[query.right]), 0) if query.right.any() else -np.inf
            row |= {"score": np.exp(log_score), "log_score": log_score, "confidence": min(shares.max(), 1)}
            row |= {"right": bool(query.right[referent == shares.argmax()].any())}
        rows.append(row | {"previous_subject": query.previous_subject_is_right})
    columns = ["id", "document", "candidates", "score", "log_score", "confidence", "right", "previous_subject"]
    return pd.DataFrame(rows, columns=columns)


def calibrate(network: Resolver, queries: Sequence[Query]) -> None:
    """Set the temperature on held-out zeros. A prior keeps it near 1 when they are few."""
    network.ranker.temperature.fill_(1)
    beliefs = list(zip(queries, _log_probabilities(network, queries), strict=True))

    def loss(log_temperature: float) -> float:
        scaled = ((query, log_softmax(log_p / np.exp(log_temperature))) for query, log_p in beliefs)
        return (log_temperature / LOG_TEMPERATURE_SD) ** 2 / 2 - sum(logsumexp(p[query.right]) for query, p in scaled)

    network.ranker.temperature.fill_(np.exp(minimize_scalar(loss, bounds=(-2, 2), method="bounded").x))


def referent_scores(zeros: pd.DataFrame, seed: int) -> dict[str, float]:
    """Accuracy in percent over all zeros of a `referent_table`, those out of reach included, and calibration."""
    tally = zeros.assign(zeros=1).groupby("document")[["zeros", "right", "previous_subject"]].sum()
    count, right, baseline = resampled_sums(tally, seed).T
    scores = {"zeros": len(zeros), "in_reach": 100 * (zeros["score"] > 0).mean()}
    for name, hits in (("accuracy", right), ("baseline", baseline), ("gain", right - baseline)):
        scores |= with_interval(name, 100 * hits / count)
    answered = zeros.dropna(subset="confidence")
    excess = answered["confidence"] - answered["right"]
    by_bin = excess.groupby(np.minimum(answered["confidence"] * CALIBRATION_BINS // 1, CALIBRATION_BINS - 1)).sum()
    return scores | {
        "confidence": 100 * answered["confidence"].mean(),
        "calibration_error": 100 * by_bin.abs().sum() / max(len(answered), 1),
        "log_loss": -zeros.loc[zeros["score"] > 0, "log_score"].mean(),
    }
