"""A listener's scores: a probability for each choice."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.corpus.cells import Cells
from bayes_zp.corpus.readers.spreadsheet import read_cells
from bayes_zp.corpus.table import filled_for_one_outcome
from bayes_zp.errors import InputError


@dataclass(frozen=True)
class EncodedFile:
    """A file of scores, with the `--encoding` that a command was given."""

    path: Path
    encoding: str

    def __fspath__(self) -> str:
        return str(self.path)


Scores: TypeAlias = str | Path | EncodedFile | pd.DataFrame | pd.Series


def read_by_id(given: Scores, column: str, known: pd.Series, needed: pd.Series) -> pd.Series:
    """A numeric column indexed by id. Every id must be `known`, and every one that is `needed` must be there."""
    if isinstance(given, pd.Series):
        given = pd.DataFrame({"id": given.index, column: given.to_numpy()})
    source = f"the {column} table" if isinstance(given, pd.DataFrame) else Path(given)
    frame = (
        given.set_axis(range(1, len(given) + 1))
        if isinstance(given, pd.DataFrame)
        else read_cells(Path(given), getattr(given, "encoding", "utf-8"))
    )
    if missing := [name for name in ("id", column) if name not in frame]:
        raise InputError(f"no column {', '.join(missing)}; it needs id and {column}", source)
    cells = Cells(frame, source)
    ids, values = cells.text("id"), cells.number(column)
    cells.refuse(~ids.isin(known), "id", "which this corpus does not have; is the file another corpus's?")
    cells.refuse(ids.duplicated(), "id", "which an earlier row has too")
    if column == "score":
        cells.refuse((values < 0) | (values > 1), column, "not a probability")
    if len(absent := needed[~needed.isin(ids)]):
        raise InputError(f"{len(absent):,} of the corpus's choices have no row, such as {absent.iloc[0]!r}", source)
    return values.set_axis(pd.Index(ids, name="id"))


def read_scores(given: Scores | None, corpus: Corpus) -> pd.Series | None:
    """The score of each choice in the corpus's order; NaN where the cell is empty, and the counts stand in."""
    if given is None:
        return None
    choices = corpus.choices
    scores = read_by_id(given, "score", corpus.mentions["id"], choices["id"]).reindex(choices["id"])
    zero = (choices["form"] == "zero").to_numpy()
    if scores.isna().all() or filled_for_one_outcome(scores.notna().to_numpy(), zero):
        cause = "zero and overt choices alike need scores, or the scores give the outcome away"
        raise InputError(cause, Path(given) if isinstance(given, str | PathLike) else None)
    if not corpus.has_chains and len(unusable := scores.index[~(scores > 0)]):
        raise InputError(
            f"a token table's model takes the logarithm of every score, but that of {unusable[0]!r} is empty or 0 "
            f"({len(unusable):,} in all). For cloze norms, add a half to each count",
            Path(given) if isinstance(given, str | PathLike) else None,
        )
    return scores
