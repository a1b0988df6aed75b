"""ZPR² (Song et al. 2020): one encoder, and a head each for recovery, resolution and detection.

The state h_i of a token stands for the gap just before it. Equations have the paper's numbers.
"""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import nll_loss

from zpr2.network.encoder import Encoder
from zpr2.network.ranking import MentionRanker, RankerInputs, gather_inputs, referent_loss, stacked
from zpr2.settings import Settings
from zpr2.text.queries import Query
from zpr2.text.windows import LABELS, UNKNOWN, Window

ATTENTION_WIDTH = 128
ZERO_RATE = 0.02


class SelfAttention(nn.Module):
    """Single-head attention. Only its scores are needed, so it has no values."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, ATTENTION_WIDTH)
        self.key = nn.Linear(width, ATTENTION_WIDTH, bias=False)
        nn.init.zeros_(self.query.weight)
        nn.init.zeros_(self.query.bias)

    def forward(
        self, H: Float[Tensor, "*batch token width"], h: Float[Tensor, "*batch gap width"]
    ) -> Float[Tensor, "*batch gap token"]:
        return self.query(h) @ self.key.weight @ H.mT / ATTENTION_WIDTH**0.5


def _classifier(width: int, classes: int) -> nn.Linear:
    """A linear classifier that starts by predicting class 0, "no zero", which is right for most gaps."""
    layer = nn.Linear(width, classes)
    nn.init.zeros_(layer.weight)
    layer.bias.data = torch.tensor([1 - ZERO_RATE] + [ZERO_RATE / (classes - 1)] * (classes - 1)).log()
    return layer


class Network(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.recovery_head = _classifier(encoder.width, len(LABELS))
        self.detection_head = _classifier(encoder.width, 2)
        self.start_attention = SelfAttention(encoder.width)
        self.end_attention = SelfAttention(encoder.width)
        self.ranker = MentionRanker()

    def recovery(self, h: Float[Tensor, "gap width"]) -> Float[Tensor, "gap label"]:
        """Eq. 1: log p(pronoun)."""
        return self.recovery_head(h).log_softmax(-1)

    def resolution(
        self, H: Float[Tensor, "token width"], gaps: Tensor
    ) -> tuple[Float[Tensor, "gap token"], Float[Tensor, "gap token"]]:
        """Eq. 2: log p(start) and log p(end) over the tokens before each gap. Their sum is Eq. 3."""
        follows_gap = torch.arange(len(H), device=H.device)[None] >= gaps[:, None]
        start = self.start_attention(H, H[gaps]).masked_fill(follows_gap, -torch.inf)
        end = self.end_attention(H, H[gaps]).masked_fill(follows_gap, -torch.inf)
        return start.log_softmax(-1), end.log_softmax(-1)

    def detection(self, h: Float[Tensor, "gap width"]) -> Float[Tensor, "gap 2"]:
        """Eq. 4: log p(no zero) and log p(zero)."""
        return self.detection_head(h).log_softmax(-1)

    def loss(self, H: Float[Tensor, "token width"], window: Window, settings: Settings) -> dict[str, Tensor]:
        """The terms of Eq. 5, weighted. A window has the terms of its own tasks, and that of detection."""
        gaps = torch.as_tensor(window.gaps, device=H.device)
        detection = nll_loss(self.detection(H[gaps]), gaps.new_tensor(window.is_zero), reduction="sum")
        terms = {"detection": settings.detection_weight * detection}
        if window.task != "resolution":
            pronouns = gaps.new_tensor(window.pronouns)
            terms["recovery"] = nll_loss(self.recovery(H[gaps]), pronouns, ignore_index=UNKNOWN, reduction="sum")
        if window.task != "recovery":
            trained = np.flatnonzero(window.is_zero).tolist() if settings.gold_zeros else list(range(len(gaps)))
            start, end = self.resolution(H, gaps[trained])
            terms["resolution"] = _span_loss(start, end, [window.antecedents[gap] for gap in trained])
        return terms

    def read_queries(self, queries: Sequence[Query]) -> RankerInputs:
        return self.ranker_inputs(self.encoder([query.ids for query in queries]), queries)

    def ranker_inputs(self, H: Float[Tensor, "query token width"], queries: Sequence[Query]) -> RankerInputs:
        """Eq. 3 at each query's gap, restricted to its candidate mentions, beside their features."""
        h = H[range(len(queries)), [query.gap for query in queries]]
        first, last = stacked(queries, "spans", H.device).unbind(-1)
        start, end = self.start_attention(H, h[:, None])[:, 0], self.end_attention(H, h[:, None])[:, 0]
        return gather_inputs(queries, start.gather(1, first) + end.gather(1, last), self.recovery(h))

    def ranking_loss(self, H: Float[Tensor, "query token width"], queries: Sequence[Query]) -> Tensor:
        return referent_loss(self.ranker(self.ranker_inputs(H, queries)), stacked(queries, "right", H.device))


def _span_loss(start: Tensor, end: Tensor, answers: Sequence[Sequence[tuple[int, int]]]) -> Tensor:
    """Cross-entropy against a target that is uniform over each gap's right spans."""
    rows = [(gap, first, last, len(spans)) for gap, spans in enumerate(answers) for first, last in spans]
    gap, first, last, shares = torch.tensor(rows, dtype=torch.long, device=start.device).reshape(-1, 4).T
    return -((start[gap, first] + end[gap, last]) / shares).sum()
