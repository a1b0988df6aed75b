"""`--value`: turns the codes of a user's table into ours."""

from collections.abc import Mapping, Sequence

import pandas as pd

from bayes_zp.corpus.cells import TRUTH, each_text, trimmed
from bayes_zp.corpus.hints import option
from bayes_zp.corpus.readers.options import ReadOptions
from bayes_zp.corpus.table import FORMS, ROLES, TRUTH_COLUMNS, ZERO_SPELLINGS
from bayes_zp.errors import InputError

# The columns that take a fixed set of words. They are read in any letter case, and so are their codes.
WORDS = {"form": FORMS, "role": ROLES} | dict.fromkeys(("participant", "choice", *TRUTH_COLUMNS), ("true", "false"))


def with_our_codes(frame: pd.DataFrame, options: ReadOptions, notes: list[str]) -> pd.DataFrame:
    """The table with each code replaced once. An empty code stands for empty cells, on either side."""
    by_column: dict[str, dict[str, str]] = {}
    for given, codes in options.values.items():
        for code, meaning in codes.items():
            column, yours = _column_and_code(f"{given}:{code}", list(frame), options.columns)
            ours = trimmed(meaning)
            _require_our_word(column, yours, ours)
            if by_column.setdefault(column, {}).setdefault(yours, ours) != ours:
                raise InputError(f"--value gives {column} {yours!r} two meanings; keep one")
    return frame.assign(**{column: _recoded(frame[column], codes, notes) for column, codes in by_column.items()})


def _column_and_code(pair: str, columns: list[str], renamed: Mapping[str, Sequence[str]]) -> tuple[str, str]:
    """Split COLUMN:CODE after the longest name of a column, since both parts may hold a colon.

    A column that `--column` renamed answers to the user's name too.
    """
    names = {theirs.casefold(): ours for ours, each in renamed.items() for theirs in each}
    names |= {column.casefold(): column for column in columns}
    for at in reversed([at for at, character in enumerate(pair) if character == ":"]):
        if column := names.get(trimmed(pair[:at]).casefold()):
            return column, trimmed(pair[at + 1 :])
    raise InputError(f"--value {pair}: no column {pair.partition(':')[0]}; the columns are {', '.join(columns)}")


def _require_our_word(column: str, yours: str, ours: str) -> None:
    words = WORDS.get(column, ())
    synonyms = TRUTH if "true" in words else ZERO_SPELLINGS if column == "form" else {}
    if words and ours and ours.lower() not in (*words, *synonyms):
        example = f"{column}:{ours}={yours}" if yours.lower() in words else f"{column}:{yours}={words[-1]}"
        raise InputError(
            f"--value {column}:{yours}={ours}: write your code first, and second one of {', '.join(words)}, "
            f"as in {option('--value', example)}"
        )


def _recoded(values: pd.Series, codes: dict[str, str], notes: list[str]) -> pd.Series:
    """A code that matches exactly comes first, so that `pro` and `PRO` can be given different meanings."""
    any_case = {code.casefold(): code for code in reversed(codes)} if values.name in WORDS else {}
    used = set()

    def meaning(cell: str) -> str:
        spellings = (cell, cell.removesuffix(".0"), any_case.get(cell.casefold()))
        if (code := next((each for each in spellings if each in codes), None)) is None:
            return cell
        used.add(code)
        return codes[code]

    recoded = each_text(each_text(values, trimmed).fillna(""), meaning)
    notes += [
        f"--value changed nothing for {values.name} {code!r}, which no row has." for code in codes if code not in used
    ]
    return recoded
