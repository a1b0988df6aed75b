"""Reading text, and writing files that are either whole or absent."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from bayes_zp.errors import InputError

MAX_BYTES = 2**30
# What a spreadsheet would evaluate. Apostrophes in front count too, so that adding one can be undone.
FORMULA = re.compile(r"(?![+-]?(\d+|\d*\.\d+)\Z|-\Z)['\s]*[=+\-@]")


def read_bytes(path: Path, most: int = -1) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"larger than the limit of {MAX_BYTES // 2**30} GiB for one file; split it", path)
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """The file's text with its line endings as they are, less any byte-order mark."""
    cause = f"this is not {encoding} text; name its encoding with --encoding (such as gb18030, big5 or utf-16)"
    try:
        text = read_bytes(path).decode(encoding)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        raise InputError(cause, path, error.object.count(b"\n", 0, error.start) + 1) from None
    if "\0" in text:
        raise InputError(cause, path, text.count("\n", 0, text.index("\0")) + 1)
    return text.removeprefix("\ufeff")


def read_plain(path: Path, encoding: str = "utf-8") -> str:
    """The text with Unix line endings, and without the byte-order marks that joining files leaves inside it."""
    text = read_text(path, encoding).replace("\ufeff", "")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def unquoted(cell: str) -> str:
    """A cell of a format that has no quoting, less the quotes that a spreadsheet put around it."""
    return cell[1:-1].replace('""', '"') if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell


def require_writable(file: Path) -> None:
    """Finds out before a long run that its result could not be written."""
    if file.is_dir():
        raise InputError("this is a folder; give a file's name", file)
    folder = next(parent for parent in file.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError("cannot be written: this is no folder that you may write in", folder)


@contextmanager
def replacing(path: Path | str) -> Iterator[Path]:
    """A scratch path that takes the place of `path` only if the block finishes."""
    path = Path(path)
    require_writable(path)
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


def protected(cell: object) -> object:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")  # a bare return would go unquoted and start a row
    return "'" + cell if FORMULA.match(cell) else cell


def unprotected(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def write_csv(table: pd.DataFrame, path: Path | str) -> None:
    """Every CSV that we write goes through here, so that text stays text in a spreadsheet."""
    table = table.rename(columns=protected)
    for index, (_, column) in enumerate(table.items()):
        texts = () if pd.api.types.is_numeric_dtype(column) else {c for c in column.tolist() if isinstance(c, str)}
        if any(protected(text) != text for text in texts):
            table.isetitem(index, column.astype(object).map(protected))
    with replacing(path) as scratch:
        table.to_csv(scratch, index=False, lineterminator="\n")
