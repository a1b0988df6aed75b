"""Annotated text in one shape, whatever it was read from. Every position is a character offset."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from bayes_zp.corpus import Corpus, Text
from bayes_zp.corpus.readers.guofeng import PRONOUNS, Passage
from bayes_zp.corpus.readers.marks import Story
from bayes_zp.errors import InputError
from zpr2.settings import Task
from zpr2.text.tokens import write_out

Span = tuple[int, int]


class TrueZero(NamedTuple):
    offset: int
    pronoun: str | None = None
    antecedents: tuple[Span, ...] = ()
    """Every overt mention of its referent that ends before it."""


@dataclass(frozen=True)
class AnnotatedDocument:
    name: str
    text: str
    domain: str = ""
    zeros: tuple[TrueZero, ...] = ()
    word_edges: frozenset[int] | None = None
    """The word boundaries of a segmented text. A zero can only stand at one of them."""
    candidates: tuple[Span, ...] | None = None
    """The only spans that may be antecedents. None allows any."""
    guesses: tuple[Span, ...] = ()
    """The baseline takes the latest of these for a zero's antecedent. In a corpus they are the overt subjects."""
    annotated_gaps: frozenset[int] | None = None
    """The only offsets at which it is known whether there is a zero. None stands for all."""
    split: str = ""
    """That of a dialogue. A corpus and GuoFeng's passages keep their own."""


Documents = dict[Task, list[AnnotatedDocument]]


def fingerprint(text: str) -> str:
    return hashlib.sha256("".join(text.split()).encode()).hexdigest()[:16]


def clause_fingerprints(text: str) -> set[str]:
    """Of the ends of its long clauses. Most of them outlast an edit, such as dropping every subject."""
    ends = re.findall(r"\w{12}(?!\w)", text)
    return {hashlib.sha256(end.encode()).hexdigest()[:8] for end in ends} or {fingerprint(text)}


def sharing_clauses(documents: Iterable[AnnotatedDocument], seen: Iterable[str]) -> list[str]:
    """The names of those documents of which more than a chance few clauses are in `seen`."""
    known = set(seen)
    prints = ((document.name, clause_fingerprints(document.text)) for document in documents)
    return [name for name, own in prints if len(own & known) >= min(5, len(own) / 3)]


def openings(documents: Iterable[AnnotatedDocument]) -> str:
    """Enough of their text to tell its script."""
    return "".join(document.text[:1000] for document in documents)


def counts_for(task: str, zero: TrueZero) -> bool:
    """Whether a task is scored on this zero. Resolution needs an antecedent, however far back it is."""
    return task != "resolution" or bool(zero.antecedents)


def from_passages(passages: Iterable[Passage]) -> list[AnnotatedDocument]:
    return [
        AnnotatedDocument(p.name, p.text, p.domain, tuple(TrueZero(*zero) for zero in p.pronouns)) for p in passages
    ]


def from_story(story: Story) -> AnnotatedDocument:
    chains: dict[int, list[Span]] = defaultdict(list)
    zeros = []
    for mark in story.marks:
        if mark.is_zero:
            pronoun = mark.pronoun if mark.pronoun in PRONOUNS else None
            zeros.append(TrueZero(mark.start, pronoun, tuple(chains[mark.referent])))
        else:
            chains[mark.referent].append((mark.start, mark.end))
    subjects = tuple((mark.start, mark.end) for mark in story.marks if mark.role == "subject" and not mark.is_zero)
    return AnnotatedDocument(story.name, story.text, story.file.stem, tuple(zeros), guesses=subjects)


def text_of(corpus: Corpus) -> Text:
    if corpus.text is None:
        raise InputError("this corpus has no words, only a table of mentions, so ZPR² has nothing to read", corpus.name)
    return corpus.text


def placed_mentions(corpus: Corpus) -> pd.DataFrame:
    """The mention table with the columns of `Text.spans`."""
    spans = text_of(corpus).spans
    return corpus.mentions.drop(columns=spans.columns, errors="ignore").join(spans, on="id")


def from_corpus(corpus: Corpus, phrases: pd.DataFrame | None = None) -> list[AnnotatedDocument]:
    """The corpus's documents, with each sentence on a line of its own.

    `phrases` has the `start` and `end` word rows of the spans that may be antecedents.
    """
    words = dict(list(text_of(corpus).words.groupby("document")))
    return [
        _document(str(name), words[name], mentions, phrases)
        for name, mentions in placed_mentions(corpus).groupby("document")
        if name in words
    ]


def _document(
    name: str, words: pd.DataFrame, mentions: pd.DataFrame, phrases: pd.DataFrame | None
) -> AnnotatedDocument:
    first, sentences = words.index[0], words["sentence"].tolist()
    text, starts, ends = write_out(zip(sentences, words["word"], strict=True))

    def spans(rows: pd.DataFrame) -> tuple[Span, ...]:
        inside = rows[(rows["start"] >= first) & (rows["end"] <= first + len(words)) & (rows["start"] < rows["end"])]
        pairs = zip(inside["start"] - first, inside["end"] - first, strict=True)
        return tuple(sorted({(starts[start], ends[end - 1]) for start, end in pairs}))

    def offset(gap: int, sentence: int) -> int:
        ends_sentence = gap == len(words) or (gap > 0 and sentences[gap - 1] == sentence != sentences[gap])
        return ends[gap - 1] if ends_sentence else starts[gap]

    overt = mentions[mentions["form"] != "zero"]
    chains = {referent: spans(chain) for referent, chain in overt.groupby("referent")}
    zeros = []
    for zero in mentions[mentions["form"] == "zero"].itertuples():
        place = offset(zero.gap - first, zero.sentence)
        zeros.append(TrueZero(place, None, tuple(span for span in chains.get(zero.referent, ()) if span[1] <= place)))
    return AnnotatedDocument(
        name,
        text,
        zeros=tuple(sorted(zeros, key=lambda zero: zero.offset)),
        word_edges=frozenset(starts + ends),
        candidates=None if phrases is None else spans(phrases),
        guesses=spans(overt[overt["role"] == "subject"]),
    )
