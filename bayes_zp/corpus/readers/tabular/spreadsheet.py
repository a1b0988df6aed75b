"""The cells of a CSV, TSV or Excel file as people save it: finds the header, and keeps every cell as text."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_zp.corpus.cells import coded, trimmed
from bayes_zp.corpus.readers.tabular.workbook import is_workbook, read_sheets
from bayes_zp.errors import InputError
from bayes_zp.files import read_plain, unquoted
from bayes_zp.outputs import unprotected

DELIMITERS = ("\t", ",", ";", "|")
HEADER_WITHIN = 50
MAX_COLUMNS = 1000
TOO_WIDE = "more cells than the header has; a cell that holds the separator needs quotation marks around it"
OPEN_QUOTE = "a quotation mark opens here and is not closed in its cell"


def read_cells(
    path: Path, encoding: str = "utf-8", names: Collection[str] = ("id", "score", "elpd"), *, quoting: bool = True
) -> pd.DataFrame:
    """A table's cells as text, indexed by line number, without empty rows and unnamed columns.

    The header is the row that holds most of `names`. Those are matched in any letter case, and spelt as given here.
    Without `quoting`, a quotation mark in a tab-separated file is text.
    """
    return read_coded(path, encoding, names, quoting=quoting).astype("str")


def read_coded(path: Path, encoding: str, names: Collection[str], *, quoting: bool = True) -> pd.DataFrame:
    """`read_cells` as categories, for tables that may be large."""
    known = {name.casefold() for name in names}
    grid = _sheet(path, known) if is_workbook(path) else _delimited(path, encoding, known, quoting)
    header_line = int(grid.index[0])
    titles = grid.iloc[0].astype(object).fillna("").tolist()
    header = column_names(titles, names, path, header_line)
    frame = grid.iloc[1:].set_axis(header, axis=1).drop(columns="", errors="ignore").dropna(how="all")
    # A file that was joined from several files has its header again further down.
    repeats = [frame[name] == title for title, name in zip(titles, header, strict=True) if name]
    frame = frame[~np.all(repeats, axis=0)] if repeats else frame
    frame.attrs["header_line"] = header_line
    return frame


def column_names(
    header: Sequence[object], names: Collection[str], source: Path | str, line: int | None = None
) -> list[str]:
    spelling = {name.casefold(): name for name in names}
    given = [trimmed(str(cell)) for cell in header]
    columns = ["" if re.fullmatch(r"Unnamed: \d+", name) else spelling.get(name.casefold(), name) for name in given]
    if twice := next((name for index, name in enumerate(columns) if name and name in columns[:index]), None):
        raise InputError(f"two columns are named {twice}", source, line)
    return columns


def _count_names(row: Sequence[str], names: Collection[str]) -> int:
    return len({trimmed(cell).casefold() for cell in row}.intersection(names))


def _find_header(rows: Sequence[Sequence[str]], names: Collection[str]) -> tuple[tuple[int, int], int]:
    """The header's rank (how many of `names` it holds, and its width) and its row number.

    The header is the first row with the most names. If no row has any, it is the first of the widest rows.
    """
    ranks = [(_count_names(row, names), len(row) if any(row) else 0) for row in rows[:HEADER_WITHIN]] or [(0, 0)]
    best = max(ranks, key=lambda rank: (rank[0], rank[0] > 0 or rank[1]))
    return best, ranks.index(best)


def _require_narrow(width: int, path: Path, line: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"more than the limit of {MAX_COLUMNS:,} columns", path, line)


def _sheet(path: Path, names: Collection[str]) -> pd.DataFrame:
    sheets = read_sheets(path, MAX_COLUMNS)
    headers = {title: _find_header(rows, names) for title, rows in sheets.items() if any(map(any, rows))}
    if not headers:
        raise InputError("the workbook is empty", path)
    names_found = {title: rank[0] for title, (rank, _) in headers.items()}
    title = max(names_found, key=names_found.__getitem__)
    if len(rivals := [other for other in names_found if names_found[other] > names_found[title] / 2]) > 1:
        raise InputError(
            f"the sheets {', '.join(rivals)} could each be the table; save the one you mean by itself", path
        )
    start = headers[title][1]
    columns = zip_longest(*sheets[title][start:], fillvalue="")
    grid = pd.DataFrame(dict(enumerate(columns)), dtype=object).rename(index=lambda row: row + start + 1)
    return grid.apply(coded, args=(lambda cell: unprotected(trimmed(cell)),))


def _delimited(path: Path, encoding: str, names: Collection[str], quoting: bool) -> pd.DataFrame:
    """The rows from the header on."""
    data = read_plain(path, encoding).encode()
    if not data or data.isspace():
        raise InputError("the file is empty", path)
    lines = data[: 2**20].decode(errors="ignore").split("\n")[: 2 * HEADER_WITHIN]
    rows = {
        mark: [next(csv.reader([line[:50_000]], delimiter=mark, skipinitialspace=True)) for line in lines]
        for mark in DELIMITERS
    }
    delimiter = max(DELIMITERS, key=lambda mark: _find_header(rows[mark], names)[0])
    start = _find_header(rows[delimiter], names)[1]
    header, *body = rows[delimiter][start:]
    body = [row for row in body if any(row)]
    # R's write.table numbers its rows, and leaves that column out of the header.
    numbered = {row[0] for row in body if len(row) == len(header) + 1 and row[0].isdigit()}
    row_names = len(numbered) == len(body) and any(row[-1] for row in body)
    width = max(map(len, [header, *body]))
    _require_narrow(width, path, start + 1)

    literal = delimiter == "\t" and not quoting
    stream = io.BytesIO(data)
    for _ in range(start):
        stream.readline()
    try:
        grid = pd.read_csv(
            stream,
            sep=delimiter,
            names=range(width + 1),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            quoting=csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL,
        )
    except pd.errors.ParserError as error:
        raise _explained(error, path, start) from None
    grid.index = pd.Index(np.arange(len(grid)) + start + 1)
    if data.count(b"\n") + (not data.endswith(b"\n")) > start + len(grid):
        _allow_for_line_breaks(grid, delimiter, len(header), path)
    # R quotes all text, so its bare NA is missing even where NA could be a name.
    missing = "NA" if lines[start].startswith('"') and b'"NA"' not in data else None
    del data, stream

    def clean(cell: str) -> str | None:
        return None if cell == missing else unprotected(trimmed(unquoted(cell) if literal else cell))

    if row_names:
        grid.iloc[0] = grid.iloc[0].shift(1, fill_value="")
    for column in grid:
        grid[column] = coded(grid[column], clean)
    beyond = grid.iloc[:, len(header) + row_names :].notna().any(axis=1)
    if beyond.any():
        raise InputError(TOO_WIDE, path, beyond.idxmax())
    return grid


def _explained(error: Exception, path: Path, start: int) -> InputError:
    if found := re.search(r"in line (\d+)", str(error)):
        return InputError(TOO_WIDE, path, start + int(found[1]))
    if found := re.search(r"starting at row (\d+)", str(error)):
        return InputError(OPEN_QUOTE, path, start + int(found[1]) + 1)
    return InputError(f"cannot be read as a table: {str(error).strip()}", path)


def _allow_for_line_breaks(grid: pd.DataFrame, delimiter: str, width: int, path: Path) -> None:
    """Correct the line numbers after cells that span several lines.

    Such a cell is refused if it holds a whole row's separators, which means that a quotation mark was left open.
    """
    breaks = np.array([sum(cell.count("\n") for cell in row) for row in grid.to_numpy()])
    grid.index += np.cumsum(breaks) - breaks
    for line, row in grid[breaks > 0].iterrows():
        if any("\n" in cell and cell.count(delimiter) >= width - 1 for cell in row):
            raise InputError(OPEN_QUOTE, path, line)
