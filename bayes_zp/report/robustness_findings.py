"""The robustness table in plain words."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from bayes_zp.evaluation.robustness import AS_FITTED, UNKNOWN
from bayes_zp.report.wording import number, points, series

CLEAR = ("above", "below")


def _value(row: Any) -> str:
    show = points if row.kind == "effect" else number
    return f"{show(row.estimate)}{' points' * (row.kind == 'effect')} ({show(row.low)} to {show(row.high)})"


def robustness_findings(table: pd.DataFrame) -> Iterator[tuple[str, str]]:
    holding, never_clear, changing = [], [], {}
    for name, rows in table[table["holds"].notna() & (table["conclusion"] != UNKNOWN)].groupby("parameter", sort=False):
        first, *others = rows.itertuples()
        if differing := [row for row in others if row.conclusion != first.conclusion]:
            values = series(f"{_value(row)} {_under(row.variant)}" for row in (first, *differing))
            changing[f"{name} is {values}."] = set(CLEAR) <= set(rows["conclusion"])
        elif first.conclusion not in CLEAR:
            never_clear.append(str(name))
        elif first.kind == "effect":
            holding.append(f"{name} makes a zero {'likelier' if first.conclusion == 'above' else 'less likely'}")
        else:
            holding.append(f"{name} is {first.conclusion} {first.neutral:g}")
    yield "Holds throughout", f"{'; '.join(holding)}." if holding else "No clear conclusion holds in every variant."
    for title, reverses in (("Reverses", True), ("Clear only in some", False)):
        if sentences := [sentence for sentence, each in changing.items() if each == reverses]:
            yield title, " ".join(sentences)
    if never_clear:
        yield "Never clear", f"{'; '.join(never_clear)}."
    if len(unfitted := table.loc[table["choices"] == 0, "variant"].unique()):
        yield "Not fitted", f"The corpus or the model does not allow {series(f'“{each}”' for each in unfitted)}."
    if len(failed := table.loc[~table["trusted"] & (table["choices"] > 0), "variant"].unique()):
        yield "In doubt", f"The sampler failed its diagnostics for {series(f'“{each}”' for each in failed)}. Draw more."


def _under(variant: str) -> str:
    return variant if variant == AS_FITTED or variant.startswith("without") else f"with {variant}"
