"""Examples for all three heads from plain text: remove pronouns and repeated noun phrases, much as speakers do.

The idea of removing a repeated noun is Liu et al.'s (2017). A real zero mostly opens its clause, and is likelier the
more recent its referent, so removals are too.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, groupby
from math import exp
from typing import NamedTuple

import numpy as np

from zpr2.text.documents import AnnotatedDocument, Span, TrueZero
from zpr2.text.writing import CONNECTIVE, characters_a_token, is_chinese

# The characters around a pronoun rule out words that merely contain one, such as 其他, 自我, 我国 and 他人.
PRONOUN = re.compile("(?<![其自吉排])(?:[我你您他她它]们?|咱们)(?![国人俩们乡])(?!(?<=[你您])好\\b)")
SPELLINGS = {"您": "你", "您们": "你们", "咱们": "我们"}
OLD_SHE = re.compile("伊(?![拉朗斯莉丽甸尹索藤犁利])")
HE = re.compile("(?<![其吉排])他(?![国人们乡])")
GENDERED = re.compile("[她男女父母爸妈哥弟姐妹爷奶叔嫂伯婶夫妻]|先生|太太|儿子")
DEMONSTRATIVE = re.compile("(?:这个?|那个)(?=[是就也不很都会真太才可还])")
BEFORE_SUBJECT = re.compile(rf"(?:^|[^\w、]|{CONNECTIVE}|觉得|认为|以为|知道|希望|相信|保证|建议|感觉|其实|现在)$")
JOINED = re.compile("[和跟与同及、]")
NOUN_TAGS = ("n", "nr", "nrt", "nrfg", "ns", "nt", "nz", "eng")
CAPITALISED = re.compile(r"\b[A-ZÀ-Þ]\w+(?: [A-ZÀ-Þ]\w+)*")

MEMORY = 60
"""After this many tokens, what recency adds to the chance of a removal has fallen to a third."""
REACH = 120
"""The farthest, in tokens, that an earlier phrase can be and still license a removal."""
RETOLD_SHARE = 0.25


class Removal(NamedTuple):
    start: int
    end: int
    chance: float
    pronoun: str | None = None
    antecedents: tuple[Span, ...] = ()


def with_removals(document: AnnotatedDocument, random: np.random.Generator, rate: float = 1) -> AnnotatedDocument:
    """Each removal becomes a zero, with a pronoun or antecedents where the text tells them.

    `rate` scales every chance. Where a removal meets a true zero, the true one comes first and gives the label.
    """
    text = document.text
    possible = [*_pronouns(text), *_repeats(text, _noun_phrases(text))]
    removed: list[Removal] = []
    for each in sorted(possible):
        if random.random() < rate * each.chance and not (removed and each.start <= removed[-1].end):
            # A phrase keeps an antecedent, since nothing else would tell what it was.
            left = tuple(span for span in each.antecedents if not _overlaps(span, removed))
            if left or each.pronoun:
                removed.append(each._replace(antecedents=left))

    ends = [each.end for each in removed]
    lost = list(accumulate((each.end - each.start for each in removed), initial=0))

    def moved(offset: int) -> int:
        after = bisect_right(ends, offset)
        return min([offset, *(each.start for each in removed[after : after + 1])]) - lost[after]

    zeros = [zero._replace(offset=moved(zero.offset)) for zero in document.zeros]
    for each in removed:
        zeros.append(
            TrueZero(moved(each.start), each.pronoun, tuple((moved(a), moved(b)) for a, b in each.antecedents))
        )
    kept = zip([0, *ends], [*(each.start for each in removed), len(text)], strict=True)
    text = "".join(text[start:end] for start, end in kept)
    return replace(document, text=text, zeros=tuple(sorted(zeros, key=lambda zero: zero.offset)))


def with_more_women(document: AnnotatedDocument, random: np.random.Generator) -> AnnotatedDocument:
    """她 is too rare to learn from. It replaces the old 伊, and now and then 他 where no common word tells a sex."""
    text = OLD_SHE.sub("她", document.text)
    if not (document.zeros or GENDERED.search(text)) and len(HE.findall(text)) > 1 and random.random() < 0.4:
        text = HE.sub("她", text)
    return replace(document, text=text)


def retold(document: AnnotatedDocument, random: np.random.Generator) -> AnnotatedDocument:
    """The text as it might have been written: with some of its zeros spoken, and some of its pronouns dropped."""
    text, zeros, added = document.text, [], 0
    for zero in document.zeros:
        at = zero.offset + added
        if zero.pronoun not in (None, "other") and random.random() < RETOLD_SHARE:
            text, added = f"{text[:at]}{zero.pronoun}{text[at:]}", added + len(str(zero.pronoun))
        else:
            zeros.append(zero._replace(offset=at))
    return with_removals(replace(document, text=text, zeros=tuple(zeros)), random, 2 * RETOLD_SHARE)


def _overlaps(span: Span, removed: list[Removal]) -> bool:
    after = bisect_right(removed, span[0], key=lambda each: each.end)
    return after < len(removed) and removed[after].start < span[1]


def _opens_clause(text: str, offset: int) -> bool:
    return bool(BEFORE_SUBJECT.search(text[max(offset - 3, 0) : offset]))


def _recency(start: int, earlier: list[Span], scale: int = 1) -> float:
    return exp((earlier[-1][1] - start) / (scale * MEMORY)) if earlier else 0.0


def _pronouns(text: str) -> Iterator[Removal]:
    """A pronoun's antecedents are taken to be the same pronoun nearby. The names that it stands for are unknown."""
    places: dict[str, list[Span]] = {}
    for match in PRONOUN.finditer(text):
        (start, end), pronoun = match.span(), SPELLINGS.get(match[0], match[0])
        earlier = places[pronoun] = [span for span in places.get(pronoun, []) if start - span[1] <= REACH]
        following = text[end : end + 2]
        if re.match(r"的(?!确)\w", following):
            yield Removal(start, end + 1, 0.45, "other")
        elif following == "自己":
            yield Removal(start, end, 0.7, pronoun, tuple(earlier))
        elif _opens_clause(text, start) and following[:1].isalnum() and not JOINED.match(following):
            yield Removal(start, end, 0.4 + 0.45 * _recency(start, earlier), pronoun, tuple(earlier))
        elif not following[:1].isalnum():
            yield Removal(start, end, 0.6 if pronoun.startswith("它") else 0.15, pronoun, tuple(earlier))
        earlier.append((start, end))
    for match in DEMONSTRATIVE.finditer(text):
        if _opens_clause(text, match.start()):
            yield Removal(*match.span(), 0.35, "它")


def _noun_phrases(text: str) -> list[Span]:
    """Runs of nouns in Chinese, and runs of capitalised words elsewhere."""
    if not is_chinese(text):
        # A sentence's first word has a capital whatever it is, so it counts only if it has one elsewhere too.
        names = set(re.findall(r"(?<=\w )[A-ZÀ-Þ]\w+", text))
        return [match.span() for match in CAPITALISED.finditer(text) if match[0].rpartition(" ")[2] in names]
    import rjieba

    phrases, start = [], 0
    for is_noun, words in groupby(rjieba.tag(text), lambda tagged: tagged[1] in NOUN_TAGS and tagged[0] != "大家"):
        end = start + sum(len(word) for word, _ in words)
        if is_noun and end - start > 1:
            phrases.append((start, end))
        start = end
    return phrases


def _repeats(text: str, phrases: list[Span]) -> Iterator[Removal]:
    """A phrase repeats one that ends in the same word, as a surname does a full name."""
    places: dict[str, list[Span]] = {}
    chinese, scale = is_chinese(text), characters_a_token(text)
    for start, end in phrases:
        last_word = text[start:end].rpartition(" ")[2]
        earlier = places[last_word] = [span for span in places.get(last_word, []) if start - span[1] <= scale * REACH]
        recency = _recency(start, earlier, scale)
        spaced, following = text[end : end + 1] == " ", text[end : end + 2].lstrip(" ")[:1]
        if earlier and following != "的" and not JOINED.match(following):
            if _opens_clause(text, len(text[:start].rstrip(" ")) if spaced else start) and following.isalnum():
                yield Removal(start, end + spaced, 0.5 + 0.5 * recency, None, tuple(earlier))
            elif chinese and not following.isalnum() and text[start - 1] not in "的个些种 ":
                yield Removal(start, end, 0.3 * recency, None, tuple(earlier))
        earlier.append((start, end))
