"""Writing results: a file is either whole or absent, and never takes the place of an input."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd

from bayes_zp.errors import InputError

# What a spreadsheet would evaluate. Apostrophes in front count too, so that adding one can be undone.
FORMULA = re.compile(r"(?![+-]?(\d+|\d*\.\d+)\Z|-\Z)['\s]*[=+\-@]")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
RUN_MARK = ".bayes_zp_run"
RUN_FILES = ("report.html", "comparison.csv", "choices.csv", "scores.csv", "robustness.csv", "population.csv")


def require_output(out: Path | None, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace one of the files in `inputs`."""
    if out is None:
        return
    if out.suffix.lower() in WORKBOOKS:
        raise InputError("tables are written as CSV, which spreadsheets open; name it .csv", out)
    files = (Path(each).expanduser() for each in inputs if isinstance(each, str | os.PathLike))
    if out.exists() and any(file.exists() and file.samefile(out) for file in files):
        raise InputError("this is also an input, and would be lost; give --out another name", out)
    require_writable(out)


def written_by_us(file: Path) -> bool:
    """Whether this is a result of `run` or `report`, which a search for corpus files must pass over."""
    folder, is_fit = file.absolute().parent, file.suffix == ".nc" and file.absolute().parent.name == "fits"
    if folder.name.endswith("_files") and (folder / "diagnostics.tex").exists():
        return True
    folder, name = folder.parent if is_fit else folder, file.name
    if folder.name == "earlier" and (folder.parent / RUN_MARK).exists():
        folder, name = folder.parent, re.sub(r"-\d+(?=\.)", "", name)
    return (is_fit or name in RUN_FILES) and (
        (folder / RUN_MARK).exists() or ((folder / "report.html").exists() and any(folder.glob("fits/*.nc")))
    )


def require_writable(file: Path) -> None:
    """Finds out before a long run that its result could not be written."""
    if file.is_dir():
        raise InputError("this is a folder; give a file's name", file)
    folder = next(parent for parent in file.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError("cannot be written: this is no folder that you may write in", folder)


def remove_scratch(folder: Path, pattern: str = "*") -> None:
    """Remove what a killed process left half written, for the files that match the pattern."""
    for file in folder.glob(f".[0-9]*.{pattern}"):
        if file.name.split(".")[1].isdigit() and fnmatchcase(file.name.split(".", 2)[2], pattern):
            with suppress(OSError):  # it may be another user's, or still open
                file.unlink()


@contextmanager
def replacing(path: Path | str) -> Iterator[Path]:
    """A scratch path that takes the place of `path` only if the block finishes."""
    path = Path(path)
    require_writable(path)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        remove_scratch(path.parent, glob.escape(path.name))
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())  # a network disk may only now say that it is full
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror or error}", path) from None


def write_files(contents: Mapping[Path, bytes | memoryview | pd.DataFrame]) -> None:
    """Write every file under a scratch name first. Only then do they take their places, in the order given."""
    with ExitStack() as written:
        for path, content in reversed(list(contents.items())):
            scratch = written.enter_context(replacing(path))
            if isinstance(content, pd.DataFrame):
                _for_spreadsheets(content).to_csv(scratch, index=False, lineterminator="\n")
            else:
                scratch.write_bytes(content)


def protected(cell: object) -> object:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")  # a bare return would go unquoted and start a row
    return "'" + cell if FORMULA.match(cell) else cell


def unprotected(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def write_csv(table: pd.DataFrame, path: Path | str) -> None:
    write_files({Path(path): table})


def csv_text(table: pd.DataFrame) -> str:
    return _for_spreadsheets(table).to_csv(index=False, lineterminator="\n")


def _for_spreadsheets(table: pd.DataFrame) -> pd.DataFrame:
    """Every CSV that we write goes through here, so that text stays text in a spreadsheet."""
    table = table.rename(columns=protected)
    for index, (_, column) in enumerate(table.items()):
        texts = () if pd.api.types.is_numeric_dtype(column) else {c for c in column.tolist() if isinstance(c, str)}
        if any(protected(text) != text for text in texts):
            table.isetitem(index, column.astype(object).map(protected))
    return table
