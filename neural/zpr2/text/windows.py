"""Cutting a document into windows that fit the encoder. Each gap is decided by exactly one window."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from jaxtyping import Int

from bayes_zp.corpus.readers.guofeng import PRONOUNS
from zpr2.settings import Settings, Task
from zpr2.text.documents import AnnotatedDocument, Span, TrueZero
from zpr2.text.tokens import Tokeniser, Tokens

LABELS = ("none", *PRONOUNS)
NO_SPAN = (0, 0)
UNKNOWN = -1
"""The label of a zero whose pronoun is not known."""
LOOK_AHEAD = 16
"""A window that stops inside a line reads this many more tokens, because the words after a gap help to find a zero."""


@dataclass(frozen=True, eq=False)
class Window:
    """What the encoder reads at once. Its positions count from the start token, which is position 0."""

    task: Task
    document: AnnotatedDocument
    tokens: Tokens
    reads: range
    ids: tuple[int, ...]
    gaps: Int[np.ndarray, " gap"]
    zeros: dict[int, list[TrueZero]]
    """The true zeros at those of its gaps that have any."""

    def offsets(self, positions: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
        return self.tokens.starts[positions + self.reads.start - 1]

    def span_ends(self, positions: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
        return self.tokens.ends[positions + self.reads.start - 1]

    def positions(self, spans: tuple[Span, ...]) -> list[Span]:
        """The first and last position of those spans of characters that the window holds."""
        low, high = self.tokens.starts[self.reads.start], self.tokens.ends[self.reads.stop - 1]
        covered = (self.tokens.covering(start, end) for start, end in spans if low <= start and end <= high)
        shift = 1 - self.reads.start
        return [(first + shift, last + shift) for first, last in covered if first <= last]

    @cached_property
    def is_zero(self) -> list[int]:
        return [int(gap in self.zeros) for gap in self.gaps]

    @cached_property
    def pronouns(self) -> list[int]:
        said = (self.zeros[gap][0].pronoun if gap in self.zeros else "none" for gap in self.gaps)
        return [UNKNOWN if pronoun is None else LABELS.index(pronoun) for pronoun in said]

    @cached_property
    def antecedents(self) -> list[list[Span]]:
        """For each gap, the right answers: its antecedents in the window, or else the span (0,0)."""
        return [
            [span for zero in self.zeros.get(gap, ()) for span in self.positions(zero.antecedents)] or [NO_SPAN]
            for gap in self.gaps
        ]


def gap_of(zero: TrueZero, document: AnnotatedDocument, tokens: Tokens) -> int | None:
    """The token whose gap holds the zero, or None for a zero inside a word, which no model can find."""
    token = tokens.at(zero.offset)
    if token == len(tokens.ids) or document.text[zero.offset : tokens.starts[token]].strip():
        return None
    return token if tokens.opens_word[token] else None


def cut_windows(
    document: AnnotatedDocument, task: Task, tokeniser: Tokeniser, settings: Settings, limit: int
) -> list[Window]:
    """`limit` is the most tokens that the encoder takes."""
    tokens = tokeniser(document.text)
    is_gap = tokens.has_gap
    for allowed in (document.word_edges, document.annotated_gaps):
        if allowed is not None:
            is_gap = is_gap & np.isin(tokens.starts, list(allowed))
    zeros = defaultdict(list)
    for zero in document.zeros:
        if (token := gap_of(zero, document, tokens)) is not None and is_gap[token]:
            zeros[token].append(zero)

    room = limit - 1
    ahead = 0 if settings.by_sentence else min(LOOK_AHEAD, room // 8)
    stretches = (
        _by_sentence(tokens, 0 if task == "recovery" else 2, room)
        if settings.by_sentence
        else _by_budget(tokens, min(settings.window, room * 5 // 8), min(settings.context, room // 4))
    )
    windows = []
    for start, decides in stretches:
        stop = min(decides.stop + ahead, tokens.line_ends[bisect_left(tokens.line_ends, decides.stop)])
        ids = (tokeniser.special["start"], *tokens.ids[start:stop].tolist())
        gaps = np.flatnonzero(is_gap[decides.start : decides.stop]) + decides.start - start + 1
        own_zeros = {token - start + 1: zeros[token] for token in decides if token in zeros}
        windows.append(Window(task, document, tokens, range(start, stop), ids, gaps, own_zeros))
    return [window for window in windows if len(window.gaps)]


def _pieces(tokens: Tokens, size: int) -> Iterator[range]:
    """The tokens of each line. A line longer than `size` is split into equal parts."""
    for start, end in pairwise([0, *tokens.line_ends]):
        parts = -(-(end - start) // size)
        yield from (range(*edges) for edges in pairwise(start + (end - start) * n // parts for n in range(parts + 1)))


def _by_budget(tokens: Tokens, size: int, context: int) -> list[tuple[int, range]]:
    packed: list[range] = []
    for piece in _pieces(tokens, size):
        # The first window needs no room for earlier text, so it may be longer by that much.
        if packed and len(packed[-1]) + len(piece) <= size + (context if len(packed) == 1 else 0):
            piece = range(packed.pop().start, piece.stop)
        packed.append(piece)
    return [(max(piece.start - context, 0), piece) for piece in packed]


def _by_sentence(tokens: Tokens, earlier: int, room: int) -> list[tuple[int, range]]:
    pieces = list(_pieces(tokens, room))
    return [(max(pieces[max(n - earlier, 0)].start, piece.stop - room), piece) for n, piece in enumerate(pieces)]
