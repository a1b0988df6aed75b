"""The network's probabilities at every gap of some documents, and the decisions that follow from them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from zpr2.network.batches import batches
from zpr2.network.heads import Network
from zpr2.progress import progress
from zpr2.text.windows import LABELS, Window

BATCH_TOKENS = 2048
LONGEST_SPAN = 32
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


@torch.no_grad()
def predict(
    network: Network,
    windows: Sequence[Window],
    *,
    spans: bool,
    least_pronoun: float = 0,
    batch_tokens: int = BATCH_TOKENS,
) -> pd.DataFrame:
    """One row for each gap, in reading order.

    `p_zero` is the detection head's. `pronoun` is the likeliest one, and `start` and `end` the likeliest antecedent
    (-1 without one, or without `spans`), even where "no pronoun" or the span (0,0) is likelier still. Spans take time,
    so they are sought only where `p_pronoun` reaches `least_pronoun`.
    """
    network.eval()
    tables = {}
    for batch in progress(batches(windows, batch_tokens), "Reading"):
        for window, states in zip(batch, network.encoder([window.ids for window in batch]), strict=True):
            tables[window] = _read(network, window, states[: len(window.ids)], least_pronoun if spans else np.inf)
    columns = {name: np.concatenate([tables[window][name] for window in windows] or [np.zeros(0)]) for name in COLUMNS}
    return pd.DataFrame(columns).astype(COLUMNS)


def decide(gaps: pd.DataFrame, task: str, thresholds: Mapping[str, float]) -> np.ndarray:
    """Whether the model predicts a zero at each gap.

    It does when its confidence reaches the task's threshold. Without a threshold, its answer must beat "no zero".
    """
    confidence = gaps[CONFIDENCE[task]].to_numpy()
    if task in thresholds:
        return confidence >= thresholds[task]
    return confidence > (gaps[NO_ZERO[task]].to_numpy() if task in NO_ZERO else 0.5)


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
        opens, closes = (
            opens & np.isin(tokens.starts[reads], list(edges)),
            closes & np.isin(tokens.ends[reads], list(edges)),
        )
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
