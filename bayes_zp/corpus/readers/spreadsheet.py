"""The cells of a CSV, TSV or Excel file as people save it: finds the header, and keeps every cell as text."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bayes_zp.corpus.cells import cell_text, coded, trimmed
from bayes_zp.errors import InputError
from bayes_zp.files import MAX_BYTES, read_bytes, read_opening, read_plain, unquoted
from bayes_zp.outputs import WORKBOOKS, unprotected

DELIMITERS = ("\t", ",", ";", "|", " ")
HEADER_WITHIN = 50
MAX_COLUMNS = 1000
TOO_MANY_COLUMNS = f"more than the limit of {MAX_COLUMNS:,} columns"
TOO_WIDE = "more cells than the header has; a cell that holds the separator needs quotation marks around it"
OPEN_QUOTE = "a quotation mark opens here and is not closed in its cell"
# In its quick read-only mode, openpyxl does not report merged cells, so they are found in the sheet's XML.
MERGED_CELL = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")

FileOrFrame: TypeAlias = Path | pd.DataFrame


def source_of(table: FileOrFrame) -> Path | str:
    """What messages call a table."""
    return table if isinstance(table, Path) else "the DataFrame"


def read_cells(
    table: FileOrFrame,
    encoding: str | None = "utf-8",
    names: Collection[str] = ("id", "score", "elpd"),
    *,
    quoting: bool = True,
) -> pd.DataFrame:
    """A table's cells, indexed by line number, without empty rows and unnamed columns.

    A file's cells are text, kept as categories since it may be large. A DataFrame's keep their types.
    The header is the row that holds most of `names`. Those are matched in any letter case, and spelt as given here.
    Without `quoting`, a quotation mark in a tab-separated file is text.
    """
    if isinstance(table, pd.DataFrame):
        if any(table.index.names) and not set(table.index.names) & set(table.columns):
            table = table.reset_index()
        header = _column_names(list(table.columns), names, source_of(table))
        return _under(header, table.set_axis(range(1, len(table) + 1)))
    known = {name.casefold() for name in names}
    grid = _sheet(table, known) if table.suffix.lower() in WORKBOOKS else _delimited(table, encoding, known, quoting)
    header_line = int(grid.index[0])
    titles = grid.iloc[0].astype(object).fillna("").tolist()
    header = _column_names(titles, names, table, header_line)
    frame = _under(header, grid.iloc[1:])
    # A file that was joined from several files has its header again further down.
    repeats = [frame[name] == title for title, name in zip(titles, header, strict=True) if name]
    frame = frame[~np.all(repeats, axis=0)] if repeats else frame
    frame = frame.copy(deep=False)
    frame.attrs = grid.attrs | {"header_line": header_line}
    return frame


def first_rows(table: FileOrFrame, encoding: str) -> list[set[str]]:
    """The cells, in lower case, of each row that could be the header. There are none if the file cannot be read."""
    rows: list[list[str]] = []
    with suppress(InputError):  # whichever reader gets the file says what is wrong with it
        if isinstance(table, pd.DataFrame):
            rows = [[str(name) for name in (*table.columns, *table.index.names)]]
        elif table.suffix.lower() in WORKBOOKS:
            rows = [row for sheet in _read_sheets(table, HEADER_WITHIN).values() for row in sheet.rows]
        else:
            lines = read_opening(table, encoding).splitlines()[:HEADER_WITHIN]
            rows = [_split(line, mark) for line in lines for mark in DELIMITERS]
    return list(map(_lower_cells, rows))


def _under(header: list[str], rows: pd.DataFrame) -> pd.DataFrame:
    return rows.set_axis(header, axis=1).drop(columns="", errors="ignore").dropna(how="all")


def _column_names(
    header: Sequence[object], names: Collection[str], source: Path | str, line: int | None = None
) -> list[str]:
    spelling = {name.casefold(): name for name in names}
    given = [trimmed(str(cell)) for cell in header]
    columns = ["" if re.fullmatch(r"Unnamed: \d+", name) else spelling.get(name.casefold(), name) for name in given]
    if twice := next((name for index, name in enumerate(columns) if name and name in columns[:index]), None):
        raise InputError(f"two columns are named {twice}", source, line)
    return columns


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:50_000]], delimiter=delimiter, skipinitialspace=True))


def _lower_cells(row: Sequence[str]) -> set[str]:
    return {trimmed(cell).casefold() for cell in row}


def _find_header(rows: Sequence[Sequence[str]], names: set[str]) -> tuple[tuple[int, int], int]:
    """The header's rank (how many of `names` it holds, and its width) and its row number.

    The header is the first row with the most names. If no row has any, it is the first of the widest rows.
    """
    ranks = [(len(_lower_cells(row) & names), len(row) * any(row)) for row in rows[:HEADER_WITHIN]] or [(0, 0)]
    best = max(ranks, key=lambda rank: (rank[0], rank[0] > 0 or rank[1]))
    return best, ranks.index(best)


def _delimited(path: Path, encoding: str | None, names: set[str], quoting: bool) -> pd.DataFrame:
    """The rows from the header on."""
    data = read_plain(path, encoding).encode()
    if not data or data.isspace():
        raise InputError("the file is empty", path)
    if re.match(rb'"[^"\n]*"[\t ]"', data):  # R's write.table writes a quotation mark inside a cell as \"
        data = re.sub(rb'\\"(?![\t\n])', b'""', data)
    lines = data[: 2**20].decode(errors="ignore").split("\n")[: 2 * HEADER_WITHIN]
    rows = {mark: [_split(line, mark) for line in lines] for mark in DELIMITERS}
    ranks = {mark: _find_header(rows[mark], names)[0] for mark in DELIMITERS}
    # Spaces separate the cells of R's write.table. They are taken only if that reveals more of the names.
    delimiter = max(DELIMITERS, key=lambda mark: (ranks[mark][0], mark != " ", ranks[mark][1]))
    start = _find_header(rows[delimiter], names)[1]
    if len(lines) == 1 and not ranks[delimiter][0] and encoding not in ("utf-8", None):
        raise InputError(f"read as {encoding}, this is one line without a header; save it in that encoding too", path)
    literal = delimiter == "\t" and not quoting
    cells = [list(map(unquoted, line.split("\t"))) for line in lines] if literal else rows[delimiter]
    header, *body = cells[start:]
    body = [row for row in body if any(row)]
    # R's write.table numbers its rows, and leaves that column out of the header. Rows that merely end in a
    # separator are one cell too long as well, so the last cell must be in use, or the first column be one that
    # holds names, as Multi-CAST's `corpus` does.
    numbered = {row[0] for row in body if len(row) == len(header) + 1 and row[0].isdigit()}
    uses_last = any(row[-1] for row in body) or any(line.endswith('""') for line in lines)
    row_names = len(numbered) == len(body) > 0 and (uses_last or header[:1] == ["corpus"])
    width = max(map(len, [header, *body]))
    if width > MAX_COLUMNS:
        raise InputError(TOO_MANY_COLUMNS, path, start + 1)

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
    grid.attrs["delimiter"] = delimiter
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


class Sheet(NamedTuple):
    """One sheet's cells. A merged cell's value stands only at its top left, until `fill_merged` is called."""

    rows: list[list[str]]
    merged: list[tuple[range, range]]
    """The rows and columns of each merged cell, counted from 0."""

    def fill_merged(self, across_from: int | None = None) -> None:
        """Copy each merged cell's value down its rows, and from the row `across_from` on across its columns too.

        A row that is otherwise empty stays empty, since it only separates the others.
        """
        for lines, columns in self.merged:
            rows = self.rows[lines.start : lines.stop]
            if not rows or len(rows[0]) <= columns.start:
                continue
            for line, row in enumerate(rows, lines.start):
                width = len(columns) if across_from is not None and line >= across_from else 1
                if any(row):
                    row += [""] * (columns.start - len(row))
                    row[columns.start : columns.start + width] = [rows[0][columns.start]] * width


def _sheet(path: Path, names: set[str]) -> pd.DataFrame:
    sheets = _read_sheets(path)
    for sheet in sheets.values():
        sheet.fill_merged()
    headers = {title: _find_header(rows, names) for title, (rows, _) in sheets.items() if any(map(any, rows))}
    if not headers:
        raise InputError("the workbook is empty", path)
    names_found = {title: rank[0] for title, (rank, _) in headers.items()}
    title = max(names_found, key=names_found.__getitem__)
    if len(rivals := [other for other in names_found if names_found[other] > names_found[title] / 2]) > 1:
        raise InputError(
            f"the sheets {', '.join(rivals)} could each be the table; save the one you mean by itself", path
        )
    start = headers[title][1]
    sheets[title].fill_merged(across_from=start + 1)
    columns = zip_longest(*sheets[title].rows[start:], fillvalue="")
    grid = pd.DataFrame(dict(enumerate(columns)), dtype=object).rename(index=lambda row: row + start + 1)
    return grid.apply(coded, args=(lambda cell: unprotected(trimmed(cell)),))


def _read_sheets(path: Path, rows: int | None = None) -> dict[str, Sheet]:
    """The visible sheets by title, each up to so many rows."""
    data = read_bytes(path)
    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_BYTES:
            raise InputError(f"unpacks to more than the limit of {MAX_BYTES // 2**30} GiB; save it as CSV", path)
        typed = _load(data, rows, computed=False)
        has_formulas = any(cell.startswith("=") for sheet in typed.values() for row in sheet.rows for cell in row)
        computed = _load(data, rows, computed=True) if has_formulas else typed
    except InputError:
        raise
    except Exception:  # openpyxl passes on whatever its zip and XML libraries raise
        raise InputError("cannot be read as an Excel workbook; save it as .xlsx or CSV", path) from None
    for title, sheet in typed.items():
        for line, (row, results) in enumerate(zip(sheet.rows, computed[title].rows, strict=True), 1):
            if any(row[MAX_COLUMNS:]):
                raise InputError(TOO_MANY_COLUMNS, path, line)
            # A spreadsheet takes text such as =pro for a formula. Where a formula has no result, or an error as
            # its result, keep what was typed.
            row[:] = [
                cell if result[:1] in ("", "#") else result
                for cell, result in zip(row[:MAX_COLUMNS], results, strict=False)
            ]
    return typed


def _load(data: bytes, rows: int | None, computed: bool) -> dict[str, Sheet]:
    from openpyxl.reader.excel import ExcelReader  # slow to import, and seldom needed
    from openpyxl.utils import range_boundaries

    with warnings.catch_warnings(action="ignore"):  # about styles and drop-down lists that it does not keep
        reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=computed)
        reader.read()
        members = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
        sheets = {}
        for sheet in reader.wb.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # other programs record them wrongly
                cells = [list(map(cell_text, row)) for row in sheet.iter_rows(max_row=rows, values_only=True)]
                areas = map(bytes.decode, MERGED_CELL.findall(reader.archive.read(members[sheet.title])))
                merged = [
                    (range(top - 1, bottom), range(left - 1, min(right, MAX_COLUMNS)))
                    for left, top, right, bottom in map(range_boundaries, areas)
                ]
                sheets[sheet.title] = Sheet(cells, merged)
        return sheets
