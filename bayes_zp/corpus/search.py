"""Finds the corpus files in the files and folders that the user names, and their format."""

import re
from pathlib import Path

from bayes_zp.corpus.readers.formats import READERS
from bayes_zp.errors import InputError, require_known
from bayes_zp.outputs import written_by_us

NOT_CORPORA = {
    "_conll": "CoNLL-2012 files have lost the zero pronouns (*pro*); read OntoNotes' own .coref and .parse files",
    ".zh": "GuoFeng links no pronoun to a referent, so it only serves for recovery: give it to zpr2 with --recovery",
}


def find_files(places: list[Path], format: str | None, encoding: str) -> tuple[str, list[Path]]:
    """The one format of these files and folders, and its files, each once."""
    if format:
        format = re.sub(r"[-_ ]", "", format.lower())
        require_known("format", format, READERS)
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
    corpora = [kind for kind in kinds if kind in READERS and kind != "table"]
    wanted = [format] if format else corpora or [kind for kind in (*NOT_CORPORA, "table") if kind in kinds][:1]
    if not wanted or wanted[0] not in kinds:
        raise InputError(f"no {format or 'corpus'} files in this folder", folder)
    return {kind: kinds[kind] for kind in wanted}


def _kind(path: Path, encoding: str) -> str | None:
    suffix = path.suffix.lower()
    if ending := next((ending for ending in NOT_CORPORA if suffix.endswith(ending)), None):
        return ending
    fitting = (name for name, reader in READERS.items() if suffix in reader.suffixes)
    return next((name for name in fitting if READERS[name].recognises(path, encoding)), None)
