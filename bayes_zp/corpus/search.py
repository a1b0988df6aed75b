"""Finds the corpus files in the files and folders that the user names, and says which files were passed over."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.readers.corefud.conllu import CONLLU_PLUS
from bayes_zp.corpus.readers.formats import READERS
from bayes_zp.corpus.readers.marked.reader import is_prose, unmarked
from bayes_zp.corpus.readers.options import ReadOptions
from bayes_zp.errors import InputError
from bayes_zp.files import read_text
from bayes_zp.outputs import WORKBOOKS, written_by_us

MOST_NAMED = 10
# Formats that are easily taken for one of ours, by how their suffix ends.
NOT_CORPORA = {
    "_conll": "CoNLL-2012 files have lost the zero pronouns (*pro*); read OntoNotes' own .coref and .parse files",
    ".zh": "GuoFeng links no pronoun to a referent, so it only serves for recovery: give it to zpr2 with --recovery",
    ".csrl": "these semantic roles have no mentions; they only train resolution: give them to zpr2 with --resolution",
    ".conllup": CONLLU_PLUS,
    ".eaf": "this is an ELAN file; for Multi-CAST, read the .tsv file of the same text, and for your own "
    "annotation, export a table with the columns document, sentence, referent and form",
} | dict.fromkeys((".rds", ".rda", ".rdata", ".sav", ".dta"), "this is a data file of R, SPSS or Stata; save it as CSV")
# A file with one of these suffixes may hold data, so it is named if it is not read. Others are only counted.
OTHER_DATA = (*NOT_CORPORA, *WORKBOOKS, ".tab", ".dat", ".conll")
NO_DATA = ("readme", "license", "licence", "requirements")


class CorpusFiles(NamedTuple):
    format: str
    paths: list[Path]
    others: list[Path]
    """The other files in the folders that were searched."""


def find_files(places: list[Path], format: str | None, options: ReadOptions) -> CorpusFiles:
    """The one format of these files and folders, and its files, each once."""
    found: dict[str, list[Path]] = {}
    others: list[Path] = []
    for place in places:
        if not place.is_dir():
            found.setdefault(format or _kind(place, options) or _fallback(place, options), []).append(place)
            continue
        kinds = {path: _kind(path, options) for path in _files_in(place)}
        if format == "tokens":
            kinds = {path: format if kind == "table" else kind for path, kind in kinds.items()}
        wanted = _wanted(set(kinds.values()), format)
        if not wanted:
            if not format and (
                prose := [path for path in kinds if path.stem.lower() not in NO_DATA and is_prose(path, options)]
            ):
                raise unmarked(prose[0])
            cause = f"no {format or 'corpus'} files in this folder"
            raise InputError(". ".join([cause, *_unread_notes(list(kinds), options.encoding)]), place)
        for path, kind in kinds.items():
            (found.setdefault(kind, []) if kind in wanted else others).append(path)

    if relative := next((kind for kind in found if kind in NOT_CORPORA), None):
        raise InputError(NOT_CORPORA[relative], found[relative][0])
    (kind, paths), *rest = found.items()
    if rest:
        raise InputError(f"this is {rest[0][0]} but {paths[0]} is {kind}; read one format at a time", rest[0][1][0])
    return CorpusFiles(kind, list({path.resolve(): path for path in paths}.values()), others)


def with_unread(corpus: Corpus, others: list[Path], encoding: str) -> Corpus:
    """The corpus with a count of the files in `others` that it did not use, and notes on those that may hold data."""
    used = {path.resolve() for path in corpus.files} if others else set()
    if not (unread := [path for path in dict.fromkeys(others) if path.resolve() not in used]):
        return corpus
    left_out = {**corpus.left_out, "a file in the folder that was not read": len(unread)}
    # A table in another encoding was probably meant as input. We write only UTF-8, so it is no earlier output.
    files = (*corpus.files, *(path for path in unread if _encoding_error(path, "utf-8")))
    return replace(corpus, files=files, left_out=left_out, notes=(*corpus.notes, *_unread_notes(unread, encoding)))


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        # Editors, Excel and macOS leave such files beside the real ones.
        hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.relative_to(folder).parts)
        if not hidden and path.is_file() and not written_by_us(path):
            yield path


def _kind(path: Path, options: ReadOptions) -> str:
    """The name of the file's reader, or its key in `NOT_CORPORA`, or nothing."""
    suffix = path.suffix.lower()
    if ending := next((ending for ending in NOT_CORPORA if suffix.endswith(ending)), None):
        return ending
    fitting = (name for name, reader in READERS.items() if suffix in reader.suffixes)
    return next((name for name in fitting if READERS[name].recognises(path, options)), "")


def _fallback(path: Path, options: ReadOptions) -> str:
    """The reader that can best say what is wrong with a file that none recognises."""
    return "marked" if is_prose(path, options) else "table"


def _wanted(kinds: set[str], format: str | None) -> set[str]:
    """Which kinds of file to take from a folder. Tables beside a corpus are its metadata, or were written from it."""
    preferences = [{format}] if format else [READERS.keys() - {"table"}, {"table"}, set(NOT_CORPORA)]
    return next((kinds & each for each in preferences if kinds & each), set())


def _unread_notes(paths: list[Path], encoding: str) -> list[str]:
    suffixes = (*OTHER_DATA, *(suffix for reader in READERS.values() for suffix in reader.suffixes))
    paths = [path for path in paths if path.suffix.lower().endswith(suffixes) and path.stem.lower() not in NO_DATA]
    # A file in another encoding cannot show its columns, so that is named as the cause.
    errors = dict(islice(((path, error) for path in paths if (error := _encoding_error(path, encoding))), MOST_NAMED))
    notes = [f"Not read: {error}" for error in errors.values()]
    if rest := [str(path) for path in paths if path not in errors]:
        more = f" and {len(rest) - MOST_NAMED:,} more" if len(rest) > MOST_NAMED else ""
        notes.append(f"Not read: {', '.join(rest[:MOST_NAMED])}{more}. To see why, read the file by itself.")
    return notes


def _encoding_error(path: Path, encoding: str) -> InputError | None:
    try:
        if path.suffix.lower() in (".txt", ".tsv", ".csv"):
            read_text(path, encoding)
    except InputError as error:
        return error
    return None
