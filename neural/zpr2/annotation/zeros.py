"""The zeros that a model found in a text, and that text with them written in."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

UNNAMED = "∅"
CONTEXT_CHARACTERS = 12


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
