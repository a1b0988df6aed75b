"""What one fit's parameters say, in plain words."""

from collections.abc import Iterator

import numpy as np

from bayes_zp.design.caveats import few_participants, mentions_near_choices
from bayes_zp.evaluation.baselines import PAPER_VALUES
from bayes_zp.evaluation.diagnostics import UNINFORMED_WIDTH
from bayes_zp.report.wording import estimate, number, percent, series
from bayes_zp.results.draws import INTERVAL
from bayes_zp.results.fit import Fit


def paper_values(fit: Fit) -> dict[str, float]:
    """Those of the paper's values that mean the same in this model."""
    comparable = {
        "dropping_ratio": True,
        "decay": fit.model.salience == "recency",
        "cost": fit.model.cost_function in ("global", "local")
        and fit.model.outcome == "zero"
        and not fit.table.factors,
    }
    return {name: value for name, value in PAPER_VALUES.items() if comparable[name]}


def _side(draws: np.ndarray, value: float) -> str:
    """Where a value lies against the 95% interval."""
    lower, upper = np.quantile(draws, INTERVAL)
    return "below" if value < lower else "above" if value > upper else "within"


def _prior_allows(fit: Fit, name: str, value: float) -> bool:
    """If the prior rules a value out, it is no finding that the posterior does too."""
    return _side(fit.datasets["prior"][name].to_numpy(), value) == "within"


def _meaning(fit: Fit, name: str, draws: np.ndarray) -> str:
    unit, table = fit.corpus.unit, fit.table
    if name == "dropping_ratio" and not _prior_allows(fit, name, 1):
        return "The prior all but rules out 1, so this cannot show whether person matters."
    if name == "dropping_ratio":
        return {
            "above": "To the listener, a third-person mention counts for less than a first- or second-person one.",
            "below": "To the listener, a third-person mention counts for more than a first- or second-person one.",
            "within": "The data do not show that third-person mentions count differently from first and second.",
        }[_side(draws, 1)]
    if name == "decay" and fit.model.salience == "recency":
        return f"A mention's half-life is {estimate(draws * np.log(2))} {unit}s."
    if name == "decay_exponent" and fit.model.salience == "power":
        return f"A mention three {unit}s back weighs {estimate(2**-draws, percent)} of one in the last {unit}."
    if name == "cost" and fit.model.outcome == "zero":
        if fit.model.cost_function == "global" and not table.factors and not table.groupings:
            overt = draws * (fit.constants.mean_length + 1)
            return (
                f"An overt form costs {estimate(overt)} times as much as a zero, so a referent that the listener "
                f"is sure to find is dropped with probability {estimate(overt / (1 + overt), percent)}."
            )
        return f"The median choice's overt form costs {number(fit.estimates['C'].median())} times as much as a zero."
    if name == "trust":
        # The counts are often tiny, so a small weight can supply most of L.
        shares = fit.estimates.get("share_of_L")
        share = "" if shares is None else f" With it they supply {percent(shares.mean())} of L on average."
        return f"This is the scores' weight in the listener.{share} Ratio and salience describe only the rest of L."
    if name == "rationality":
        return "The paper's speaker has 1."
    row = table[name]
    sentences = [f"This is {row.label}."] if row.label != name else []
    if name != "cost" and row.neutral is not None and _prior_allows(fit, name, row.neutral):
        sentences += [
            f"At {row.neutral:g} it would have no effect; that lies {_side(draws, row.neutral)} the interval."
        ]
    return " ".join(sentences)


def _uninformed(fit: Fit, name: str) -> bool:
    return bool(fit.sensitivity.loc[name, "width"] > UNINFORMED_WIDTH)


def parameter_findings(fit: Fit) -> Iterator[tuple[str, str]]:
    table, fixed, paper = fit.table, fit.table.fixed, paper_values(fit)
    of_equations = (*fit.model.salience_equation.parameters, *fit.model.cost_equation.parameters)
    for name in dict.fromkeys(("dropping_ratio", *of_equations, "rationality", "trust", "listener_floor")):
        title = name.replace("_", " ").capitalize()
        if name in fixed and name != "rationality":
            yield title, f"Fixed at {fixed[name]:g}, not inferred."
        elif name in table.priors:
            draws = fit.posterior[name].to_numpy().ravel()
            pooled = table.is_pooled(name)
            sentences = [f"{estimate(draws)}{' in the population of groups' * pooled}."]
            if _uninformed(fit, name):
                sentences += ["The data say little about it: this interval is about as wide as the prior's."]
            elif name == "dropping_ratio" and few_participants(mentions_near_choices(fit.corpus)):
                sentences += ["With so few first and second person mentions, it says nothing about person."]
            else:
                sentences += [_meaning(fit, name, draws)]
                if name in paper and _prior_allows(fit, name, paper[name]):
                    sentences += [f"The paper's {paper[name]:g} lies {_side(draws, paper[name])} the interval."]
            yield title, " ".join(filter(None, sentences))
    if factors := _factors(fit):
        yield "Other factors", factors
    for grouping in table.groupings:
        names = [name for name in grouping.parameters if name in PAPER_VALUES] or grouping.parameters[:3]
        spreads = [
            f"{name} by a factor of {estimate(np.exp(fit.posterior[grouping.spread(name)].to_numpy()))}"
            for name in names
            if table[name].domain == "positive" and grouping.spread(name) in table.priors
        ]
        if spreads:
            lead = f"Among the {grouping.size:,} groups, one standard deviation changes"
            yield f"By {grouping.column}", f"{lead} {series(spreads)}."


def _factors(fit: Fit) -> str:
    draws = {name: fit.posterior[name].to_numpy() for name in fit.table.factors if name in fit.table.priors}
    draws = {name: values for name, values in draws.items() if _prior_allows(fit, name, 1)}
    clear = {name: f"{name} by {estimate(values)}" for name, values in draws.items() if _side(values, 1) != "within"}
    sentences = [f"These multiply the odds of a zero: {series(clear.values())}."] if clear else []
    if unclear := [name for name in draws if name not in clear]:
        sentences += [f"The interval includes 1, which is no effect, for {series(unclear)}."]
    return " ".join(sentences)
