"""A marked story as windows to train on, and the loss of each."""

from collections import Counter
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import nll_loss

from bayes_zp.corpus.readers.marks import Mark, Story
from bayes_zp.corpus.table import ROLES
from zpr2.joint.chains import NO_PRONOUN, THIRD_PERSON, ChainHistory, pronoun_number
from zpr2.joint.drafting import mention_at, reading_order
from zpr2.joint.network import LONGEST_MENTION, WIDTH, JointNetwork, padded
from zpr2.joint.script import PAUSES, Script, Stretch
from zpr2.text.tokens import Tokeniser

CHANCE_TO_DROP, CHANCE_TO_RUN_ON, CHANCE_OF_NO_PRONOUN = 0.15, 0.3, 0.25
ZERO_WEIGHT = 2
"""In the loss, against an overt mention."""


def retold(story: Story, random: np.random.Generator) -> Story:
    """The story with some subject pronouns dropped and, now and then, some lines of speech run together.

    The first gives more zeros whose referent is known. The second is for transcripts with several clauses a line.
    """
    text, marks = story.text, list(story.marks)
    gone, edges = np.zeros(len(text) + 1, bool), Counter(edge for mark in marks for edge in mark[:2])
    for number, mark in enumerate(marks):
        words, opens_clause = text[mark.start : mark.end], text[mark.start - 1 : mark.start] in f"{PAUSES}\n“"
        is_pronoun = mark.role == "subject" and pronoun_number(words) != NO_PRONOUN and edges[mark.start] == 1
        goes_on = text[mark.end : mark.end + 1].isalpha() and text[mark.end] not in "呢啊呀吧"
        if is_pronoun and opens_clause and goes_on and random.random() < CHANCE_TO_DROP:
            gone[mark.start : mark.end], marks[number] = True, mark._replace(pronoun=words)
    if random.random() < CHANCE_TO_RUN_ON:
        ends = [at for at in range(1, len(text)) if text[at] == "\n" and text[at - 1].isalpha()]
        gone[ends] = random.random(len(ends)) < 0.5
    offsets = (np.cumsum(~gone) - ~gone).tolist()
    kept = "".join(character for character, is_gone in zip(text, gone, strict=False) if not is_gone)
    return replace(story, text=kept, marks=[m._replace(start=offsets[m.start], end=offsets[m.end]) for m in marks])


class Lesson:
    """One story. Its windows are read in order, and each links to the mentions' vectors that earlier ones left."""

    def __init__(self, story: Story, tokeniser: Tokeniser, random: np.random.Generator) -> None:
        self.script = script = Script(story.text, tokeniser)
        self.marks: list[Mark] = sorted(story.marks, key=lambda mark: (script.span(mark)[1], *reading_order(mark)))
        self.spans = np.array([script.span(mark) for mark in self.marks], int).reshape(-1, 2)
        self.mentions = [mention_at(script, mark) for mark in self.marks]
        self.pronouns = [pronoun_number(mark.pronoun) for mark in self.marks]
        self.pairs, self.right, history = [], [], ChainHistory()
        # The listener is not told the pronouns of earlier third-person zeros, so some stories do without them.
        hides = random.random() < CHANCE_OF_NO_PRONOUN
        for mark, mention, pronoun in zip(self.marks, self.mentions, self.pronouns, strict=True):
            self.pairs.append(pairs := history.pairs(mention, history.candidates(mention)))
            right = [history.chain_of[row] == mark.referent for row in pairs.rows]
            self.right.append(np.array([not any(right), *right]))
            known = NO_PRONOUN if hides and pronoun in THIRD_PERSON else pronoun
            history.add(mention, mark.referent, known if mark.is_zero else pronoun_number(mention.words))
        self.vectors = torch.zeros(0, WIDTH)

    def losses(self, network: JointNetwork, H: Tensor, stretch: Stretch) -> dict[str, Tensor]:
        decides, device = stretch.decides, H.device
        own = slice(*np.searchsorted(self.spans[:, 1], (decides.start, decides.stop)))
        spans, is_zero = self.spans[own], np.array([mark.is_zero for mark in self.marks[own]], bool)
        # Of two marks at one token the later counts: the outer mention, or the next clause's subject.
        classes = np.zeros((2, len(decides)), int)
        for mark, (_, last) in zip(self.marks[own], spans, strict=True):
            classes[int(not mark.is_zero), last - decides.start] = 1 + min(ROLES.index(mark.role), 2 - mark.is_zero)
        gaps, roles = network.detect(H, stretch)
        losses = {
            "gaps": ZERO_WEIGHT * nll_loss(gaps, torch.as_tensor(classes[0], device=device), reduction="sum"),
            "mentions": nll_loss(roles, torch.as_tensor(classes[1], device=device), reduction="sum"),
        }
        if not len(spans):
            return losses
        firsts, lasts = spans[~is_zero & (spans[:, 0] >= stretch.reads.start) & (np.ptp(spans, 1) < LONGEST_MENTION)].T
        lengths = network.lengths(H, stretch, self.script, lasts)
        losses["mentions"] = losses["mentions"] - lengths[np.arange(len(lasts)), lasts - firsts].sum()

        new = network.represent(H, stretch, spans, self.mentions[own])
        vectors = torch.cat([self.vectors.to(device), new])
        self.vectors = vectors.detach()
        links, pronouns = network.link(new, vectors, self.pairs[own])
        said = torch.tensor(self.pronouns[own], device=device)
        pronoun = pronouns[torch.arange(len(said)), :, said.clamp(max=NO_PRONOUN - 1)] * (said != NO_PRONOUN)[:, None]
        log_p = (links + pronoun).masked_fill(~padded(self.right[own], device), -torch.inf).logsumexp(1)
        return losses | {"links": -(log_p * torch.as_tensor(np.where(is_zero, ZERO_WEIGHT, 1), device=device)).sum()}
