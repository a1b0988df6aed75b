"""One encoder, and heads for gaps, overt mentions and links. A link and a zero's pronoun share one distribution."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from bayes_zp.corpus.table import ROLES
from zpr2.joint.chains import FIRST_VALUES, PRONOUNS, Mention, Pairs
from zpr2.joint.script import Script, Stretch
from zpr2.network.encoder import Encoder

WIDTH, HIDDEN, DROPOUT = 256, 192, 0.15
LONGEST_MENTION = 40
"""In tokens."""


def _perceptron(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, HIDDEN), nn.GELU(), nn.Dropout(DROPOUT), nn.Linear(HIDDEN, outputs))


class Linker(nn.Module):
    """Scores each candidate, and "new", for a mention. With each comes a distribution over the zero's pronoun."""

    def __init__(self) -> None:
        super().__init__()
        self.query, self.name_query = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.own = nn.Linear(WIDTH, HIDDEN)
        self.pair = nn.Linear(3 * WIDTH, HIDDEN, bias=False)
        self.features = nn.Parameter(0.2 * torch.randn(FIRST_VALUES[-1], HIDDEN))
        self.answer = nn.Sequential(nn.GELU(), nn.Dropout(DROPOUT), _perceptron(HIDDEN, 1 + len(PRONOUNS)))
        self.alone = _perceptron(WIDTH, 1 + len(PRONOUNS))

    def forward(
        self,
        own: Float[Tensor, "mention width"],
        candidates: Float[Tensor, "mention candidate width"],
        names: Float[Tensor, "mention candidate width"],
        pairs: Sequence[Pairs],
    ) -> tuple[Float[Tensor, "mention option"], Float[Tensor, "mention option pronoun"]]:
        """log p(link) and log p(pronoun | link). Option 0 is a new referent."""
        features = padded([each.features for each in pairs], own.device)
        present = own.new_zeros(*features.shape[:2], len(self.features)).scatter_(2, features, 1)
        query, name_query = self.query(own)[:, None], self.name_query(own)[:, None]
        both = torch.cat([candidates, query * candidates, name_query * names], -1)
        linked = self.answer(self.own(own)[:, None] + self.pair(both) + present @ self.features)
        likeness = (query * candidates + name_query * names).sum(-1) / WIDTH**0.5
        counts = torch.tensor([len(each.rows) for each in pairs], device=own.device)
        absent = torch.arange(features.shape[1], device=own.device) >= counts[:, None]
        alone = self.alone(own)[:, None]
        links = torch.cat([alone[..., 0], (linked[..., 0] + likeness).masked_fill(absent, -torch.inf)], 1)
        pronouns = torch.cat([alone[..., 1:], alone[..., 1:] + linked[..., 1:]], 1)
        return links.log_softmax(1), pronouns.log_softmax(2)


class JointNetwork(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.gap = _perceptron(2 * encoder.width, 3)
        self.role = _perceptron(2 * encoder.width, 1 + len(ROLES))
        self.opening, self.closing = nn.Linear(encoder.width, HIDDEN), nn.Linear(encoder.width, HIDDEN)
        self.length = nn.Parameter(torch.zeros(LONGEST_MENTION))
        self.mention = nn.Linear(4 * encoder.width, WIDTH)
        self.kind = nn.Embedding(2 * len(ROLES), WIDTH)
        nn.init.normal_(self.kind.weight, std=0.2)
        self.norm = nn.Sequential(nn.LayerNorm(WIDTH), nn.Dropout(DROPOUT))
        self.linker = Linker()
        for head in (self.gap, self.role):
            head.get_parameter("3.bias").data[0] = 3  # at most tokens there is nothing

    def detect(
        self, H: Float[Tensor, "token width"], stretch: Stretch
    ) -> tuple[Float[Tensor, "token 3"], Float[Tensor, "token 4"]]:
        """Log probabilities at each token that is decided. Class 0 is "none", and the others are `ROLES`.

        The first are of a zero before the token, and the second of an overt mention that ends with it.
        """
        tokens = np.array(stretch.decides)
        gaps, roles = (H[stretch.positions(tokens[:, None] + pair)].flatten(1) for pair in ((-1, 0), (0, 1)))
        return self.gap(gaps).log_softmax(1), self.role(roles).log_softmax(1)

    def lengths(
        self, H: Float[Tensor, "token width"], stretch: Stretch, script: Script, lasts: np.ndarray
    ) -> Float[Tensor, "mention length"]:
        """For the mentions that end with these tokens, log p(the first token is so many before)."""
        firsts = lasts[:, None] - np.arange(LONGEST_MENTION)
        inside = np.maximum(firsts, 0)
        possible = (firsts >= stretch.reads.start) & script.is_text[inside]
        possible &= script.lines[inside] == script.lines[lasts, None]
        scores = self.closing(H[stretch.positions(lasts)]) @ self.opening(H).T / HIDDEN**0.5
        scores = scores.gather(1, torch.as_tensor(stretch.positions(firsts), device=H.device)) + self.length
        return scores.masked_fill(torch.as_tensor(~possible, device=H.device), -1e4).log_softmax(1)

    def represent(
        self, H: Float[Tensor, "token width"], stretch: Stretch, spans: np.ndarray, mentions: Sequence[Mention]
    ) -> Float[Tensor, "mention vector"]:
        """From the states at each mention's first and last token, and just outside them."""
        edges = spans.reshape(-1, 2)[:, [0, 0, 1, 1]] + (-1, 0, 0, 1)
        kinds = [ROLES.index(mention.role) + len(ROLES) * bool(mention.words) for mention in mentions]
        kind = self.kind(torch.tensor(kinds, dtype=torch.long, device=H.device))
        return self.norm(self.mention(H[stretch.positions(edges)].flatten(1)) + kind)

    def link(self, own: Tensor, vectors: Tensor, pairs: Sequence[Pairs]) -> tuple[Tensor, Tensor]:
        """The linker's answer. `vectors` has a row for each mention that `pairs` refers to."""
        rows, names = (padded([each[part] for each in pairs], own.device) for part in (0, 1))
        return self.linker(own, vectors[rows], vectors[names], pairs)


def padded(arrays: Sequence[np.ndarray], device: torch.device) -> Tensor:
    return pad_sequence([torch.as_tensor(each) for each in arrays], batch_first=True).to(device)
