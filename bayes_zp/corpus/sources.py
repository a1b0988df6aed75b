"""`read`: finds the files that the user names, and gives them to the reader of their format."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.downloads import catalogue, data_folder, names_under
from bayes_zp.corpus.readers.common import ReadOptions
from bayes_zp.corpus.readers.conllu import CONLLU_PLUS
from bayes_zp.corpus.readers.corefud import read_corefud
from bayes_zp.corpus.readers.marked import is_marked, is_prose, read_marked, unmarked
from bayes_zp.corpus.readers.multicast import is_multicast, read_multicast
from bayes_zp.corpus.readers.ontonotes import ONTONOTES_SUFFIXES, read_ontonotes
from bayes_zp.corpus.readers.spreadsheet import source_of
from bayes_zp.corpus.readers.tables import is_table, read_tables
from bayes_zp.corpus.table import OPEN_FORM
from bayes_zp.errors import InputError, counted, require_known
from bayes_zp.files import read_text
from bayes_zp.outputs import WORKBOOKS, written_by_us

Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame
CorpusLike: TypeAlias = Corpus | Source


class Reader(NamedTuple):
    """One format that `read` takes."""

    suffixes: tuple[str, ...]
    read: Callable[[list[Any], ReadOptions], Corpus]
    """Reads a list of files or, for the `FRAME_FORMATS`, of one DataFrame."""
    takes: tuple[str, ...] = ()
    """The fields of `ReadOptions` that it uses besides `encoding`. The others are refused."""
    recognises: Callable[[Path, ReadOptions], bool] = lambda path, options: True
    """Whether a file is in this format, for formats that share a suffix."""


TABLES = (".tsv", ".csv", ".txt", ".xlsx", ".xlsm")
# By the name that `--format` takes. A file belongs to the first reader that has its suffix and recognises it.
READERS = {
    "ontonotes": Reader(ONTONOTES_SUFFIXES, read_ontonotes, takes=("split_ids", "skip_damaged")),
    "corefud": Reader((".conllu",), read_corefud),
    "marked": Reader((".marked", ".txt"), read_marked, recognises=is_marked),
    "multicast": Reader(TABLES, read_multicast, recognises=is_multicast),
    "table": Reader(TABLES, read_tables, ("columns", "values"), recognises=is_table),
    # The reader above finds most token tables by itself. This one is for those with a column such as `referent`.
    "tokens": Reader((), partial(read_tables, tokens=True), ("columns", "values")),
}
FRAME_FORMATS = ("multicast", "table", "tokens")
SAMPLE = Path(__file__).parent / "sample"
FLAGS = {"columns": "--column", "values": "--value", "split_ids": "--split-ids", "skip_damaged": "--skip-damaged"}
# These notes go by the column `language`, so a table that was written from such a corpus gets them too.
NOTES = {
    "bora": "Bora marks a zero only where the verb has no person marker, so its drop rate is not comparable "
    "with that of other languages.",
    "sample": "The sample is model-written and model-labelled. It shows the tool and is no evidence about Chinese.",
}
DRAFTS = (
    "This is a draft: a model marked {:,} of its {}, and nobody has checked the marks. The model chose each zero's "
    "referent partly by its salience, which may flatter an account of salience. "
    "Correct the draft, then delete its first line."
)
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


def read(
    source: Source,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    columns: Mapping[str, str | Sequence[str]] | None = None,
    values: Mapping[str, Mapping[Any, Any]] | None = None,
    split_ids: str | Path | None = None,
    skip_damaged: bool = False,
    open_forms: bool = False,
) -> Corpus:
    """Read a corpus into its table of mentions. docs/corpora.md describes each format.

    Args:
        source: A file, a folder or a list of them; `"sample"`; a downloaded name such as `"multicast/mandarin"`;
            or a DataFrame.
        format: The format's name, as `--format` takes it. Give it only where the files do not tell.
        encoding: The encoding of text files, such as `"gb18030"` or `"utf-16"`.
        columns: Your table's name for each of our columns, as in `{"referent": "entity"}`. Give a list of names
            where several files differ.
        values: What your table's codes mean, by column, as in `{"form": {"NP": "description"}}`. On either side,
            `None` stands for an empty cell.
        split_ids: For OntoNotes, the folder with the id lists of the standard splits.
        skip_damaged: For OntoNotes, leave out a document that cannot be read instead of stopping.
        open_forms: Let a table leave forms empty, for `Fit.choose` to fill in. Such a corpus cannot be fitted.

    Returns:
        The corpus. Its `notes` and `left_out` say what the reader did not use.

    Raises:
        InputError: The input cannot be read. The message names the file, the line and the cause.

    Example:
        >>> zp.read("sample")
        sample: 12 documents, 750 mentions, 691 choices, 245 of them zero
    """
    options = ReadOptions(encoding, columns, values, split_ids, skip_damaged, open_forms)
    if format:
        format = re.sub(r"[-_ ]", "", format.lower())
        require_known("format", format, READERS)
    if isinstance(source, pd.DataFrame):
        return _annotated(_read_frame(source, format, options), "table")
    if not (sources := [source] if isinstance(source, str | Path) else list(source)):
        raise InputError("no corpus was named")
    if sources == ["sample"]:  # the encoding may have been given for a file of scores
        options.encoding = "utf-8"
    try:
        places = [locate(each) for each in sources]
        format, paths, others = _find_files(places, format, options)
    except OSError as error:
        raise InputError(error.strerror or str(error), error.filename) from None
    _refuse_unused(options, format, places[0])
    corpus = READERS[format].read(paths, options)
    corpus = _with_unread(replace(corpus, files=tuple(dict.fromkeys([*paths, *corpus.files]))), others, encoding)
    names = [place.resolve().name if place.is_dir() else place.stem for place in places]
    return _annotated(corpus, ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more")


def as_corpus(given: CorpusLike, open_forms: bool = False) -> Corpus:
    """The corpus itself, or the result of reading a path or a DataFrame."""
    if isinstance(given, Corpus):
        if not open_forms and OPEN_FORM in given.mentions and given.mentions[OPEN_FORM].any():
            raise InputError("some of its forms are empty, so it only serves for `choose`", given.name)
        return given
    if not isinstance(given, str | Path | Sequence | pd.DataFrame):
        raise InputError(f"a corpus is a path, a DataFrame or the result of bayes_zp.read, not {type(given).__name__}")
    return read(given, open_forms=open_forms)


def locate(source: str | Path) -> Path:
    """The file or folder that a name stands for: the sample, a path, or a corpus in the data folder."""
    if source == "sample":
        return SAMPLE
    if source and (path := Path(source).expanduser()).exists():
        return path
    name = Path(source).as_posix().lower()
    if names_under(name):
        if any((data_folder() / name).glob("[!.]*")):
            return data_folder() / name
        raise InputError(f"not downloaded yet; run `bayes-zp fetch {name}`", source)
    if source and (data_folder() / source).exists():
        return data_folder() / source
    if name.startswith("multicast/"):
        require_known("corpus", name, catalogue())
    raise InputError("no such file, folder or downloaded corpus", source)


def _read_frame(frame: pd.DataFrame, format: str | None, options: ReadOptions) -> Corpus:
    format = format or ("multicast" if is_multicast(frame, options) else "table")
    if format not in FRAME_FORMATS:
        raise InputError(f"{format} is read from files; a DataFrame can be {' or '.join(FRAME_FORMATS)}")
    _refuse_unused(options, format, source_of(frame))
    return READERS[format].read([frame], options)


def _refuse_unused(options: ReadOptions, format: str, source: Path | str) -> None:
    for option, flag in FLAGS.items():
        if getattr(options, option) and option not in READERS[format].takes:
            takers = " and ".join(name for name, reader in READERS.items() if option in reader.takes)
            raise InputError(f"{flag} is for the format {takers}, and this is {format}", source)


def _annotated(corpus: Corpus, name: str) -> Corpus:
    """The corpus with its name, and with the notes that do not depend on its format."""
    languages = corpus.mentions["language"].unique() if "language" in corpus.mentions else ()
    notes = [*(NOTES[each] for each in languages if each in NOTES), *corpus.notes]
    if "draft" in corpus.mentions and (drafts := corpus.mentions["draft"].isin([True])).any():
        documents = corpus.mentions["document"]
        notes.insert(0, DRAFTS.format(documents[drafts].nunique(), counted(documents.nunique(), "document")))
    if corpus.has_chains and not (corpus.mentions["distance"] > 0).any():
        notes.append(
            f"No referent recurs in a later {corpus.unit}, so the data say nothing about decay. "
            "Check that a referent keeps one name throughout its document."
        )
    return replace(corpus, name=name, notes=tuple(notes))


def _find_files(places: list[Path], format: str | None, options: ReadOptions) -> tuple[str, list[Path], list[Path]]:
    """The one format of these files and folders, its files, each once, and the other files in the folders."""
    found: dict[str, list[Path]] = defaultdict(list)
    others: list[Path] = []
    for place in places:
        if not place.is_dir():
            # A file that no reader recognises goes to the one that can best say what is wrong with it.
            kind = format or _kind(place, options) or ("marked" if is_prose(place, options) else "table")
            found[kind].append(place)
            continue
        kinds = {path: _kind(path, options) for path in _files_in(place)}
        if format == "tokens":
            kinds = {path: format if kind == "table" else kind for path, kind in kinds.items()}
        wanted = _wanted(set(kinds.values()), format)
        if not wanted:
            prose = (path for path in kinds if path.stem.lower() not in NO_DATA and is_prose(path, options))
            if not format and (story := next(prose, None)):
                raise unmarked(story)
            cause = f"no {format or 'corpus'} files in this folder"
            raise InputError(". ".join([cause, *_unread_notes(list(kinds), options.encoding)]), place)
        for path, kind in kinds.items():
            (found[kind] if kind in wanted else others).append(path)

    if relative := next((kind for kind in found if kind in NOT_CORPORA), None):
        raise InputError(NOT_CORPORA[relative], found[relative][0])
    (kind, paths), *rest = found.items()
    if rest:
        raise InputError(f"this is {rest[0][0]} but {paths[0]} is {kind}; read one format at a time", rest[0][1][0])
    return kind, list({path.resolve(): path for path in paths}.values()), others


def _with_unread(corpus: Corpus, others: list[Path], encoding: str) -> Corpus:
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
