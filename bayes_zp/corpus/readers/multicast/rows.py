"""Multi-CAST's tables, from files or a DataFrame, checked and turned into the rows of each text."""

import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from bayes_zp.corpus.cells import Cells, each_text, trimmed
from bayes_zp.corpus.readers.multicast import graid
from bayes_zp.errors import InputError

FIELDS = ("corpus", "text", "uid", "gword", "gform", "ganim", "gfunc", "refind")
FAILED_FORMULA = re.compile(r"#\S+[?!]|#N/A|Err:\d+")

Texts = dict[tuple[str, str], list[graid.Row]]
"""The rows of each text, by its language and name."""


def add_texts(texts: Texts, frame: pd.DataFrame, source: Path | str) -> None:
    """Add a table's rows to the texts that they begin or continue."""
    for key, rows in _texts_of(frame, source).items():
        _refuse_copy(texts.setdefault(key, []), rows)
        texts[key] += rows


def _texts_of(frame: pd.DataFrame, source: Path | str) -> Texts:
    if missing := [field for field in FIELDS if field not in frame]:
        raise InputError(f"no column {', '.join(missing)}", source, frame.attrs.get("header_line"))
    frame = pd.DataFrame({field: each_text(frame[field], trimmed) for field in FIELDS})
    cells = Cells(frame, source)
    for field in ("corpus", "text", "uid"):
        cells.refuse(frame[field].isna(), field, "but every row needs one")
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
        texts[language, name].append(graid.Row((source, line), uid.zfill(4), *annotation))
    return texts


def _refuse_copy(earlier: list[graid.Row], later: list[graid.Row]) -> None:
    """A merged file beside the files that it was merged from would double every text."""
    before, after = ({(row.uid, row.gword, row.gform) for row in rows} for rows in (earlier, later))
    if before and (before <= after or after <= before):
        raise InputError(f"this text is also in {earlier[0].origin[0]}; read only one of the two", *later[0].origin)
