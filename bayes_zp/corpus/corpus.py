"""A corpus: its mention table and its words, the subsets that can be taken of it, and its description."""

import math
import operator
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_zp.corpus.cells import TEXT, TRUTH, as_text, to_number
from bayes_zp.corpus.table import FORMS, OVERT_ONLY, ROLES
from bayes_zp.errors import InputError, counted, require_known

SPLITS = ("train", "development", "test")
RELATION = "(!=|<=|>=|==|=|<|>)"
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
ALWAYS_VALID = {"form": FORMS, "previous_form": FORMS, "role": ROLES, "previous_role": ROLES, "person": ("1", "2", "3")}
DISTANCES = ["same sentence", "1", "2", "3 to 5", "6 to 10", "over 10"]
MOST_LEVELS = 12


class Text(NamedTuple):
    """The spoken or written words, with no zero markers among them, and where each mention stands.

    `words` has a row a word, in reading order, each document in one run: `document`, `sentence`, `word`.
    `spans` is indexed by mention id. Its numbers are row numbers of `words`:

    - `start`, `end`: the mention's words, `end` excluded. A zero has none: `start == end`, where it was annotated.
    - `cut`: a tuple of every word that would go if the mention were dropped, modifiers and relative clause included.
    - `gap`: the word before which a zero would stand. It comes from the clause or predicate, so with `cut` removed
      it is the same place for a zero and an overt form. It may be one past the document's last word.
    - `predicate`: the clause's predicate, or -1 if it has none.

    `phrases` has the `start` and `end` of every noun phrase, where the corpus has trees.
    """

    words: pd.DataFrame
    spans: pd.DataFrame
    phrases: pd.DataFrame | None = None

    def keeping(self, mentions: pd.DataFrame) -> "Text":
        """The text of these mentions' documents, with its words numbered again."""
        kept = self.words["document"].isin(mentions["document"].unique()).to_numpy()
        dropped_before = np.cumsum(~kept)
        # A gap may lie past its document's last word. So a mention's numbers are lowered by the count of words
        # dropped before its document, and not by the count before each number.
        by_document = dict(zip(self.words["document"][kept], dropped_before[kept].tolist(), strict=True))
        shift = mentions["document"].map(by_document).fillna(0).to_numpy(dtype=int)
        spans = shifted(self.spans.loc[mentions["id"].tolist()], -shift)
        phrases = self.phrases
        if phrases is not None:
            phrases = phrases[kept[phrases["start"]]]
            phrases = phrases.sub(dropped_before[phrases["start"]], axis=0).reset_index(drop=True)
        return Text(self.words[kept].reset_index(drop=True), spans, phrases)


def shifted(spans: pd.DataFrame, shift: np.ndarray) -> pd.DataFrame:
    """Rows of `Text.spans`, each with its word numbers raised by its own shift."""
    return spans.assign(
        **{column: spans[column] + shift for column in ("start", "end", "gap")},
        cut=[tuple(word + by for word in cut) for cut, by in zip(spans["cut"], shift.tolist(), strict=True)],
        predicate=(spans["predicate"] + shift).where(spans["predicate"] >= 0, -1),
    )


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Mentions linked to referents. Make one with `read`; its fields are explained below.

    A mention is any reference to a referent, a zero included. A choice is a mention for which the speaker could
    have used either a zero or an overt form. The model predicts the choices, and all mentions are their history.

    Example:
        >>> corpus = zp.read("sample")
        >>> len(corpus.mentions), len(corpus.choices), corpus.unit
        (750, 691, 'clause')
    """

    mentions: pd.DataFrame
    """One row a mention, sorted by document and position."""
    name: str = "table"
    """What messages and reports call it."""
    text: Text | None = None
    """Its words, or None for a mention table, which has none."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """What the reader did not make a mention of, counted by reason."""
    notes: tuple[str, ...] = ()
    """What a reader of the results must know about this corpus."""
    citations: tuple[str, ...] = ()
    """The works that its authors ask you to cite."""
    conditions: tuple[str, ...] = ()
    """What `where` has narrowed the choices to."""
    unit: str = "sentence"
    """What the column `sentence` counts, and so the unit of every distance: `sentence` or `clause`."""
    files: tuple[Path, ...] = ()
    """Every file that was read to make it. No result may be written over one of these."""
    has_chains: bool = True
    """False for a token table. Its `mentions` have only `id`, `document`, `form`, `choice` and the user's columns."""

    @property
    def choices(self) -> pd.DataFrame:
        """The rows of `mentions` for which the speaker could have used either form.

        Example:
            >>> sorted(zp.read("sample").choices["role"].unique())
            ['object', 'subject']
        """
        return self.mentions[self.mentions["choice"]]

    @property
    def mean_length(self) -> float:
        """The mean length in words of the overt mentions.

        Example:
            >>> 1 < zp.read("sample").mean_length < 2
            True
        """
        if not self.has_chains:
            return np.nan
        return float(self.mentions.loc[self.mentions["form"] != "zero", "length"].mean())

    def where(self, *conditions: str) -> "Corpus":
        """Keep as choices only those that meet every condition. All mentions stay, so histories are whole.

        Args:
            conditions: Each is `column=value`, `column=a,b`, `column!=a,b` or `column<=number` (also `<`, `>`, `>=`).

        Returns:
            A new corpus. The column `no_choice` names the condition that a former choice failed.

        Example:
            >>> subjects = zp.read("sample").where("role=subject", "first_mention=false")
            >>> set(subjects.choices["role"]), len(subjects.mentions)
            ({'subject'}, 750)
        """
        mentions, notes = self.mentions, list(self.notes)
        for condition in conditions:
            column, meets = select(mentions, condition)
            if not (mentions["choice"] & meets).any():
                raise InputError(f"--where {condition}: no choice is left", self.name)
            fails = mentions["choice"] & ~meets
            # Whole columns are replaced, since in pandas 2 a shallow copy shares its cells with this corpus.
            mentions = mentions.copy(deep=False)
            if "no_choice" not in mentions:
                place = mentions.columns.get_loc("first_mention") if self.has_chains else mentions.shape[1]
                mentions.insert(place, "no_choice", pd.Series(dtype=TEXT))
            mentions["no_choice"] = mentions["no_choice"].mask(fails, f"not {condition}")
            mentions["choice"] = mentions["choice"] & meets
            if column in OVERT_ONLY or (column == "word" and self.text is not None):
                notes.append(
                    f"{condition} selects on the outcome: probabilities hold among the forms that are kept, "
                    "and cannot be compared with a fit to other choices."
                )
        return replace(self, mentions=mentions, notes=tuple(notes), conditions=self.conditions + conditions)

    def split(self, name: str) -> "Corpus":
        """The `train`, `development` or `test` documents, of which there may be none.

        The `split` column decides. Without one, documents are sorted by name and counted from 0: multiples of 5
        are test, those that leave 1 are development, and the rest are train.

        Args:
            name: `"train"`, `"development"` or `"test"`.

        Returns:
            A new corpus with the mentions and words of those documents.

        Example:
            >>> zp.read("sample").split("test").mentions["document"].nunique()
            3
        """
        require_known("split", name, SPLITS)
        if "split" in self.mentions:
            splits = self.mentions["split"].str.lower().replace(dict.fromkeys(("dev", "validation"), "development"))
        else:
            remainder = pd.Series(pd.factorize(self.mentions["document"], sort=True)[0] % 5, index=self.mentions.index)
            splits = remainder.map({0: "test", 1: "development"}).fillna("train")
        mentions = self.mentions[splits == name].reset_index(drop=True)
        text = None if self.text is None else self.text.keeping(mentions)
        return replace(self, mentions=mentions, text=text, name=f"{self.name} ({name})")

    def describe(self) -> str:
        """Count the corpus, as `bayes-zp describe` does.

        Returns:
            Text to print: the corpus's size, its drop rate by role, person and distance, the mentions that are no
            choices, what the reader left out, and whom to cite.

        Example:
            >>> zp.read("sample").describe().splitlines()[0]
            'sample: 12 documents, 750 mentions, 691 choices, 245 of them zero'
        """
        size = str(self)
        if np.isfinite(self.mean_length):
            size += f"\nAn overt mention has {self.mean_length:.2f} words on average."
        citations = [f"Cite: {citation}" for citation in self.citations]
        return "\n\n".join([size, *_count_tables(self), *citations])

    def __repr__(self) -> str:
        forms = self.choices["form"]
        size = f"{counted(self.mentions['document'].nunique(), 'document')}, {counted(len(self.mentions), 'mention')},"
        return (
            f"{self.name}: {size if self.has_chains else 'a token table of'} "
            f"{counted(len(forms), 'choice')}, {(forms == 'zero').sum():,} of them zero"
            + (f" (where {' and '.join(self.conditions)})" if self.conditions else "")
        )


def require_chains(corpus: Corpus, use: str) -> None:
    if not corpus.has_chains:
        cause = f"{use} needs the columns document, sentence and referent, and this is a token table without them"
        raise InputError(cause, corpus.name)


def without_conditions(corpus: Corpus) -> Corpus:
    """The corpus as it was before `where`. A listener learns from every zero, whatever the fits are narrowed to."""
    mentions = corpus.mentions
    if corpus.conditions:
        narrowed = mentions["no_choice"].isin([f"not {condition}" for condition in corpus.conditions])
        mentions = mentions.assign(choice=mentions["choice"] | narrowed, no_choice=mentions["no_choice"].mask(narrowed))
    return replace(corpus, mentions=mentions, conditions=())


def select(mentions: pd.DataFrame, condition: str) -> tuple[str, pd.Series]:
    """The column that the condition names, and the rows that meet it."""
    try:
        # A column's own name may hold = or <, as in `age<30`.
        own_names = "".join(rf"\s*{re.escape(str(name))}\s*|" for name in sorted(mentions, key=len, reverse=True))
        if not (parts := re.fullmatch(f"({own_names}.+?){RELATION}(.*)", condition, re.DOTALL)):
            raise InputError("write COLUMN=VALUE, COLUMN=A,B, COLUMN!=VALUE or COLUMN<=NUMBER")
        name, relation, values = (part.strip() for part in parts.groups())
        if not (column := _spelt(name, list(mentions))):
            raise InputError(f"no column {name}; the columns are {', '.join(mentions)}")
        cells = mentions[column[0]]
        if relation in ORDERINGS:
            if not pd.api.types.is_any_real_numeric_dtype(cells):
                raise InputError(f"{cells.name} does not hold numbers")
            return column[0], ORDERINGS[relation](cells.astype(float), _number(values))
        listed = [value.strip() for value in values.replace("，", ",").split(",")]
        meets = cells.isin([each for value in listed if value for each in _meanings(value, cells)]).astype(bool)
        meets |= cells.isna() & ("" in listed)
        return column[0], ~meets if relation == "!=" else meets
    except InputError as error:
        raise InputError(f"--where {condition}: {error}") from None


def _spelt(name: str, known: list[str]) -> list[str]:
    return [name] if name in known else [each for each in known if str(each).casefold() == name.casefold()]


def _number(value: str) -> float:
    if "," in value or math.isnan(number := to_number(value)):
        raise InputError(f"{value!r} is not a number")
    return number


def _meanings(value: str, cells: pd.Series) -> list:
    """The cell values that a typed value matches. A label that no row has is refused, as it is probably misspelt."""
    if pd.api.types.is_bool_dtype(cells):
        if value.lower() not in TRUTH:
            raise InputError(f"{cells.name} is true or false")
        return [TRUTH[value.lower()]]
    if pd.api.types.is_numeric_dtype(cells):
        return [_number(value)]
    labels = list(dict.fromkeys([*ALWAYS_VALID.get(str(cells.name), ()), *cells.dropna().unique()]))
    if not (found := _spelt(value, cells.dropna().unique().tolist()) or _spelt(value, labels)):
        shown = ", ".join(sorted(map(str, labels))[:12]) + (", ..." if len(labels) > 12 else "")
        raise InputError(f"no mention has {cells.name} {value!r}; there are {shown or 'no values'}")
    return found


def _count_tables(corpus: Corpus) -> Iterator[str]:
    """The drop rates by group, then the mentions that are no choices, then what the reader left out."""
    if not (choices := corpus.choices).empty:
        for name, values in (_usual_groups(choices) if corpus.has_chains else _own_groups(choices)).items():
            counts = _counts(choices, values.fillna("unknown") if values.isna().any() else values, "choices")
            counts["drop rate"] = (counts["zeros"] / counts["choices"]).map("{:.1%}".format)
            yield _table(f"By {name}", counts)
    if not (others := corpus.mentions[~corpus.mentions["choice"]]).empty:
        reasons = others.get("no_choice", pd.Series(index=others.index, dtype=object)).fillna("marked so in the table")
        counts = _counts(others, reasons, "mentions").sort_values("mentions", ascending=False)
        yield _table("Only history, no choice", counts)
    if corpus.left_out:
        yield _table("Left out", pd.Series(corpus.left_out).sort_values(ascending=False).to_frame("count"))


def _usual_groups(choices: pd.DataFrame) -> dict[str, pd.Series]:
    groups = {}
    if "language" in choices and choices["language"].nunique() > 1:
        groups["language"] = choices["language"]
    groups["role"] = choices["role"]
    if "person" in choices and choices["person"].notna().any():
        groups["person"] = choices["person"]
    else:
        groups["person"] = choices["participant"].map({True: "1 or 2", False: "3"})
    bands = pd.cut(choices["distance"].astype(float), [-1, 0, 1, 2, 5, 10, float("inf")], labels=DISTANCES)
    return groups | {"distance": bands.cat.add_categories("first mention").fillna("first mention")}


def _own_groups(choices: pd.DataFrame) -> dict[str, pd.Series]:
    columns = choices.drop(columns=["id", "form"]).items()
    return {name: as_text(values) for name, values in columns if 1 < values.nunique() <= MOST_LEVELS}


def _counts(mentions: pd.DataFrame, by: pd.Series, heading: str) -> pd.DataFrame:
    return (mentions["form"] == "zero").groupby(by, observed=True).agg(**{heading: "size"}, zeros="sum")


def _table(title: str, table: pd.DataFrame) -> str:
    rows = [(title, *table.columns), *((f"  {label}", *cells) for label, *cells in table.itertuples())]
    width = max(len(row[0]) for row in rows)
    return "\n".join(
        f"{label:<{max(width, 18)}}"
        + "".join(f"{cell:>11}" if isinstance(cell, str) else f"{cell:>11,}" for cell in cells)
        for label, *cells in rows
    )
