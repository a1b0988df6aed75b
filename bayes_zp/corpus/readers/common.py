"""What the readers share: the options that they are given, and the collector that makes a Corpus of what they find."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_zp.corpus.cells import each_text
from bayes_zp.corpus.corpus import Corpus, Text, shifted
from bayes_zp.corpus.table import mention_table
from bayes_zp.errors import InputError

MAX_WORDS = 5000
MAX_DEPTH = 200
HAN = re.compile(r"[\u3400-\u9fff]")
NO_ARGUMENT = "neither subject nor object"

Origin = tuple[Path | str, int]
"""A file and a line in it."""
Place = dict[str, object]
"""A mention's row of `Text.spans`."""


class ReadOptions:
    """The keywords of `read`, which explains them. Each reader uses those that apply to its format."""

    def __init__(
        self,
        encoding: str = "utf-8",
        columns: Mapping[str, str | Sequence[str]] | None = None,
        values: Mapping[str, Mapping[Any, Any]] | None = None,
        split_ids: str | Path | None = None,
        skip_damaged: bool = False,
        open_forms: bool = False,
    ) -> None:
        self.encoding, self.skip_damaged, self.open_forms = encoding, skip_damaged, open_forms
        self.columns = {ours: [names] if isinstance(names, str) else names for ours, names in (columns or {}).items()}
        self.values = {column: _as_codes(column, codes) for column, codes in (values or {}).items()}
        self.split_ids = Path(split_ids) if split_ids else None

    def spellings(self, column: str) -> set[str]:
        """Our name for a column and the user's, in lower case."""
        return {column, *map(str.casefold, self.columns.get(column, ()))}


def _as_codes(column: str, codes: Mapping[Any, Any]) -> dict[str, str]:
    """Both sides as the text of a cell, so that `{0: "zero"}` and `{"2": True}` work too."""
    if not isinstance(codes, Mapping):
        raise InputError(
            f'values needs the codes of each column, as in {{"form": {{"NP": "description"}}}}, not {column!r} alone'
        )
    yours, ours = (each_text(pd.Series(list(side), dtype=object), str).fillna("") for side in (codes, codes.values()))
    return dict(zip(yours, ours, strict=True))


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
        self._places: list[Place] = []
        self._origins: list[Origin] = []
        self._seen: Counter[str] = Counter()

    def add(
        self, mention: dict[str, Any], no_choice: str | None, place: Place, origin: Origin, number: int | None = None
    ) -> None:
        """Add a mention before the words of its sentence or text, since `place` counts from the first of those.

        Its `position` may be any key that sorts the document's mentions. `number` replaces its `sentence` in its id.
        """
        # The id must be the same for a zero and an overt form, so it holds neither the form nor the position.
        number = mention["sentence"] if number is None else number
        key = f"{mention['document']}:{number}:{mention['referent']}:{mention['role']}"
        self._seen[key] += 1
        key += f":{self._seen[key]}" if self._seen[key] > 1 else ""
        self.mentions.append({"id": key} | mention | {"choice": no_choice is None, "no_choice": no_choice})
        self._places.append(place | {"words_before": len(self.words)})
        self._origins.append(origin)

    def corpus(self, source: Path | str, unit: str = "sentence") -> Corpus:
        if not self.mentions:
            raise InputError(" ".join(["no mention is linked to a referent.", *self.notes[:1]]), source)
        silent = {word[0] for word in self.words}.difference(mention["document"] for mention in self.mentions)
        self.left_out["a document without mentions"] += len(silent)
        frame = pd.DataFrame(self.mentions, index=pd.MultiIndex.from_tuples(self._origins))
        if "position" in frame:  # a rank, since a word number would depend on whether the choice itself has words
            frame["position"] = pd.factorize(frame["position"], sort=True)[0]
            frame["position"] = frame.groupby("document")["position"].rank(method="dense")
        spans = pd.DataFrame(self._places, index=frame["id"].tolist())
        text = Text(
            pd.DataFrame(self.words, columns=["document", "sentence", "word"]),
            shifted(spans.drop(columns="words_before"), spans["words_before"].to_numpy()),
            pd.DataFrame(self.phrases, columns=["start", "end"]) if self.phrases else None,
        )
        return Corpus(
            mention_table(frame, source, self.notes),
            text=text,
            left_out=dict(+self.left_out),
            notes=tuple(dict.fromkeys(self.notes)),
            citations=tuple(dict.fromkeys(self.citations)),
            unit=unit,
            files=tuple(self.files),
        )


def overt_length(words: Iterable[int], choices_inside: Iterable[Iterable[int]]) -> int:
    """A mention's length in words, without the words of any choice inside it that has the same referent.

    The mention is in the history of such a choice, so its length must not depend on that choice's form.
    """
    return max(1, len(set(words).difference(*choices_inside)))
