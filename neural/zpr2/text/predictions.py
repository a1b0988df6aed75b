"""The zeros that a model found in a text, and that text with them written in."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from zpr2.text.writing import is_chinese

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


def mark(zero: Zero) -> str:
    return f"<{zero.pronoun or UNNAMED}>"


def restored(text: str, zeros: Sequence[Zero]) -> str:
    pieces = [text[start:end] for start, end in pairwise([0, *(zero.offset for zero in zeros), len(text)])]
    return "".join(piece + each for piece, each in zip(pieces, [*map(mark, zeros), ""], strict=True))


def context(text: str, zero: Zero) -> tuple[str, str]:
    """A few characters of the zero's line on each side of it."""
    before, after = (
        text[max(zero.offset - CONTEXT_CHARACTERS, 0) : zero.offset],
        text[zero.offset : zero.offset + CONTEXT_CHARACTERS],
    )
    return re.split("[\r\n]", before)[-1], re.split("[\r\n]", after)[0]


def as_page(text: str, zeros: Sequence[Zero]) -> str:
    """One HTML page that needs no other file. Antecedents may overlap, so the text is cut at the ends of them all."""
    zero_at, pointing_at = {zero.offset: number for number, zero in enumerate(zeros)}, defaultdict(list)
    for number, zero in enumerate(zeros):
        for offset in range(*zero.antecedent or (0, 0)):
            pointing_at[offset].append(number)
    cuts = sorted({0, len(text), *zero_at, *(edge for zero in zeros for edge in zero.antecedent or ())})
    pieces = [(zero_at.get(start), pointing_at[start], text[start:end]) for start, end in pairwise([*cuts, len(text)])]
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("predictions.html").render(
        pieces=pieces,
        zeros=zeros,
        contexts=[context(text, zero) for zero in zeros],
        unnamed=UNNAMED,
        language="zh" if is_chinese(text) else "",
    )
