"""The zeros that a model found in a text: as records, written into that text, or as one HTML page."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from zpr2.text.tokens import is_chinese

UNNAMED = "∅"
CONTEXT_CHARACTERS = 12
DOUBTFUL, MOST_LISTED = 0.5, 20
GOLDEN_ANGLE = 137.5
"""Hues this far apart stay distinct however many chains there are."""


class Zero(NamedTuple):
    """A predicted zero pronoun. Offsets count characters from 0. A field that the model cannot fill is None."""

    offset: int
    """The zero stands just before this character."""
    line: int
    """Counted from 1."""
    p_zero: float
    pronoun: str | None
    p_pronoun: float | None
    antecedent: tuple[int, int] | None
    """Its start and end, the end excluded."""
    antecedent_text: str | None
    p_antecedent: float | None
    confidence: float | None = None
    """The probability that the zero, its pronoun and its referent are all right."""


def mark(zero: Zero) -> str:
    return f"<{zero.pronoun or UNNAMED}>"


def restored(text: str, zeros: Sequence[Zero]) -> str:
    pieces = [text[start:end] for start, end in pairwise([0, *(zero.offset for zero in zeros), len(text)])]
    return "".join(piece + each for piece, each in zip(pieces, [*map(mark, zeros), ""], strict=True))


def line_starts(text: str) -> list[int]:
    return [0, *(match.end() for match in re.finditer("\r\n|\r|\n", text))]


def context(text: str, start: int, end: int) -> tuple[str, str]:
    """A few characters of the line on each side of a mention."""
    before, after = text[max(start - CONTEXT_CHARACTERS, 0) : start], text[end : end + CONTEXT_CHARACTERS]
    return re.split("[\r\n]", before)[-1], re.split("[\r\n]", after)[0]


class ShownMark(NamedTuple):
    start: int
    end: int
    chain: int
    confidence: float | None = None
    antecedent: tuple[int, int] | None = None
    zero: Zero | None = None


def as_page(text: str, marks: Sequence[ShownMark]) -> str:
    """Mentions may nest or overlap, so the text is cut at the ends of them all. A piece shows its shortest mention."""
    sizes = Counter(mark.chain for mark in marks)
    hues = {
        chain: round(rank * GOLDEN_ANGLE) % 360 for rank, (chain, size) in enumerate(sizes.most_common()) if size > 1
    }
    zeros_at: dict[int, list[int]] = defaultdict(list)
    covering = defaultdict(list)
    for number, mark in sorted(enumerate(marks), key=lambda each: each[1].end - each[1].start):
        zeros_at[mark.start] += [number] if mark.zero else []
        for offset in range(mark.start, mark.end):
            covering[offset].append(number)
    cuts = sorted({0, len(text), *(edge for mark in marks for edge in mark[:2])})
    pieces = [(zeros_at[start], covering[start], text[start:end]) for start, end in pairwise([*cuts, len(text)])]
    doubtful = sorted(
        (mark.confidence, number)
        for number, mark in enumerate(marks)
        if mark.confidence is not None and mark.confidence < DOUBTFUL
    )
    lines = line_starts(text)
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("page.html").render(
        text=text,
        marks=marks,
        pieces=pieces,
        hues=hues,
        numbers={mark[:2]: number for number, mark in enumerate(marks) if not mark.zero},
        doubtful={number for _, number in doubtful},
        listed=[number for _, number in doubtful[:MOST_LISTED]],
        context=lambda mark: context(text, mark.start, mark.end),
        line_of=lambda mark: bisect_right(lines, mark.start),
        unnamed=UNNAMED,
        language="zh" if is_chinese(text) else "",
    )
