"""From what the user names to the reader that reads it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.downloads import catalogue, data_folder, names_under
from bayes_zp.corpus.readers.corefud.reader import read_corefud
from bayes_zp.corpus.readers.multicast.reader import is_multicast, read_multicast
from bayes_zp.corpus.readers.ontonotes.reader import read_ontonotes
from bayes_zp.corpus.readers.tabular.reader import read_frame, read_tables
from bayes_zp.errors import InputError, require_known
from bayes_zp.outputs import written_by_us

Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame
CorpusLike: TypeAlias = Corpus | Source

SAMPLE = Path(__file__).parent / "sample"
SUFFIXES = {
    "ontonotes": (".coref", ".parse", ".speaker"),
    "corefud": (".conllu",),
    "multicast": (".tsv", ".csv", ".xlsx", ".txt"),
    "table": (".tsv", ".csv", ".xlsx"),
}
NOT_CORPORA = {
    "_conll": "CoNLL-2012 files have lost the zero pronouns (*pro*); read OntoNotes' own .coref and .parse files",
    ".zh": "GuoFeng links no pronoun to a referent, so it only serves for recovery: give it to zpr2 with --recovery",
}
# By language, so that they also follow a corpus into its table.
NOTES = {
    "bora": "Bora marks a zero only where the verb has no person marker, so its drop rate is not comparable "
    "with that of other languages.",
    "sample": "The sample is model-written and model-labelled. It shows the tool and is no evidence about Chinese.",
}


def read(
    source: Source,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    split_ids: str | Path | None = None,
    skip_damaged: bool = False,
) -> Corpus:
    """Read files or folders, `"sample"`, a downloaded name such as `"multicast/mandarin"`, or a DataFrame.

    `format` is `table`, `multicast`, `corefud` or `ontonotes`, where the files do not tell.
    `columns` maps the mention table's names to a table's own, as in `{"referent": "entity"}`.
    For OntoNotes, `split_ids` is the folder of the standard splits' id lists, and `skip_damaged` leaves out
    documents that cannot be read instead of stopping.
    """
    if isinstance(source, pd.DataFrame):
        return _annotated(read_frame(source, columns or {}), "table")
    if not (sources := [source] if isinstance(source, str | Path) else list(source)):
        raise InputError("no corpus was named")
    try:
        places = [locate(each) for each in sources]
        format, paths = _find_files(places, format, encoding)
    except OSError as error:
        raise InputError(error.strerror or str(error), error.filename) from None
    if columns and format != "table":
        raise InputError(f"--column is for mention tables, and this is {format}", places[0])
    if (split_ids or skip_damaged) and format != "ontonotes":
        raise InputError(f"--split-ids and --skip-damaged are for OntoNotes, and this is {format}", places[0])

    if format == "table":
        corpus = read_tables(paths, encoding, columns or {})
    elif format == "ontonotes":
        corpus = read_ontonotes(paths, encoding, Path(split_ids) if split_ids else None, skip_damaged)
    else:
        corpus = (read_multicast if format == "multicast" else read_corefud)(paths, encoding)
    corpus = replace(corpus, files=(*paths, *corpus.files))
    names = [place.resolve().name if place.is_dir() else place.stem for place in places]
    return _annotated(corpus, ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more")


def as_corpus(given: CorpusLike) -> Corpus:
    """Lets every function that takes a corpus also take whatever `read` takes."""
    if isinstance(given, Corpus):
        return given
    if not isinstance(given, str | Path | Sequence | pd.DataFrame):
        raise InputError(f"a corpus is a path, a DataFrame or the result of bayes_zp.read, not {type(given).__name__}")
    return read(given)


def locate(source: str | Path) -> Path:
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


def _annotated(corpus: Corpus, name: str) -> Corpus:
    languages = corpus.mentions["language"].unique() if "language" in corpus.mentions else ()
    return replace(corpus, name=name, notes=(*(NOTES[each] for each in languages if each in NOTES), *corpus.notes))


def _find_files(places: list[Path], format: str | None, encoding: str) -> tuple[str, list[Path]]:
    """The one format of these files and folders, and its files, each once."""
    if format:
        format = re.sub(r"[-_ ]", "", format.lower())
        require_known("format", format, SUFFIXES)
    found: dict[str, list[Path]] = {}
    for place in places:
        kinds = (
            _folder(place, format, encoding)
            if place.is_dir()
            else {format or _kind(place, encoding) or "table": [place]}
        )
        for kind, paths in kinds.items():
            found.setdefault(kind, []).extend(paths)
    (kind, paths), *others = found.items()
    if kind in NOT_CORPORA:
        raise InputError(NOT_CORPORA[kind], paths[0])
    if others:
        raise InputError(f"this is {others[0][0]} but {paths[0]} is {kind}; read one format at a time", others[0][1][0])
    return kind, list({path.resolve(): path for path in paths}.values())


def _folder(folder: Path, format: str | None, encoding: str) -> dict[str, list[Path]]:
    kinds: dict[str, list[Path]] = {}
    for path in sorted(folder.rglob("*")):
        # Editors, Excel and macOS leave such files beside the real ones.
        hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.relative_to(folder).parts)
        if not hidden and path.is_file() and not written_by_us(path) and (kind := _kind(path, encoding)):
            kinds.setdefault(kind, []).append(path)
    # Tables beside a corpus are its metadata, or were written from it.
    corpora = [kind for kind in kinds if kind in SUFFIXES and kind != "table"]
    wanted = [format] if format else corpora or [kind for kind in (*NOT_CORPORA, "table") if kind in kinds][:1]
    if not wanted or wanted[0] not in kinds:
        raise InputError(f"no {format or 'corpus'} files in this folder", folder)
    return {kind: kinds[kind] for kind in wanted}


def _kind(path: Path, encoding: str) -> str | None:
    suffix = path.suffix.lower()
    if ending := next((ending for ending in NOT_CORPORA if suffix.endswith(ending)), None):
        return ending
    fitting = (kind for kind, suffixes in SUFFIXES.items() if suffix in suffixes)
    return next((kind for kind in fitting if kind != "multicast" or is_multicast(path, encoding)), None)
