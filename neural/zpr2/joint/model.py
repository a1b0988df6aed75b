"""From a text to its marks: find the mentions window by window, and link each to the chains so far."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor

from bayes_zp.corpus.readers.marks import Mark
from bayes_zp.corpus.table import ROLES
from bayes_zp.errors import InputError
from zpr2.joint.chains import (
    NO_PRONOUN,
    PLURAL,
    PRONOUNS,
    THIRD_PERSON,
    ChainHistory,
    Mention,
    ReferentChain,
    pronoun_number,
)
from zpr2.joint.network import WIDTH, JointNetwork
from zpr2.joint.script import Script, Stretch
from zpr2.network.model import TrainedModel
from zpr2.progress import progress
from zpr2.text.documents import AnnotatedDocument, sharing_clauses
from zpr2.text.tokens import is_chinese

WINDOWS_AT_ONCE = 4
LEAST_OVERT = 0.4
MAY_CHANGE_VOICE = re.compile(r"[“”「」‘’『』\"：:（）()]|[说问道想喊叫答骂][，,]|\w\s")
"""Without one of these between two pronouns of a referent, they are in the same person."""


class Proposal(NamedTuple):
    """A mark, and the network's probabilities for its parts."""

    mark: Mark
    p_mention: float
    """That there is a zero here, or an overt mention with these words."""
    p_chain: float = 1
    p_pronoun: float = 1
    antecedent: tuple[int, int] | None = None
    """The latest overt mention of its chain before it."""
    confidence: float = np.nan
    """That all of it is right."""


@dataclass
class JointModel(TrainedModel):
    KIND, NETWORK, SAVED_AS = "joint", JointNetwork, torch.float16

    network: JointNetwork
    threshold: float = 0.5
    """For a zero, on the network's own probability."""
    calibration: dict[str, Sequence[float]] = field(default_factory=dict)
    """A slope and an intercept in log odds, for fields of a `Proposal`: `zero.p_chain`, `overt.confidence`."""

    @torch.no_grad()
    def draft(self, text: str, given: Iterable[int] | None = None) -> list[Proposal]:
        """Every mention, in the order in which they end. `given` has the zeros' offsets, if those are known."""
        network, script = self.network.eval(), Script(text, self.tokeniser)
        zeros = None if given is None else Counter(min(script.tokens.at(each), len(script) - 1) for each in given)
        found: list[Proposal] = []
        vectors = [torch.zeros(0, WIDTH).to(network.length)]
        for stretch, H in self._read(script):
            gaps, roles = (each.exp().cpu().numpy() for each in network.detect(H, stretch))
            new = _overt(network, H, stretch, script, roles, found)
            new += _zeros(stretch, script, gaps, self.threshold, zeros)
            new.sort(key=lambda each: reading_order(each.mark))
            spans = np.array([script.span(each.mark) for each in new], int)
            vectors.append(network.represent(H, stretch, spans, [mention_at(script, each.mark) for each in new]))
            found += new
        return [self._calibrated(each) for each in _linked(network, script, found, torch.cat(vectors))]

    def has_seen(self, documents: Iterable[AnnotatedDocument]) -> list[str]:
        return sharing_clauses(documents, self.seen)

    def _read(self, script: Script) -> Iterator[tuple[Stretch, Tensor]]:
        stretches = list(script.stretches(self.settings.window, self.settings.context))
        for start in progress(range(0, len(stretches), WINDOWS_AT_ONCE), "Reading"):
            batch = stretches[start : start + WINDOWS_AT_ONCE]
            yield from zip(batch, self.network.encoder([stretch.ids for stretch in batch]), strict=True)

    def _calibrated(self, proposal: Proposal) -> Proposal:
        for key, (slope, intercept) in self.calibration.items():
            kind, name = key.split(".")
            if proposal.mark.is_zero == (kind == "zero"):
                p = float(expit(slope * log_odds(getattr(proposal, name)) + intercept))
                proposal = proposal._replace(**{name: p})  # type: ignore[arg-type]
        parts = (proposal.p_mention, proposal.p_chain, proposal.p_pronoun) if proposal.mark.is_zero else ()
        return proposal._replace(confidence=min([proposal.confidence, *parts]))


def log_odds(p: float | np.ndarray) -> np.ndarray:
    return logit(np.clip(p, 1e-5, 1 - 1e-5))


def require_chinese(text: str) -> None:
    if not is_chinese(text):
        raise InputError(
            "this text is not Chinese, which is all that this model reads. Other languages are marked by hand"
        )


def reading_order(mark: Mark) -> tuple[int, bool, int]:
    return mark.end, mark.is_zero, -mark.start


def mention_at(script: Script, mark: Mark) -> Mention:
    return Mention(script.place(script.span(mark)[1]), mark.role, script.text[mark.start : mark.end], mark.start)


def _zeros(
    stretch: Stretch, script: Script, gaps: np.ndarray, threshold: float, given: Mapping[int, int] | None
) -> Iterator[Proposal]:
    tokens, p_zero = np.array(stretch.decides), 1 - gaps[:, 0]
    if given is None:
        follows_slot = (script.tokens.starts[tokens] == script.tokens.starts[tokens - 1]) & (tokens > 0)
        rows = np.flatnonzero((p_zero >= threshold) & script.tokens.opens_word[tokens] & ~follows_slot).tolist()
    else:
        rows = [row for row, token in enumerate(stretch.decides) for _ in range(given.get(token, 0))]
    for row in rows:
        offset = int(script.tokens.starts[tokens[row]])
        yield Proposal(Mark(offset, offset, 0, ROLES[gaps[row, 1:].argmax()]), float(p_zero[row]))


def _overt(
    network: JointNetwork, H: Tensor, stretch: Stretch, script: Script, roles: np.ndarray, earlier: list[Proposal]
) -> list[Proposal]:
    """Mentions may nest, but none starts inside an earlier one."""
    tokens, starts, ends = np.array(stretch.decides), script.tokens.starts, script.tokens.ends
    rows = np.flatnonzero((1 - roles[:, 0] >= LEAST_OVERT) & script.is_text[tokens])
    lengths = network.lengths(H, stretch, script, tokens[rows]).exp().cpu().numpy()
    found = list(islice(reversed(earlier), lengths.shape[1]))[::-1]
    known = len(found)
    for row, last, p_length in zip(rows, tokens[rows], lengths, strict=True):
        taken = [each.mark for each in found[-len(p_length) :]]
        for length in np.argsort(-p_length, kind="stable"):
            start = int(starts[last - length])
            if not length or (p_length[length] and not any(each.start < start < each.end for each in taken)):
                break
        mark = Mark(start, int(ends[last]), 0, ROLES[roles[row, 1:].argmax()])
        found.append(Proposal(mark, float((1 - roles[row, 0]) * p_length[length])))
    return found[known:]


def _linked(network: JointNetwork, script: Script, found: list[Proposal], vectors: Tensor) -> list[Proposal]:
    history, linked = ChainHistory(), []
    for row, proposal in enumerate(found):
        mark, mention = proposal.mark, mention_at(script, proposal.mark)
        pairs = history.pairs(mention, history.candidates(mention))
        links, pronouns = (each[0].exp().cpu().numpy() for each in network.link(vectors[row, None], vectors, [pairs]))
        new = len(history.chains) + 1
        referents, option = np.unique([new, *(history.chain_of[each] for each in pairs.rows)], return_inverse=True)
        joint = np.zeros((len(referents), len(PRONOUNS)))
        np.add.at(joint, option, links[:, None] * pronouns)
        if mark.is_zero:
            for number, referent in enumerate(referents[:-1]):
                joint[number] *= _agreeing(history, history.chains[referent], script, mark)
            joint /= joint.sum()
        best = int(joint.sum(1).argmax())
        pronoun = int(joint[best].argmax()) if mark.is_zero else pronoun_number(mention.words)
        chain = history.chains.get(referent := int(referents[best]))
        latest = None if chain is None or chain.latest_overt is None else found[chain.latest_overt].mark[:2]
        linked.append(
            proposal._replace(
                mark=mark._replace(referent=referent, pronoun=PRONOUNS[pronoun] if mark.is_zero else ""),
                p_chain=min(float(joint[best].sum()), 1),
                p_pronoun=min(float(joint[:, pronoun].sum()), 1) if mark.is_zero else 1,
                antecedent=latest,
                confidence=proposal.p_mention * float(joint[best, pronoun] if mark.is_zero else joint[best].sum()),
            )
        )
        history.add(mention, referent, pronoun)
    return linked


def _agreeing(history: ChainHistory, chain: ReferentChain, script: Script, zero: Mark) -> np.ndarray:
    """Which pronouns a zero of this chain may have, given the pronouns that were said for it."""
    numbers, allowed = np.arange(len(PRONOUNS)), np.ones(len(PRONOUNS), bool)
    if chain.latest_overt is None:
        return allowed
    latest = history.mentions[chain.latest_overt]
    if (said := pronoun_number(latest.words)) != NO_PRONOUN:
        if not MAY_CHANGE_VOICE.search(script.text, latest.start, zero.start):
            return numbers == said
        allowed = np.isin(numbers, PLURAL) == (said in PLURAL)
    if chain.third_person != NO_PRONOUN:
        allowed &= ~np.isin(numbers, THIRD_PERSON) | (numbers == chain.third_person)
    return allowed
