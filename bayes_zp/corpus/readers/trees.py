"""Bracketed trees, as treebanks and parsers write them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

import pandas as pd

from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.readers.common import MAX_DEPTH, MAX_WORDS
from bayes_zp.errors import InputError
from bayes_zp.files import read_plain

# Only ASCII brackets and spaces separate tokens. Their full-width forms are text.
TOKEN = re.compile(r"[()]|[^ \t()]+")
ESCAPES = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}", "LAB": "<", "RAB": ">", "AMP": "&"}
ESCAPE = re.compile(f"-({'|'.join(ESCAPES)})-")


@dataclass(slots=True, eq=False)
class Constituent:
    """A phrase, or a leaf with its tag. `start` and `end` count leaves, empty ones included."""

    start: int
    parent: "Constituent | None"
    label: str = ""
    end: int = 0
    token: str = ""
    children: list["Constituent"] = field(default_factory=list)

    @property
    def category(self) -> str:
        return self.label.partition("-")[0].partition("=")[0]

    @property
    def tags(self) -> list[str]:
        return self.label.partition("=")[0].split("-")[1:]

    @property
    def is_word(self) -> bool:
        """Empty elements are no words, and nor are CODE leaves, which hold markup such as a turn's speaker."""
        return self.label not in ("-NONE-", "CODE")


@dataclass
class Parse:
    line: int
    constituents: list[Constituent] = field(default_factory=list)
    """In reading order, with each phrase before those inside it."""
    leaves: list[Constituent] = field(default_factory=list)
    word_at: list[int] = field(default_factory=list)
    """The number of words before each leaf, and last the number of all words."""

    @property
    def words(self) -> list[str]:
        return [ESCAPE.sub(lambda m: ESCAPES[m[1]], leaf.token) for leaf in self.leaves if leaf.is_word]

    def extent(self, start: int, end: int) -> tuple[int, int]:
        """A range of leaves as a range of words."""
        return self.word_at[start], self.word_at[end]

    def noun_phrases(self) -> list[tuple[int, int]]:
        extents = {self.extent(node.start, node.end) for node in self.constituents if node.category == "NP"}
        return sorted((start, end) for start, end in extents if start < end)


def read_trees(path: Path, encoding: str = "utf-8") -> Iterator[Parse]:
    stack: list[Constituent] = []
    for line, text in enumerate(read_plain(path, encoding).split("\n"), 1):
        for token in TOKEN.findall(text):
            top = stack[-1] if stack else None
            if token == "(":
                if top is None:
                    parse = Parse(line)
                elif top.token:
                    raise InputError(f"a closing bracket is missing after {top.token[:40]!r}", path, line)
                stack.append(Constituent(len(parse.leaves), top))
                parse.constituents.append(stack[-1])
                if top:
                    top.children.append(stack[-1])
                if len(stack) > MAX_DEPTH:
                    cause = f"this tree never closes, or is deeper than the limit of {MAX_DEPTH}"
                    raise InputError(cause, path, parse.line)
            elif top is None:
                raise InputError(f"{token[:40]!r} stands outside any tree", path, line)
            elif token == ")":
                stack.pop().end = len(parse.leaves)
                if not (top.token or top.children):
                    raise InputError(f"the bracket ({top.label[:40]}) holds no word", path, line)
                if not stack:
                    parse.word_at = list(accumulate((leaf.is_word for leaf in parse.leaves), initial=0))
                    yield parse
            elif top.children or top.token:
                raise InputError(f"the word {token[:40]!r} has no tag of its own", path, line)
            elif not top.label:
                top.label = token
            else:
                top.token = token
                parse.leaves.append(top)
                if len(parse.leaves) > MAX_WORDS:
                    raise InputError(f"this tree has more than the limit of {MAX_WORDS:,} words", path, parse.line)
    if stack:
        raise InputError("this tree never closes", path, parse.line)


def noun_phrases(paths: Sequence[Path | str], corpus: Corpus, encoding: str = "utf-8") -> pd.DataFrame:
    """`Text.phrases` from a parser's trees of all the corpus's words, in their order.

    Words are matched by their characters, so the parser may divide words and sentences in its own way.
    A phrase that begins or ends inside one of the corpus's words, or crosses documents, is dropped.
    """
    if corpus.text is None:
        raise InputError("a mention table has no words to match the trees with", corpus.name)
    words = [_characters(word) for word in corpus.text.words["word"]]
    documents, text = corpus.text.words["document"].tolist(), "".join(words)
    word_from = {offset: row for row, offset in enumerate(accumulate(map(len, words), initial=0))}
    phrases, done = set(), 0
    for path in map(Path, paths):
        for parse in read_trees(path, encoding):
            leaves = [_characters(word) for word in parse.words]
            if not text.startswith(said := "".join(leaves), done):
                cause = f"the tree reads {said[:60]!r} where the corpus has {text[done : done + len(said)][:60]!r}"
                raise InputError(cause, path, parse.line)
            rows = [word_from.get(offset) for offset in accumulate(map(len, leaves), initial=done)]
            for start, end in ((rows[start], rows[end]) for start, end in parse.noun_phrases()):
                if start is not None and end is not None and start < end and documents[start] == documents[end - 1]:
                    phrases.add((start, end))
            done += len(said)
    if done < len(text):
        raise InputError(
            f"the trees end before the corpus does, at {text[done : done + 30]!r}", paths[-1] if paths else None
        )
    return pd.DataFrame(sorted(phrases), columns=["start", "end"], dtype=int)


def _characters(word: str) -> str:
    return "".join(unicodedata.normalize("NFKD", word).split())
