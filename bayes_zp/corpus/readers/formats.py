"""The table of readers. To add a format, give its reader a folder here and a line in `READERS`."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.readers.corefud.reader import read_corefud
from bayes_zp.corpus.readers.multicast.reader import is_multicast, read_multicast
from bayes_zp.corpus.readers.ontonotes.reader import ONTONOTES_SUFFIXES, read_ontonotes
from bayes_zp.corpus.readers.options import ReadOptions
from bayes_zp.corpus.readers.tabular.reader import read_tables


class Reader(NamedTuple):
    """One format that `read` takes."""

    suffixes: tuple[str, ...]
    read: Callable[[list[Path], ReadOptions], Corpus]
    takes: tuple[str, ...] = ()
    """The fields of `ReadOptions` that it uses besides `encoding`. The others are refused."""
    recognises: Callable[[Path, str], bool] = lambda path, encoding: True
    """Whether a file is in this format, for formats that share a suffix."""


# By the name that `--format` takes. A file belongs to the first reader that has its suffix and recognises it.
READERS = {
    "ontonotes": Reader(ONTONOTES_SUFFIXES, read_ontonotes, takes=("split_ids", "skip_damaged")),
    "corefud": Reader((".conllu",), read_corefud),
    "multicast": Reader((".tsv", ".csv", ".xlsx", ".txt"), read_multicast, recognises=is_multicast),
    "table": Reader((".tsv", ".csv", ".xlsx"), read_tables, takes=("columns",)),
}
