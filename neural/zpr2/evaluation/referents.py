"""The probability that the resolver gives each referent, which the listener uses, and how well it is calibrated."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp, softmax

from bayes_zp.cues.listening import by_referent
from zpr2.network.heads import Network
from zpr2.progress import progress
from zpr2.text.queries import Query

LOG_TEMPERATURE_SD = 0.3


@torch.no_grad()
def _log_probabilities(network: Network, queries: Sequence[Query]) -> list[np.ndarray]:
    """Queries are run one at a time. In a batch, the rounding of a score would depend on the other choices."""
    network.eval()
    return [
        network.ranker(network.read_queries([query]))[0].cpu().double().numpy() if len(query.right) else np.zeros(0)
        for query in progress(queries, "Resolving")
    ]


def referent_table(network: Network, queries: Sequence[Query]) -> pd.DataFrame:
    """For each query, its `id` and `document`, the columns of `by_referent`, and whether the baseline is right."""

    def joined(parts: Iterable[np.ndarray], kind: type) -> np.ndarray:
        return np.concatenate([np.zeros(0, kind), *parts])

    table = by_referent(
        np.array([len(query.right) for query in queries], int),
        joined((query.referents for query in queries), int),
        joined((query.right for query in queries), bool),
        joined((softmax(log_p) for log_p in _log_probabilities(network, queries) if len(log_p)), float),
    )
    names = pd.DataFrame([(query.id, query.document) for query in queries], columns=["id", "document"])
    return names.join(table).assign(previous_subject=[query.previous_subject_is_right for query in queries])


def calibrate(network: Network, queries: Sequence[Query]) -> None:
    """Set the temperature on held-out zeros. A prior keeps it near 1 when they are few."""
    network.ranker.temperature.fill_(1)
    beliefs = list(zip(queries, _log_probabilities(network, queries), strict=True))

    def loss(log_temperature: float) -> float:
        scaled = ((query, log_softmax(log_p / np.exp(log_temperature))) for query, log_p in beliefs)
        return (log_temperature / LOG_TEMPERATURE_SD) ** 2 / 2 - sum(logsumexp(p[query.right]) for query, p in scaled)

    network.ranker.temperature.fill_(np.exp(minimize_scalar(loss, bounds=(-2, 2), method="bounded").x))
