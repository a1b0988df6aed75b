"""From what the user names to the reader that reads it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pooch

from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.multicast import read_multicast
from bayes_zp.corpus.spreadsheet import read_frame, read_tables
from bayes_zp.errors import InputError, require_known
from bayes_zp.files import read_text

SAMPLE = Path(__file__).parent / "sample"
READERS = {"multicast": read_multicast, "table": read_tables}


def data_folder() -> Path:
    return Path(os.environ.get("BAYES_ZP_DATA") or pooch.os_cache("bayes_zp"))


def locate(source: str | Path) -> Path:
    if source == "sample":
        return SAMPLE
    for path in (Path(source), data_folder() / source):
        if path.exists():
            return path
    raise InputError("no such file, folder or downloaded corpus", source)


def read(
    source: str | Path | Sequence[str | Path] | pd.DataFrame, *, format: str | None = None, encoding: str = "utf-8"
) -> Corpus:
    """Read files or folders, `"sample"`, a downloaded name such as `"multicast/mandarin"`, or a DataFrame."""
    if isinstance(source, pd.DataFrame):
        return read_frame(source)
    sources = [source] if isinstance(source, str | Path) else list(source)
    places = [locate(each) for each in sources]
    paths = [path for place in places for path in (sorted(place.rglob("*.tsv")) if place.is_dir() else [place])]
    if not paths:
        raise InputError("no corpus files in this folder", places[0])
    format = format or ("multicast" if "graid" in read_text(paths[0], encoding)[:200] else "table")
    require_known("format", format, READERS)
    return replace(READERS[format](paths, encoding), name=", ".join(place.stem for place in places))
