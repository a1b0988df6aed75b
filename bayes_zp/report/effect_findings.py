"""Effects in plain words."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from bayes_zp.design.suppositions import PERSONS
from bayes_zp.report.wording import percent, points, series, some
from bayes_zp.results.effects import least_clear, level_text

MOST_EFFECTS, MOST_NAMED = 3, 6
KNOWN_TO_A_LISTENER = ("distance", "person", "role")


def _is_clear(table: pd.DataFrame) -> pd.Series:
    least = table["of"].map(least_clear).astype(float)
    return (table["difference_low"] > least) | (table["difference_high"] < -least)


def _setting(row: Any, level: Any, unit: str | None) -> str:
    if row.of == "distance" and unit:
        return f"where the last mention is {level_text(level)} {unit}{'s' * (level != 1)} back"
    if row.of == "score":
        return "where the listener is " + ("confident of the referent" if level != row.against else "not")
    if row.of == "person" and level in PERSONS.values() and {row.level, row.against} == {*PERSONS.values()}:
        return "for third persons" if level == PERSONS[False] else "for first and second persons"
    return f"where {row.of.replace('_', ' ')} is {level_text(level)}"


def difference_of(estimate: float, low: float, high: float) -> str:
    return f"{'+' * (estimate > 0)}{points(estimate)} points ({points(low)} to {points(high)})"


def sentence(row: Any, unit: str | None = None) -> str:
    """`unit` is what a distance counts, if `distance` is the model's own. The sign is the figure's."""
    settings = _setting(row, row.level, unit), _setting(row, row.against, unit)
    shares = percent(row.p_zero), percent(row.p_zero - row.difference)
    mentions = "later mentions" if row.of in ("distance", "score") and unit else "choices"
    return (
        f"{settings[0][0].upper()}{settings[0][1:]}, {shares[0]} of {mentions} are zeros; {settings[1]}, {shares[1]}. "
        f"That is {difference_of(row.difference, row.difference_low, row.difference_high)}, with all else held equal."
    )


def largest(table: pd.DataFrame) -> pd.DataFrame:
    """Of each column, the largest difference whose interval leaves out 0."""
    clear = table[_is_clear(table)].sort_values("difference", key=abs, ascending=False)
    return clear.drop_duplicates("of").head(MOST_EFFECTS)


def _on_the_score(columns: list[str]) -> str:
    known = [name for name in columns if name in KNOWN_TO_A_LISTENER]
    return f" The listener's score is held fixed, and may carry most of the effect of {series(known)}." if known else ""


def _of_groups(by_group: pd.DataFrame, row: Any) -> pd.DataFrame:
    return by_group[(by_group["of"] == row.of) & (by_group["level"] == row.level)].sort_values("difference")


def _range(groups: pd.DataFrame) -> str:
    return " to ".join(f"{points(end.difference)} points ({end.group})" for end in groups.iloc[[0, -1]].itertuples())


def effect_findings(
    overall: pd.DataFrame, by_group: pd.DataFrame, by: str | None, unit: str | None, has_scores: bool
) -> Iterator[tuple[str, str]]:
    for row in largest(overall).itertuples():
        text = sentence(row, unit)
        if len(groups := _of_groups(by_group, row)):
            text += f" By {by}, that runs from {_range(groups)}."
        yield row.of.replace("_", " ").capitalize(), text + _on_the_score([row.of]) * has_scores
    unclear = [name for name, rows in overall.groupby("of", sort=False) if not _is_clear(rows).any()]
    for row in largest(by_group[by_group["of"].isin(unclear)]).itertuples():
        unclear.remove(row.of)
        groups = _of_groups(by_group, row)
        yield (
            row.of.replace("_", " ").capitalize(),
            f"No clear effect on average, but one in {_is_clear(groups).sum()} of the {len(groups)} groups by {by}. "
            f"The chance of a zero {_setting(row, row.level, unit)}, minus that {_setting(row, row.against, unit)}, "
            f"runs from {_range(groups)}.{_on_the_score([row.of]) * has_scores}",
        )
    if unclear:
        groups_differ = " That may hide groups that differ." * int(by_group["of"].isin(unclear).any())
        names = some([name.replace("_", " ") for name in unclear], MOST_NAMED)
        text = f"Over all these choices, the data do not show an effect of {names}.{groups_differ}"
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
