"""Resolution among the corpus's own mentions: Eq. 3's span scores, with features and the recovery head's vote."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from zpr2.text.features import CLASSES
from zpr2.text.queries import FEATURES, UNREAD, Query
from zpr2.text.windows import LABELS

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
    """What speaks for each candidate of a batch of queries."""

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
    """Any mention of the right referent will do."""
    return -log_p.masked_fill(~right, -torch.inf).logsumexp(1).sum()


class MentionRanker(nn.Module):
    temperature: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.zeros(len(FEATURES)))
        self.object_weights = nn.Parameter(torch.zeros(len(FEATURES)))
        """What an object's weights have beyond a subject's."""
        self.agreement = nn.Parameter(torch.zeros(()))
        self.register_buffer("temperature", torch.ones(()))

    def forward(self, inputs: RankerInputs) -> Float[Tensor, "query candidate"]:
        """log p(candidate). The span (0,0) is no candidate: it would say whether the choice was a zero."""
        weights = self.weights + inputs.is_object[:, None] * self.object_weights
        scores = inputs.span_score + (inputs.features * weights[:, None]).sum(-1)
        scores = scores + self.agreement * inputs.log_class
        return (scores / self.temperature).masked_fill(~inputs.exists, -torch.inf).log_softmax(1)

    def penalty(self) -> Tensor:
        """Minus the log of a standard normal prior on every weight."""
        return torch.stack([weights.square().sum() for weights in self.parameters()]).sum() / 2

    def fit(self, batches: Sequence[tuple[RankerInputs, Bool[Tensor, "query candidate"]]]) -> None:
        """Move the weights to their posterior mode, given inputs and the right candidates."""
        optimiser = torch.optim.LBFGS(self.parameters(), max_iter=60, history_size=20, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimiser.zero_grad()
            total = sum((referent_loss(self(inputs), right) for inputs, right in batches), self.penalty())
            total.backward()
            return total.detach()

        optimiser.step(loss)
