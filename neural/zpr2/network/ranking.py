"""Resolution as a ranking of the corpus's own mentions.

A candidate's score adds up Eq. 3's span score, weighted features, and its agreement with the recovered pronoun.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from bayes_zp.cues.candidates import CUES
from zpr2.text.queries import CLASSES, FEATURES, UNREAD, Query
from zpr2.text.windows import LABELS

START = torch.tensor([float(name == "cues_listener") for name in FEATURES])
"""An untrained ranker is the cues listener. Training adds a correction that is linear in the cues."""
PRIOR_SPREAD = torch.tensor([0.3 if name in CUES else 1.0 for name in FEATURES])
PRONOUN_CLASSES = {
    "first person": ("我", "我们"),
    "second person": ("你", "你们"),
    "human": ("他", "她", "他们", "她们"),
    "thing": ("它", "它们"),
}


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


def gather_inputs(
    queries: Sequence[Query], span_scores: Float[Tensor, "query candidate"], log_pronouns: Float[Tensor, "query label"]
) -> RankerInputs:
    device = span_scores.device
    # A candidate that was not read gets the mean span score of those that were.
    read = stacked(queries, "spans", device)[..., 0] != UNREAD
    mean = (span_scores * read).sum(1, keepdim=True) / read.sum(1, keepdim=True).clamp(min=1)
    members = [[LABELS.index(pronoun) for pronoun in PRONOUN_CLASSES[name]] for name in CLASSES]
    log_classes = torch.stack([log_pronouns[:, each].logsumexp(1) for each in members], 1).log_softmax(1)
    counts = torch.tensor([len(query.right) for query in queries], device=device)
    return RankerInputs(
        span_score=(span_scores - mean) * read,
        log_class=log_classes.detach().gather(1, stacked(queries, "pronoun_classes", device)),
        features=stacked(queries, "features", device),
        is_object=torch.tensor([query.is_object for query in queries], device=device),
        exists=torch.arange(read.shape[1], device=device)[None] < counts[:, None],
    )


def referent_loss(log_p: Float[Tensor, "query candidate"], right: Bool[Tensor, "query candidate"]) -> Tensor:
    """Minus the log of the total probability on mentions of the right referent."""
    return -log_p.masked_fill(~right, -torch.inf).logsumexp(1).sum()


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

    def fit(self, batches: Sequence[tuple[RankerInputs, Bool[Tensor, "query candidate"]]]) -> None:
        """Move the weights to their posterior mode, given the inputs and the right candidates."""
        optimiser = torch.optim.LBFGS(self.parameters(), max_iter=60, history_size=20, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimiser.zero_grad()
            total = sum((referent_loss(self(inputs), right) for inputs, right in batches), self.penalty())
            total.backward()
            return total.detach()

        optimiser.step(loss)
