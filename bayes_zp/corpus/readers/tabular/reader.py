"""Mention tables that users bring, as files or as a DataFrame."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from bayes_zp.corpus.cells import Cells, folded
from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.readers.options import ReadOptions
from bayes_zp.corpus.readers.tabular.spreadsheet import column_names, read_coded
from bayes_zp.corpus.table import KNOWN, mention_table, require_columns
from bayes_zp.errors import InputError


def read_tables(paths: list[Path], options: ReadOptions) -> Corpus:
    """The rows of all the files as one corpus. A document must lie within one file."""
    frames, homes, columns = {}, dict[str, Path](), options.columns
    for path in paths:
        frames[path] = frame = _renamed(read_coded(path, options.encoding, [*columns.values(), *KNOWN]), columns, path)
        require_columns(frame, path)
        for line, document in frame["document"].dropna().drop_duplicates().items():
            if homes.setdefault(document, path) != path:
                raise InputError(
                    f"{homes[document]} has a document {document} too; rename one, or join the files", path, line
                )
    return _corpus(frame if len(paths) == 1 else pd.concat(frames), paths[0])


def read_frame(frame: pd.DataFrame, columns: Mapping[str, str]) -> Corpus:
    source = "the DataFrame"
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    names = column_names(frame.columns, [*columns.values(), *KNOWN], source)
    frame = frame.set_axis(names, axis=1).set_axis(range(1, len(frame) + 1)).drop(columns="", errors="ignore")
    return _corpus(_renamed(frame.dropna(how="all"), columns, source), source)


def _renamed(frame: pd.DataFrame, columns: Mapping[str, str], source: Path | str) -> pd.DataFrame:
    """Give the user's columns our names. If another of their columns has such a name, it gets `_original` added."""
    spelt = {name.casefold(): name for name in frame}
    for ours, theirs in columns.items():
        if ours not in KNOWN:
            raise InputError(
                f"--column {ours}={theirs}: write the table's name first and yours second, as in referent=entity"
            )
        if theirs.casefold() not in spelt:
            raise InputError(
                f"no column {theirs}; the columns are {', '.join(frame)}", source, frame.attrs.get("header_line")
            )
    taken = {ours: frame[spelt[theirs.casefold()]] for ours, theirs in columns.items()}
    kept = frame.drop(columns=[spelt[theirs.casefold()] for theirs in columns.values()])
    return kept.rename(columns={ours: f"{ours}_original" for ours in columns}).assign(**taken)


def _corpus(frame: pd.DataFrame, source: Path | str) -> Corpus:
    mentions = mention_table(frame, source)
    Cells(frame, source).refuse_lookalikes("document")
    notes = [note for column in ("referent", "speaker", "genre") for note in _lookalikes(mentions, column)]
    if (mentions["referent"] == "NA").any():
        notes.append("The referent NA is read as a name, not as a missing value.")
    if "distance" in frame and "previous_form" not in frame:
        notes.append("The table's own distance is replaced by one counted from its sentences; rename it to keep it.")
    return Corpus(mentions, notes=tuple(notes))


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
