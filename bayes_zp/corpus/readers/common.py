"""What the readers share: the options that they are given, and the collector that makes a Corpus of what they find."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from bayes_zp.corpus.cells import each_text
from bayes_zp.corpus.corpus import Corpus, Text
from bayes_zp.corpus.table import mention_table
from bayes_zp.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read`, which explains them. Each reader uses those that apply to its format."""

    encoding: str = "utf-8"
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    values: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    split_ids: Path | None = None
    skip_damaged: bool = False
    open_forms: bool = False

    @classmethod
    def of(
        cls,
        encoding: str,
        columns: Mapping[str, str | Sequence[str]] | None,
        values: Mapping[str, Mapping[Any, Any]] | None,
        split_ids: str | Path | None = None,
        skip_damaged: bool = False,
    ) -> Self:
        """From the keywords as a user gives them."""
        names = {ours: [theirs] if isinstance(theirs, str) else theirs for ours, theirs in (columns or {}).items()}
        codes = {column: _as_codes(column, each) for column, each in (values or {}).items()}
        return cls(encoding, names, codes, Path(split_ids) if split_ids else None, skip_damaged)


def _as_codes(column: str, codes: Mapping[Any, Any]) -> dict[str, str]:
    """Both sides as the text of a cell, so that `{0: "zero"}` and `{"2": True}` work too."""
    if not isinstance(codes, Mapping):
        raise InputError(
            f'values needs the codes of each column, as in {{"form": {{"NP": "description"}}}}, not {column!r} alone'
        )
    yours, ours = (each_text(pd.Series(list(side), dtype=object), str).fillna("") for side in (codes, codes.values()))
    return dict(zip(yours, ours, strict=True))


MAX_WORDS = 5000
MAX_DEPTH = 200


class Collector:
    """The words, mentions and notes that a reader has found so far."""

    def __init__(self) -> None:
        self.words: list[tuple[str, int, str]] = []
        """Document, sentence and word."""
        self.phrases: list[tuple[int, int]] = []
        self.left_out: Counter[str] = Counter()
        self.notes: list[str] = []
        self.citations: list[str] = []
        self.files: list[Path] = []
        """Files that were read besides those that the reader was given."""
        self.mentions: list[dict[str, Any]] = []
        self._places: list[Mapping[str, object]] = []
        self._origins: list[tuple[Path | str, int]] = []
        self._seen: Counter[str] = Counter()

    def add(
        self,
        mention: dict[str, Any],
        no_choice: str | None,
        place: Mapping[str, object],
        origin: tuple[Path | str, int],
        number: int | None = None,
    ) -> None:
        """`place` is the mention's row of `Text.spans`, and `origin` its file and line.

        `number` takes the place of the mention's `sentence` in its id.
        """
        # The id must be the same for a zero and an overt form, so it holds neither the form nor the position.
        number = mention["sentence"] if number is None else number
        key = f"{mention['document']}:{number}:{mention['referent']}:{mention['role']}"
        self._seen[key] += 1
        key += f":{self._seen[key]}" if self._seen[key] > 1 else ""
        self.mentions.append({"id": key} | mention | {"choice": no_choice is None, "no_choice": no_choice})
        self._places.append(place)
        self._origins.append(origin)

    def corpus(self, source: Path | str) -> Corpus:
        if not self.mentions:
            raise InputError(" ".join(["no mention is linked to a referent.", *self.notes[:1]]), source)
        silent = {word[0] for word in self.words}.difference(mention["document"] for mention in self.mentions)
        self.left_out["a document without mentions"] += len(silent)
        frame = pd.DataFrame(self.mentions, index=pd.MultiIndex.from_tuples(self._origins))
        text = Text(
            pd.DataFrame(self.words, columns=["document", "sentence", "word"]),
            pd.DataFrame(self._places, index=frame["id"].tolist()),
            pd.DataFrame(self.phrases, columns=["start", "end"]) if self.phrases else None,
        )
        return Corpus(
            mention_table(frame, source, self.notes),
            text=text,
            left_out=dict(+self.left_out),
            notes=tuple(dict.fromkeys(self.notes)),
            citations=tuple(dict.fromkeys(self.citations)),
            files=tuple(self.files),
        )


def positions(keys: Iterable[Any], after: int) -> dict[Any, int]:
    """The position of each sort key: its rank, counted from `after` + 1.

    A word number would not do as a position, because it depends on whether the choice itself has words.
    """
    return {key: position for position, key in enumerate(sorted(set(keys)), after + 1)}


def overt_length(words: Iterable[int], choices_inside: Iterable[Iterable[int]]) -> int:
    """A mention's length in words, without the words of any choice inside it that has the same referent.

    The mention is in the history of such a choice, so its length must not depend on that choice's form.
    """
    return max(1, len(set(words).difference(*choices_inside)))
