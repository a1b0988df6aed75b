"""The corpus's own words with the model's view of each choice, cut down to what a page can hold."""

import json
import re
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bayes_zp.corpus import Text
from bayes_zp.corpus.readers.common import HAN
from bayes_zp.report.study import Study
from bayes_zp.report.wording import number, points

MOST_BYTES, MOST_WORDS, SURPRISES, CONTEXT = 3_500_000, 12_000, 25, 14
UNSPACED = re.compile(r"[\u0e00-\u0eff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")
VALUES = ["p_zero", "p_zero_lower", "p_zero_upper", "L", "L_counts", "score", "C"]
LANGUAGE_TAGS = {
    **{"bora": "boa", "cypgreek": "el-CY", "english": "en", "jinghpaw": "kac", "kalamang": "kgv", "mandarin": "zh"},
    **{"matukar": "mjk", "nafsan": "erk", "nkurd": "kmr", "sanzhi": "dar", "tabasaran": "tab", "teop": "tio"},
    **{"tondano": "tdn", "tulil": "tuh", "veraa": "vra", "arta": "atz", "persian": "fa", "spanish": "es"},
}
"""A browser picks its fonts and a screen reader its voice by these."""


def scorer(study: Study) -> str | None:
    """The fit whose listener's scores are shown: the featured one, or else any that has some."""
    return next((name for name in (study.featured, *study.fits) if "score" in study.estimates[name]), None)


def choice_values(study: Study) -> pd.DataFrame:
    """By id: the featured fit's estimates as they are shown, and the `chance` of the form that was used.

    They are rounded here, once, so that the page shows one value wherever it shows them.
    """
    values, zero = study.estimates[study.featured], (study.choices["form"] == "zero").to_numpy()
    scores = study.estimates[name]["score"] if (name := scorer(study)) else np.nan
    values = values.assign(L_counts=values.get("L_counts", values.get("L", np.nan)), score=scores).reindex(
        columns=VALUES
    )
    shown = {name: values[name].map(points if "p_zero" in name else number, na_action="ignore") for name in VALUES}
    chance = values["p_zero"].where(zero, 1 - values["p_zero"])
    return pd.DataFrame(shown).assign(chance=chance).set_axis(study.choices["id"].tolist())


def _spaced(words: list[str]) -> list[str]:
    """Each word with the space after it, in scripts that have spaces."""
    return [
        word if UNSPACED.match(word[-1:]) and UNSPACED.match(following) else f"{word} "
        for word, following in zip(words, [*words[1:], ""], strict=True)
    ]


def _language_tag(row: Any, words: list[str]) -> str:
    """By the column `language`, or else by the script. `und` stands for undetermined."""
    name = str(row.get("language")).lower()
    if name in LANGUAGE_TAGS or re.fullmatch("[a-z]{2}", name):
        return LANGUAGE_TAGS.get(name, name)
    text = "".join(words)
    return "ja" if re.search("[\u3041-\u30fa]", text) else "zh" if HAN.search(text) else "und"


def most_surprising(study: Study, values: pd.DataFrame) -> pd.DataFrame:
    """The choices whose form the model expected least. Languages take turns, so that each has some."""
    known = [
        "document",
        "form",
        "language",
        *["sentence", "referent", "role", "distance"] * study.fit.corpus.has_chains,
    ]
    rows = values.join(study.choices.set_index("id").filter(known)).sort_values("chance", kind="stable")
    turn = rows.groupby(rows.get("language", np.zeros(len(rows))), dropna=False).cumcount().to_numpy()
    rows = rows.iloc[np.argsort(turn, kind="stable")[:SURPRISES]].sort_values("chance", kind="stable")
    return rows.rename_axis("id").reset_index()


def _bounds(text: Text) -> dict[str, tuple[int, int]]:
    runs = text.words.groupby("document", sort=False).indices
    return {str(document): (int(rows[0]), int(rows[-1]) + 1) for document, rows in runs.items()}


def _around(words: list[str], sentences: list[int], start: int, end: int, own: int) -> list[str]:
    """The text before, of and after a mention in the sentence `own`. A slash parts sentences, to place a zero."""
    pieces = [*zip(words, sentences, strict=True)]
    pieces[start:end] = [("".join(words[start:end]), own)]
    breaks = ["/ " * (one != other) for (_, one), (_, other) in pairwise(pieces)]
    parts = [part for (word, _), gap in zip(pieces, [*breaks, ""], strict=True) for part in (word, gap)]
    return ["".join(parts[: 2 * start]), parts[2 * start], "".join(parts[2 * start + 1 :])]


def surprises(study: Study, values: pd.DataFrame, text: Text | None) -> list[dict[str, Any]]:
    """Those of `most_surprising`, in context where there are words."""
    rows = most_surprising(study, values)
    found: list[dict[str, Any]] = rows.astype(object).where(rows.notna(), None).to_dict("records")
    if text is not None:
        bounds = _bounds(text)
        for row in found:
            (first, last), (start, end) = (
                bounds.get(row["document"], (0, 0)),
                text.spans.loc[row["id"], ["start", "end"]],
            )
            first, last = max(first, start - CONTEXT), min(last, end + CONTEXT)
            words = _spaced(text.words["word"].iloc[first:last].fillna("").tolist())
            sentences = text.words["sentence"].iloc[first:last].tolist()
            row["context"] = _around(words, sentences, start - first, end - first, row["sentence"])
            row["tag"] = _language_tag(row, words)
    return found


def documents(study: Study, values: pd.DataFrame, text: Text) -> tuple[list[dict[str, Any]], str]:
    """Documents for the page's script, and what was left out. Those with a surprise come first, then any."""
    mentions = study.fit.corpus.mentions
    rows_of, bounds = mentions.groupby("document", sort=False).indices, _bounds(text)
    names = [name for name in study.choices["document"].unique() if name in bounds]
    shown, size, shortened = {}, 0, 0
    surprising = set(most_surprising(study, values)["document"])
    for index in sorted(np.random.default_rng(0).permutation(len(names)), key=lambda at: names[at] not in surprising):
        first, last = bounds[names[index]]
        document = _document(mentions.iloc[rows_of[names[index]]], values, text, first, min(last, first + MOST_WORDS))
        size += len(json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode())
        if size > MOST_BYTES:
            break
        shown[index], shortened = document, shortened + (last - first > MOST_WORDS)
    notes = [
        f"{len(shown):,} of the {len(names):,} documents are here: any with a surprise, then others at random."
    ] * (len(shown) < len(names))
    notes += [f"Documents longer than {MOST_WORDS:,} words ({shortened:,} of these) stop there."] * (shortened > 0)
    return [shown[index] for index in sorted(shown)], " ".join(notes)


def _document(mentions: pd.DataFrame, values: pd.DataFrame, text: Text, first: int, last: int) -> dict[str, Any]:
    words = text.words.iloc[first:last]
    table = mentions.set_index("id")[["referent", "form", "role", "sentence", "position"]]
    table = table.join(text.spans.loc[table.index, ["start", "end"]] - first)
    table = table.join(values.reindex(table.index)[VALUES])[table["end"] <= len(words)]
    sentences = words["sentence"].to_numpy()
    return {
        "name": mentions["document"].iloc[0],
        "tag": _language_tag(mentions.iloc[0], words["word"].dropna().tolist()),
        "words": _spaced(words["word"].fillna("").tolist()),
        "breaks": {int(word): int(sentences[word]) for word in np.flatnonzero(np.diff(sentences, prepend=-1))},
        "mentions": json.loads(table.reset_index().to_json(orient="split", index=False)),
    }
