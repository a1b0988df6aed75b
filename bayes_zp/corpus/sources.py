"""`read`: finds the files that the user names, and gives them to the reader of their format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.downloads import catalogue, data_folder, names_under
from bayes_zp.corpus.readers.formats import READERS
from bayes_zp.corpus.readers.options import ReadOptions
from bayes_zp.corpus.readers.tabular.spreadsheet import DATAFRAME
from bayes_zp.corpus.search import find_files, with_unread
from bayes_zp.corpus.table import OPEN_FORM
from bayes_zp.errors import InputError, counted, require_known

Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame
CorpusLike: TypeAlias = Corpus | Source

SAMPLE = Path(__file__).parent / "sample"
FLAG_OF_OPTION = {
    "columns": "--column",
    "values": "--value",
    "split_ids": "--split-ids",
    "skip_damaged": "--skip-damaged",
}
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
    options = replace(ReadOptions.of(encoding, columns, values, split_ids, skip_damaged), open_forms=open_forms)
    if format:
        format = re.sub(r"[-_ ]", "", format.lower())
        require_known("format", format, READERS)
    if isinstance(source, pd.DataFrame):
        return _annotated(_read_frame(source, format, options), "table")
    if not (sources := [source] if isinstance(source, str | Path) else list(source)):
        raise InputError("no corpus was named")
    if sources == ["sample"]:  # the encoding may have been given for a file of scores
        options = replace(options, encoding="utf-8")
    try:
        places = [locate(each) for each in sources]
        format, paths, others = find_files(places, format, options)
    except OSError as error:
        raise InputError(error.strerror or str(error), error.filename) from None
    _refuse_unused(options, format, places[0])
    corpus = READERS[format].read(paths, options)
    corpus = with_unread(replace(corpus, files=tuple(dict.fromkeys([*paths, *corpus.files]))), others, encoding)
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
    readers = {name: reader.read_frame for name, reader in READERS.items() if reader.read_frame}
    format = format or next(name for name in readers if READERS[name].recognises(frame, options))
    if format not in readers:
        raise InputError(f"{format} is read from files; a DataFrame can be {' or '.join(readers)}")
    _refuse_unused(options, format, DATAFRAME)
    return readers[format](frame, options)


def _refuse_unused(options: ReadOptions, format: str, source: Path | str) -> None:
    for option, flag in FLAG_OF_OPTION.items():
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
