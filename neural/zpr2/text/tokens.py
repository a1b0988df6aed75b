"""From a corpus's words to running text, and from a text to the encoder's tokens, which keep their places in it."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

if TYPE_CHECKING:  # the commands must start without the neural extra, to say that it is missing
    from tokenizers import Tokenizer

HAN = r"[\u3400-\u9fff]"
CONNECTIVE = (
    "(?:但是|但(?![是愿])|可是|不过|然后|随后|于是|因为|所以|因此|"
    "虽然|尽管|既然|如果|要是|假如|就算|即使|而且|否则|为什么|那么)"
)
"""Chinese words that open a clause, and that its subject follows."""
UNSPACED = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")
LINE = re.compile(r"[^\n\r]+")
PAUSE = re.compile(rf"(?<={HAN})[^\S\r\n](?=\s*{HAN})")
# A saved model does not record where its slots go, so changing this changes what every such model reads.
CLAUSE_OPENING = re.compile(rf"(?:^|[，。！？；：!?;]|[.:](?!\w)|,(?!\d)|[“「]|…)\W*{CONNECTIVE}?(?=\w)")
STAND_INS = {"“": "「", "”": "」", "‘": "『", "’": "』", "—": "-", "–": "-", "…": "⋯"}


def is_chinese(text: str) -> bool:
    """Whether Han characters outnumber the words in other scripts. Even formal Japanese has a kana for every five."""
    others = re.findall(r"[^\W\d\u3040-\u30ff\u3400-\u9fff]+", text)
    return len(re.findall(HAN, text)) > len(others) + 5 * len(re.findall(r"[\u3041-\u30fa]", text))


def is_punctuation(word: str) -> bool:
    return not any(character.isalnum() for character in word)


def write_out(words: Iterable[tuple[int, str]], pause: str | None = None) -> tuple[str, list[int], list[int]]:
    """Join (sentence, word) pairs into a text, and give where each word starts and ends.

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
    return "".join(pieces), starts, ends


class Tokens(NamedTuple):
    """Every line's tokens, then a separator at its end. The gap of a token is the place just before it.

    A slot is a token of no characters. It takes over the gap of the token that follows it.
    """

    ids: Int[np.ndarray, " token"]
    starts: Int[np.ndarray, " token"]
    ends: Int[np.ndarray, " token"]
    opens_word: Bool[np.ndarray, " token"]
    line_ends: list[int]
    """One past each line's separator."""

    @property
    def has_gap(self) -> Bool[np.ndarray, " token"]:
        return self.opens_word & (np.diff(self.starts, prepend=-1) > 0)

    def at(self, offset: int) -> int:
        """The first token that starts at or after a character offset."""
        return int(np.searchsorted(self.starts, offset))

    def gap_at(self, offset: int, text: str) -> int:
        """The token that answers for a gap: past a connective, if a slot follows that."""
        connective = re.match(CONNECTIVE, text[offset:])
        if connective and self.ends[later := self.at(offset + connective.end())] == self.starts[later] < len(text):
            return later
        return self.at(offset)

    def covering(self, start: int, end: int) -> tuple[int, int]:
        """The first and last token of a span of characters."""
        return int(np.searchsorted(self.ends, start, "right")), self.at(end) - 1


class Tokeniser:
    def __init__(self, backend: "Tokenizer", special: dict[str, int]) -> None:
        """`special` has the ids of the `start`, `separator`, `padding` and `unknown` tokens.

        With the id of a `slot`, that token is put wherever a clause's subject could stand.
        """
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True  # a "[SEP]" in the user's text is text
        self.backend, self.special = backend, special
        self._readable = cache(self._stand_in)

    def __call__(self, text: str) -> Tokens:
        # Chinese subtitles and chat mark a pause with a space. The tokenizer drops spaces, so it becomes a comma.
        # Every replacement is one character for one, so offsets into the user's text stay valid.
        readable = "".join(map(self._readable, PAUSE.sub("，", text)))
        rows: list[tuple[int, int, int, bool]] = []
        line_ends = []
        for line in LINE.finditer(readable):
            encoded = self.backend.encode(line[0], add_special_tokens=False)
            words = encoded.word_ids
            slots = {each.end() for each in CLAUSE_OPENING.finditer(line[0])} if "slot" in self.special else set()
            for token, (start, end), word, previous in zip(encoded.ids, encoded.offsets, words, [-1, *words]):  # noqa: B905
                piece = line[0][start:end]
                start += len(piece) - len(piece.lstrip())
                opens_word = word != previous or bool(re.match(HAN, piece))
                if opens_word and start in slots:
                    slots.remove(start)
                    rows.append((self.special["slot"], line.start() + start, line.start() + start, True))
                rows.append((token, line.start() + start, line.start() + end, opens_word))
            if words:
                rows.append((self.special["separator"], line.end(), line.end(), True))
                line_ends.append(len(rows))
        ids, starts, ends, opens = np.array(rows, dtype=np.int64).reshape(-1, 4).T
        return Tokens(ids, starts, ends, opens.astype(bool), line_ends)

    def _stand_in(self, character: str) -> str:
        """The character, or a similar one that the vocabulary has: Chinese BERT lacks capitals and curly quotes."""
        if unicodedata.category(character) == "Cs":
            return "\ufffd"
        plain = unicodedata.normalize("NFKD", character)[0]
        for option in (character, STAND_INS.get(character), character.lower()[0], plain, plain.lower()[0]):
            if option and self.special["unknown"] not in self.backend.encode(option, add_special_tokens=False).ids:
                return option
        return character
