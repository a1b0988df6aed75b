"""A corpus: its mention table, its words where it has them, and what its reader left out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd


class Text(NamedTuple):
    """The spoken or written words, with no zero markers among them, and where each mention stands.

    `words` has a row a word, in reading order, each document in one run: `document`, `sentence`, `word`.
    `spans` is indexed by mention id. Its numbers are row numbers of `words`:

    - `start`, `end`: the mention's words, `end` excluded. A zero has none: `start == end`, where it was annotated.
    - `cut`: a tuple of every word that would go if the mention were dropped, modifiers and relative clause included.
    - `gap`: the word before which a zero would stand. It comes from the clause or predicate, so with `cut` removed
      it is the same place for a zero and an overt form. It may be one past the document's last word.
    - `predicate`: the clause's predicate, or -1 if it has none.
    """

    words: pd.DataFrame
    spans: pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Mentions linked to referents. Make one with `read`."""

    mentions: pd.DataFrame
    """One row a mention, sorted by document and position."""
    name: str = "table"
    text: Text | None = None
    left_out: Mapping[str, int] = field(default_factory=dict)
    """What the reader did not make a mention of, counted by reason."""
    notes: tuple[str, ...] = ()
    """What a reader of the results must know about this corpus."""
    citations: tuple[str, ...] = ()

    @property
    def choices(self) -> pd.DataFrame:
        """The mentions for which the speaker could have used either form."""
        return self.mentions[self.mentions["choice"]]

    @property
    def mean_length(self) -> float:
        """The mean length in words of the overt mentions."""
        return float(self.mentions.loc[self.mentions["form"] != "zero", "length"].mean())

    def __repr__(self) -> str:
        forms = self.choices["form"]
        return (
            f"{self.name}: {self.mentions['document'].nunique():,} documents, {len(self.mentions):,} mentions, "
            f"{len(forms):,} choices, {(forms == 'zero').sum():,} of them zero"
        )
