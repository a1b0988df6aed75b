"""The robustness table in plain words."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayes_zp.evaluation.robustness import AS_FITTED, LATER, PRONOUNS_ONLY, UNKNOWN
from bayes_zp.report.effect_findings import difference_of
from bayes_zp.report.wording import number, points, series

CLEAR = ("above", "below")
GREAT_SHRINKING = 0.5
"""The share that is left of an effect, or of a ratio's logarithm."""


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


def usual_variant(table: pd.DataFrame | None) -> pd.DataFrame:
    """By parameter, the rows of the usual population, with the main fit's beside them as `estimate_main` and so on."""
    if table is None:
        return pd.DataFrame()
    for name in (PRONOUNS_ONLY, LATER):
        main, own = (table[table["variant"] == each].set_index("parameter") for each in (AS_FITTED, name))
        if len(own) and 0 < own["choices"].iloc[0] < main["choices"].iloc[0]:
            return own.join(main.add_suffix("_main")).dropna(subset=["estimate", "neutral"])
    return pd.DataFrame()


def change(row: Any) -> str:
    """What the usual population does to a conclusion, or nothing if it stands."""
    now, before = (x - row.neutral if row.neutral <= 0 else np.log(x) for x in (row.estimate, row.estimate_main))
    if row.conclusion in CLEAR and now * before < 0:
        return "reverses"
    if row.conclusion_main in CLEAR and now / before < GREAT_SHRINKING:
        return "shrinks greatly"
    if (row.conclusion in CLEAR) != (row.conclusion_main in CLEAR):
        return "becomes clear" if row.conclusion in CLEAR else "is no longer clear"
    return ""


def in_usual_population(rows: pd.DataFrame, shown: list[str]) -> str:
    """`rows` is from `usual_variant`, and `shown` names the effects that a reader sees."""
    first, sentences = rows.iloc[0], []
    for row in rows.itertuples():
        if row.Index == "dropping_ratio":
            harder = {"below": "third persons are harder to drop", "above": "third persons are easier to drop"}
            meaning = f": {harder[row.conclusion]}" if row.conclusion in CLEAR else ""
            verdict = f" The answer {change(row)}{meaning}." * bool(change(row))
            sentences += [f"The dropping ratio is then {_value(row)}, against {number(row.estimate_main)}.{verdict}"]
        elif row.Index in shown and change(row):
            values = f"{difference_of(row.estimate, row.low, row.high)}, against {points(row.estimate_main)}"
            sentences += [f"The effect of {row.Index.partition(':')[0].replace('_', ' ')} {change(row)}: {values}."]
    if not any(change(row) for row in rows.itertuples() if row.Index in (*shown, "dropping_ratio")):
        sentences += ["No effect reverses or shrinks greatly."]
    kinds = "that are zeros or pronouns" if first["variant"] == PRONOUNS_ONLY else "alone"
    doubt = ["That fit failed its diagnostics."] * (not first["trusted"])
    return " ".join(
        [f"We fitted the model again to the {first['choices']:,} later mentions {kinds}.", *sentences, *doubt]
    )
