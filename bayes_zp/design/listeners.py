"""Where a fit's scores come from: a trained listener, a file, or the means that serve as their control."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.corpus.cells import Cells
from bayes_zp.corpus.readers.spreadsheet import read_cells
from bayes_zp.corpus.table import filled_for_one_outcome
from bayes_zp.cues import shipped
from bayes_zp.cues.listening import TRAINED_ON, CrossFitter
from bayes_zp.errors import InputError, require_known
from bayes_zp.model.speakers import LISTENERS

FROM_A_FILE = ("neural", "supplied")
"""The listeners that take `scores`: ZPR²'s, or any others."""
DISTANCE_CLASSES = (0, 1, 2, 3, 4, 5, 7, 10, 15, 25, 40, 60)
"""Each starts a class. Far distances share one, or many would hold a single choice, which would keep its own score."""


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


class Listener(NamedTuple):
    name: str
    scores: Callable[[frozenset[str]], Scores | None]
    """Takes the documents that K-fold holds out. Scores that the user gave cannot take notice of them."""
    source: Scores | None = None
    """All that the scores depend on besides the corpus and the seed."""


def listener_for(corpus: Corpus, name: str | None, given: Scores | None, seed: int) -> Listener:
    """Nothing is computed until the scores are asked for, and then only once."""
    name = name or ("counts" if given is None else "supplied")
    require_known("listener", name, LISTENERS)
    if name in FROM_A_FILE and given is None:
        raise InputError(f"the {name} listener needs --scores" + ", which `zpr2 listen` makes" * (name == "neural"))
    if name not in FROM_A_FILE and given is not None:
        raise InputError(f"the {name} listener takes no scores; they are for the supplied or the neural listener")
    if name not in TRAINED_ON:
        return Listener(name, lambda hidden: given, given)
    fitter = CrossFitter(corpus, name, seed)
    return Listener(name, cache(lambda hidden: fitter.table(hidden).set_index("id")["score"]), shipped.FILE)


def averaged(scores: pd.Series, choices: pd.DataFrame) -> pd.Series:
    """Each score replaced by the mean of those at its distance, in its role and language. An empty one stays empty.

    The means give L the same floor, and know nothing of referents. Shuffled scores would also be noisy, and
    so easier to beat. A choice's form bears on the later scores of its document, so the means are of other documents.
    """
    classes = [np.digitize(choices["distance"].astype(float).fillna(-1), DISTANCE_CLASSES)]
    classes += [pd.factorize(choices[column])[0] for column in ("role", "language") if column in choices]
    documents, positions = (choices[column].to_numpy() for column in ("document", "position"))
    tally = pd.DataFrame({"sum": scores.fillna(0), "count": scores.notna().astype(int)})

    def in_other_documents(keys: list[np.ndarray]) -> pd.DataFrame:
        return tally.groupby(keys).transform("sum") - tally.groupby([*keys, documents]).transform("sum")

    def earlier(keys: list[np.ndarray]) -> pd.DataFrame:
        until = tally.groupby(keys).cumsum()
        return (until - tally).groupby([*keys, positions]).transform("first")

    # A corpus of one document has only the earlier choices. Where a class has no scores to give, a wider one serves.
    among, means = in_other_documents if choices["document"].nunique() > 1 else earlier, scores * np.nan
    for kept in reversed(range(len(classes) + 1)):
        totals = among([np.zeros(len(scores)), *classes[:kept]])
        means = means.fillna(totals["sum"] / totals["count"].where(totals["count"] > 0))
    return means.clip(0, 1).where(scores.notna())
