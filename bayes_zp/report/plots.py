"""The report's plots. Each takes a `Fit` and returns a Matplotlib figure, to change or to `savefig`."""

import math
import re
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter
from scipy import stats

from bayes_zp.corpus.corpus import require_chains
from bayes_zp.design.listeners import Scores
from bayes_zp.errors import InputError, require_known
from bayes_zp.evaluation import checks
from bayes_zp.evaluation.baselines import PAPER_VALUES, is_baseline
from bayes_zp.evaluation.comparison import FEW_DOCUMENTS, Fits, clustered_multiple, compare, named
from bayes_zp.model.pooling import link, unlink
from bayes_zp.report.parameter_findings import main_parameters, paper_values
from bayes_zp.report.style import (
    BLUE,
    COLOURS,
    GREY,
    HALF,
    INK,
    MARKERS,
    ORANGE,
    WIDE,
    Figure,
    add_legend,
    new_figure,
    plain_log_ticks,
    shortened,
    styled,
)
from bayes_zp.results.draws import INTERVAL, MEDIAN_AND_INTERVAL
from bayes_zp.results.effects import level_text
from bayes_zp.results.fit import Fit

__all__ = [
    "calibration",
    "comparison",
    "decay",
    "drop_rates",
    "effects",
    "groups",
    "parameters",
    "prior_predictive",
    "traces",
]

MOST_PANELS, MOST_GROUPS, MOST_ROWS = 16, 40, 20
MOST_GROUPS_OF_AN_EFFECT, BLOCK = 30, "the first row of its block"
NEUTRAL_LINE: dict[str, Any] = {"color": INK, "linestyle": ":", "linewidth": 1, "label": "no effect"}
PAPER_LINE: dict[str, Any] = {"color": ORANGE, "linestyle": "--", "linewidth": 1.2, "label": "Chen et al. (2018)"}


def _panels(fit: Fit, height: float) -> tuple[Figure, dict[str, Axes]]:
    if not (names := list(fit.table.priors)[:MOST_PANELS]):
        raise InputError("every parameter of this fit is fixed")
    rows = math.ceil(len(names) / 3)
    figure = new_figure(WIDE, height * rows + 0.5, fit.diagnostics.trusted)
    panels = {name: figure.add_subplot(rows, math.ceil(len(names) / rows), i + 1) for i, name in enumerate(names)}
    for name, axes in panels.items():
        axes.set_title(_wrapped(name))
    return figure, panels


def _wrapped(name: str) -> str:
    """A long name is broken between its parts."""
    parts = re.sub(r"(:|\](?=_)|_sd_)", "\\1\t", name).replace(" ", "\t ")
    return textwrap.fill(parts, 19, expand_tabs=False, replace_whitespace=False).replace("\t", "")


def _neutral(fit: Fit, name: str) -> list[float]:
    """The value at which a parameter has no effect, if its axis can show it."""
    row = fit.table[name]
    on_axis = row.neutral is not None and (row.neutral > 0 or row.domain in ("real", "signed"))
    return [row.neutral] if on_axis and name != "cost" else []  # type: ignore[list-item]


def parameters(fit: Fit) -> Figure:
    """Prior against posterior, with the paper's values. Positive parameters are on a log scale.

    >>> zp.plots.parameters(fit).savefig("parameters.pdf")
    """
    with styled():
        figure, panels = _panels(fit, 1.9)
        for name, axes in panels.items():
            # A share is drawn as it is, since the logit would stretch its ends without limit.
            scale: Any = "positive" if fit.table[name].domain == "positive" else "real"
            posterior, prior = (link(fit.datasets[g][name].to_numpy().ravel(), scale) for g in ("posterior", "prior"))
            marked = [link(value, scale) for each, value in paper_values(fit).items() if each == name]
            ends = [*np.quantile(posterior, (0.001, 0.999)), *np.quantile(prior, (0.15, 0.85)), *marked]
            ends += [link(value, scale) for value in _neutral(fit, name)]
            grid = np.linspace(min(ends) - 0.08 * np.ptp(ends), max(ends) + 0.08 * np.ptp(ends), 400)
            points = unlink(grid, scale)

            declared = fit.table.priors[name]
            if declared.support:  # a saved fit has only draws of such a prior
                before = stats.gaussian_kde(prior)(grid)
            else:
                before = np.exp(declared.log_density(points)) * (points if scale == "positive" else 1)
            inside = (declared.bounds[0] <= points) & (points <= declared.bounds[1])
            after = stats.gaussian_kde(posterior)(grid) * inside if np.ptp(posterior) else np.zeros_like(grid)
            axes.fill_between(points, before, color=GREY, alpha=0.5, linewidth=0, label="prior")
            axes.fill_between(points, after, color=BLUE, alpha=0.8, linewidth=0, label="posterior")
            for value in marked:
                axes.axvline(unlink(value, scale), **PAPER_LINE)
            for value in _neutral(fit, name):
                axes.axvline(value, **NEUTRAL_LINE)
            if fit.table[name].kind not in ("coefficient", "spread", "correlation"):  # their names say it all
                axes.set_xlabel(textwrap.fill(fit.table[name].label, 24), fontsize=8)
            if scale == "positive":
                axes.set_xscale("log")
                plain_log_ticks(axes.xaxis, points[0], points[-1])
            axes.set(yticks=[], ylim=0, xlim=(points[0], points[-1]))
            axes.spines["left"].set_visible(False)
        add_legend(figure)
    return figure


def decay(fit: Fit) -> Figure:
    """An earlier mention's weight by its distance: the median and the 95% band.

    >>> zp.plots.decay(fit).savefig("decay.pdf")
    """
    require_chains(fit.corpus, "decay")
    lower, median, upper = fit.datasets["salience_curve"]["weight"].to_numpy()
    shown = slice(0, max(7, int((upper > 0.02 * upper.max()).sum()) + 1))
    distance = np.arange(len(median))[shown]
    with styled():
        figure = new_figure(HALF, 3.2, fit.diagnostics.trusted)
        axes = figure.add_subplot()
        axes.fill_between(distance, lower[shown], upper[shown], color=BLUE, alpha=0.25, linewidth=0, label="95%")
        axes.plot(distance, median[shown], "o-", color=BLUE, markersize=3, label="posterior")
        axes.plot(distance, np.exp(-distance / PAPER_VALUES["decay"]), **PAPER_LINE)
        axes.set(xlabel=f"{fit.corpus.unit}s since the mention", ylabel="weight", ylim=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()
    return figure


def drop_rates(fit: Fit, by: str | None = None) -> Figure:
    """Observed drop rates by distance, role and person, beside the 95% posterior predictive intervals.

    Args:
        fit: for a token table, the panels show the first three columns of its model.
        by: a column of up to 20 groups, each of which gets a row of panels.

    >>> zp.plots.drop_rates(fit, by="role").savefig("drop_rates.pdf")
    """
    titles = {"distance": f"{fit.corpus.unit}s since the last mention", "role": "role", "person": "person"}
    if not fit.corpus.has_chains:
        titles = {name: name for name in [each for each in fit.checks["by"].unique() if each != "all"][:3]}
    titles = {"all": ""} | titles if by or not titles else titles
    rows = checks.checks_within(fit, by, MOST_ROWS) if by else {"": fit.checks}
    classes = {name: pd.Index(fit.checks.loc[fit.checks["by"] == name, "group"]) for name in titles}
    with styled():
        figure = new_figure(WIDE, 1.9 + 1.4 * len(rows), fit.diagnostics.trusted)
        widths = [len(each) + 1 for each in classes.values()]
        grid = figure.subplots(len(rows), len(titles), sharex="col", sharey=True, squeeze=False, width_ratios=widths)
        for panels, (group, whole) in zip(grid, rows.items(), strict=True):
            for axes, (name, labels) in zip(panels, classes.items(), strict=True):
                table = whole[whole["by"] == name]
                places = labels.get_indexer(table["group"])
                axes.vlines(
                    places, table["lower"], table["upper"], BLUE, linewidth=9, alpha=0.4, label="predicted, 95%"
                )
                axes.plot(places, table["predicted"], "_", color=BLUE, markersize=9)
                axes.plot(places, table["observed"], "o", color=INK, markersize=4, label="observed", clip_on=False)
                axes.set_xticks(
                    range(len(labels)), map(shortened, labels), rotation=45, ha="right", rotation_mode="anchor"
                )
                axes.set_xlim(-0.6, len(labels) - 0.4)
            panels[0].set_ylabel(f"{shortened(group)}\nzeros".strip())
        for axes, title in zip(grid[-1], titles.values(), strict=True):
            axes.set_xlabel(shortened(title))
        grid[0, 0].set_ylim(0)
        grid[0, 0].yaxis.set_major_formatter(PercentFormatter(1))
        figure.align_xlabels()
        add_legend(figure)
    return figure


def calibration(fit: Fit) -> Figure:
    """The observed drop rate against the held-out P(zero), in ten bins of equal size with 95% intervals.

    >>> zp.plots.calibration(fit).savefig("calibration.pdf")
    """
    bins = checks.calibration((fit.corpus.choices["form"] == "zero").to_numpy(), fit.estimates)
    held_out = "elpd" in fit.estimates
    with styled():
        figure = new_figure(HALF, 3.2, fit.diagnostics.trusted)
        axes = figure.add_subplot()
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, label="perfect")
        axes.vlines(bins["predicted"], bins["lower"], bins["upper"], BLUE, linewidth=1.2)
        axes.plot(
            bins["predicted"],
            bins["observed"],
            "o",
            color=BLUE,
            markersize=4,
            clip_on=False,
            label="a tenth of the choices",
        )
        axes.legend(loc="upper left")
        axes.set(xlabel=f"{'held-out' if held_out else 'fitted'} P(zero)", ylabel="observed share of zeros")
        axes.set(xlim=(0, 1), ylim=(0, 1))
    return figure


def comparison(fits: Fits, *, external: dict[str, Scores] | None = None) -> Figure:
    """Each model's elpd minus the best one's, with two standard errors and the interval clustered by document.

    It takes the arguments of `compare`.

    >>> zp.plots.comparison({"mine": fit}).savefig("comparison.pdf")
    """
    fits = named(fits)
    return comparison_of(compare(fits, external=external), fits)


def comparison_of(table: pd.DataFrame, fits: dict[str, Fit]) -> Figure:
    titles = {"": "leave one choice out", "kfold_": "K-fold by document"}
    titles = {prefix: title for prefix, title in titles.items() if f"{prefix}elpd" in table}
    places = np.arange(len(table))
    choices = next(iter(fits.values())).corpus.choices
    multiple = clustered_multiple(pd.factorize(choices["document"])[0])
    rival = np.array([name not in fits or is_baseline(fits[name].model) for name in table.index])
    with styled():
        figure = new_figure(WIDE, 0.32 * len(table) + 1.4)
        panels = figure.subplots(1, len(titles), sharey=True, squeeze=False)[0]
        for axes, (prefix, title) in zip(panels, titles.items(), strict=True):
            gap, error, clustered = (table[prefix + name] for name in ("elpd_diff", "dse", "dse_clustered"))
            axes.axvline(0, color=GREY, linewidth=1)
            axes.hlines(places, gap - 2 * error, gap + 2 * error, BLUE, linewidth=6, alpha=0.3, label="±2 se")
            if choices["document"].nunique() >= FEW_DOCUMENTS and not choices["document"].equals(choices["id"]):
                reach = multiple * clustered
                axes.hlines(places, gap - reach, gap + reach, INK, linewidth=0.8, label="95%, clustered by document")
            axes.plot(gap[~rival], places[~rival], "o", color=BLUE, label="speaker")
            if rival.any():
                axes.plot(gap[rival], places[rival], "s", color=ORANGE, label="baseline or external")
            axes.set_xlabel(f"elpd minus the best's\n({title})")
        labels = [
            shortened(name) + "\n(do not trust)" * (ok is False) for name, ok in table["trusted"].to_dict().items()
        ]
        panels[0].set_yticks(places, labels)
        panels[0].set_ylim(len(table) - 0.4, -0.6)
        add_legend(figure)
    return figure


def groups(fit: Fit, by: str | None = None, *, parameters: list[str] | None = None) -> Figure:
    """Each group's ratio, decay, cost and slopes, with 95% intervals. Of many groups, it shows 40 from the whole range.

    Args:
        fit: a pooled fit.
        by: the column whose groups are shown; by default the first.
        parameters: pooled parameters to show in place of those.

    >>> zp.plots.groups(zp.fit("sample", zp.Model(by="role:cost"))).savefig("groups.pdf")
    """
    if not (groupings := {grouping.column: grouping for grouping in fit.table.groupings}):
        raise InputError("this fit has no groups; pool it with `by`")
    require_known("grouping", by := by or next(iter(groupings)), groupings)
    grouping = groupings[by]
    names = parameters or main_parameters(fit, grouping)
    for name in names:
        require_known("pooled parameter", name, grouping.parameters)
    ends = {
        name: np.quantile(fit.posterior[grouping.values(name)].to_numpy(), MEDIAN_AND_INTERVAL, (0, 1))
        for name in names
    }
    order = np.argsort(ends[names[0]][1])[
        np.linspace(0, grouping.size - 1, min(grouping.size, MOST_GROUPS)).astype(int)
    ]
    with styled():
        figure = new_figure(WIDE, 0.22 * len(order) + 1.6, fit.diagnostics.trusted)
        panels = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
        for axes, name in zip(panels, names, strict=True):
            lower, median, upper = ends[name][:, order]
            if name in fit.table.priors:
                population = np.quantile(fit.posterior[name].to_numpy(), INTERVAL)
                axes.axvspan(*population, color=GREY, alpha=0.25, linewidth=0, label="population, 95%")
            for value in _neutral(fit, name):
                axes.axvline(value, **NEUTRAL_LINE)
            axes.hlines(range(len(order)), lower, upper, BLUE)
            axes.plot(median, range(len(order)), "o", color=BLUE, markersize=4, label="group, 95%")
            if name in paper_values(fit):
                axes.axvline(PAPER_VALUES[name], **PAPER_LINE)
            if fit.table[name].domain == "positive":
                axes.set_xscale("log")
                plain_log_ticks(axes.xaxis, *axes.get_xlim())
            axes.set_title(_wrapped(name))
        labels = fit.posterior[grouping.dimension].to_numpy()[order]
        panels[0].set_yticks(range(len(order)), map(shortened, labels))
        panels[0].set_ylabel(by if len(order) == grouping.size else f"{len(order)} of {grouping.size:,} by {by}")
        add_legend(figure)
    return figure


def traces(fit: Fit) -> Figure:
    """Up to four chains of up to 16 parameters. They should overlap like one band of noise.

    >>> zp.plots.traces(fit).savefig("traces.pdf")
    """
    step = math.ceil(fit.posterior.sizes["draw"] / 250)
    with styled():
        figure, panels = _panels(fit, 1.4)
        for name, axes in panels.items():
            draws = fit.posterior[name][:4, ::step]
            for number, chain in enumerate(draws, 1):
                axes.plot(draws["draw"], chain, linewidth=0.5, alpha=0.8, label=f"chain {number}")
            axes.margins(x=0)
        add_legend(figure)
    return figure


def prior_predictive(fit: Fit) -> Figure:
    """The drop rates that the priors alone expect, and the observed one.

    >>> zp.plots.prior_predictive(fit).savefig("prior_predictive.pdf")
    """
    rates = fit.datasets["prior_predictive"]["drop_rate"].to_numpy().ravel()
    with styled():
        figure = new_figure(HALF, 2.6)
        axes = figure.add_subplot()
        axes.hist(rates, np.linspace(0, 1, 21).tolist(), color=GREY, label="expected by the priors")
        axes.axvline((fit.corpus.choices["form"] == "zero").mean(), color=INK, label="observed")
        axes.set(xlabel="drop rate", yticks=[], xlim=(0, 1))
        axes.spines["left"].set_visible(False)
        add_legend(figure)
    return figure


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
        names = order[np.linspace(0, len(order) - 1, min(len(order), MOST_GROUPS_OF_AN_EFFECT)).astype(int)]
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
