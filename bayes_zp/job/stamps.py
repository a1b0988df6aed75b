"""Which files of an earlier `run` were made from the same data and settings, and so can be used again."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.errors import InputError
from bayes_zp.outputs import write_files
from bayes_zp.version import __version__


def fingerprint(*parts: Any) -> str:
    """A hash of corpora, tables, files' contents and anything that JSON can hold."""

    def plain(part: Any) -> Any:
        if isinstance(part, Corpus):
            return vars(part) | {"files": None}
        if isinstance(part, pd.DataFrame):
            return hashlib.sha256(part.to_csv().encode()).hexdigest()
        if isinstance(part, Path):
            return hashlib.sha256(part.read_bytes()).hexdigest()
        return str(part)

    return hashlib.sha256(json.dumps([__version__, *parts], default=plain).encode()).hexdigest()


def stamp_of(file: Path) -> Path:
    return file.with_name(f".{file.name}.stamp")


def move_with_stamp(file: Path, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        file.replace(target)
        if stamp_of(file).exists():
            stamp_of(file).replace(stamp_of(target))
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror or error}", target) from None


class Stamp:
    """A hidden file beside a finished one, with a hash of what it was made from and of its contents."""

    def __init__(self, file: Path, *inputs: Any) -> None:
        self.file, self.inputs = file, fingerprint(*inputs)
        self.path = stamp_of(file)

    def _expected(self) -> bytes:
        return fingerprint(self.inputs, self.file).encode()

    def is_current(self) -> bool:
        return self.file.is_file() and self.path.is_file() and self.path.read_bytes() == self._expected()

    def record(self) -> None:
        write_files({self.path: self._expected()})
