"""Mention tables that users bring, as files or as a DataFrame."""

from pathlib import Path

import pandas as pd

from bayes_zp.corpus.antecedents import DERIVED
from bayes_zp.corpus.cells import REQUIRED, Cells, as_text, each_text, folded, trimmed
from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.readers.options import ReadOptions
from bayes_zp.corpus.readers.tabular.codes import with_our_codes
from bayes_zp.corpus.readers.tabular.columns import (
    Tables,
    check_columns,
    holds_tokens,
    partly_absent,
    require_columns,
    with_our_names,
)
from bayes_zp.corpus.readers.tabular.spreadsheet import DATAFRAME, first_rows, frame_cells, read_coded
from bayes_zp.corpus.table import KNOWN, OPEN_FORM, mention_table, token_table
from bayes_zp.errors import InputError

# A table with all the columns of either set was written from such a corpus, so its column `sentence` counts clauses.
WRITTEN_FROM_MARKED = {"no_choice", "person", "genre", "draft"}
WRITTEN_FROM_MULTICAST = {"animacy", "function", "clause_type", "direct_speech", "bound", "no_choice"}
READ_AS_TOKENS = (
    "With no column referent, this is read as a token table, and its model is a logistic regression. If it does "
    "have referent chains, name its columns document, sentence and referent with --column."
)


def is_table(source: Path | pd.DataFrame, options: ReadOptions) -> bool:
    """A .txt or .xlsm file is often something else, so it counts only if it has the required columns."""
    if isinstance(source, pd.DataFrame) or source.suffix.lower() not in (".txt", ".xlsm"):
        return True
    spellings = [{name, *map(str.casefold, options.columns.get(name, ()))} for name in REQUIRED]
    return any(all(row & names for names in spellings) for row in first_rows(source, options.encoding))


def read_tables(paths: list[Path], options: ReadOptions, tokens: bool = False) -> Corpus:
    """The rows of all the files as one corpus. A document must lie within one file."""
    return _corpus({path: read_coded(path, options.encoding, _names(options)) for path in paths}, options, tokens)


def read_table_frame(frame: pd.DataFrame, options: ReadOptions, tokens: bool = False) -> Corpus:
    return _corpus({DATAFRAME: frame_cells(frame, _names(options))}, options, tokens)


def _names(options: ReadOptions) -> list[str]:
    return [*(name for names in options.columns.values() for name in names), *KNOWN]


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


def _corpus(tables: Tables, options: ReadOptions, tokens: bool) -> Corpus:
    tables = with_our_names(tables, options.columns)
    if not options.open_forms and (tokens or all(map(holds_tokens, tables.values()))):
        return _tokens(tables, options, [] if tokens else [READ_AS_TOKENS])
    if options.open_forms:
        tables = {source: frame if "form" in frame else frame.assign(form=None) for source, frame in tables.items()}
    source, notes = next(iter(tables)), check_columns(tables)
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
    notes += [note for name in frame for note in partly_absent(tables, name)]
    tokens = token_table(frame, next(iter(tables)), notes)
    return Corpus(tokens, notes=tuple(notes), has_chains=False)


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
    changes = participant.ne(participant.shift()).to_numpy().nonzero()[0][1:]
    documents = mentions["document"]
    if not participant.any() or (documents.iloc[changes].to_numpy() == documents.iloc[changes - 1].to_numpy()).any():
        return False
    return bool(mentions.loc[participant, "referent"].nunique() > 1)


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
