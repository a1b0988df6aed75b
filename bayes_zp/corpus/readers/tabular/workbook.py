"""Excel workbooks as rows of text."""

import io
import warnings
import zipfile
from pathlib import Path

from bayes_zp.errors import InputError
from bayes_zp.files import MAX_BYTES, read_bytes
from bayes_zp.outputs import WORKBOOKS


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOKS


def read_sheets(path: Path, columns: int, rows: int | None = None) -> dict[str, list[list[str]]]:
    """The visible sheets by title, each up to so many rows."""
    data = read_bytes(path)
    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_BYTES:
            raise InputError(f"unpacks to more than the limit of {MAX_BYTES // 2**30} GiB; save it as CSV", path)
        typed = _load(data, rows, computed=False)
        has_formulas = any(cell.startswith("=") for sheet in typed.values() for row in sheet for cell in row)
        computed = _load(data, rows, computed=True) if has_formulas else typed
    except InputError:
        raise
    except Exception:  # openpyxl passes on whatever its zip and XML libraries raise
        raise InputError("cannot be read as an Excel workbook; save it as .xlsx or CSV", path) from None
    for title, sheet in typed.items():
        for line, (row, results) in enumerate(zip(sheet, computed[title], strict=True), 1):
            if any(row[columns:]):
                raise InputError(f"more than the limit of {columns:,} columns", path, line)
            # A spreadsheet takes text such as =pro for a formula. Where a formula has no result, or an error as
            # its result, keep what was typed.
            row[:] = [
                cell if result[:1] in ("", "#") else result
                for cell, result in zip(row[:columns], results, strict=False)
            ]
    return typed


def _load(data: bytes, rows: int | None, computed: bool) -> dict[str, list[list[str]]]:
    from openpyxl import load_workbook  # slow to import, and seldom needed

    with warnings.catch_warnings(action="ignore"):  # about styles and drop-down lists that it does not keep
        sheets = {}
        for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=computed).worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # other programs record them wrongly
                sheets[sheet.title] = [list(map(_text, row)) for row in sheet.iter_rows(max_row=rows, values_only=True)]
        return sheets


def _text(value: object) -> str:
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)
