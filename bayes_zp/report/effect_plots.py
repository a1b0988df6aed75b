"""Plots of effects as probabilities."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from bayes_zp.report.style import BLUE, COLOURS, GREY, MARKERS, WIDE, Figure, add_legend, new_figure, shortened, styled
from bayes_zp.results.effects import level_text
from bayes_zp.results.fit import Fit

MOST_GROUPS = 30
BLOCK = "the first row of its block"


def effects(
    fit: Fit, of: str, by: str | None = None, *, at: Mapping[str, Any] | None = None, reference: Any = None
) -> Figure:
    """P(zero) at each level of a column, and its difference from the reference, with 95% intervals.

    It takes the arguments of `fit.effects`. Of many groups, it shows 30 from the whole range.

    >>> zp.plots.effects(fit, "distance", by="role").savefig("distance.pdf")
    """
    return effects_of(fit.effects(of, by, at=at, reference=reference), fit.diagnostics.trusted)


def effects_of(table: pd.DataFrame, trusted: bool) -> Figure:
    """With groups, each has a row and each level a colour. Without, each level has a row."""
    labels = table["of"] + " = " + table["level"].map(level_text)
    if grouped := table["group"].notna().any():
        order = table.groupby("group")["difference"].mean().sort_values(kind="stable").index
        names = order[np.linspace(0, len(order) - 1, min(len(order), MOST_GROUPS)).astype(int)]
        table, labels = (each[table["group"].isin(names)] for each in (table, labels))
    else:
        names = order = pd.Index(labels)
    series = dict(list(table.groupby(labels, sort=False))) if grouped else {"posterior mean and 95% interval": table}
    with styled():
        figure = new_figure(WIDE, (0.14 + 0.1 * min(len(series), 6)) * len(names) + 1.3, trusted)
        left, right = figure.subplots(1, 2, sharey=True)
        right.axvline(0, color=GREY, linewidth=1)
        for number, (label, rows) in enumerate(series.items()):
            places = names.get_indexer(rows["group"] if grouped else labels) + 0.7 * (
                (number + 0.5) / len(series) - 0.5
            )
            colour, differs = COLOURS[number % len(COLOURS)] if grouped else BLUE, rows["level"] != rows["against"]
            style = {"color": colour, "marker": MARKERS[number % len(MARKERS)], "markersize": 4, "linestyle": ""}
            left.hlines(places, rows["low"], rows["high"], colour)
            left.plot(rows["p_zero"], places, label=shortened(label), **style)
            right.hlines(places[differs], rows["difference_low"][differs], rows["difference_high"][differs], colour)
            right.plot(rows["difference"][differs], places[differs], **style)
        for place in np.flatnonzero(table["of"].ne(table["of"].shift()))[1:]:
            for axes in (left, right):
                axes.axhline(place - 0.5, color=GREY, linewidth=0.4)
        left.set_yticks(range(len(names)), map(shortened, names))
        left.set(xlabel="P(zero)", xlim=0, ylim=(len(names) - 0.5, -0.5))
        left.set_ylabel(f"{len(names)} of {len(order):,} groups" * (len(names) < len(order)))
        left.xaxis.set_major_formatter(PercentFormatter(1, 0))
        against = labels[table["level"] == table["against"]].iloc[0]
        right.set_xlabel(f"difference in points from\n{shortened(against) if table['of'].nunique() == 1 else BLOCK}")
        right.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.3g}".replace("-", "−")))
        for axes in (left, right):
            axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        add_legend(figure)
    return figure
