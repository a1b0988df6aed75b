"""The mention table: checks its values and fills in the columns that were left out. Every reader ends here."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_zp.corpus.antecedents import DERIVED, with_antecedents
from bayes_zp.errors import InputError

REQUIRED = ("document", "sentence", "referent", "form")
COLUMNS = ("id", "document", "sentence", "position", "referent", "form", "role", "participant", "length", "choice")
FORMS = ("zero", "pronoun", "name", "description", "overt")
ROLES = ("subject", "object", "other")
TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Cells:
    """Reads a column as one kind of value, and blames the first cell that is not. The index holds line numbers."""

    def __init__(self, frame: pd.DataFrame, source: Path | str) -> None:
        self.frame, self.source = frame, source

    def refuse(self, wrong: pd.Series, column: str, cause: str) -> None:
        if wrong.any():
            row = int(np.argmax(wrong.to_numpy()))
            value = self.frame[column].iloc[row]
            shown = "empty" if pd.isna(value) or value == "" else repr(str(value))
            raise InputError(f"{column} is {shown}, {cause}", self.source, self.frame.index[row])

    def text(self, column: str) -> pd.Series:
        if column not in self.frame:
            return pd.Series(None, index=self.frame.index, dtype="str")
        values = self.frame[column].astype("str").str.strip()
        values = values.where(values != "")
        if column in REQUIRED:
            self.refuse(values.isna(), column, "but every mention needs one")
        return values

    def word(self, column: str, allowed: Collection[str]) -> pd.Series:
        values = self.text(column).str.lower()
        self.refuse(values.notna() & ~values.isin(allowed), column, f"not one of {', '.join(allowed)}")
        return values

    def truth(self, column: str, default: bool) -> pd.Series:
        return self.word(column, TRUTH).map(TRUTH).fillna(default).astype(bool)

    def number(self, column: str) -> pd.Series:
        text = self.text(column)
        values = pd.to_numeric(text, errors="coerce").astype(float)
        self.refuse(text.notna() & ~np.isfinite(values), column, "not a number")
        return values


def mention_table(frame: pd.DataFrame, source: Path | str) -> pd.DataFrame:
    """The checked and completed table, sorted by document and position. `frame` is indexed by line number."""
    if missing := [column for column in REQUIRED if column not in frame]:
        raise InputError(f"no column {', '.join(missing)}; the columns are {', '.join(map(str, frame))}", source)
    if frame.empty:
        raise InputError("the table has no mentions", source)
    cells = Cells(frame, source)
    document, form, sentence = cells.text("document"), cells.word("form", FORMS), cells.number("sentence")
    cells.refuse(sentence % 1 != 0, "sentence", "not a whole number")
    position = cells.number("position").fillna(sentence)
    length = cells.number("length").fillna((form != "zero").astype(float))
    cells.refuse((form == "zero") & (length != 0), "length", "but a zero has length 0")
    cells.refuse((form != "zero") & (length <= 0), "length", "but an overt form has a positive length")
    ids = cells.text("id").fillna(document + ":" + (document.groupby(document).cumcount() + 1).astype("str"))
    if "id" in frame:
        cells.refuse(ids.duplicated(), "id", "which an earlier row has too")

    mentions = pd.DataFrame(
        {
            "id": ids,
            "document": document,
            "sentence": sentence.astype(int),
            "position": _whole_if_possible(position),
            "referent": cells.text("referent"),
            "form": form,
            "role": cells.word("role", ROLES),
            "participant": cells.truth("participant", False),
            "length": _whole_if_possible(length),
            "choice": cells.truth("choice", True),
        }
        | {column: frame[column] for column in frame if column not in COLUMNS + DERIVED}
    ).sort_values(["document", "sentence", "position"], kind="stable")

    steps = mentions.groupby("document")[["sentence", "position"]].diff()
    restarts = (steps["sentence"] > 0) & (steps["position"] <= 0)
    if restarts.any():
        cause = "position is no larger than in an earlier sentence; it must count through the whole document"
        raise InputError(cause, source, restarts.idxmax())
    return with_antecedents(mentions.reset_index(drop=True))


def _whole_if_possible(values: pd.Series) -> pd.Series:
    return values.astype(int) if (values % 1 == 0).all() else values
