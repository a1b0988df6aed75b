"""The table of readers. To add a format, give its reader a folder here and a line in `READERS`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.readers.corefud.reader import read_corefud
from bayes_zp.corpus.readers.marked.reader import is_marked, read_marked
from bayes_zp.corpus.readers.multicast.reader import is_multicast, read_multicast, read_multicast_frame
from bayes_zp.corpus.readers.ontonotes.reader import ONTONOTES_SUFFIXES, read_ontonotes
from bayes_zp.corpus.readers.options import ReadOptions
from bayes_zp.corpus.readers.tabular.reader import is_table, read_table_frame, read_tables


class Reader(NamedTuple):
    """One format that `read` takes."""

    suffixes: tuple[str, ...]
    read: Callable[[list[Path], ReadOptions], Corpus]
    takes: tuple[str, ...] = ()
    """The fields of `ReadOptions` that it uses besides `encoding`. The others are refused."""
    recognises: Callable[[Path | pd.DataFrame, ReadOptions], bool] = lambda source, options: True
    """Whether a file or DataFrame is in this format, for formats that share a suffix."""
    read_frame: Callable[[pd.DataFrame, ReadOptions], Corpus] | None = None
    """Reads a DataFrame, if the format is a table."""


TABLES = (".tsv", ".csv", ".txt", ".xlsx", ".xlsm")
# By the name that `--format` takes. A file belongs to the first reader that has its suffix and recognises it.
READERS = {
    "ontonotes": Reader(ONTONOTES_SUFFIXES, read_ontonotes, takes=("split_ids", "skip_damaged")),
    "corefud": Reader((".conllu",), read_corefud),
    "marked": Reader((".marked", ".txt"), read_marked, recognises=is_marked),
    "multicast": Reader(TABLES, read_multicast, recognises=is_multicast, read_frame=read_multicast_frame),
    "table": Reader(TABLES, read_tables, ("columns", "values"), recognises=is_table, read_frame=read_table_frame),
    # The reader above finds most token tables by itself. This one is for those with a column such as `referent`.
    "tokens": Reader(
        (), partial(read_tables, tokens=True), ("columns", "values"), read_frame=partial(read_table_frame, tokens=True)
    ),
}
