"""Reads and writes marked text: `[老王|1s]推开[门|2o]，[∅他|1s]走了。` docs/marking.md defines it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bayes_zp.corpus.corpus import SPLITS
from bayes_zp.corpus.readers.common import MAX_DEPTH
from bayes_zp.corpus.readers.pronouns import PERSONS, person_of
from bayes_zp.errors import InputError
from bayes_zp.files import read_plain

ROLES = {"s": "subject", "o": "object", "x": "other"}
DRAFT = "# draft: a model made these marks. Delete this line once you have checked them."
DRAFT_LINE = re.compile(r"\s*# ?draft\b.*\n?", re.IGNORECASE)
DIVIDER = re.compile(r"^[^\S\n]*\[doc\][^\S\n]*$", re.MULTILINE | re.IGNORECASE)
SPECIAL = r"[\[\]|∅\\]"
SIGN = re.compile(
    rf"\\(?P<escaped>{SPECIAL})"
    r"|(?P<open>\[)(?:∅(?P<pronoun>[^\[\]|｜丨∅\n]{0,40})(?=[|｜丨]))?"
    r"|\|(?P<referent>[0-9]{1,9})(?P<role>[sox])\]"
    r"|(?P<wide>[|｜丨]\d{1,9}[soxｓｏｘ][\]】］」〕]|[【［「〔]∅|[【［〔](?i:doc)[】］〕\]])"
    r"|(?P<stray>[\]|∅\n])"
)
ZERO_LOOKALIKE = re.compile(r"\*pro\*|[ØøΦφϕ⌀⊘0０〇○]|[OoＯ](?=[\u3400-\u9fff])")
FULL_WIDTH = (
    "has a full-width bracket, bar, digit or letter, as a Chinese keyboard gives them; type [ | ] and 1s in ASCII"
)
STRAY = {
    "|": "a bar needs a referent's number, then s, o or x, then ], as in [老王|1s]",
    "]": "this bracket closes no mark; a mark ends as in [老王|1s]",
    "∅": "a zero is written with its pronoun, as in [∅他|1s]",
}


class Mark(NamedTuple):
    """A mention. Its offsets count the characters of the text without marks, and a zero has `start == end`."""

    start: int
    end: int
    referent: int
    role: str
    pronoun: str = ""
    """The one that would stand for a zero."""
    leads: bool = False
    """Whether it is a zero just inside the opening of a mention, which its offset cannot show."""

    @property
    def is_zero(self) -> bool:
        return self.start == self.end


@dataclass(frozen=True)
class Story:
    name: str
    text: str
    marks: Sequence[Mark]
    """In the order in which they close."""
    file: Path = Path()
    first_line: int = 1
    is_draft: bool = False

    @property
    def split(self) -> str:
        """The name of its folder, if that is the name of a split."""
        return folder if (folder := self.file.parent.name) in SPLITS else ""


def has_marks(text: str) -> bool:
    return bool(re.search(r"[|｜]\d+[sox][\]】］]", text))


def read_stories(paths: Iterable[Path], encoding: str = "utf-8") -> list[Story]:
    """A story is named after its file, and numbered if the file has several."""
    stories: dict[str, Story] = {}
    for path in paths:
        for story in _stories_of(path, read_plain(path, encoding)):
            if (first := stories.setdefault(story.name, story)) is not story:
                raise InputError(
                    f"this has the same name as {first.file}, and stories are named after their file", path
                )
    return list(stories.values())


def _stories_of(path: Path, content: str) -> Iterator[Story]:
    parts, line = [], 1
    for part in DIVIDER.split(content):
        # Drafts that were joined into one file each keep their first line.
        draft = DRAFT_LINE.match(part)
        body = part[draft.end() if draft else 0 :]
        blank = len(body) - len(body.lstrip("\n"))
        parts.append((body.strip("\n"), line + part.count("\n", 0, len(part) - len(body) + blank), bool(draft)))
        line += part.count("\n")
    filled = [part for part in parts if part[0].strip()]
    if not filled:
        raise InputError("this file has no text", path)
    stem = f"{path.parent.name}/{path.stem}" if path.parent.name in SPLITS else path.stem
    for number, (body, first_line, is_draft) in enumerate(filled, 1):
        name = f"{stem}-{number:0{len(str(len(filled)))}}" if len(filled) > 1 else stem
        yield Story(name, *parse(body, path, first_line), path, first_line, is_draft or parts[0][2])


def parse(marked: str, file: Path | str = "text", first_line: int = 1) -> tuple[str, list[Mark]]:
    """The text without its marks, and the marks."""

    def refuse(sign: re.Match[str], cause: str) -> InputError:
        at = sign.start()
        line_start = marked.rfind("\n", 0, at) + 1
        near = marked[max(at - 8, line_start) : at + 8].partition("\n")[0]
        line = first_line + marked.count("\n", 0, at)
        return InputError(f"column {at - line_start + 1}, near {near!r}: {cause}", file, line)

    pieces, marks, length, done = [], [], 0, 0
    opened: list[tuple[int, re.Match[str]]] = []
    for sign in SIGN.finditer(marked):
        pieces.append(marked[done : sign.start()] + (sign["escaped"] or "\n" * (sign[0] == "\n")))
        length, done = length + len(pieces[-1]), sign.end()
        if sign["wide"]:
            raise refuse(sign, f"this mark {FULL_WIDTH}")
        if sign["stray"] in STRAY:
            raise refuse(sign, f"{STRAY[sign['stray']]}. Write \\{sign['stray']} for the character itself")
        if sign["stray"] and opened:
            break
        if sign["open"]:
            opened.append((length, sign))
            if len(opened) > MAX_DEPTH:
                raise refuse(sign, f"more than the limit of {MAX_DEPTH} marks are open")
        elif sign["referent"]:
            if not opened:
                wide = re.search("[【［〔]", marked[marked.rfind("\n", 0, sign.start()) + 1 : sign.start()])
                raise refuse(sign, f"this mark {FULL_WIDTH}" if wide else "this mark was never opened with [")
            start, opening = opened.pop()
            words = marked[opening.end() : sign.start()].strip()
            if opening["pronoun"] is None and _is_mistyped_zero(words):
                raise refuse(opening, "a mark needs words, or for a zero the sign ∅ (U+2205), as in [∅他|1s]")
            pronoun = (opening["pronoun"] or "").strip()
            leads = bool(opened) and opened[0][0] == length
            marks.append(Mark(start, length, int(sign["referent"]), ROLES[sign["role"]], pronoun, leads))
    if opened:
        raise refuse(opened[-1][1], "this bracket is not closed on its line. Write \\[ for the character itself")
    return "".join([*pieces, marked[done:]]), marks


def _is_mistyped_zero(words: str) -> bool:
    rest = words[sign.end() :].strip() if (sign := ZERO_LOOKALIKE.match(words)) else words
    return not rest or (sign is not None and any(person_of(rest, language) for language in PERSONS))


def with_marks(text: str, marks: Sequence[Mark]) -> str:
    """The inverse of `parse`, for marks that do not cross. A zero stands outside a mention that ends at it."""
    signs: dict[int, list[str]] = defaultdict(list)
    leading: dict[int, list[str]] = defaultdict(list)
    for mark in sorted(marks, key=lambda mark: (mark.is_zero, -mark.start)):
        opening = f"[∅{mark.pronoun}" if mark.is_zero else ""
        closing = f"|{mark.referent}{'x' if mark.role == 'other' else mark.role[0]}]"
        (leading if mark.leads else signs)[mark.end].append(opening + closing)
    for start, count in Counter(mark.start for mark in marks if not mark.is_zero).items():
        signs[start] += ["[", *leading[start], "[" * (count - 1)]
    escaped = ["\\" + each if each in "[]|∅\\" else each for each in text]
    return "".join("".join(signs.get(offset, ())) + each for offset, each in enumerate([*escaped, ""]))
