"""Writing a corpus's words out as running text."""

import re
from collections.abc import Iterable
from typing import NamedTuple

HAN = r"[\u3400-\u9fff]"
CONNECTIVE = (
    "(?:但是|但(?![是愿])|可是|不过|然后|随后|于是|因为|所以|因此|"
    "虽然|尽管|既然|如果|要是|假如|就算|即使|而且|否则|为什么|那么)"
)
"""Chinese words that open a clause, and that its subject follows."""
UNSPACED = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")


class WrittenText(NamedTuple):
    text: str
    starts: list[int]
    ends: list[int]


def is_chinese(text: str) -> bool:
    """Whether Han characters outnumber the words in other scripts. Even formal Japanese has a kana for every five."""
    others = re.findall(r"[^\W\d\u3040-\u30ff\u3400-\u9fff]+", text)
    return len(re.findall(HAN, text)) > len(others) + 5 * len(re.findall(r"[\u3041-\u30fa]", text))


def is_punctuation(word: str) -> bool:
    return not any(character.isalnum() for character in word)


def write_out(words: Iterable[tuple[int, str]], pause: str | None = None) -> WrittenText:
    """Join (sentence, word) pairs into a text, and give each word's offsets.

    Each sentence gets a line. With `pause`, all go on one line, and `pause` ends those that lack punctuation.
    An empty word adds no text, and serves to find the offset of a gap.
    """
    pieces, starts, ends = [], [], []
    length, last_sentence, last = 0, None, ""
    for sentence, word in words:
        joint = ""
        if last and sentence != last_sentence:
            joint = "\n" if pause is None else "" if is_punctuation(last) else pause
        last = joint or last
        if word and last not in ("", "\n") and not (UNSPACED.match(last) or UNSPACED.match(word)):
            joint += " "
        pieces += [joint, word]
        starts.append(length + len(joint))
        ends.append(length := starts[-1] + len(word))
        last_sentence, last = sentence, word[-1:] or last
    return WrittenText("".join(pieces), starts, ends)
