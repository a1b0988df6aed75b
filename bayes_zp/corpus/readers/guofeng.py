"""GuoFeng: plain Chinese text with its dropped pronouns written back in, as in `<你>_S确定吗`."""

import re
from pathlib import Path
from typing import NamedTuple

from bayes_zp.errors import InputError
from bayes_zp.files import read_plain

PRONOUNS = ("我", "你", "他", "她", "它", "我们", "你们", "他们", "她们", "它们", "other")
PERSONAL = "(?:[我你您妳咱俺他她它牠][们們]?(?:自己)?|自己)的?"
DEMONSTRATIVE = "(?:[这這那][个個些里裡儿兒样樣种種]?|此)的?"
# Without an underscore, a suffix counts only if it is not the start of a Latin word.
TAG = "(?:Pa|Pq|UN|S|O|P|R)"
SUFFIX = f"(?:_+{TAG}|{TAG}(?![A-Za-z]))"
# A restored pronoun is told from a book title such as <玉台新咏> by its content or by its suffix.
RESTORED = re.compile(rf"<({PERSONAL}|{DEMONSTRATIVE}|[^<>\n]{{1,12}}(?=>{SUFFIX}))>(?:{SUFFIX}|_+)?")


class Passage(NamedTuple):
    """One document as its author wrote it, and the character offset and label of each pronoun that they dropped."""

    name: str
    domain: str
    split: str
    text: str
    pronouns: tuple[tuple[int, str], ...]


def read_guofeng(path: Path, encoding: str = "utf-8") -> list[Passage]:
    """The documents of one file, which is one domain."""
    documents: list[list[str]] = [[]]
    for line in map(str.strip, read_plain(path, encoding).splitlines()):
        if line == "[doc]":
            documents.append([])
        elif line:
            documents[-1].append(line)
    passages = [_passage("\n".join(lines), path.stem, number) for number, lines in enumerate(filter(None, documents))]
    if not passages:
        raise InputError("this file has no text", path)
    return passages


def _passage(marked: str, domain: str, number: int) -> Passage:
    pronouns, removed = [], 0
    for match in RESTORED.finditer(marked):
        pronoun = match[1].strip().replace("們", "们").replace("您", "你")
        pronouns.append((match.start() - removed, pronoun if pronoun in PRONOUNS else "other"))
        removed += len(match[0])
    split = "test" if number % 5 == 0 else "development" if number % 10 == 1 else "train"
    return Passage(f"{domain}:{number}", domain, split, RESTORED.sub("", marked), tuple(pronouns))
