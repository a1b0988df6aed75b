"""Which files of an earlier `run` were made from the same data and settings, and so can be used again."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.errors import InputError
from bayes_zp.outputs import stamp_of, write_files
from bayes_zp.version import __version__


def fingerprint(*parts: Any) -> str:
    """A hash of corpora, tables, files' contents and anything that JSON can hold."""

    def plain(part: Any) -> Any:
        if isinstance(part, Corpus):
            return vars(part) | {"files": None}
        if isinstance(part, pd.DataFrame):
            return _hash(part.to_csv().encode())
        if isinstance(part, Path):
            return _hash(part.read_bytes())
        return str(part)

    return _hash(json.dumps([__version__, *parts], default=plain).encode())


def move_with_stamp(file: Path, target: Path) -> None:
    """A file without a stamp gets an empty one, which keeps it from being read as corpus in its new place."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        file.replace(target)
        stamp_of(file).touch()
        stamp_of(file).replace(stamp_of(target))
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror or error}", target) from None


def record(file: Path, inputs: str = "") -> None:
    """Stamp a finished file with the fingerprint of what it was made from, and a hash of its contents."""
    write_files({stamp_of(file): f"{inputs}\n{_hash(file.read_bytes())}".encode()})


def made_from(file: Path) -> str | None:
    """The fingerprint that `record` was given, or None if `run` did not write the file as it is now."""
    if not (file.is_file() and stamp_of(file).is_file()):
        return None
    inputs, _, contents = stamp_of(file).read_text("latin-1").partition("\n")
    return inputs if contents == _hash(file.read_bytes()) else None


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
