"""Plain text for pretraining: a paragraph a line, with `[doc]` between documents."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from bayes_zp.errors import InputError
from bayes_zp.files import read_plain
from zpr2.text.documents import AnnotatedDocument

SENTENCE = re.compile(r".+?(?:[。！？]+[”」』]?|[.!?] |$)\n?", re.MULTILINE)


def read_plain_text(path: Path, encoding: str) -> list[AnnotatedDocument]:
    lines = "\n".join(filter(None, map(str.strip, read_plain(path, encoding).splitlines())))
    texts = list(filter(None, map(str.strip, re.split(r"(?m)^\[doc\]$", lines))))
    if not texts:
        raise InputError("this file has no text", path)
    return [AnnotatedDocument(f"{path.stem}:{number}", text, path.stem) for number, text in enumerate(texts)]


def passages(document: AnnotatedDocument, characters: int) -> Iterator[AnnotatedDocument]:
    """Runs of whole sentences, each as long as fits. A longer sentence stands alone."""
    edges = [0, 0]
    for sentence in SENTENCE.finditer(document.text):
        if sentence.end() - edges[-2] > characters and edges[-1] > edges[-2]:
            edges.append(0)
        edges[-1] = sentence.end()
    for start, end in pairwise(edges):
        # A zero at the very end of a text belongs to its last passage.
        own = (zero for zero in document.zeros if start <= zero.offset < end + (end == len(document.text)))
        zeros = tuple(zero._replace(offset=zero.offset - start) for zero in own)
        yield AnnotatedDocument(document.name, document.text[start:end], document.domain, zeros)
