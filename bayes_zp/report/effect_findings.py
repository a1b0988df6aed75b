"""Effects in plain words."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from bayes_zp.report.wording import level_text, percent, points, series, some
from bayes_zp.results.effects import least_clear

MOST_EFFECTS, MOST_NAMED = 3, 6
KNOWN_TO_A_LISTENER = ("distance", "person", "role")


def _is_clear(table: pd.DataFrame) -> pd.Series:
    least = table["of"].map(least_clear).astype(float)
    return (table["difference_low"] > least) | (table["difference_high"] < -least)


def _setting(row: Any, level: Any, unit: str | None) -> str:
    if row.of == "distance" and unit:
        return f"where the last mention is {level_text(level)} {unit}{'s' * (level != 1)} back"
    return f"where {row.of.replace('_', ' ')} is {level_text(level)}"


def sentence(row: Any, unit: str | None = None) -> str:
    """`unit` is what a distance counts, if `distance` is the model's own."""
    settings = _setting(row, row.level, unit), _setting(row, row.against, unit)
    shares = percent(row.p_zero), percent(row.p_zero - row.difference)
    sign = 1 if row.difference > 0 else -1
    low, high = sorted((sign * row.difference_low, sign * row.difference_high))
    lead = "Among later mentions, a" if row.of in ("distance", "score") and unit else "A"
    return (
        f"{lead} zero is {points(abs(row.difference))} points ({points(low)} to {points(high)}) "
        f"{'more' if sign > 0 else 'less'} likely {settings[0]} than {settings[1]}: {shares[0]} against {shares[1]}."
    )


def largest(table: pd.DataFrame) -> pd.DataFrame:
    """Of each column, the largest difference whose interval leaves out 0."""
    clear = table[_is_clear(table)].sort_values("difference", key=abs, ascending=False)
    return clear.drop_duplicates("of").head(MOST_EFFECTS)


def _on_the_score(columns: list[str]) -> str:
    text = " The score is the listener's probability of the right referent." * ("score" in columns)
    if known := [name for name in columns if name in KNOWN_TO_A_LISTENER]:
        text += f" The listener's score is held fixed, and may carry most of the effect of {series(known)}."
    return text


def _of_groups(by_group: pd.DataFrame, row: Any) -> pd.DataFrame:
    return by_group[(by_group["of"] == row.of) & (by_group["level"] == row.level)].sort_values("difference")


def _range(groups: pd.DataFrame, sign: int) -> str:
    ends = groups.iloc[[0, -1][::sign]].itertuples()
    return " to ".join(f"{points(sign * end.difference)} points ({end.group})" for end in ends)


def effect_findings(
    overall: pd.DataFrame, by_group: pd.DataFrame, by: str | None, unit: str | None, has_scores: bool
) -> Iterator[tuple[str, str]]:
    for row in largest(overall).itertuples():
        text = sentence(row, unit)
        if len(groups := _of_groups(by_group, row)):
            text += f" By {by}, that runs from {_range(groups, 1 if row.difference > 0 else -1)}."
        yield row.of.replace("_", " ").capitalize(), text + _on_the_score([row.of]) * has_scores
    unclear = [name for name, rows in overall.groupby("of", sort=False) if not _is_clear(rows).any()]
    for row in largest(by_group[by_group["of"].isin(unclear)]).itertuples():
        unclear.remove(row.of)
        groups = _of_groups(by_group, row)
        yield (
            row.of.replace("_", " ").capitalize(),
            f"No clear effect on average, but one in {_is_clear(groups).sum()} of the {len(groups)} groups by {by}. "
            f"The chance of a zero {_setting(row, row.level, unit)}, minus that {_setting(row, row.against, unit)}, "
            f"runs from {_range(groups, 1)}.{_on_the_score([row.of]) * has_scores}",
        )
    if unclear:
        reach = ", or come within a point of it," * any(map(least_clear, unclear))
        groups_differ = " That may hide groups that differ." * int(by_group["of"].isin(unclear).any())
        text = f"On average, the intervals include 0{reach} for {some(unclear, MOST_NAMED)}.{groups_differ}"
        yield "No clear effect", text + _on_the_score(unclear) * has_scores


def as_text(table: pd.DataFrame) -> str:
    """For the terminal."""
    differences = [
        "reference"
        if row.level == row.against
        else f"{points(row.difference)} ({points(row.difference_low)} to {points(row.difference_high)})"
        for row in table.itertuples()
    ]
    shown = pd.DataFrame(
        {
            "group": table["group"],
            f"{table['of'].iloc[0]} ": table["level"].map(level_text),
            "P(zero)": table.apply("{0.p_zero:.1%} ({0.low:.1%} to {0.high:.1%})".format, axis=1),
            "difference in points": differences,
        }
    )
    return shown.dropna(axis=1).to_string(index=False)
