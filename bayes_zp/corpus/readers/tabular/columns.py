"""The columns of users' tables: gives them our names, and finds those that are absent or misspelt."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path

import pandas as pd

from bayes_zp.corpus.antecedents import DERIVED
from bayes_zp.corpus.cells import REQUIRED, TRUTH, as_text, trimmed
from bayes_zp.corpus.hints import likely_column, option
from bayes_zp.corpus.numerals import is_number
from bayes_zp.corpus.table import KNOWN, ROLES
from bayes_zp.errors import InputError

Tables = dict[Path | str, pd.DataFrame]

# For each column that has a default: what its absence means, and a test of whether a value could be one of its own.
DEFAULTS = {
    "role": ("have no role", ROLES.__contains__),
    "participant": ("count as third person", TRUTH.__contains__),
    "choice": ("count as choices", TRUTH.__contains__),
    "length": ("count as one word long, or none for a zero", is_number),
    "position": ("stand at their sentence", is_number),
    "split": ("are in no given split", ("train", "dev", "development", "validation", "test").__contains__),
}


def with_our_names(tables: Tables, columns: Mapping[str, Sequence[str]], known: Sequence[str] = KNOWN) -> Tables:
    """Apply `--column`. Each name applies in the tables that have it, and one table at least must have it."""
    present = {name.casefold() for frame in tables.values() for name in frame}
    for ours, theirs in ((ours, theirs) for ours, names in columns.items() for theirs in names):
        if ours not in known:
            swapped = f"{theirs.lower()}={ours}" if theirs.lower() in known else "referent=entity"
            raise InputError(
                f"--column {ours}={theirs}: write our name first and yours second, as in {option('--column', swapped)}"
            )
        if theirs.casefold() not in present:
            source, frame = next(iter(tables.items()))
            raise _error(f"no column {theirs}; the columns are {', '.join(frame)}", source, frame)
    return {source: _renamed(frame, columns, source) for source, frame in tables.items()}


def _renamed(frame: pd.DataFrame, columns: Mapping[str, Sequence[str]], source: Path | str) -> pd.DataFrame:
    """If the table already has another column with one of our names, that column gets `_original` added."""
    spelt = {name.casefold(): name for name in frame}
    taken: dict[str, str] = {}
    for ours, names in columns.items():
        for theirs in (spelt[name.casefold()] for name in names if name.casefold() in spelt):
            if taken.setdefault(ours, theirs) != theirs:
                raise _error(f"--column gives both {taken[ours]} and {theirs} as {ours}; keep one", source, frame)
    kept = frame.drop(columns=list(taken.values())).rename(columns={ours: f"{ours}_original" for ours in taken})
    return kept.assign(**{ours: frame[theirs] for ours, theirs in taken.items()})


def check_columns(tables: Tables) -> list[str]:
    """Refuse a column that is required and absent, or clearly misspelt. Returns notes on the doubtful cases."""
    notes = []
    for source, frame in tables.items():
        require_columns(frame, source, REQUIRED, "A table with no referent chains needs --format tokens. ")
    everywhere = dict.fromkeys(name for frame in tables.values() for name in frame if name not in DERIVED)
    for name in dict.fromkeys([*DEFAULTS, *everywhere]):
        lacking = [source for source, frame in tables.items() if name not in frame]
        holder = next((source for source, frame in tables.items() if name in frame), None)
        for source in lacking:
            notes += _check_spelling(name, tables[source], source, tables[holder] if holder else pd.DataFrame())
        notes += partly_absent(tables, name, DEFAULTS[name][0] if name in DEFAULTS else None)
    if "role" not in everywhere and (likely := likely_column("role", everywhere)):
        notes.append(f"There is no column role. If {likely} holds it, give {option('--column', f'role={likely}')}")
    return notes


def partly_absent(tables: Tables, name: str, effect: str | None = None) -> list[str]:
    """A note if only some of the tables have this column."""
    holders, lacking = ([source for source, frame in tables.items() if (name in frame) == has] for has in (True, False))
    if not (holders and lacking) or name == "id":
        return []
    files = ", ".join(map(str, lacking[:3])) + (f" and {len(lacking) - 3} more" if len(lacking) > 3 else "")
    return [
        f"The column {name} is in {holders[0]} but not in {files}, whose mentions {effect or 'have no value for it'}."
    ]


def require_columns(frame: pd.DataFrame, source: Path | str, required: Sequence[str], advice: str = "") -> None:
    if missing := [name for name in required if name not in frame]:
        cause = (
            f"no column {', '.join(missing)}; the columns are {', '.join(frame)[:300]}. {advice}"
            f"If yours has another name, give it with --column {missing[0]}=NAME"
        )
        guesses = {name: _misspelling(name, frame) or likely_column(name, frame) for name in missing}
        example = " ".join(option("--column", f"{name}={guess}") for name, guess in guesses.items() if guess)
        raise _error(f"{cause}, for example {example}" if example else cause, source, frame)


def holds_tokens(frame: pd.DataFrame) -> bool:
    """Whether it shows no sign of referent chains. A table that has chains under other names must not pass for one."""

    def has(name: str) -> bool:
        return bool(name in frame or _misspelling(name, frame))

    return not (has("referent") or likely_column("referent", frame) or (has("document") and has("sentence")))


def _check_spelling(name: str, frame: pd.DataFrame, source: Path | str, other: pd.DataFrame) -> list[str]:
    """`frame` lacks the column `name`. `other` is another table that has it, or is empty.

    A near name is refused if it takes the place of the other table's column, or holds the right kind of values.
    """
    if name not in KNOWN or not (typo := _misspelling(name, frame.columns.difference(other.columns))):
        return []
    cause = f"there is a column {typo} but no column {name}. If that is what it is, correct it or give"
    hint = option("--column", f"{name}={typo}")
    values = [trimmed(value).lower() for value in as_text(frame[typo]).dropna().unique()]
    if name in other or (values and all(DEFAULTS[name][1](value) for value in values if value != "na")):
        raise _error(f"{cause} {hint} (if not, rename it)", source, frame)
    return [f"{source}: {cause} {hint}"]


def _misspelling(name: str, columns: Iterable[str]) -> str | None:
    """The column whose name differs from ours by a slip: a letter or two added, left out, changed or swapped."""
    for column in columns:
        typed = column.casefold()
        if column in KNOWN or len(name) < 4 or abs(len(typed) - len(name)) > 2:
            continue
        one_changed = len(typed) == len(name) and sum(a != b for a, b in zip(typed, name, strict=True)) == 1
        if one_changed or sorted(typed) == sorted(name) or SequenceMatcher(None, typed, name).ratio() > 0.8:
            return column
    return None


def _error(cause: str, source: Path | str, frame: pd.DataFrame) -> InputError:
    return InputError(cause, source, frame.attrs.get("header_line"))
