"""Reading text, and writing files that are either whole or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from bayes_zp.errors import InputError


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """The file's text with its line endings as they are, less any byte-order mark."""
    try:
        return path.read_bytes().decode(encoding).removeprefix("\ufeff")
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"this is not {encoding} text; name its encoding with --encoding (such as gb18030, big5 or utf-16)"
        raise InputError(cause, path, line) from None


@contextmanager
def replacing(path: Path | str) -> Iterator[Path]:
    """A scratch path that takes the place of `path` only if the block finishes."""
    path = Path(path)
    if path.is_dir():
        raise InputError("this is a folder; give a file's name", path)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror or error}", path) from None


def write_csv(table: pd.DataFrame, path: Path | str) -> None:
    """Every CSV that we write goes through here."""
    with replacing(path) as scratch:
        table.to_csv(scratch, index=False)
