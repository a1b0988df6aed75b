"""What one fit's parameters say, in plain words."""

from collections.abc import Iterator, Mapping

import numpy as np

from bayes_zp.design.caveats import few_participants
from bayes_zp.design.constants import mentions_near_choices
from bayes_zp.evaluation.baselines import PAPER_VALUES
from bayes_zp.evaluation.diagnostics import are_uninformed
from bayes_zp.model.parameters import INTERCEPT, Grouping
from bayes_zp.report.wording import estimate, number, percent, series, some
from bayes_zp.results.draws import INTERVAL
from bayes_zp.results.fit import Fit

MOST_NAMED = 4


def paper_values(fit: Fit) -> dict[str, float]:
    """Those of the paper's values that mean the same in this model."""
    comparable = {
        "dropping_ratio": True,
        "decay": fit.model.salience == "recency",
        "cost": fit.model.speaker == "paper"
        and fit.model.cost_function in ("global", "local")
        and fit.model.outcome == "zero"
        and not fit.table.factors,
    }
    return {name: value for name, value in PAPER_VALUES.items() if comparable[name] and name in fit.model.rows}


def main_parameters(fit: Fit, grouping: Grouping) -> list[str]:
    """Up to four of those that vary among its groups."""
    main = [name for name in grouping.parameters if name in PAPER_VALUES or fit.table[name].kind == "coefficient"]
    return (main or list(grouping.parameters))[:4]


def side(draws: np.ndarray, value: float) -> str:
    """Where a value lies against the 95% interval."""
    lower, upper = np.quantile(draws, INTERVAL)
    return "below" if value < lower else "above" if value > upper else "within"


def prior_allows(fit: Fit, name: str, value: float) -> bool:
    """If the prior rules a value out, it is no finding that the posterior does too."""
    return side(fit.datasets["prior"][name].to_numpy(), value) == "within"


def share_of_scores(fit: Fit) -> list[str]:
    """The counts are often tiny, so a small weight can supply most of L. A first mention has next to no L to share."""
    later = ~fit.corpus.choices["first_mention"].to_numpy(bool) if "share_of_L" in fit.estimates else np.zeros(0)
    if not later.any():
        return []
    return [
        f"For later mentions, the scores supply {percent(fit.estimates['share_of_L'][later].mean())} of L on average."
    ]


def _meaning(fit: Fit, name: str, draws: np.ndarray) -> str:
    unit, table = fit.corpus.unit, fit.table
    if name == "dropping_ratio" and not prior_allows(fit, name, 1):
        return "The prior all but rules out 1, so this cannot show whether person matters."
    if name == "dropping_ratio":
        return {
            "above": "Third persons are harder to drop than first and second, which would be alike at 1.",
            "below": "Third persons are easier to drop than first and second, which would be alike at 1.",
            "within": "At 1, third persons are as easy to drop as first and second. These choices leave that open.",
        }[side(draws, 1)]
    if name == "decay" and fit.model.salience == "recency":
        return f"A mention loses half its weight in {estimate(draws * np.log(2))} {unit}s."
    if name == "decay_exponent" and fit.model.salience == "power":
        return f"A mention three {unit}s back weighs {estimate(2**-draws, percent)} of one in the last {unit}."
    if name == "cost" and fit.model.outcome == "zero" and fit.model.speaker == "paper":
        if fit.model.cost_function == "global" and not table.factors and not table.groupings:
            overt = draws * (fit.constants.mean_length + 1)
            return (
                "A referent that the listener is sure to find is dropped "
                f"{estimate(overt / (1 + overt), percent)} of the time."
            )
        return (
            f"In a typical choice, the overt form costs {number(fit.estimates['C'].median())} times as much as a zero."
        )
    if name == "trust" and fit.model.speaker == "paper":
        rest = "Ratio and salience describe only the rest of L."
        return " ".join(["This is the scores' weight in the listener.", *share_of_scores(fit), rest])
    if name == "rationality":
        if not prior_allows(fit, name, 0):
            return (
                "The paper's speaker has 1. The prior rules out 0, so this cannot show that being understood matters."
            )
        return f"The paper's speaker has 1, and one who ignores the listener has 0. The data {_allow(draws, 0)} 0."
    row = table[name]
    sentences = [f"This is {row.label}."] if row.label != name else []
    if name != "cost" and row.neutral is not None and prior_allows(fit, name, row.neutral):
        sentences += [f"The data {_allow(draws, row.neutral)} {row.neutral:g}, at which it would change nothing."]
    return " ".join(sentences)


def _allow(draws: np.ndarray, value: float) -> str:
    return "allow" if side(draws, value) == "within" else "rule out"


def _uninformed(fit: Fit, name: str) -> bool:
    return bool(are_uninformed(fit.sensitivity)[name])


def _groups_apart(fit: Fit, name: str) -> str:
    """The groups whose own intervals leave out the neutral value. The population's mean may hide them."""
    neutral, clauses = fit.table[name].neutral, []
    for grouping in (each for each in fit.table.groupings if name in each.parameters and neutral is not None):
        values = fit.posterior[grouping.values(name)]
        sides = {str(group): side(each.to_numpy(), neutral) for group, each in values.groupby(grouping.dimension)}  # type: ignore[arg-type]
        for where, direction in (("below", "above"), ("above", "below")):
            if groups := [group for group, each in sides.items() if each == where]:
                clauses.append(f"{direction} {neutral:g} in {some(groups, MOST_NAMED)}")
    return ", and ".join(clauses)


def _dropping_ratio(fit: Fit, draws: np.ndarray, others: Mapping[str, Fit]) -> list[str]:
    name, mentions = "dropping_ratio", mentions_near_choices(fit.corpus)
    share = f"{mentions['participant'].mean():.0%} of the mentions"
    if few_participants(mentions):
        return [f"With so few first and second person mentions ({share}), it says nothing about person."]
    sound = {key: each for key, each in others.items() if name in each.table.priors and each.diagnostics.trusted}
    sides, own = {key: side(each.posterior[name].to_numpy(), 1) for key, each in sound.items()}, side(draws, 1)
    if differing := [key for key in sides if sides[key] != own]:
        reverses = {"above", "below"} <= {own, *sides.values()}
        depends = "depends on the model" if reverses else "is clear in only some of the models"
        return [f"Whether third persons are harder to drop (under 1) {depends}: see {some(differing, MOST_NAMED)}."]
    if apart := _groups_apart(fit, name):
        return [f"Under 1, third persons are harder to drop than first and second. It is {apart}."]
    return [_meaning(fit, name, draws)]


def main_names(fit: Fit) -> list[str]:
    """The paper's three parameters, and those that the user's speaker adds. Their findings open a report."""
    names = ("dropping_ratio", *fit.model.parameters_of("salience"), "cost")
    return [name for name in fit.model.rows if name in names or fit.model.rows[name].kind == "speaker"]


def main_titles(fit: Fit) -> list[str]:
    return list(map(_title, main_names(fit)))


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def parameter_findings(fit: Fit, others: Mapping[str, Fit] | None = None) -> Iterator[tuple[str, str]]:
    """`others` are the other speakers on the page, whose numbers a sentence must not contradict."""
    table, fixed, paper = fit.table, fit.table.fixed, paper_values(fit)
    of_salience = fit.model.parameters_of("salience")
    main = (*main_names(fit), *fit.model.parameters_of("cost_function"), "rationality", "trust", "listener_floor")
    for name in (each for each in dict.fromkeys(main) if each in table and table[each].kind != "coefficient"):
        title = _title(name)
        if name in fixed and name != "rationality":
            yield title, f"Fixed at {fixed[name]:g}, not inferred."
        elif name in table.priors:
            draws = fit.posterior[name].to_numpy().ravel()
            sentences = [f"{estimate(draws)}{' for a typical group' * table.is_pooled(name)}."]
            if name in of_salience and not (fit.corpus.choices["distance"] > 0).any():
                sentences += [f"No choice's referent recurs from an earlier {fit.corpus.unit}, so do not interpret it."]
            elif _uninformed(fit, name):
                sentences += ["The data say little about it: this interval is about as wide as the prior's."]
            else:
                is_ratio = name == "dropping_ratio"
                sentences += _dropping_ratio(fit, draws, others or {}) if is_ratio else [_meaning(fit, name, draws)]
                means_nothing = is_ratio and few_participants(mentions_near_choices(fit.corpus))
                if name in paper and prior_allows(fit, name, paper[name]) and not means_nothing:
                    sentences += [f"The data {_allow(draws, paper[name])} the paper's {paper[name]:g}."]
            yield title, " ".join(filter(None, sentences))
    for title, kind in (("Other factors", "factor"), ("The formula", "coefficient")):
        if text := _factors(fit, kind):
            yield title, text
    for grouping in table.groupings:
        spreads = [
            f"{name} by a factor of {estimate(np.exp(draws))}"
            if table[name].domain == "positive"
            else f"{name} by {estimate(draws)}"
            for name in main_parameters(fit, grouping)
            if grouping.spread(name) in table.priors and table[name].domain != "unit"
            for draws in [fit.posterior[grouping.spread(name)].to_numpy()]
        ]
        if spreads:
            lead = f"Among the {grouping.size:,} groups, one standard deviation changes"
            yield f"By {grouping.column}", f"{lead} {series(spreads)}."


def _factors(fit: Fit, kind: str) -> str:
    table, neutral = fit.table, int(kind == "factor")
    names = [name for name in table.priors if table[name].kind == kind and name != INTERCEPT]
    draws = {name: fit.posterior[name].to_numpy() for name in names if prior_allows(fit, name, neutral)}
    clear = {name: estimate(values) for name, values in draws.items() if side(values, neutral) != "within"}
    if kind == "factor":
        lead, listed = (
            "The odds of a zero are multiplied",
            [f"by {x} for {table[name].label}" for name, x in clear.items()],
        )
    else:
        lead, listed = "The log odds of a zero change", [f"by {x} for {name}" for name, x in clear.items()]
    sentences = [f"{lead} {'; '.join(listed)}."] if clear else []
    apart = {name: text for name in draws if name not in clear and (text := _groups_apart(fit, name))}
    sentences += [f"{name} has no clear effect on average, but is {text}." for name, text in apart.items()]
    if unclear := [name for name in draws if name not in (*clear, *apart)]:
        sentences += [f"The interval includes {neutral}, which changes nothing, for {series(unclear)}."]
    if kind == "coefficient" and any(":" in name for name in draws):
        sentences += ["Beside an interaction, a main effect holds where the other column is at its reference or 0."]
    return " ".join(sentences)
