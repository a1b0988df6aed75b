"""What `bayes-zp describe` prints."""

import pandas as pd

from bayes_zp.corpus.corpus import Corpus

DISTANCES = ["same sentence", "1", "2", "3 to 5", "6 to 10", "over 10"]


def describe(corpus: Corpus) -> str:
    mentions, choices = corpus.mentions, corpus.choices
    sections = [str(corpus)]
    if (mentions["form"] != "zero").any():
        sections[0] += f"\nAn overt mention has {corpus.mean_length:.2f} words on average."
    groups = {}
    if "language" in choices and choices["language"].nunique() > 1:
        groups["language"] = choices["language"]
    groups["role"] = choices["role"]
    if "person" in choices and choices["person"].notna().any():
        groups["person"] = choices["person"]
    else:
        groups["person"] = choices["participant"].map({True: "1 or 2", False: "3"})
    bands = pd.cut(choices["distance"].astype(float), [-1, 0, 1, 2, 5, 10, float("inf")], labels=DISTANCES)
    groups["distance"] = bands.cat.add_categories("first mention").fillna("first mention")
    if not choices.empty:
        sections += [_drop_rates(choices, name, values) for name, values in groups.items()]

    others = mentions[~mentions["choice"]]
    if not others.empty:
        reasons = others.get("no_choice", pd.Series(None, index=others.index, dtype="str"))
        counts = _counts(others, reasons.fillna("marked so in the table")).sort_values("size", ascending=False)
        sections.append(_table("Only history, no choice", counts.rename(columns={"size": "mentions"})))
    if corpus.left_out:
        counts = pd.Series(corpus.left_out).sort_values(ascending=False).to_frame("count")
        sections.append(_table("Left out", counts))
    return "\n\n".join([*sections, *(f"Cite: {citation}" for citation in corpus.citations)])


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
