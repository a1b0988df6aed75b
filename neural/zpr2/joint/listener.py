"""The neural listener for Chinese: had a choice been a zero, which earlier mention would it refer to?

All that the network is given about a choice is the same whichever form the speaker chose. The mention's words are cut
out, and so is the punctuation of its sentence, which can come with them. No later sentence is read.

Its answer is pooled with the cues listener's: a referent's probability is proportional to p_network^a · p_cues^b. Each
fold has its own a and b, and its own cues, from the true zeros of the other folds. The network is not trained further.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.optimize import minimize
from scipy.special import softmax

from bayes_zp.corpus import Corpus, Text
from bayes_zp.cues.candidates import Candidates, Discourse
from bayes_zp.cues.listening import CrossFitter, by_referent
from bayes_zp.cues.network import Weights, probabilities
from bayes_zp.threads import one_blas_thread
from zpr2.joint.chains import NO_PRONOUN, PRONOUNS, ChainHistory, Mention, Pairs, pronoun_number
from zpr2.joint.model import JointModel
from zpr2.joint.network import JointNetwork
from zpr2.joint.script import Place, Script, Stretch, count_places, simplified
from zpr2.progress import progress
from zpr2.settings import Settings
from zpr2.text.documents import text_of
from zpr2.text.tokens import HAN, Tokeniser, is_punctuation, write_out

# These count units. A unit is a Chinese character, or a whole word of another script.
BEFORE, AFTER = 44, 24
"""The excerpt that is read for each choice, around its gap."""
PAGE, MARGIN = 28, 8
"""Mentions before the excerpt are read once, in pages. A page and its margins end before the gap."""
CHOICES_AT_ONCE = 1000
PARTICIPANTS = {"1": PRONOUNS.index("我"), "2": PRONOUNS.index("你")}
PRIOR_POWERS, PRIOR_SPREAD = np.array([0.6, 0.4]), 0.3
INNER_FOLDS = 2
"""The powers are fitted on cues that were not adapted to the same zeros, or they would trust the cues too much."""


class Extract:
    """Some units as the encoder reads them."""

    def __init__(self, units: tuple[tuple[int, str], ...], tokeniser: Tokeniser) -> None:
        """Each unit has its sentence and its text."""
        text, self._starts, self._ends = write_out(units, "，")
        self._script = Script(text if is_punctuation(text[-1:]) and text else f"{text}，", tokeniser)
        self.stretch: Stretch = self._script.stretch(range(len(self._script)), 0, 0)

    def span(self, start: int, stop: int) -> tuple[int, int]:
        """The first and last token of these units. If there are none, the token after the gap."""
        start, stop = (int(np.clip(each, 0, len(self._starts) - n)) for each, n in ((start, 1), (stop, 0)))
        return self._script.span((self._starts[start], self._ends[stop - 1] if stop > start else self._starts[start]))


class Question(NamedTuple):
    """The network's input for one choice."""

    readings: dict[Extract, list[tuple[int, Mention, tuple[int, int]]]]
    """The mentions that are read in each extract, with their rows and tokens. The choice's own row is -1."""
    pairs: Pairs


class Transcript:
    """One document, in units."""

    def __init__(self, words: pd.DataFrame, tokeniser: Tokeniser) -> None:
        parts = [re.findall(f"{HAN}|(?:(?!{HAN}).)+", simplified(word.lower())) for word in words["word"]]
        self.units = [
            (sentence, unit) for sentence, each in zip(words["sentence"], parts, strict=True) for unit in each
        ]
        self.rows = np.repeat(words.index.to_numpy(), list(map(len, parts)))
        """The word of each unit."""
        self._signs = {
            key: group.index.tolist() for key, group in words[words["word"].map(is_punctuation)].groupby("sentence")
        }
        ordered = words.sort_values("sentence", kind="stable")
        self._sentences, self._places = ordered["sentence"].to_numpy(), count_places(ordered["word"])
        self._extract = lru_cache(CHOICES_AT_ONCE)(lambda units: Extract(units, tokeniser))

    def place(self, sentence: int) -> Place:
        """It depends on the earlier sentences alone."""
        return self._places[np.searchsorted(self._sentences, sentence)]._replace(clause=sentence)

    def questions(self, mentions: list[Any], choices: np.ndarray, found: Candidates) -> Iterator[Question | None]:
        """None where the text could not change the score: the true referent is the only candidate, or is none."""
        history, heard = ChainHistory(), self._heard(mentions)
        for number, row in enumerate(choices.tolist()):
            choice, own = mentions[row], found.of_choices(np.array([number]))
            while (known := mentions[len(history.mentions)]).position < choice.position:
                mention = heard[len(history.mentions)]
                # Only the labels could tell a zero's gender, but the table has its person.
                pronoun = pronoun_number(mention.words) if mention.words else PARTICIPANTS.get(known.person, NO_PRONOUN)
                history.add(mention, known.chain, pronoun)
            if own.right.all() or not (own.right.any() or choice.form == "zero"):
                yield None
                continue
            zero = Mention(self.place(choice.sentence), choice.role, "", 0)
            yield self._question(choice, zero, history.pairs(zero, own.rows.tolist()), mentions, heard)

    def _heard(self, mentions: list[Any]) -> list[Mention]:
        """A mention's words leave out those of a later choice inside it, since it is in that choice's history."""
        cut_until = {row: each.position for each in mentions if each.choice for row in each.cut}
        heard = []
        for each in mentions:
            units = range(*np.searchsorted(self.rows, (each.start, each.end)))
            said = (self.units[n][1] for n in units if cut_until.get(self.rows[n], each.position) <= each.position)
            heard.append(
                Mention(self.place(each.sentence), each.role, "" if each.form == "zero" else "".join(said) or "某", 0)
            )
        return heard

    def _question(
        self, choice: Any, zero: Mention, pairs: Pairs, mentions: list[Any], heard: list[Mention]
    ) -> Question:
        kept = np.flatnonzero(~np.isin(self.rows, [*choice.cut, *self._signs.get(choice.sentence, ())]))
        rows = self.rows[kept]
        gap = int(np.searchsorted(rows, choice.gap))
        first = max(gap - BEFORE, 0)
        after = takewhile(lambda unit: unit[0] == choice.sentence, (self.units[n] for n in kept[gap : gap + AFTER]))
        excerpt = self._extract((*(self.units[n] for n in kept[first:gap]), (choice.sentence, ""), *after))
        readings = {excerpt: [(-1, zero, excerpt.span(gap - first, 0))]}
        for row in sorted({*pairs.rows.tolist(), *pairs.names.tolist()}):
            each = mentions[row]
            # Only a zero subject's place is convention.
            words = (each.gap,) * 2 if each.form == "zero" and each.role == "subject" else (each.start, each.end)
            start, stop = np.searchsorted(rows, words).tolist()
            if (last := max(start, stop - 1)) >= gap - BEFORE + MARGIN:
                extract, span = excerpt, (start - first + (start > gap), stop - first + (stop > gap))
            else:
                page = last // PAGE * PAGE
                opening = max(page - MARGIN, 0)
                extract = self._extract(tuple(self.units[n] for n in kept[opening : page + PAGE + MARGIN]))
                span = start - opening, stop - opening
            readings.setdefault(extract, []).append((row, heard[row], extract.span(*span)))
        return Question(readings, pairs)


def hear(
    model: JointModel, text: Text, asked: Mapping[str, tuple[Discourse, np.ndarray, Candidates]], batch_tokens: int
) -> dict[str, np.ndarray]:
    """Each candidate's probability. `asked` has each document's mentions, choices and candidates."""
    words = dict(list(text.words.groupby("document")))

    def questions(name: str, discourse: Discourse, choices: np.ndarray, found: Candidates) -> Iterator[Question | None]:
        table = discourse.mentions.filter(["id", "sentence", "position", "form", "role", "choice"])
        table = table.join(text.spans, on="id").assign(chain=discourse.referent, person=discourse.text("person"))
        if name not in words:
            return iter([None] * len(choices))
        return Transcript(words[name], model.tokeniser).questions(list(table.itertuples()), choices, found)

    stream = (question for name, each in asked.items() for question in questions(name, *each))
    sizes = [size for *_, found in asked.values() for size in found.sizes.tolist()]
    encoder, answers = model.network.eval().encoder, [np.zeros(0)]
    encoder.train_top(0)
    for start in progress(range(0, len(sizes), CHOICES_AT_ONCE), "Listening"):
        batch = list(islice(stream, CHOICES_AT_ONCE))
        encoder.remember_apart([each.stretch.ids for one in batch if one for each in one.readings], batch_tokens)
        for question, size in zip(batch, sizes[start : start + CHOICES_AT_ONCE], strict=True):
            answers.append(_answer(model.network, question) if question else np.ones(size) / max(size, 1))
        encoder.forget()
    encoder.for_inference()
    ends = np.cumsum([len(found.rows) for *_, found in asked.values()])
    return dict(zip(asked, np.split(np.concatenate(answers), ends), strict=False))


@torch.no_grad()
def _answer(network: JointNetwork, question: Question) -> np.ndarray:
    """A new referent is not among the answers, since the score is of a zero that has an antecedent."""
    vectors = []
    places: dict[int, int] = {}
    for extract, read in question.readings.items():
        rows, mentions, spans = zip(*read, strict=True)
        H = network.encoder([extract.stretch.ids])[0]
        vectors.append(network.represent(H, extract.stretch, np.array(spans), mentions))
        places |= {row: place for place, row in enumerate(rows, len(places))}
    pairs, joined = question.pairs, torch.cat(vectors)
    linked, names = (np.array([places[row] for row in each.tolist()]) for each in pairs[:2])
    links, _ = network.link(joined[:1], joined, [Pairs(linked, names, pairs.features)])
    return softmax(links[0, 1:].cpu().double().numpy())


class Beliefs(NamedTuple):
    """An entry for each referent among each choice's candidates, end to end."""

    owners: np.ndarray
    referents: np.ndarray
    right: np.ndarray
    log_p: np.ndarray
    """A column for the network, and one for the cues."""

    @classmethod
    def of(cls, found: Candidates, heard: np.ndarray, cues: Weights) -> "Beliefs":
        table = pd.DataFrame({"right": found.right, "network": heard, "cues": probabilities(cues, found)})
        sums = table.groupby([found.owners, found.referents]).sum()
        owners, referents = (sums.index.get_level_values(n).to_numpy(int) for n in (0, 1))
        return cls(owners, referents, sums["right"].to_numpy() > 0, np.log(sums[["network", "cues"]].to_numpy() + 1e-9))

    def pooled(self, powers: np.ndarray) -> np.ndarray:
        odds = np.exp((self.log_p * powers).sum(1))
        return odds / np.bincount(self.owners, odds)[self.owners]


def pooled_table(
    model: JointModel, corpus: Corpus, settings: Settings, fold_of: pd.Series | None = None, *, zeros_only: bool = False
) -> pd.DataFrame:
    """As `referent_table`. Without `fold_of` nothing is fitted, and the cues are the shipped ones."""
    cues, asked = CrossFitter(corpus, "cues", settings.seed, INNER_FOLDS), {}
    for name, discourse in cues.documents.items():
        choices = np.flatnonzero(discourse.has("choice", "true") & (discourse.has("form", "zero") | (not zeros_only)))
        asked[name] = discourse, choices, discourse.candidates(choices)
    heard = hear(model, text_of(corpus), asked, settings.batch_tokens)

    def score(own: list[str], weights: dict[str, Weights]) -> pd.DataFrame:
        beliefs = {name: Beliefs.of(asked[name][2], heard[name], weights[name]) for name in asked}
        examples = [
            (beliefs[name], each.has("form", "zero")[rows])
            for name, (each, rows, _) in asked.items()
            if name not in own
        ]
        powers, tables = _fitted_powers(examples), []
        for name in own:
            (discourse, choices, found), each = asked[name], beliefs[name]
            # The last bits depend on a choice's place among the others, so round them away.
            p = each.pooled(powers).astype(np.float32).astype(float)
            table = by_referent(np.bincount(each.owners, minlength=len(choices)), each.referents, each.right, p)
            table = table.assign(candidates=found.sizes, previous_subject=found.previous_subject_is_right())
            tables.append(discourse.mentions[["id", "document"]].iloc[choices].reset_index(drop=True).join(table))
        return pd.concat(tables, ignore_index=True)

    with one_blas_thread():
        if fold_of is None:
            return score(list(asked), cues.unadapted_weights())
        tables = []
        for fold, members in fold_of.groupby(fold_of):
            own = members.index.tolist()
            weights = {name: each for _, names, each in cues.networks(hidden=own) for name in names}
            tables.append(score(own, weights).assign(fold=fold + 1))
    return pd.concat(tables, ignore_index=True)


def _fitted_powers(examples: list[tuple[Beliefs, np.ndarray]]) -> np.ndarray:
    """The posterior mode. With each document's beliefs comes which of its choices are zeros."""
    if not examples:
        return PRIOR_POWERS
    offsets = np.cumsum([0, *(len(is_zero) for _, is_zero in examples)])
    parts = (each._replace(owners=each.owners + offset) for (each, _), offset in zip(examples, offsets, strict=False))
    joined = Beliefs(*map(np.concatenate, zip(*parts, strict=True)))
    is_zero = np.concatenate([is_zero for _, is_zero in examples])
    zeros = Beliefs(*(each[is_zero[joined.owners]] for each in joined))

    def loss(powers: np.ndarray) -> float:
        prior = np.square((powers - PRIOR_POWERS) / PRIOR_SPREAD).sum() / 2
        return prior - np.log(zeros.pooled(powers)[zeros.right]).sum()

    return minimize(loss, PRIOR_POWERS, bounds=[(0, 2)] * 2).x
