"""Writing results: a file is either whole or absent, and never takes the place of an input."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from bayes_zp.errors import InputError

# What a spreadsheet would evaluate. Apostrophes in front count too, so that adding one can be undone.
FORMULA = re.compile(r"(?![+-]?(\d+|\d*\.\d+)\Z|-\Z)['\s]*[=+\-@]")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def require_output(out: Path | None, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace one of the files in `inputs`."""
    if out is None:
        return
    if out.suffix.lower() in WORKBOOKS:
        raise InputError("tables are written as CSV, which spreadsheets open; name it .csv", out)
    files = (Path(each).expanduser() for each in inputs if isinstance(each, str | Path))
    if out.exists() and any(file.exists() and file.samefile(out) for file in files):
        raise InputError("this is also an input, and would be lost; give --out another name", out)
    require_writable(out)


def written_by_us(file: Path) -> bool:
    """Whether this is a result of `run` or `report`, which a search for corpus files must pass over."""
    return any((folder / "report.html").is_file() and (folder / "fits").is_dir() for folder in file.parents[:2])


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
