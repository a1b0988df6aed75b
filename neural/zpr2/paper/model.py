"""The paper's network with its tokeniser and thresholds, and its probabilities for gaps and referents."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp, softmax
from torch import Tensor

from bayes_zp.corpus import Corpus
from bayes_zp.cues.listening import by_referent
from bayes_zp.errors import InputError
from zpr2.network.model import TrainedModel
from zpr2.paper.network import Network
from zpr2.progress import progress
from zpr2.settings import Task
from zpr2.text.documents import AnnotatedDocument, fingerprint
from zpr2.text.queries import Query, make_queries
from zpr2.text.windows import LABELS, Window, cut_windows

Example = Window | Query
T = TypeVar("T", bound=Example)
BATCH_TOKENS = 2048
LONGEST_SPAN = 32
LOG_TEMPERATURE_SD = 0.3
CONFIDENCE = {"detection": "p_zero", "recovery": "p_pronoun", "resolution": "p_span"}
NO_ZERO = {"recovery": "p_no_pronoun", "resolution": "p_no_span"}
COLUMNS = {
    "document": "str",
    "offset": "int64",
    "p_zero": "float64",
    "pronoun": "str",
    "p_pronoun": "float64",
    "p_no_pronoun": "float64",
    "start": "int64",
    "end": "int64",
    "p_span": "float64",
    "p_no_span": "float64",
}


@dataclass
class ZPR2Model(TrainedModel):
    KIND, NETWORK = "paper", Network

    network: Network
    tasks: list[str] = field(default_factory=list)
    """What it was trained for: recovery, resolution, detection, ranking."""
    thresholds: dict[str, float] = field(default_factory=dict)

    def windows(self, documents: Iterable[AnnotatedDocument], task: Task) -> list[Window]:
        limit = self.network.encoder.limit
        return [w for document in documents for w in cut_windows(document, task, self.tokeniser, self.settings, limit)]

    def queries(self, corpus: Corpus, *, zeros_only: bool = False, participants: bool = False) -> list[Query]:
        context = min(self.settings.context, self.network.encoder.limit // 2)
        return make_queries(corpus, self.tokeniser, context, zeros_only=zeros_only, participants=participants)

    @torch.no_grad()
    def predict(self, documents: Iterable[AnnotatedDocument], task: Task, least_pronoun: float = 0) -> pd.DataFrame:
        """One row for each gap, in reading order.

        `pronoun` is the likeliest one, and `start` and `end` the likeliest antecedent (-1 without one, or for
        recovery), even where "no pronoun" or the span (0,0) is likelier still. Spans take time, so they are sought only
        where `p_pronoun` reaches `least_pronoun`.
        """
        network, windows, read = self.network.eval(), self.windows(documents, task), {}
        least_pronoun = least_pronoun if task == "resolution" else np.inf
        for batch in progress(batches(windows, BATCH_TOKENS), "Reading"):
            for window, states in zip(batch, network.encoder([window.ids for window in batch]), strict=True):
                read[window] = _read(network, window, states[: len(window.ids)], least_pronoun)
        columns = {name: np.concatenate([read[each][name] for each in windows] or [np.zeros(0)]) for name in COLUMNS}
        gaps = pd.DataFrame(columns).astype(COLUMNS)
        return gaps if "detection" in self.tasks else gaps.assign(p_zero=1 - gaps[NO_ZERO[task]])

    def decide(self, gaps: pd.DataFrame, task: str) -> np.ndarray:
        """Whether it predicts a zero at each gap.

        It does when its confidence reaches the task's threshold. Without a threshold, its answer must beat "no zero".
        """
        confidence = gaps[CONFIDENCE[task]].to_numpy()
        if task in self.thresholds:
            return confidence >= self.thresholds[task]
        return confidence > (gaps[NO_ZERO[task]].to_numpy() if task in NO_ZERO else 0.5)

    def require(self, task: Task, folder: Path) -> None:
        if task not in self.tasks:
            raise InputError(f"this model was not trained for {task}; train one with --{task}", folder)

    def has_seen(self, documents: Iterable[AnnotatedDocument]) -> list[str]:
        """The names of those that it knows, by name or by text."""
        known = set(self.seen)
        return [each.name for each in documents if {each.name, fingerprint(each.text)} & known]


def batches(inputs: Sequence[T], tokens: int, random: np.random.Generator | None = None) -> list[list[T]]:
    """Of similar lengths, and at most `tokens` long with their padding. `random` varies the grouping and the order."""
    lengths = np.array([len(each.ids) for each in inputs])
    jitter = 1 if random is None else random.uniform(0.9, 1.1, len(inputs))
    packed: list[list[T]] = []
    longest = 0
    for index in np.argsort(lengths * jitter, kind="stable"):
        longest = max(longest, lengths[index])
        if not packed or longest * (len(packed[-1]) + 1) > tokens:
            packed.append([])
            longest = lengths[index]
        packed[-1].append(inputs[index])
    return packed if random is None else [packed[index] for index in random.permutation(len(packed))]


def _read(network: Network, window: Window, H: Tensor, least_pronoun: float) -> dict[str, np.ndarray]:
    gaps = torch.as_tensor(window.gaps, device=H.device)
    pronouns = network.recovery(H[gaps]).exp().cpu().numpy()
    first, last = np.zeros((2, len(gaps)), dtype=np.int64)
    p_span, p_no_span = np.zeros(len(gaps)), np.ones(len(gaps))
    if len(sought := np.flatnonzero(pronouns[:, 1:].max(1) >= least_pronoun)):
        log_start, log_end = (each.cpu().numpy() for each in network.resolution(H, gaps[sought]))
        best = best_spans(log_start, log_end, allowed_spans(window))
        first[sought], last[sought], p_span[sought], p_no_span[sought] = best
    return {
        "document": np.full(len(gaps), window.document.name, dtype=object),
        "offset": window.offsets(window.gaps),
        "p_zero": network.detection(H[gaps])[:, 1].exp().cpu().numpy(),
        "pronoun": np.array(LABELS, dtype=object)[pronouns[:, 1:].argmax(1) + 1],
        "p_pronoun": pronouns[:, 1:].max(1),
        "p_no_pronoun": pronouns[:, 0],
        "start": np.where(first > 0, window.offsets(first), -1),
        "end": np.where(first > 0, window.span_ends(last), -1),
        "p_span": p_span,
        "p_no_span": p_no_span,
    }


def allowed_spans(window: Window) -> np.ndarray:
    """(first, last) positions: the document's candidates, or else any run of whole words with no slot or line end."""
    if window.document.candidates is not None:
        return np.array(window.positions(window.document.candidates), dtype=np.int64).reshape(-1, 2)
    tokens, reads = window.tokens, np.array(window.reads)
    is_text = tokens.ends[reads] > tokens.starts[reads]
    stretch = np.cumsum(tokens.ends == tokens.starts)[reads]
    opens = tokens.opens_word[reads] & is_text
    closes = np.append(tokens.opens_word, True)[reads + 1] & is_text
    if (edges := window.document.word_edges) is not None:
        opens &= np.isin(tokens.starts[reads], list(edges))
        closes &= np.isin(tokens.ends[reads], list(edges))
    length = reads[None] - reads[:, None] + 1
    fits = (length >= 1) & (length <= LONGEST_SPAN) & (stretch[:, None] == stretch[None])
    return np.argwhere(fits & opens[:, None] & closes[None]) + 1


def best_spans(
    log_start: np.ndarray, log_end: np.ndarray, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each gap's likeliest allowed span by Eq. 3, its probability and that of (0,0), among those spans alone."""
    first, last = np.vstack([[0, 0], allowed]).T
    scores = log_start[:, first] + log_end[:, last]
    p = np.exp(scores - scores.max(1, keepdims=True))
    p /= p.sum(1, keepdims=True)
    p_no_span = p[:, 0].copy()
    scores[:, 0] = -np.inf
    best = scores.argmax(1)  # 0 where every span follows the gap
    return first[best], last[best], np.where(best > 0, p[np.arange(len(p)), best], 0), p_no_span


@torch.no_grad()
def _log_probabilities(network: Network, queries: Sequence[Query]) -> list[np.ndarray]:
    """Queries are run one at a time. In a batch, the rounding of a score would depend on the other choices."""
    network.eval()
    return [
        network.ranker(network.ranker_inputs([query]))[0].cpu().double().numpy() if len(query.right) else np.zeros(0)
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
