"""One OntoNotes document: its .coref, .parse and .speaker files, aligned sentence by sentence."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bayes_zp.corpus.readers.collect import MAX_DEPTH
from bayes_zp.corpus.readers.ontonotes.trees import Parse, read_trees
from bayes_zp.errors import InputError
from bayes_zp.files import read_plain

TAG = re.compile(r'(<COREF[ \t](?:"[^"]*"|[^"<>])*>|</COREF>)')
FRAME = re.compile(r"<(/?)(DOC|TEXT)((?:[ \t][^<>]*)?)>")
ATTRIBUTE = re.compile(r'\b(\w+)="([^"]*)"')


class Link(NamedTuple):
    """A COREF tag around the leaves from `start` to `end`, which is excluded."""

    start: int
    end: int
    attributes: dict[str, str]

    @property
    def trimmed(self) -> tuple[str, ...]:
        """How many characters are cut from its start and its end; empty where none are."""
        return tuple(self.attributes.get(name, "").lstrip("0") for name in ("S_OFF", "E_OFF"))


@dataclass
class AlignedSentence:
    line: int
    part: str
    links: list[Link]
    parse: Parse
    speaker: str | None = None
    past_speaker_file: bool = False
    """Whether the .speaker file ends before this sentence."""


def document_number(path: Path, encoding: str) -> str:
    """DOCNO, such as `bn/cbs/00/cbs_0001@0001@cbs@bn@ch@on`, or nothing."""
    found = re.search(r'DOC(?:NO|ID)="([^"]*)"', read_plain(path, encoding)[:1000])
    return found[1] if found else ""


def read_sentences(path: Path, encoding: str) -> list[AlignedSentence]:
    """`path` is the .coref file. Spellings differ between the files, so they are aligned by position alone."""
    lines = list(_lines(path, encoding))
    tree_path = path.with_suffix(".parse")
    parses = list(read_trees(tree_path, encoding))
    sentences = []
    for (line, part, text), parse in zip(lines, parses, strict=False):
        tokens, links = _links(text, path, line)
        if tokens != len(parse.leaves):
            cause = (
                f"{tokens} tokens, but the tree at line {parse.line} of {tree_path.name} has {len(parse.leaves)} leaves"
            )
            raise InputError(cause, path, line)
        sentences.append(AlignedSentence(line, part, links, parse))
    if len(lines) != len(parses):
        last = lines[min(len(parses), len(lines) - 1)][0] if lines else 1
        raise InputError(f"{len(lines)} sentences, but {tree_path.name} has {len(parses)} trees", path, last)

    if (speaker_path := path.with_suffix(".speaker")).exists():
        turns = [text.split() for text in read_plain(speaker_path, encoding).split("\n") if text.strip()]
        if len(turns) > len(parses):
            cause = f"{len(turns)} lines, but {tree_path.name} has {len(parses)} trees"
            raise InputError(cause, speaker_path, len(parses) + 1)
        for sentence, fields in zip(sentences, turns, strict=False):
            name = " ".join(fields[2:-2] or fields[2:3])
            sentence.speaker = name if name.strip("-") else None
        for sentence in sentences[len(turns) :]:
            sentence.past_speaker_file = True
    return sentences


def _lines(path: Path, encoding: str) -> Iterator[tuple[int, str, str]]:
    """The line number, part and text of each sentence."""
    part = "000"
    for line, text in enumerate(read_plain(path, encoding).split("\n"), 1):
        text = text.strip(" \t")
        if frame := FRAME.fullmatch(text):
            part = dict(ATTRIBUTE.findall(frame[3])).get("PARTNO", part)
        elif text:
            yield line, part, text


def _links(text: str, path: Path, line: int) -> tuple[int, list[Link]]:
    """The number of tokens in a line, and its tags."""
    plain, stack, closed = "", [], []
    for index, piece in enumerate(TAG.split(text)):
        if index % 2 == 0:
            if re.search("</?COREF", piece):
                raise InputError("a COREF tag is broken", path, line)
            plain += piece
        elif piece != "</COREF>":
            stack.append((len(plain), dict(ATTRIBUTE.findall(piece))))
            if not stack[-1][1].get("ID", "").strip():
                raise InputError("a COREF tag has no ID", path, line)
            if len(stack) > MAX_DEPTH:
                raise InputError(f"COREF tags nest deeper than the limit of {MAX_DEPTH}", path, line)
        elif stack:
            closed.append((*stack.pop(), len(plain)))
        else:
            raise InputError("</COREF> closes no tag", path, line)
    if stack:
        raise InputError("a COREF tag is not closed on its line", path, line)

    tokens = [token.span() for token in re.finditer(r"[^ \t]+", plain)]
    starts, ends = [start for start, _ in tokens], [end for _, end in tokens]
    links = [Link(bisect_right(ends, start), bisect_left(starts, end), attributes) for start, attributes, end in closed]
    if any(link.start >= link.end for link in links):
        raise InputError("a COREF tag holds no token", path, line)
    return len(tokens), links
