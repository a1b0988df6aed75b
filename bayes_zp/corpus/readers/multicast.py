"""Multi-CAST: spoken texts annotated with GRAID and RefIND, a word a row."""

import re
import unicodedata
from collections import defaultdict
from difflib import SequenceMatcher
from functools import cache
from itertools import groupby
from pathlib import Path

import pandas as pd

from bayes_zp.corpus.cells import Cells, each_text, trimmed
from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.readers.common import HAN, Collector, ReadOptions
from bayes_zp.corpus.readers.graid import GraidText, Row, find_mentions
from bayes_zp.corpus.readers.spreadsheet import FileOrFrame, first_rows, read_cells, source_of
from bayes_zp.errors import InputError

ANIMACY = {"1": "human", "2": "human", "h": "human", "d": "anthropomorphic"}
FIELDS = ("corpus", "text", "uid", "gword", "gform", "ganim", "gfunc", "refind")
FAILED_FORMULA = re.compile(r"#\S+[?!]|#N/A|Err:\d+")

Texts = dict[tuple[str, str], list[Row]]
"""The rows of each text, by its language and name."""


def is_multicast(table: FileOrFrame, options: ReadOptions) -> bool:
    """Whether a table has Multi-CAST's name or its columns. A mention table may have kept those columns too."""
    if isinstance(table, Path) and table.name.startswith("mc_") and table.suffix == ".tsv":
        return True
    referent = options.spellings("referent")
    return any({"gform", "gfunc"} <= row and not row & referent for row in first_rows(table, options.encoding))


def read_multicast(tables: list[FileOrFrame], options: ReadOptions) -> Corpus:
    """Each text is a document. A text in several files continues in the order of their names."""
    texts: Texts = defaultdict(list)
    for table in sorted(tables, key=lambda table: Path(source_of(table)).name):
        frame = read_cells(table, options.encoding, FIELDS, quoting=False)
        for key, rows in _texts_of(frame, source_of(table)).items():
            _refuse_copy(texts[key], rows)
            texts[key] += rows
    if not any(row.refind for rows in texts.values() for row in rows):
        cause = "this corpus has no referent ids (the refind column is empty), so it has no histories"
        raise InputError(cause, source_of(tables[0]))

    rows_by_id, found = cache(_rows_by_id), Collector()
    for (language, name), rows in sorted(texts.items()):
        document = f"{language}/{name}"
        metadata, utterances = (_sidecar(file, rows[0].origin[0]) for file in ("texts.csv", "utterances.csv"))
        found.files += filter(None, (metadata, utterances))
        if not any(row.refind for row in rows):
            found.notes.append(f"{document} has no referent ids and is left out.")
            found.left_out["a text without referent ids"] += 1
            continue
        about = rows_by_id(metadata).get(name, {})
        if metadata and not about:
            found.notes.append(f"{metadata} has no row with the ID {name}, so that text has no speaker or genre.")
        if language == "mandarin" and not utterances:
            found.notes.append("No utterances.csv lies beside the Mandarin texts, so their words stay in pinyin.")
        shared = {
            "document": document,
            "language": language,
            "speaker": about.get("Speaker"),
            "genre": about.get("Type"),
        }
        text = GraidText(rows)
        for index, no_choice in find_mentions(rows, found.left_out).items():
            mention = shared | _describe(text, index)
            found.add(mention, no_choice, text.place(index), rows[index].origin, rows[index].marker_number)
        spoken = [row for row in rows if row.is_word]
        written = _spell(spoken, name, rows_by_id(utterances))
        found.words += [(document, row.clause, word) for row, word in zip(spoken, written, strict=True)]
        found.citations += [about["Citation"].removesuffix(" (date accessed)")] if about.get("Citation") else []
    return found.corpus(source_of(tables[0]), unit="clause")


def _texts_of(frame: pd.DataFrame, source: Path | str) -> Texts:
    if missing := [field for field in FIELDS if field not in frame]:
        raise InputError(f"no column {', '.join(missing)}", source, frame.attrs.get("header_line"))
    frame = pd.DataFrame({field: each_text(frame[field], trimmed) for field in FIELDS})
    cells = Cells(frame, source, required=("corpus", "text", "uid"))
    for field in cells.required:
        cells.refuse_lookalikes(field)
    for field in ("gform", "gword"):
        failed = each_text(frame[field], lambda cell: cell if FAILED_FORMULA.fullmatch(cell) else None).notna()
        cells.refuse(failed, field, "as a spreadsheet took =pro or -pro for a formula; import the original as text")
    steps = pd.to_numeric(frame["uid"], errors="coerce").groupby([frame["corpus"], frame["text"]]).diff()
    cells.refuse(steps < 0, "uid", "smaller than in the row before; the rows must be in the order of speech, each once")

    frame = frame.fillna("")
    frame[["gform", "ganim", "gfunc", "refind"]] = frame[["gform", "ganim", "gfunc", "refind"]].replace("NA", "")
    frame[["gform", "ganim", "gfunc"]] = frame[["gform", "ganim", "gfunc"]].map(str.lower)
    frame["refind"] = frame["refind"].str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    frame["ganim"] = frame["ganim"].str.removesuffix(".0")
    # A spreadsheet saves 0007 as 7. Put the zeros back, since the text may go on in a file that still has them.
    if not any(frame[field].str.match(r"0\d").any() for field in ("uid", "refind")):
        frame["refind"] = frame["refind"].where(~frame["refind"].str.isdigit(), frame["refind"].str.zfill(4))
    texts = defaultdict(list)
    for line, (language, name, uid, *annotation) in zip(frame.index, frame.to_numpy().tolist(), strict=True):
        texts[language, name].append(Row((source, line), uid.zfill(4), *annotation))
    return texts


def _refuse_copy(earlier: list[Row], later: list[Row]) -> None:
    """A merged file beside the files that it was merged from would double every text."""
    before, after = ({(row.uid, row.gword, row.gform) for row in rows} for rows in (earlier, later))
    if before and (before <= after or after <= before):
        raise InputError(f"this text is also in {earlier[0].origin[0]}; read only one of the two", *later[0].origin)


def _sidecar(name: str, origin: Path | str) -> Path | None:
    """texts.csv or utterances.csv: beside the text's file, or in a cloned repository above its folder `media`."""
    if not isinstance(origin, Path):
        return None
    folder = origin.parent.resolve()
    places = [origin.parent, folder.parent] if folder.name.lower() == "media" else [origin.parent]
    return next((place / name for place in places if (place / name).is_file()), None)


def _rows_by_id(path: Path | None) -> dict[str, dict[str, str]]:
    """The rows of a sidecar, which is always UTF-8. A file without the column ID gives none."""
    if path is None:
        return {}
    cells = read_cells(path, None, ("ID", "Speaker", "Type", "Citation", "add_orthography"))
    return {row["ID"]: row for row in cells.astype(object).fillna("").to_dict("records") if "ID" in row}


def _describe(text: GraidText, index: int) -> dict[str, object]:
    row, tags = text.rows[index], text.clause_tags(index)
    participant = row.ganim in ("1", "2")
    return {
        "sentence": row.clause,
        "referent": row.refind,
        "form": row.form,
        "role": row.role,
        "participant": participant,
        "length": 0 if row.form == "zero" else len(text.span(index)),
        "person": row.ganim if participant else "3",
        "animacy": ANIMACY.get(row.ganim, "nonhuman"),
        "function": row.function or None,
        "clause_type": next((tag for tag in tags if tag in ("ac", "cc", "rc", "cv", "pc")), "main"),
        "direct_speech": "ds" in tags,
        "bound": row.bound,
    }


def _spell(rows: list[Row], name: str, utterances: dict[str, dict[str, str]]) -> list[str]:
    """The words as they are written: in characters, where the utterance has them."""
    spelt: list[str] = []
    for uid, group in groupby(rows, key=lambda row: row.uid):
        words = [row.gword.strip("-=") or row.gword for row in group]
        utterance = utterances.get(f"{name}_{uid}", {}).get("add_orthography", "")
        characters = _to_characters(words, utterance) if HAN.search(utterance) else words
        spelt += [written or word for written, word in zip(characters, words, strict=True)]
    return spelt


def _letters(pinyin: str) -> str:
    return re.sub("[^a-z]", "", unicodedata.normalize("NFD", pinyin.lower())).replace("v", "u")


def _to_characters(words: list[str], utterance: str) -> list[str]:
    """The characters of each word in pinyin, or "" for a word that gets none.

    The utterance is turned into pinyin without tones and aligned with the words' letters. Each character goes to
    the word that matches most of its letters.
    """
    from pypinyin import lazy_pinyin  # its dictionaries take a while to load

    characters = [character for character in utterance if character.isalnum()]
    readings = [_letters(reading) for reading in lazy_pinyin("".join(characters), errors=list)]  # type: ignore[arg-type]
    spellings = [_letters(word) for word in words]
    character_at = [index for index, reading in enumerate(readings) for _ in reading]
    word_at = [index for index, spelling in enumerate(spellings) for _ in spelling]

    votes: list[list[int]] = [[] for _ in characters]
    matcher = SequenceMatcher(None, "".join(readings), "".join(spellings), autojunk=False)
    for kind, read_from, read_to, spelt_from, spelt_to in matcher.get_opcodes():
        if kind in ("equal", "replace"):
            for read, spelt in zip(range(read_from, read_to), range(spelt_from, spelt_to), strict=False):
                votes[character_at[read]].append(word_at[spelt])

    written = [""] * len(words)
    for character, owners in zip(characters, votes, strict=True):
        if owners:
            written[max(owners, key=owners.count)] += character
    return written
