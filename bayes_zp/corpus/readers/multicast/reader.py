"""Multi-CAST: spoken texts annotated with GRAID and RefIND, a word a row."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

import pandas as pd

from bayes_zp.corpus.cells import Cells, each_text
from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.readers.collect import MAX_WORDS, Collector
from bayes_zp.corpus.readers.multicast import graid
from bayes_zp.corpus.readers.multicast.characters import HAN, to_characters
from bayes_zp.corpus.readers.multicast.spans import WordPlaces
from bayes_zp.corpus.readers.options import ReadOptions
from bayes_zp.corpus.readers.tabular.spreadsheet import HEADER_WITHIN, MAX_COLUMNS, read_cells
from bayes_zp.corpus.readers.tabular.workbook import is_workbook, read_sheets
from bayes_zp.errors import InputError
from bayes_zp.files import read_bytes

FIELDS = ("corpus", "text", "uid", "gword", "gform", "ganim", "gfunc", "refind")
ANIMACY = {"1": "human", "2": "human", "h": "human", "d": "anthropomorphic"}
FAILED_FORMULA = re.compile(r"#\S+[?!]|#N/A|Err:\d+")


def is_multicast(path: Path, encoding: str) -> bool:
    """Whether a table has Multi-CAST's name or its columns."""
    if path.name.startswith("mc_") and path.suffix == ".tsv":
        return True
    start = ""
    with suppress(LookupError, InputError):  # whichever reader gets the file says what is wrong with it
        if is_workbook(path):
            start = str(read_sheets(path, MAX_COLUMNS, HEADER_WITHIN))
        else:
            start = read_bytes(path, 2**13).decode(encoding, errors="ignore")
    words = set(re.findall(r"[a-z_]+", start.lower()))
    return {"gform", "gfunc"} <= words and "referent" not in words


def read_multicast(paths: list[Path], options: ReadOptions) -> Corpus:
    """Each text is a document. A text in several files continues in the order of their names."""
    texts: dict[tuple[str, str], list[graid.Row]] = defaultdict(list)
    for path in sorted(paths, key=lambda path: path.name):
        for key, rows in _read_texts(path, options.encoding).items():
            _refuse_copy(texts[key], rows)
            texts[key] += rows
    if not any(row.refind for rows in texts.values() for row in rows):
        cause = "this corpus has no referent ids (the refind column is empty), so it has no histories"
        raise InputError(cause, paths[0])

    sidecar, found = cache(_sidecar), Collector()
    for (language, name), rows in sorted(texts.items()):
        document, folder = f"{language}/{name}", rows[0].origin[0].parent
        if not any(row.refind for row in rows):
            found.notes.append(f"{document} has no referent ids and is left out.")
            found.left_out["a text without referent ids"] += 1
            continue
        about = sidecar(folder / "texts.csv").get(name, {})
        shared = {
            "document": document,
            "language": language,
            "speaker": about.get("Speaker"),
            "genre": about.get("Type"),
        }
        closers = graid.find_clauses(rows)
        _refuse_endless(rows)
        places = WordPlaces(rows, closers, len(found.words))
        graid.number_clauses(rows, places.phrase)
        markers = {row.clause: row for row in reversed(rows) if row.opens_clause}
        for index, no_choice in graid.find_mentions(rows, found.left_out).items():
            mention = shared | _describe(rows, index, markers.get(rows[index].clause))
            found.add(mention, no_choice, places.place(index), rows[index].origin, rows[index].marker_number)
        spoken = [row for row in rows if row.is_word]
        written = _spell(spoken, name, sidecar(folder / "utterances.csv"))
        found.words += [(document, row.clause, word) for row, word in zip(spoken, written, strict=True)]
        found.citations += [about["Citation"].removesuffix(" (date accessed)")] if about.get("Citation") else []
    return replace(found.corpus(paths[0]), unit="clause")


def _sidecar(path: Path) -> dict[str, dict[str, str]]:
    """The rows of texts.csv or utterances.csv by their ID. A file without the column ID gives no rows."""
    if not path.exists():
        return {}
    cells = read_cells(path, names=("ID", "Speaker", "Type", "Citation", "add_orthography"))
    return {row["ID"]: row for row in cells.fillna("").to_dict("records") if "ID" in row}


def _read_texts(path: Path, encoding: str) -> dict[tuple[str, str], list[graid.Row]]:
    frame = read_cells(path, encoding, FIELDS, quoting=False)
    if missing := [field for field in FIELDS if field not in frame]:
        raise InputError(f"no column {', '.join(missing)}", path, frame.attrs["header_line"])
    cells = Cells(frame, path)
    for field in ("corpus", "text", "uid"):
        cells.refuse(frame[field].isna(), field, "but every row needs one")
        cells.refuse_lookalikes(field)
    for field in ("gform", "gword"):
        failed = each_text(frame[field], lambda cell: cell if FAILED_FORMULA.fullmatch(cell) else None).notna()
        cells.refuse(failed, field, "as a spreadsheet took =pro or -pro for a formula; import the original as text")
    steps = pd.to_numeric(frame["uid"], errors="coerce").groupby([frame["corpus"], frame["text"]]).diff()
    cells.refuse(steps < 0, "uid", "smaller than in the row before; the rows must be in the order of speech, each once")

    frame = frame[list(FIELDS)].fillna("")
    frame[["gform", "ganim", "gfunc", "refind"]] = frame[["gform", "ganim", "gfunc", "refind"]].replace("NA", "")
    frame[["gform", "ganim", "gfunc"]] = frame[["gform", "ganim", "gfunc"]].map(str.lower)
    frame["refind"] = frame["refind"].str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    frame["ganim"] = frame["ganim"].str.removesuffix(".0")
    # A spreadsheet saves 0007 as 7. Put the zeros back, since the text may go on in a file that still has them.
    if not any(frame[field].str.match(r"0\d").any() for field in ("uid", "refind")):
        frame["refind"] = frame["refind"].where(~frame["refind"].str.isdigit(), frame["refind"].str.zfill(4))
    texts = defaultdict(list)
    for line, (language, name, uid, *annotation) in zip(frame.index, frame.to_numpy().tolist(), strict=True):
        texts[language, name].append(graid.Row((path, line), uid.zfill(4), *annotation))
    return texts


def _refuse_copy(earlier: list[graid.Row], later: list[graid.Row]) -> None:
    """A merged file beside the files that it was merged from would double every text."""
    before, after = ({(row.uid, row.gword, row.gform) for row in rows} for rows in (earlier, later))
    if before and (before <= after or after <= before):
        raise InputError(f"this text is also in {earlier[0].origin[0]}; read only one of the two", *later[0].origin)


def _refuse_endless(rows: list[graid.Row]) -> None:
    sizes: Counter[int | str] = Counter()
    for row in rows:
        for unit in (row.marker_number, row.uid):
            sizes[unit] += 1
            if sizes[unit] > MAX_WORDS:
                raise InputError(f"a clause or utterance has more than the limit of {MAX_WORDS:,} rows", *row.origin)


def _describe(rows: list[graid.Row], index: int, marker: graid.Row | None) -> dict[str, object]:
    row = rows[index]
    participant = row.ganim in ("1", "2")
    tags = marker.gform.lstrip("#").replace(".", "_").split("_") if marker else []
    return {
        "sentence": row.clause,
        "referent": row.refind,
        "form": row.form,
        "role": row.role,
        "participant": participant,
        "length": 0 if row.form == "zero" else len(graid.span(rows, index)),
        "person": row.ganim if participant else "3",
        "animacy": ANIMACY.get(row.ganim, "nonhuman"),
        "function": row.function or None,
        "clause_type": next((tag for tag in tags if tag in ("ac", "cc", "rc", "cv", "pc")), "main"),
        "direct_speech": "ds" in tags,
        "bound": row.bound,
    }


def _spell(rows: list[graid.Row], name: str, utterances: dict[str, dict[str, str]]) -> list[str]:
    """The words as they are written: in characters, where the utterance has them."""
    spelt: list[str] = []
    for uid, group in groupby(rows, key=lambda row: row.uid):
        words = [row.gword.strip("-=") or row.gword for row in group]
        utterance = utterances.get(f"{name}_{uid}", {}).get("add_orthography", "")
        characters = to_characters(words, utterance) if HAN.search(utterance) else [None] * len(words)
        spelt += [written or word for written, word in zip(characters, words, strict=True)]
    return spelt
