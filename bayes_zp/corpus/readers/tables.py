"""Tables of mentions or tokens that users bring, with their own names for the columns and their own codes."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path

import pandas as pd

from bayes_zp.corpus.cells import REQUIRED, TRUTH, Cells, as_text, each_text, folded, is_number, trimmed
from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.hints import likely_column, option
from bayes_zp.corpus.readers.common import ReadOptions
from bayes_zp.corpus.readers.spreadsheet import FileOrFrame, first_rows, read_cells, source_of
from bayes_zp.corpus.table import DERIVED, KNOWN, OPEN_FORM, ROLES, WORDS, ZERO_SPELLINGS, mention_table, token_table
from bayes_zp.errors import InputError

# A table with all the columns of either set was written from such a corpus, so its column `sentence` counts clauses.
WRITTEN_FROM_MARKED = {"no_choice", "person", "genre", "draft"}
WRITTEN_FROM_MULTICAST = {"animacy", "function", "clause_type", "direct_speech", "bound", "no_choice"}
READ_AS_TOKENS = (
    "With no column referent, this is read as a token table, and its model is a logistic regression. If it does "
    "have referent chains, name its columns document, sentence and referent with --column."
)
NO_VALUE = "have no value for it"
# For each column that has a default: what its absence means, and a test of whether a value could be one of its own.
DEFAULTS = {
    "role": ("have no role", ROLES.__contains__),
    "participant": ("count as third person", TRUTH.__contains__),
    "choice": ("count as choices", TRUTH.__contains__),
    "length": ("count as one word long, or none for a zero", is_number),
    "position": ("stand at their sentence", is_number),
    "split": ("are in no given split", ("train", "dev", "development", "validation", "test").__contains__),
}

Tables = dict[Path | str, pd.DataFrame]


def is_table(path: Path, options: ReadOptions) -> bool:
    """A .txt or .xlsm file is often something else, so it counts only if it has the required columns."""
    if path.suffix.lower() not in (".txt", ".xlsm"):
        return True
    return any(all(row & options.spellings(name) for name in REQUIRED) for row in first_rows(path, options.encoding))


def read_tables(given: list[FileOrFrame], options: ReadOptions, tokens: bool = False) -> Corpus:
    """The rows of all the tables as one corpus. A document must lie within one table."""
    tables = read_with_our_names(given, options, KNOWN)
    if not options.open_forms and (tokens or all(map(_holds_tokens, tables.values()))):
        return _tokens(tables, options, [] if tokens else [READ_AS_TOKENS])
    return _mentions(tables, options)


def _mentions(tables: Tables, options: ReadOptions) -> Corpus:
    if options.open_forms:
        tables = {source: frame if "form" in frame else frame.assign(form=None) for source, frame in tables.items()}
    source, notes = next(iter(tables)), _check_columns(tables)
    frame = with_our_codes(_joined(tables), options, notes)
    mentions = mention_table(_with_open_forms(frame) if options.open_forms else frame, source, notes)
    Cells(frame, source).refuse_lookalikes("document")
    notes += [note for column in ("referent", "speaker", "genre") for note in _lookalikes(mentions, column)]
    if _participant_goes_by_document(mentions):
        notes.append(
            "In each document, participant is true for all mentions or for none. It should mark first and second "
            "person; if yours holds speakers' ids, give --column speaker=participant instead."
        )
    if (mentions["referent"] == "NA").any():
        notes.append("The referent NA is read as a name, not as a missing value.")
    unit = "clause" if set(frame) >= WRITTEN_FROM_MULTICAST or set(frame) >= WRITTEN_FROM_MARKED else "sentence"
    return Corpus(mentions, notes=tuple(notes), unit=unit)


def _tokens(tables: Tables, options: ReadOptions, notes: list[str]) -> Corpus:
    for source, frame in tables.items():
        require_columns(frame, source, ["form"], "A table of mentions also needs document, sentence and referent. ")
    frame = with_our_codes(_joined(tables), options, notes)
    notes += [note for name in frame for note in _partly_absent(tables, name)]
    tokens = token_table(frame, next(iter(tables)), notes)
    return Corpus(tokens, notes=tuple(notes), has_chains=False)


def _joined(tables: Tables) -> pd.DataFrame:
    if len(tables) == 1:
        return next(iter(tables.values()))
    homes: dict[str, Path | str] = {}
    for path, frame in tables.items():
        for line, document in frame.get("document", pd.Series()).dropna().drop_duplicates().items():
            if homes.setdefault(document, path) != path:
                cause = f"{homes[document]} has a document {document} too; rename one, or join the files"
                raise InputError(cause, path, line)
    # Empty columns are put back after joining, since pandas 2 warns about their type.
    joined = pd.concat({path: frame.dropna(axis=1, how="all") for path, frame in tables.items()})
    joined = joined.reindex(columns=list(dict.fromkeys(name for frame in tables.values() for name in frame)))
    joined.attrs = {"files": {path: frame.attrs for path, frame in tables.items()}}
    return joined


def _with_open_forms(frame: pd.DataFrame) -> pd.DataFrame:
    """An empty form stands in as overt. All else that tells what it was, such as its length, is forgotten."""
    forms = each_text(frame["form"], trimmed)
    is_open = forms.isna() | forms.str.lower().isin(["?", "na", "n/a", "nan"])
    lengths = {"length": as_text(frame["length"]).mask(is_open)} if "length" in frame else {}
    frame = frame.assign(form=forms.mask(is_open, "overt"), **lengths, **{OPEN_FORM: is_open})
    return frame.drop(columns=list(DERIVED), errors="ignore")


def _participant_goes_by_document(mentions: pd.DataFrame) -> bool:
    """Speakers who are numbered 0 and 1 would otherwise pass for false and true."""
    participant = mentions["participant"]
    alike = participant.groupby(mentions["document"]).nunique().max() == 1
    return bool(alike and mentions.loc[participant, "referent"].nunique() > 1)


def _lookalikes(mentions: pd.DataFrame, column: str) -> list[str]:
    """A note on the first two labels that look alike. They are not refused, since `a` and `A` may be two referents."""
    labels = mentions[column].dropna().unique() if column in mentions else []
    if len(labels) == len(set(map(folded, labels))):
        return []
    scope = ["document"] if column == "referent" else []
    seen: dict[tuple[str, ...], str] = {}
    for *document, label in mentions[[*scope, column]].drop_duplicates().dropna().to_numpy().tolist():
        other = seen.setdefault((*document, folded(label)), label)
        if other != label:
            return [f"{column} {other!r} and {label!r} look alike but count as two; spell them alike if they are one."]
    return []


def read_with_our_names(
    given: list[FileOrFrame], options: ReadOptions, known: Sequence[str], wanted: Sequence[str] = ()
) -> Tables:
    """The tables' cells after `--column`, which may give a column any of the `known` names.

    Each of its names applies in the tables that have it, and one table at least must have it. `wanted` are further
    columns to look for, in any letter case.
    """
    pairs = [(ours, theirs) for ours, names in options.columns.items() for theirs in names]
    names = [*(theirs for _, theirs in pairs), *wanted, *known]
    tables = {source_of(table): read_cells(table, options.encoding, names) for table in given}
    present = {name.casefold() for frame in tables.values() for name in frame}
    for ours, theirs in pairs:
        if ours not in known:
            swapped = f"{theirs.lower()}={ours}" if theirs.lower() in known else "referent=entity"
            raise InputError(
                f"--column {ours}={theirs}: write our name first and yours second, as in {option('--column', swapped)}"
            )
        if theirs.casefold() not in present:
            source, frame = next(iter(tables.items()))
            raise _error(f"no column {theirs}; the columns are {', '.join(frame)}", source, frame)
    return {source: _renamed(frame, pairs, source) for source, frame in tables.items()}


def _renamed(frame: pd.DataFrame, pairs: list[tuple[str, str]], source: Path | str) -> pd.DataFrame:
    """If the table already has another column with one of our names, that column gets `_original` added."""
    spelt = {name.casefold(): name for name in frame}
    taken: dict[str, str] = {}
    for ours, name in pairs:
        if (theirs := spelt.get(name.casefold())) and taken.setdefault(ours, theirs) != theirs:
            raise _error(f"--column gives both {taken[ours]} and {theirs} as {ours}; keep one", source, frame)
    kept = frame.drop(columns=list(taken.values())).rename(columns={ours: f"{ours}_original" for ours in taken})
    return kept.assign(**{ours: frame[theirs] for ours, theirs in taken.items()})


def _check_columns(tables: Tables) -> list[str]:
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
        notes += _partly_absent(tables, name, DEFAULTS[name][0] if name in DEFAULTS else NO_VALUE)
    if "role" not in everywhere and (likely := likely_column("role", everywhere)):
        notes.append(f"There is no column role. If {likely} holds it, give {option('--column', f'role={likely}')}")
    return notes


def _partly_absent(tables: Tables, name: str, effect: str = NO_VALUE) -> list[str]:
    """A note if only some of the tables have this column."""
    holders, lacking = ([source for source, frame in tables.items() if (name in frame) == has] for has in (True, False))
    if not (holders and lacking) or name == "id":
        return []
    files = ", ".join(map(str, lacking[:3])) + (f" and {len(lacking) - 3} more" if len(lacking) > 3 else "")
    return [f"The column {name} is in {holders[0]} but not in {files}, whose mentions {effect}."]


def require_columns(frame: pd.DataFrame, source: Path | str, required: Sequence[str], advice: str = "") -> None:
    if missing := [name for name in required if name not in frame]:
        cause = (
            f"no column {', '.join(missing)}; the columns are {', '.join(frame)[:300]}. {advice}"
            f"If yours has another name, give it with --column {missing[0]}=NAME"
        )
        guesses = {name: _misspelling(name, frame) or likely_column(name, frame) for name in missing}
        example = " ".join(option("--column", f"{name}={guess}") for name, guess in guesses.items() if guess)
        raise _error(f"{cause}, for example {example}" if example else cause, source, frame)


def _holds_tokens(frame: pd.DataFrame) -> bool:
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
