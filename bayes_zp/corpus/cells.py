"""Cells as people type them, read as text, words, truth values or numbers."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_zp.corpus.hints import value_hint
from bayes_zp.errors import InputError

NUMBER = re.compile(r"[+\-−]?((\d|(?![0０])\d{2,15})([.,]\d+)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
GROUPED = re.compile(r"[+\-−]?[1-9]\d{0,2}(?P<mark>[.,'’\s])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?")
THOUSANDS = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")
"""Such as 1,234, which is a decimal in one country and a thousand in another."""
REQUIRED = ("document", "sentence", "referent", "form")
# A spreadsheet saves its truth values in the language of its menus.
TRUE = ("true", "yes", "1", "1.0", "t", "y", "是", "wahr", "vrai", "verdadero", "vero", "waar", "prawda", "pravda")
FALSE = ("false", "no", "0", "0.0", "f", "n", "否", "falsch", "faux", "falso", "onwaar", "fałsz", "nepravda")
TRUTH = dict.fromkeys(TRUE, True) | dict.fromkeys(FALSE, False)
MISSING = ("na", "n/a", "#n/a", "<na>", "nan", "null")
UNCLEAR_MARK = "which may be a decimal or a thousand; save it without thousands separators, or with one more decimal"
TEXT = pd.Series([""]).dtype
"""The type that pandas gives a column of text: `object` in version 2, and `str` from version 3."""


def to_number(cell: str) -> float:
    """One number with a decimal point or a decimal comma, or NaN."""
    try:
        return math.nan if "_" in cell else float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def is_number(cell: str) -> bool:
    """Whether a cell is written as a number. An id such as 007 is not."""
    return bool(NUMBER.fullmatch(cell) or GROUPED.fullmatch(cell))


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


def as_text(values: pd.Series) -> pd.Series:
    """Each value as text, with missing values still missing. In pandas 2, `astype("str")` turns them into "nan"."""
    return values.astype(object).astype("str").where(values.notna())


def cell_text(value: object) -> str:
    """A value as a spreadsheet shows it. One missing cell turns a DataFrame's 7 into 7.0, so that is undone."""
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def each_text(column: pd.Series, change: Callable[[str], str | None]) -> pd.Series:
    """Apply `change` to each cell. Where it returns None or an empty string, the result is missing.

    It is called once for each distinct cell, which keeps a table of a million rows quick.
    """
    codes, distinct = pd.factorize(column)
    cells = distinct.tolist()
    if pd.api.types.infer_dtype(cells) != "string":
        cells = map(cell_text, cells)
    changed = pd.array([change(cell) or math.nan for cell in cells], dtype=TEXT)
    return pd.Series(changed.take(codes, allow_fill=True), index=column.index, dtype=TEXT)


def coded(column: pd.Series, change: Callable[[str], str | None]) -> pd.Series:
    """The same as `each_text`, as a categorical column. Later steps then find its distinct cells at no cost."""
    codes, distinct = pd.factorize(column)
    changed, categories = pd.factorize(np.array([change(cell) or None for cell in distinct.tolist()], dtype=object))
    cells = pd.Categorical.from_codes(np.append(changed, -1)[codes], pd.Index(categories, dtype=TEXT))
    return pd.Series(cells, index=column.index)


def trimmed(cell: str) -> str:
    return cell.strip().strip("\u200b")


def folded(label: str) -> str:
    """A key that is equal for labels that differ only in case, width, a last full stop or how accents are stored."""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".。")


class Cells:
    """Reads the columns of a table as text, words, truth values or numbers.

    An error names the first cell that does not fit. For that, the frame's index must hold line numbers of
    `source`, or pairs of file and line.
    """

    def __init__(self, frame: pd.DataFrame, source: Path | str, required: Collection[str] = REQUIRED) -> None:
        self.frame, self.source, self.required = frame, source, required

    def error(self, cause: str, label: Hashable) -> InputError:
        return InputError(cause, *(label if isinstance(label, tuple) else (self.source, label)))

    def refuse(self, wrong: pd.Series, column: str, cause: str) -> None:
        """Raise an error about the first row that is `wrong`, if there is one."""
        if wrong.any():
            row = int(np.argmax(wrong.to_numpy()))
            value = self.frame[column].iloc[row] if column in self.frame else None
            shown = "empty" if pd.isna(value) or value == "" else repr(str(value)[:60])
            raise self.error(f"{column} is {shown}, {cause}", self.frame.index[row])

    def text(self, column: str) -> pd.Series:
        """The cells without surrounding spaces. `NA` and `007` stay as they are, since they may be names."""
        return self._filled(column, self._read(column, trimmed))

    def refuse_lookalikes(self, column: str) -> None:
        """Refuse labels such as `Tale` and `tale`. As documents, they would split one history in two."""
        values, spellings = self.text(column), dict[str, str]()
        for label in values.dropna().unique():
            if (other := spellings.setdefault(folded(label), label)) != label:
                self.refuse(values == label, column, f"but {other!r} above; spell them alike, or tell them apart")

    def word(self, column: str, allowed: Collection[str], synonyms: Mapping[str, str] | None = None) -> pd.Series:
        """One of the `allowed` words in any letter case. `synonyms` gives other spellings of them."""
        values = self._words(column, synonyms or {})
        wrong = ~values.isin(allowed) & (values.notna() | (column in self.required))
        self._refuse_codes(values, wrong, column, f"not one of {', '.join(allowed)}")
        return values

    def truth(self, column: str, default: bool) -> pd.Series:
        """True or false, and `default` where the cell is empty."""
        values = self._filled(column, self._words(column, {}))
        given = values.notna()
        self._refuse_codes(values, given & ~values.isin(TRUTH), column, "not true or false (or yes or no, 1 or 0)")
        return values.isin(TRUE).where(given, default)

    def number(self, column: str) -> pd.Series:
        """Numbers with a decimal point or a decimal comma; NaN where the cell is empty."""
        text = self._filled(column, self._words(column, {}))
        codes, distinct = pd.factorize(text)
        if self.frame.index.nlevels > 1 and any(map(THOUSANDS.fullmatch, distinct)):  # files may differ in their marks
            return pd.concat({file: self._of_file(file).number(column) for file in self.frame.index.unique(0)})
        numbers, unclear = to_numbers(distinct.tolist(), self._has_decimal_commas)
        values = pd.Series(np.append(numbers, math.nan)[codes], index=text.index)
        self.refuse((codes >= 0) & ~np.isfinite(values), column, "not a number")
        if unclear:
            self.refuse(text.isin(unclear), column, UNCLEAR_MARK)
        return values

    def whole_number(self, column: str) -> pd.Series:
        values = self.number(column)
        thousands = self._read(column, lambda cell: cell if THOUSANDS.fullmatch(cell.strip()) else None)
        self.refuse(thousands.notna(), column, "which may be a decimal or a thousand; save it without separators")
        self.refuse((values % 1 != 0) | (values.abs() >= 1e15), column, "not a whole number of at most 15 digits")
        return values.astype("int64")

    def _of_file(self, file: Path) -> "Cells":
        frame = self.frame.loc[file]
        frame.attrs = self.frame.attrs.get("files", {}).get(file, {})
        return Cells(frame, file, self.required)

    def _filled(self, column: str, values: pd.Series) -> pd.Series:
        if column in self.required:
            self.refuse(values.isna(), column, "but every row needs one")
        return values

    def _words(self, column: str, synonyms: Mapping[str, str]) -> pd.Series:
        """The cells in lower case, with `NA`, `null` and the like as missing. Not for columns that hold names."""
        meanings = {**dict.fromkeys(MISSING), **synonyms}
        return self._read(column, lambda cell: meanings.get(word := trimmed(cell).lower(), word))

    def _read(self, column: str, change: Callable[[str], str | None]) -> pd.Series:
        if column not in self.frame:
            return pd.Series(math.nan, index=self.frame.index, dtype=TEXT)
        return each_text(self.frame[column], change)

    def _refuse_codes(self, values: pd.Series, wrong: pd.Series, column: str, cause: str) -> None:
        if wrong.any():
            codes = self._read(column, trimmed)[wrong.to_numpy()].fillna("").unique().tolist()
            hint = value_hint(column, codes, values[~wrong].dropna().unique().tolist())
            self.refuse(wrong, column, f"{cause}. {hint}")

    def _has_decimal_commas(self) -> bool:
        """Whether the file has semicolons between its cells, or any column of numbers with a clear decimal comma.

        With commas between the cells such a column proves nothing, since 1,2 is then as likely to be a list.
        """
        if (delimiter := self.frame.attrs.get("delimiter")) in (";", ","):
            return delimiter == ";"
        columns = (as_text(self.frame[name]).dropna().unique() for name in self.frame.select_dtypes(exclude="number"))
        numbers = (cell for cells in columns if all(map(is_number, cells)) for cell in cells)
        return any("," in cell and NUMBER.fullmatch(cell) and not THOUSANDS.fullmatch(cell) for cell in numbers)
