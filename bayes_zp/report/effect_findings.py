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
    among = " of later mentions" * (row.of in ("distance", "score") and bool(unit))
    return (
        f"With all else held equal, the model drops {shares[0]}{among} {settings[0]}, and {shares[1]} {settings[1]}. "
        f"That is {difference_of(row.difference, row.difference_low, row.difference_high)}."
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


def _hidden_by_the_average(overall: pd.DataFrame, within: pd.DataFrame, unit: str | None) -> dict[str, str]:
    """By column, the effect that changes its sign with another column, or is clear only at some of its levels."""
    found, clear_on_average = {}, {*overall.loc[_is_clear(overall), "of"]}
    groups = [rows.sort_values("difference") for _, rows in within.groupby(["of", "level", "partner"], sort=False)]
    for rows in sorted(groups, key=lambda rows: rows["difference"].max() - rows["difference"].min()):
        clear = rows[_is_clear(rows)]
        reverses = (clear["difference"] > 0).nunique() == 2
        if reverses or (len(clear) and rows["of"].iloc[0] not in clear_on_average):
            row, _ = ends = list((clear if reverses else rows).iloc[[0, -1]].itertuples())
            partner = row.partner.replace("_", " ")
            values = ", and ".join(
                f"{difference_of(x.difference, x.difference_low, x.difference_high)} where {partner} is {x.group}"
                for x in ends
            )
            lead = f"It reverses with {partner}" if reverses else f"It is clear only for some values of {partner}"
            found[row.of] = f"{lead}. {_gap(row, unit)} is {values}."
    return found


def _gap(row: Any, unit: str | None) -> str:
    return f"The chance of a zero {_setting(row, row.level, unit)}, minus that {_setting(row, row.against, unit)},"


def effect_findings(
    overall: pd.DataFrame,
    by_group: pd.DataFrame,
    within: pd.DataFrame,
    by: str | None,
    unit: str | None,
    has_scores: bool,
) -> Iterator[tuple[str, str]]:
    """`within` is a study's `interactions`."""
    for name, text in (hidden := _hidden_by_the_average(overall, within, unit)).items():
        yield name.replace("_", " ").capitalize(), text + _on_the_score([name]) * has_scores
    overall = overall[~overall["of"].isin(hidden)]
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
            f"{_gap(row, unit)} runs from {_range(groups)}.{_on_the_score([row.of]) * has_scores}",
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
