"""Chinese characters for words in pinyin, from the characters of their utterance."""

import re
import unicodedata
from difflib import SequenceMatcher

HAN = re.compile(r"[\u3400-\u9fff]")


def _letters(pinyin: str) -> str:
    return re.sub("[^a-z]", "", unicodedata.normalize("NFD", pinyin.lower())).replace("v", "u")


def to_characters(words: list[str], utterance: str) -> list[str | None]:
    """The characters of each word, or None for a word that gets none.

    The utterance is turned into pinyin without tones and aligned with the words' letters. Each character goes to
    the word that matches most of its letters.
    """
    from pypinyin import lazy_pinyin  # its dictionaries take a while to load

    characters = [character for character in utterance if character.isalnum()]
    readings = [_letters(reading) for reading in lazy_pinyin("".join(characters), errors=list)]  # type: ignore[arg-type]
    spellings = [_letters(word) for word in words]
    character_at = [index for index, reading in enumerate(readings) for _ in reading]
    word_at = [index for index, spelling in enumerate(spellings) for _ in spelling]

    votes: list[list[int]] = [[] for _ in characters]
    matcher = SequenceMatcher(None, "".join(readings), "".join(spellings), autojunk=False)
    for kind, read_from, read_to, spelt_from, spelt_to in matcher.get_opcodes():
        if kind in ("equal", "replace"):
            for read, spelt in zip(range(read_from, read_to), range(spelt_from, spelt_to), strict=False):
                votes[character_at[read]].append(word_at[spelt])

    written = [""] * len(words)
    for character, owners in zip(characters, votes, strict=True):
        if owners:
            written[max(owners, key=owners.count)] += character
    return [word or None for word in written]
