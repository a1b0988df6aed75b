"""The tables of counts in `Corpus.describe`, as text."""

from collections.abc import Mapping

import pandas as pd

from bayes_zp.corpus.cells import as_text

DISTANCES = ["same sentence", "1", "2", "3 to 5", "6 to 10", "over 10"]
MOST_LEVELS = 12


def count_tables(mentions: pd.DataFrame, left_out: Mapping[str, int], has_chains: bool) -> list[str]:
    """The drop rates by group, then the mentions that are no choices, then what the reader left out."""
    choices, sections = mentions[mentions["choice"]], []
    groups = _usual_groups(choices) if has_chains else _own_groups(choices)
    if not choices.empty:
        sections += [_drop_rates(choices, name, values) for name, values in groups.items()]

    others = mentions[~mentions["choice"]]
    if not others.empty:
        reasons = others.get("no_choice", pd.Series(index=others.index, dtype=object))
        counts = _counts(others, reasons.fillna("marked so in the table")).sort_values("size", ascending=False)
        sections.append(_table("Only history, no choice", counts.rename(columns={"size": "mentions"})))
    if left_out:
        counts = pd.Series(left_out).sort_values(ascending=False).to_frame("count")
        sections.append(_table("Left out", counts))
    return sections


def _usual_groups(choices: pd.DataFrame) -> dict[str, pd.Series]:
    groups = {}
    if "language" in choices and choices["language"].nunique() > 1:
        groups["language"] = choices["language"]
    groups["role"] = choices["role"]
    if "person" in choices and choices["person"].notna().any():
        groups["person"] = choices["person"]
    else:
        groups["person"] = choices["participant"].map({True: "1 or 2", False: "3"})
    bands = pd.cut(choices["distance"].astype(float), [-1, 0, 1, 2, 5, 10, float("inf")], labels=DISTANCES)
    return groups | {"distance": bands.cat.add_categories("first mention").fillna("first mention")}


def _own_groups(choices: pd.DataFrame) -> dict[str, pd.Series]:
    columns = choices.drop(columns=["id", "form"]).items()
    return {name: as_text(values) for name, values in columns if 1 < values.nunique() <= MOST_LEVELS}


def _counts(mentions: pd.DataFrame, by: pd.Series) -> pd.DataFrame:
    return (mentions["form"] == "zero").groupby(by, observed=True).agg(size="size", zeros="sum")


def _drop_rates(choices: pd.DataFrame, name: str, values: pd.Series) -> str:
    counts = _counts(choices, values.fillna("unknown") if values.isna().any() else values)
    rates = (counts["zeros"] / counts["size"]).map("{:.1%}".format)
    return _table(f"By {name}", counts.rename(columns={"size": "choices"}).assign(**{"drop rate": rates}))


def _table(title: str, table: pd.DataFrame) -> str:
    rows = [(title, *table.columns), *((f"  {label}", *cells) for label, *cells in table.itertuples())]
    width = max(len(row[0]) for row in rows)
    return "\n".join(
        f"{label:<{max(width, 18)}}"
        + "".join(f"{cell:>11}" if isinstance(cell, str) else f"{cell:>11,}" for cell in cells)
        for label, *cells in rows
    )
