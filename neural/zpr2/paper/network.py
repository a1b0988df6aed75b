"""ZPR² (Song et al. 2020): one encoder, and a head each for recovery, resolution and detection.

The state h_i of a token stands for the gap just before it. Equations have the paper's numbers.

For the listener, resolution also ranks the corpus's own mentions. A candidate's score then adds up Eq. 3's span score,
weighted features, and its agreement with the recovered pronoun.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn.functional import nll_loss
from torch.nn.utils.rnn import pad_sequence

from bayes_zp.cues.candidates import CUES
from zpr2.network.encoder import Encoder
from zpr2.settings import Settings
from zpr2.text.queries import CLASSES, FEATURES, UNREAD, Query
from zpr2.text.windows import LABELS, UNKNOWN, Window

ATTENTION_WIDTH = 128
ZERO_RATE = 0.02
START = torch.tensor([float(name == "cues_listener") for name in FEATURES])
"""An untrained ranker is the cues listener. Training adds a correction that is linear in the cues."""
PRIOR_SPREAD = torch.tensor([0.3 if name in CUES else 1.0 for name in FEATURES])


def stacked(queries: Sequence[Query], field: str, device: torch.device) -> Tensor:
    """One of the candidates' arrays for a batch, padded with zeros."""
    return pad_sequence([torch.as_tensor(getattr(query, field)) for query in queries], batch_first=True).to(device)


class RankerInputs(NamedTuple):
    """Everything that enters the score of each candidate, for a batch of queries."""

    span_score: Float[Tensor, "query candidate"]
    log_class: Float[Tensor, "query candidate"]
    """How likely the recovery head finds a pronoun of the candidate's class."""
    features: Float[Tensor, "query candidate feature"]
    is_object: Bool[Tensor, " query"]
    exists: Bool[Tensor, "query candidate"]


class MentionRanker(nn.Module):
    temperature: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.Parameter(START.clone())
        self.object_weights = nn.Parameter(torch.zeros(len(FEATURES)))
        """Added to `weights` when the choice is an object."""
        self.span_weight = nn.Parameter(torch.ones(()))
        self.agreement = nn.Parameter(torch.zeros(()))
        self.register_buffer("temperature", torch.ones(()))

    def forward(self, inputs: RankerInputs) -> Float[Tensor, "query candidate"]:
        """log p(candidate). The span (0,0) is no candidate: it would say whether the choice was a zero."""
        weights = self.weights + inputs.is_object[:, None] * self.object_weights
        scores = self.span_weight * inputs.span_score + (inputs.features * weights[:, None]).sum(-1)
        scores = scores + self.agreement * inputs.log_class
        return (scores / self.temperature).masked_fill(~inputs.exists, -torch.inf).log_softmax(1)

    def penalty(self) -> Tensor:
        """Minus the log of a normal prior on every weight, around where it starts."""
        start, spread = START.to(self.weights.device), PRIOR_SPREAD.to(self.weights.device)
        moved = torch.stack([self.weights - start, self.object_weights]) / spread
        return (moved.square().sum() + (self.span_weight - 1).square() + self.agreement.square()) / 2

    def loss(self, inputs: RankerInputs, right: Bool[Tensor, "query candidate"]) -> Tensor:
        """Minus the log of the total probability on mentions of the right referent."""
        return -self(inputs).masked_fill(~right, -torch.inf).logsumexp(1).sum()

    def fit(self, batches: Sequence[tuple[RankerInputs, Bool[Tensor, "query candidate"]]]) -> None:
        """Move the weights to their posterior mode, given the inputs and the right candidates."""
        optimiser = torch.optim.LBFGS(self.parameters(), max_iter=60, history_size=20, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimiser.zero_grad()
            total = sum((self.loss(inputs, right) for inputs, right in batches), self.penalty())
            total.backward()
            return total.detach()

        optimiser.step(loss)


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

    def ranker_inputs(
        self, queries: Sequence[Query], H: Float[Tensor, "query token width"] | None = None
    ) -> RankerInputs:
        """Eq. 3 at each query's gap, restricted to its candidate mentions, beside their features."""
        H = self.encoder([query.ids for query in queries]) if H is None else H
        h, device = H[range(len(queries)), [query.gap for query in queries]], H.device
        first, last = stacked(queries, "spans", device).unbind(-1)
        start, end = self.start_attention(H, h[:, None])[:, 0], self.end_attention(H, h[:, None])[:, 0]
        span_scores, is_read = start.gather(1, first) + end.gather(1, last), first != UNREAD
        # A candidate that was not read gets the mean span score of those that were.
        mean = (span_scores * is_read).sum(1, keepdim=True) / is_read.sum(1, keepdim=True).clamp(min=1)
        log_pronouns = self.recovery(h).detach()
        members = [[LABELS.index(pronoun) for pronoun in pronouns] for pronouns in CLASSES]
        log_classes = torch.stack([log_pronouns[:, each].logsumexp(1) for each in members], 1).log_softmax(1)
        counts = torch.tensor([len(query.right) for query in queries], device=device)
        return RankerInputs(
            span_score=(span_scores - mean) * is_read,
            log_class=log_classes.gather(1, stacked(queries, "pronoun_classes", device)),
            features=stacked(queries, "features", device),
            is_object=torch.tensor([query.is_object for query in queries], device=device),
            exists=torch.arange(first.shape[1], device=device)[None] < counts[:, None],
        )


def _span_loss(start: Tensor, end: Tensor, answers: Sequence[Sequence[tuple[int, int]]]) -> Tensor:
    """Cross-entropy against a target that is uniform over each gap's right spans."""
    rows = [(gap, first, last, len(spans)) for gap, spans in enumerate(answers) for first, last in spans]
    gap, first, last, shares = torch.tensor(rows, dtype=torch.long, device=start.device).reshape(-1, 4).T
    return -((start[gap, first] + end[gap, last]) / shares).sum()
