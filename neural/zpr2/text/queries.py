"""A query asks: had this choice been a zero, which earlier mention would it refer to?

A query is the same whichever form the speaker chose. The resolver reads the text before the gap and a few words after
it, with the mention removed. It reads no later sentence, because later forms may depend on this one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from bayes_zp.corpus import Corpus
from bayes_zp.cues import network, shipped
from bayes_zp.cues.candidates import CUES, Candidates, Discourse, with_predicates
from zpr2.text.documents import placed_mentions, text_of
from zpr2.text.tokens import Tokeniser, is_chinese, is_punctuation, write_out

WORDS_AFTER_PREDICATE = 4
MOST_WORDS_AFTER_GAP = 12
FEATURES = (*CUES, "cues_listener", "unread", "new_speaker", "new_addressee")
"""`cues_listener` is the log probability that the cues listener gives the candidate."""
CLASSES = (("我", "我们"), ("你", "你们"), ("他", "她", "他们", "她们"), ("它", "它们"))
"""The pronouns of the first person, the second person, a human and a thing."""
CHANCE_OF_A_NEW_PARTICIPANT = 0.02
UNREAD = 0
"""The position of a candidate that lies outside the text which the encoder reads."""


@dataclass(frozen=True, eq=False)
class Query:
    """The resolver's input for one choice. `right` and `previous_subject_is_right` serve only to train and score."""

    id: str
    document: str
    ids: tuple[int, ...]
    gap: int
    is_object: bool
    spans: Int[np.ndarray, "candidate 2"]
    features: Float[np.ndarray, "candidate feature"]
    pronoun_classes: Int[np.ndarray, " candidate"]
    referents: Int[np.ndarray, " candidate"]
    right: Bool[np.ndarray, " candidate"]
    previous_subject_is_right: float
    language: str = ""
    """The document's, if the cues listener's shipped weights were trained on it."""

    @property
    def mentions(self) -> Candidates:
        """Its candidates as the cues listener takes them. An unnamed speaker or addressee is no mention."""
        own = np.flatnonzero(self.referents >= 0)
        return Candidates(
            np.array([len(own)]), own, self.referents[own], self.right[own], self.features[own, : len(CUES)]
        )

    def unread(self) -> "Query":
        """The same with no text, which spares the encoder."""
        return replace(self, ids=self.ids[:1], gap=0, spans=np.full_like(self.spans, UNREAD))

    def heard_by(self, weights: network.Weights) -> "Query":
        """The same, with `cues_listener` from these weights."""
        features, mentions = self.features.copy(), self.mentions
        features[mentions.rows, FEATURES.index("cues_listener")] = np.log(network.probabilities(weights, mentions))
        return replace(self, features=features)


@dataclass
class Excerpt:
    """The tokens that the resolver reads about one choice, and where the corpus's words are among them."""

    ids: tuple[int, ...]
    gap: int
    words: dict[int, tuple[int, int]]
    """The first and last position of each word that is read, by its row."""


class DocumentWords:
    """One document's words."""

    def __init__(self, words: pd.DataFrame, tokeniser: Tokeniser, context: int) -> None:
        self.rows = range(words.index[0], words.index[-1] + 1)
        self.word, self.sentence = words["word"].to_dict(), words["sentence"].to_dict()
        self.tokeniser, self.context = tokeniser, context
        self.pause = "，" if is_chinese(" ".join(words["word"][:500])) else ","

    def excerpt(self, choice: Any) -> Excerpt:
        cut = set(choice.cut)

        def kept(rows: range) -> Iterator[int]:
            # An overt mention can come with commas, and can change which word is capitalised. Either would reveal
            # the form, so the choice's own sentence loses its punctuation here and its capitals in `spelt`.
            return (
                row for row in rows if row not in cut and not (self._in(row, choice) and is_punctuation(self.word[row]))
            )

        before = list(islice(kept(range(choice.gap - 1, self.rows.start - 1, -1)), self.context))[::-1]
        rest = takewhile(lambda row: self._in(row, choice), kept(range(choice.gap, self.rows.stop)))
        after = list(islice(rest, MOST_WORDS_AFTER_GAP))
        after = after[: sum(row <= choice.predicate for row in after) + WORDS_AFTER_PREDICATE]

        def spelt(rows: list[int]) -> list[tuple[int, str]]:
            return [(self.sentence[r], self.word[r].lower() if self._in(r, choice) else self.word[r]) for r in rows]

        text, starts, ends = write_out([*spelt(before), (choice.sentence, ""), *spelt(after)], self.pause)
        tokens = self.tokeniser(text := text + self.pause)
        gap = tokens.gap_at(starts[len(before)], text)
        start = max(gap - self.context, 0)
        ids = (self.tokeniser.special["start"], *tokens.ids[start : gap + self.context].tolist())
        places = {row: tokens.covering(starts[n], ends[n]) for n, row in enumerate(before)}
        words = {row: (a - start + 1, b - start + 1) for row, (a, b) in places.items() if start <= a <= b}
        return Excerpt(ids, gap - start + 1, words)

    def _in(self, row: int, choice: Any) -> bool:
        return self.sentence[row] == choice.sentence


def make_queries(
    corpus: Corpus, tokeniser: Tokeniser, context: int, *, zeros_only: bool = False, participants: bool = False
) -> list[Query]:
    """One query for each choice, with `context` tokens before its gap.

    `participants` adds two candidates that need no earlier mention: the speaker and the addressee.
    """
    all_words = text_of(corpus).words
    scripts = {name: DocumentWords(words, tokeniser, context) for name, words in all_words.groupby("document")}
    queries = []
    for name, table in placed_mentions(replace(corpus, mentions=with_predicates(corpus))).groupby("document"):
        if name not in scripts:
            continue
        discourse, mentions = Discourse(table), list(table.itertuples())
        choices = np.flatnonzero(table["choice"] & ((table["form"] == "zero") | (not zeros_only)))
        candidates, classes = discourse.candidates(choices), _pronoun_classes(discourse)
        language = shipped.trained_language(discourse)
        weights = shipped.weights_without(language, "cues")
        for number, row in enumerate(choices.tolist()):
            own, excerpt = candidates.of_choices(np.array([number])), scripts[name].excerpt(mentions[row])
            queries.append(_query(row, mentions, classes, own, language, excerpt, participants).heard_by(weights))
    return queries


def _pronoun_classes(discourse: Discourse) -> np.ndarray:
    """Which of `CLASSES` a pronoun for each mention would be in."""
    has = discourse.has
    return np.select([has("person", "1"), has("person", "2"), ~has("animacy", "nonhuman")], [0, 1, 2], 3)


def _query(
    row: int,
    mentions: list[Any],
    classes: np.ndarray,
    candidates: Candidates,
    language: str,
    excerpt: Excerpt,
    participants: bool,
) -> Query:
    choice, (_, rows, referents, right, cues) = mentions[row], candidates
    spans = np.array([_span(mentions[each], excerpt) for each in rows], dtype=np.int64).reshape(-1, 2)
    pronoun_classes = classes[rows]

    features = np.zeros((len(rows), len(FEATURES)), np.float32)
    features[:, : len(CUES)] = cues
    features[:, FEATURES.index("unread")] = spans[:, 0] == UNREAD
    if participants and len(rows):
        unnamed = np.eye(len(FEATURES), dtype=np.float32)[
            [FEATURES.index("new_speaker"), FEATURES.index("new_addressee")]
        ]
        unnamed[:, FEATURES.index("cues_listener")] = np.log(CHANCE_OF_A_NEW_PARTICIPANT)
        features, spans = np.vstack([features, unnamed]), np.vstack([spans, np.full((2, 2), UNREAD)])
        referents, pronoun_classes = np.append(referents, [-1, -2]), np.append(pronoun_classes, [0, 1])
        right = np.append(right, (classes[row] == np.array([0, 1])) & ~right.any())
    return Query(
        id=choice.id,
        document=choice.document,
        ids=excerpt.ids,
        gap=excerpt.gap,
        is_object=choice.role == "object",
        spans=spans,
        features=features,
        pronoun_classes=pronoun_classes,
        referents=referents,
        right=right,
        previous_subject_is_right=candidates.previous_subject_is_right().item(),
        language=language,
    )


def _span(mention: Any, excerpt: Excerpt) -> tuple[int, int]:
    """An earlier zero has no words, so its predicate stands for it."""
    first, last = (mention.predicate,) * 2 if mention.form == "zero" else (mention.start, mention.end - 1)
    if first in excerpt.words and last in excerpt.words:
        return excerpt.words[first][0], excerpt.words[last][1]
    return UNREAD, UNREAD


def answerable(queries: Sequence[Query]) -> list[Query]:
    """The queries whose true referent is among their candidates."""
    return [query for query in queries if query.right.any()]
