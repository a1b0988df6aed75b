"""The baseline predicts a zero at the start of every clause, with the commonest pronoun and the document's guess."""

import re
from bisect import bisect_right
from collections.abc import Sequence

import pandas as pd

from zpr2.text.documents import AnnotatedDocument

CLAUSE_START = re.compile(r"(?:^|[\n，。！？；：,.!?;:])\W*(?=\w)")


def baseline_gaps(gaps: pd.DataFrame, documents: Sequence[AnnotatedDocument], pronoun: str | None) -> pd.DataFrame:
    """The same gaps with the baseline's answers, and whether each `starts_clause`."""
    starts = {(d.name, match.end()) for d in documents for match in CLAUSE_START.finditer(d.text)}
    guesses = {d.name: [(-1, -1), *sorted(d.guesses, key=lambda span: span[1])] for d in documents}
    places = list(zip(gaps["document"], gaps["offset"], strict=True))
    spans = [guesses[name][bisect_right(guesses[name], at, key=lambda span: span[1]) - 1] for name, at in places]
    return gaps[["document", "offset"]].assign(
        starts_clause=[place in starts for place in places],
        pronoun=pronoun,
        start=[start for start, _ in spans],
        end=[end for _, end in spans],
    )
