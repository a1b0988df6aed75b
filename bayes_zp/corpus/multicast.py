"""Multi-CAST: spoken texts annotated with GRAID and RefIND, a word a row."""

from collections import Counter, defaultdict
from functools import cache
from itertools import groupby
from pathlib import Path

import pandas as pd

from bayes_zp.corpus import graid
from bayes_zp.corpus.characters import HAN, to_characters
from bayes_zp.corpus.corpus import Corpus, Text
from bayes_zp.corpus.graid_spans import Layout
from bayes_zp.corpus.spreadsheet import read_cells
from bayes_zp.corpus.table import mention_table
from bayes_zp.errors import InputError
from bayes_zp.files import read_text

FIELDS = ("corpus", "text", "uid", "gword", "gform", "ganim", "gfunc", "refind")
ANIMACY = {"1": "human", "2": "human", "h": "human", "d": "anthropomorphic"}
NOTES = {
    "bora": "Bora marks a zero only where the verb has no person marker, so its drop rate is not comparable "
    "with that of other languages.",
    "sample": "The sample is model-written and model-labelled. It shows the tool and is no evidence about Chinese.",
}


def read_multicast(paths: list[Path], encoding: str) -> Corpus:
    texts, folders = defaultdict(list), {}
    for path in sorted(paths, key=lambda path: path.name):
        for language, name, row in _read_rows(path, encoding):
            texts[language, name].append(row)
            folders[language, name] = path.parent
    if not any(row.refind for rows in texts.values() for row in rows):
        raise InputError(
            "this corpus has no referent ids (the refind column is empty), so it has no histories", paths[0]
        )

    @cache
    def sidecar(path: Path) -> dict[str, dict[str, str]]:
        return {row["ID"]: row for row in read_cells(path).fillna("").to_dict("records")} if path.exists() else {}

    left_out: Counter[str] = Counter()
    mentions: list[dict[str, object]] = []
    words: list[tuple[str, int, str]] = []
    places, notes, citations = {}, [], []
    for (language, name), rows in sorted(texts.items()):
        document, folder = f"{language}/{name}", folders[language, name]
        if not any(row.refind for row in rows):
            notes.append(f"{document} has no referent ids and is left out.")
            left_out["a text without referent ids"] += 1
            continue
        about = sidecar(folder / "texts.csv").get(name, {})
        layout = Layout(rows, graid.number_clauses(rows), len(words))
        markers = {row.clause: row for row in reversed(rows) if row.opens_clause}
        seen: Counter[str] = Counter()
        for index, no_choice in graid.find_mentions(rows, left_out).items():
            row = rows[index]
            # The id says nothing of the form or of where in its clause the mention stands.
            key = f"{document}:{row.clause}:{row.refind}:{row.role}"
            seen[key] += 1
            key += f":{seen[key]}" if seen[key] > 1 else ""
            places[key] = layout.place(index)
            mentions.append(
                {"id": key, "document": document, "language": language}
                | {"speaker": about.get("Speaker") or None, "genre": about.get("Type") or None}
                | _describe(rows, index, markers.get(row.clause))
                | {"choice": no_choice is None, "no_choice": no_choice}
            )
        spoken = [row for row in rows if row.is_word]
        written = _spell(spoken, name, sidecar(folder / "utterances.csv"))
        words += [(document, row.clause, word) for row, word in zip(spoken, written, strict=True)]
        notes += [NOTES[language]] if language in NOTES else []
        citations += [about["Citation"].removesuffix(" (date accessed)")] if about.get("Citation") else []

    return Corpus(
        mention_table(pd.DataFrame(mentions), paths[0]),
        text=Text(
            pd.DataFrame(words, columns=["document", "sentence", "word"]), pd.DataFrame.from_dict(places, "index")
        ),
        left_out=dict(+left_out),
        notes=tuple(dict.fromkeys(notes)),
        citations=tuple(dict.fromkeys(citations)),
    )


def _read_rows(path: Path, encoding: str) -> list[tuple[str, str, graid.Row]]:
    header, *lines = [line.split("\t") for line in read_text(path, encoding).replace("\r", "").split("\n")]
    if missing := [field for field in FIELDS if field not in header]:
        raise InputError(f"no column {', '.join(missing)}", path, 1)
    wanted, rows = [header.index(field) for field in FIELDS], []
    for number, cells in enumerate(lines, 2):
        if not any(cells):
            continue
        if len(cells) != len(header):
            raise InputError(f"{len(cells)} cells where the header has {len(header)}", path, number)
        language, name, *annotation = (cells[column].strip() for column in wanted)
        rows.append((language, name, graid.Row(*annotation)))  # type: ignore[arg-type]
    return rows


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
        utterance = utterances.get(f"{name}_{uid.zfill(4)}", {}).get("add_orthography", "")
        characters = to_characters(words, utterance) if HAN.search(utterance) else [None] * len(words)
        spelt += [written or word for written, word in zip(characters, words, strict=True)]
    return spelt
