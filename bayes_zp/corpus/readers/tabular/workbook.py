"""Excel workbooks as rows of text."""

import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import NamedTuple

from bayes_zp.errors import InputError
from bayes_zp.files import MAX_BYTES, read_bytes
from bayes_zp.outputs import WORKBOOKS

# In its quick read-only mode, openpyxl does not report merged cells, so they are found in the sheet's XML.
MERGED_CELL = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")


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


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOKS


def read_sheets(path: Path, columns: int, rows: int | None = None) -> dict[str, Sheet]:
    """The visible sheets by title, each up to so many rows."""
    data = read_bytes(path)
    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_BYTES:
            raise InputError(f"unpacks to more than the limit of {MAX_BYTES // 2**30} GiB; save it as CSV", path)
        typed = _load(data, columns, rows, computed=False)
        has_formulas = any(cell.startswith("=") for sheet in typed.values() for row in sheet.rows for cell in row)
        computed = _load(data, columns, rows, computed=True) if has_formulas else typed
    except InputError:
        raise
    except Exception:  # openpyxl passes on whatever its zip and XML libraries raise
        raise InputError("cannot be read as an Excel workbook; save it as .xlsx or CSV", path) from None
    for title, sheet in typed.items():
        for line, (row, results) in enumerate(zip(sheet.rows, computed[title].rows, strict=True), 1):
            if any(row[columns:]):
                raise InputError(f"more than the limit of {columns:,} columns", path, line)
            # A spreadsheet takes text such as =pro for a formula. Where a formula has no result, or an error as
            # its result, keep what was typed.
            row[:] = [
                cell if result[:1] in ("", "#") else result
                for cell, result in zip(row[:columns], results, strict=False)
            ]
    return typed


def _load(data: bytes, columns: int, rows: int | None, computed: bool) -> dict[str, Sheet]:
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
                cells = [list(map(_text, row)) for row in sheet.iter_rows(max_row=rows, values_only=True)]
                areas = map(bytes.decode, MERGED_CELL.findall(reader.archive.read(members[sheet.title])))
                merged = [
                    (range(top - 1, bottom), range(left - 1, min(right, columns)))
                    for left, top, right, bottom in map(range_boundaries, areas)
                ]
                sheets[sheet.title] = Sheet(cells, merged)
        return sheets


def _text(value: object) -> str:
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)
