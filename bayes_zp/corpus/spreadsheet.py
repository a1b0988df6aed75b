"""Mention tables from files and DataFrames."""

import io
from pathlib import Path

import pandas as pd

from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.table import mention_table
from bayes_zp.errors import InputError
from bayes_zp.files import read_text


def read_cells(path: Path, encoding: str = "utf-8") -> pd.DataFrame:
    """A table's cells as text, indexed by line number."""
    try:
        frame = pd.read_csv(io.StringIO(read_text(path, encoding)), dtype="str", keep_default_na=False)
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise InputError(str(error).strip(), path) from None
    return frame.set_axis(frame.index + 2).replace("", None)


def read_tables(paths: list[Path], encoding: str) -> Corpus:
    frame = pd.concat([read_cells(path, encoding) for path in paths])
    return Corpus(mention_table(frame, paths[0]), name=paths[0].stem)


def read_frame(frame: pd.DataFrame) -> Corpus:
    return Corpus(mention_table(frame.set_axis(range(1, len(frame) + 1)), "the DataFrame"))
