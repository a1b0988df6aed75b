"""Numbers as spreadsheets write them, with a decimal point or comma and perhaps with grouped thousands."""

import math
import re
from collections.abc import Callable

import numpy as np

NUMBER = re.compile(r"[+\-−]?((\d|(?![0０])\d{2,15})([.,]\d+)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
GROUPED = re.compile(r"[+\-−]?[1-9]\d{0,2}(?P<mark>[.,'’\s])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?")
THOUSANDS = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")
"""Such as 1,234, which is a decimal in one country and a thousand in another."""


def to_number(cell: str) -> float:
    """One number with a decimal point or a decimal comma, or NaN."""
    try:
        return math.nan if "_" in cell else float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def is_number(cell: str) -> bool:
    """Whether a cell is written as a number. An id such as 007 is not."""
    return bool(NUMBER.fullmatch(cell) or GROUPED.fullmatch(cell))


def has_decimal_comma(cell: str) -> bool:
    """Whether this is a number whose comma can only be a decimal mark."""
    return "," in cell and bool(NUMBER.fullmatch(cell)) and not THOUSANDS.fullmatch(cell)


def to_numbers(cells: list[str], in_comma_table: Callable[[], bool]) -> tuple[np.ndarray, list[str]]:
    """The values of a column's distinct cells (NaN for other text), and those cells that remain ambiguous.

    The other cells decide whether 1,234 is a decimal. If they do not, `in_comma_table` is asked whether the table
    as a whole has decimal commas.
    """
    values, grouping = np.array(list(map(to_number, cells))), set()
    for index in np.flatnonzero(np.isnan(values)):
        if grouped := GROUPED.fullmatch(cells[index]):
            grouping.add(grouped["mark"])
            values[index] = to_number(cells[index].replace(grouped["mark"], ""))

    commas, points = [cell for cell in cells if "," in cell], [cell for cell in cells if "." in cell]
    unclear: list[str] = []
    for mark, marked in ((",", commas), (".", points)):
        if mark in grouping:
            thousands = [index for index, cell in enumerate(cells) if mark in cell and THOUSANDS.fullmatch(cell)]
            values[thousands] = [to_number(cells[index].replace(mark, "")) for index in thousands]
            continue
        is_shown = not all(map(THOUSANDS.fullmatch, marked))
        if mark == ",":
            is_decimal = is_shown or not marked or in_comma_table()
        else:
            is_decimal = "," in grouping or not marked or (not commas and (is_shown or not in_comma_table()))
        unclear += [] if is_decimal else filter(THOUSANDS.fullmatch, marked)
    return values, unclear
