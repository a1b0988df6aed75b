"""A text as the joint network reads it: tokens, the clause and voice of each, and windows that fit the encoder."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from opencc import OpenCC

from bayes_zp.corpus.readers.marks import Mark
from zpr2.text.tokens import Tokeniser, Tokens

PAUSES, FULL_STOPS = "，。！？；：…,.!?;:", "。！？.!?"
OPENING_QUOTES, CLOSING_QUOTES = "“「", "”」"
LOOK_AHEAD = 24
_converter = cache(lambda: OpenCC("t2s"))


class Place(NamedTuple):
    """Where a token stands. Each field counts from the start of the text."""

    clause: int
    sentence: int
    voice: int
    """Even in narration and odd in quoted speech."""


class Stretch(NamedTuple):
    """One window. The encoder reads the tokens of `reads`, and the network answers for those of `decides`."""

    ids: tuple[int, ...]
    reads: range
    decides: range

    def positions(self, tokens: np.ndarray) -> np.ndarray:
        """Among `ids`, which begin with the start token. A token that is not read gets the nearest one that is."""
        return np.clip(tokens - self.reads.start + 1, 0, len(self.reads))


@cache
def _simplified(character: str) -> str:
    return _converter().convert(character)[0] if "\u3400" <= character <= "\u9fff" else character


def simplified(text: str) -> str:
    """One character for one, so that offsets stay valid."""
    return "".join(map(_simplified, text))


def count_places(signs: Iterable[str]) -> list[Place]:
    """The place of each word or punctuation mark, and that after the last."""
    places, (clause, sentence, voice), has_words = [], (0, 0, 0), False
    for sign in signs:
        places.append(Place(clause, sentence, voice))
        if sign in PAUSES and has_words:
            clause, sentence, has_words = clause + 1, sentence + (sign in FULL_STOPS), False
        elif sign in OPENING_QUOTES:
            voice += 1 + voice % 2  # a speech of several paragraphs opens each, and closes only the last
        elif sign == '"' or (sign in CLOSING_QUOTES and voice % 2):
            voice += 1
        has_words |= sign.isalnum()
    return [*places, Place(clause, sentence, voice)]


class Script:
    def __init__(self, text: str, tokeniser: Tokeniser) -> None:
        self.text, self._special = simplified(text), tokeniser.special
        ids, starts, ends, opens_word, line_ends = tokeniser(self.text)
        # A line end is a pause, so speech without punctuation reads like writing. After punctuation it adds nothing.
        separators = np.array(line_ends, int) - 1
        ids[separators] = tokeniser("，").ids[0]
        kept = np.ones(len(ids), bool)
        kept[separators] = [self.text[ends[at - 1] - 1].isalnum() for at in separators]
        self.tokens = Tokens(ids[kept], starts[kept], ends[kept], opens_word[kept], [])
        self.is_text = self.tokens.ends > self.tokens.starts
        self.lines = np.searchsorted(separators, np.flatnonzero(kept))
        signs = np.array([self.text[start:end][:1] or "slot" for start, end in zip(starts, ends, strict=True)], object)
        signs[separators] = "，"
        self._places = count_places(signs[kept])

    def __len__(self) -> int:
        return len(self.tokens.ids)

    def place(self, token: int) -> Place:
        """It depends on the tokens before this one alone."""
        return self._places[token]

    def span(self, mark: Mark | tuple[int, int]) -> tuple[int, int]:
        """A mention's first and last token. A zero has the token that follows its gap for both."""
        start, end = mark[:2]
        first, last = self.tokens.covering(start, end) if start < end else (self.tokens.at(start),) * 2
        return min(first, last, len(self) - 1), min(last, len(self) - 1)

    def stretch(self, decides: range, before: int, after: int) -> Stretch:
        reads = range(max(decides.start - before, 0), min(decides.stop + after, len(self)))
        return Stretch((self._special["start"], *self.tokens.ids[reads.start : reads.stop].tolist()), reads, decides)

    def stretches(self, size: int, context: int) -> Iterator[Stretch]:
        """Of equal length, and together deciding each token once."""
        count = -(-len(self) // size)
        for start, stop in pairwise(len(self) * number // max(count, 1) for number in range(count + 1)):
            yield self.stretch(range(start, stop), context, min(LOOK_AHEAD, context))
