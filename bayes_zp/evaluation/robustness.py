"""What a fit's conclusions depend on: the same model on the usual populations of choices, and with wider priors."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import null_space

from bayes_zp.corpus.corpus import select
from bayes_zp.design.caveats import few_participants
from bayes_zp.design.constants import mentions_near_choices
from bayes_zp.design.design import Design
from bayes_zp.design.suppositions import suppose
from bayes_zp.errors import InputError
from bayes_zp.evaluation.refitting import sample_without
from bayes_zp.model.parameters import INTERCEPT, Parameter, Values
from bayes_zp.results.draws import INTERVAL, MEDIAN_AND_INTERVAL, unlabelled
from bayes_zp.results.effects import (
    Effect,
    applies_to,
    contrast_name,
    draws_to_report,
    least_clear,
    mean_p_zero,
    occurring,
    usual_effects,
)
from bayes_zp.results.fit import Fit
from bayes_zp.results.record import fitted_design
from bayes_zp.sampling.devices import on_device
from bayes_zp.settings import completed, used_again

AS_FITTED, WIDER_PRIORS, UNKNOWN = "as fitted", "wider priors", "cannot be estimated"
PRONOUNS_ONLY, LATER = "later mentions, zero against pronoun", "without first mentions"
POPULATIONS = {
    LATER: ["first_mention=false"],
    "subjects only": ["role=subject"],
    "third person only": ["participant=false"],
    "zero against pronoun": ["form=zero,pronoun"],
    PRONOUNS_ONLY: ["first_mention=false", "form=zero,pronoun"],
}
LEAST_OF_EACH_OUTCOME = 5
Variant = tuple[str, Design, np.ndarray]
"""Its name, its design, and which choices it is fitted to."""


def robustness(fit: Fit, *, device: str = "auto", progress: bool = True) -> pd.DataFrame:
    """Fit a model again on the usual populations of choices and with wider priors, to see which conclusions hold.

    The populations are: without first mentions, subjects only, third person only, zero against pronoun, and
    that among later mentions. All mentions stay in the histories. The wider priors are twice as wide.

    Args:
        fit: its sampler's settings are used again.
        device, progress: as in `fit`.

    Returns:
        A row for each `variant` and `parameter`, with these columns:

        - `choices`: how many the variant has.
        - `kind`: `parameter`, or `effect` for a difference in P(zero), averaged over the variant's choices. Those
          of distance and score leave out first mentions, and must lie over 0.01 from 0 to be clear.
        - `estimate`, `low`, `high`: the median, or an effect's mean, and the 95% interval.
        - `conclusion`: where the interval lies, `above` or `below` the `neutral` value, or `unclear`. It is empty
          where no value means "no effect", or the prior rules that value out. It may be `cannot be estimated`.
        - `holds`: whether every variant that can estimate the parameter has the same conclusion.
        - `trusted`: whether the variant's sampler passed its diagnostics.

    >>> zp.robustness(fit).query("parameter == 'dropping_ratio'")["variant"].tolist()[:2]
    ['as fitted', 'without first mentions']
    """
    design = fitted_design(fit)
    widened = WIDER_PRIORS, _widened(design), np.ones(len(design.rows), bool)
    return _refitted(fit, design, [*_populations(design), widened], device, progress)


def usual_population(fit: Fit) -> list[Variant]:
    """The one variant that `run` always fits, if it narrows the choices: the population of most studies of pro-drop.

    First mentions and full noun phrases are nearly all third persons, so they can hide or reverse an effect of person.
    """
    if not (fit.corpus.has_chains and fit.table.priors):
        return []
    narrower = {name: (name, design, among) for name, design, among in _populations(fitted_design(fit))}
    found = (narrower[name] for name in (PRONOUNS_ONLY, LATER) if name in narrower)
    return [each for each in found if each[2].any() and not each[2].all()][:1]


def on_usual_population(fit: Fit, *, device: str, progress: bool) -> pd.DataFrame:
    return _refitted(fit, fitted_design(fit), usual_population(fit), device, progress)


class Refit(NamedTuple):
    among: np.ndarray
    """The choices that it was fitted to."""
    draws: Values
    trusted: bool
    hidden: pd.DataFrame
    """See `_hidden_directions`."""


def _refitted(fit: Fit, design: Design, variants: list[Variant], device: str, progress: bool) -> pd.DataFrame:
    settings = completed(**used_again(fit.about), device=device, progress=progress)
    original, refits = (unlabelled(fit.table, fit.posterior), fit.diagnostics.trusted), {}
    for name, variant, among in [(AS_FITTED, design, np.ones(len(design.rows), bool)), *variants]:
        draws, trusted = original
        if among.any() and (name == WIDER_PRIORS or not among.all()):
            posterior = sample_without(variant, ~among, settings, name)
            draws, trusted = posterior.draws, posterior.diagnostics.trusted
            del posterior  # it holds a copy of the data
        refits[name] = Refit(among, draws, trusted, _hidden_directions(design, among))

    found = {name: list(_parameters(design, refit)) for name, refit in refits.items()}
    with on_device(device, len(design.rows)):
        for name, row in (each for effect in usual_effects(design) for each in _effect(design, effect, refits)):
            found[name].append(row)
    rows = [
        {"variant": name, "choices": int(refit.among.sum()), "trusted": refit.trusted} | row
        for name, refit in refits.items()
        for row in found[name]
    ]
    names = ["variant", "choices", "parameter", "kind", "estimate", "low", "high", "neutral", "conclusion", "trusted"]
    table = pd.DataFrame(rows, columns=names)
    table = table[table["parameter"].isin(table.loc[table["variant"] == AS_FITTED, "parameter"])].reset_index(drop=True)
    conclusions = (
        table["conclusion"].mask(table["conclusion"] == UNKNOWN).groupby(table["parameter"]).transform("nunique")
    )
    table.insert(len(names) - 1, "holds", (conclusions == 1).astype("boolean").mask(conclusions == 0))
    return table


def _populations(design: Design) -> Iterator[Variant]:
    """A population that cannot be fitted has no choices. A token table gets only those that narrow it."""
    zero, has_chains = (design.rows["form"] == "zero").to_numpy(), design.corpus.has_chains
    for name, conditions in (POPULATIONS if has_chains else POPULATIONS | {"third person only": ["person=3"]}).items():
        with suppress(InputError):
            met = dict(select(design.rows, each) for each in conditions)
            among = np.all([each.to_numpy(bool) for each in met.values()], axis=0)
            enough = min(zero[among].sum(), (~zero[among]).sum()) >= LEAST_OF_EACH_OUTCOME
            if has_chains or (enough and not among.all()):
                yield name, design, among & enough & ("form" not in met or design.model.outcome == "zero")


def _widened(design: Design) -> Design:
    rows = tuple(replace(row, prior=row.prior and row.prior.widened()) for row in design.table.rows)
    return replace(design, fitted_table=replace(design.table, rows=rows))


def _parameters(design: Design, refit: Refit) -> Iterator[dict[str, Any]]:
    among, draws, _, hidden = refit
    for row in (design.table[name] for name in design.table.priors):
        if row.kind not in ("spread", "correlation"):
            known = among.any() and _is_estimable(pd.Series({row.name: 1.0}), hidden)
            yield _finding(row.name, "parameter", draws[row.name] if known else None, _neutral(design, row))


def _features(design: Design) -> pd.DataFrame:
    """Those of the inferred factors and coefficients. The speaker's cost is their intercept."""
    features = {"cost": np.ones(len(design.rows))} | design.features()
    return pd.DataFrame(
        {name: np.asarray(x, float) for name, x in features.items() if name in design.table.priors}, design.rows.index
    )


def _hidden_directions(design: Design, among: np.ndarray) -> pd.DataFrame:
    """In its columns, the changes of factors and coefficients that make a difference to no choice `among` these."""
    features = _features(design)
    if features[among].empty:
        return pd.DataFrame(index=features.columns)
    sizes = np.linalg.norm(features, axis=0).clip(1e-300)
    whole, part = (np.linalg.qr(each.to_numpy() / sizes, mode="r") for each in (features, features[among]))
    # What all the choices leave to the priors too is not this population's fault.
    directions = null_space(np.vstack([part, null_space(whole, 1e-9).T]), 1e-9)
    return pd.DataFrame(directions * (np.abs(directions) > 1e-7) / sizes[:, None], features.columns)


def _is_estimable(weights: pd.Series, hidden: pd.DataFrame) -> bool:
    """Whether this weighted sum of factors and coefficients stays the same in every hidden direction."""
    terms = hidden.mul(weights.reindex(hidden.index, fill_value=0), axis=0)
    return bool((terms.sum().abs() <= 1e-6 * terms.abs().sum()).all())


def _neutral(design: Design, row: Parameter) -> float | None:
    """The value that means "no effect", if the prior leaves it open and the corpus can speak to it."""
    if row.neutral is None or row.prior is None or row.name in ("cost", INTERCEPT):
        return None
    if row.name == "dropping_ratio" and few_participants(mentions_near_choices(design.corpus)):
        return None
    low, high = row.prior.quantiles(INTERVAL)
    return row.neutral if low <= row.neutral <= high else None


def _effect(design: Design, effect: Effect, refits: dict[str, Refit]) -> Iterator[tuple[str, dict[str, Any]]]:
    """A level's design takes longer to make than to use, so it is made once for all the refits."""
    amongs = {name: refit.among & applies_to(design, effect.column) for name, refit in refits.items()}
    levels = {name: occurring(design, effect, among) for name, among in amongs.items()}
    contrasted = [name for name, own in levels.items() if effect.reference in own and len(own) > 1]
    means, features = {}, {}
    for level in effect.levels:
        supposed = suppose(design, {effect.column: level})
        of_choices = _features(supposed)
        for name in (name for name in contrasted if level in levels[name]):
            draws, among = draws_to_report(refits[name].draws, len(design.rows)), amongs[name]
            means[name, level] = mean_p_zero(supposed, draws, among - 1)[0]
            features[name, level] = of_choices[among].mean()
    for name, level in product(refits, (each for each in effect.levels if each != effect.reference)):
        one, other = (name, level), (name, effect.reference)
        known = one in means and _is_estimable(features[one] - features[other], refits[name].hidden)
        difference = means[one] - means[other] if known else None
        if difference is None or difference.any():  # else the model takes the two levels for one
            contrast = contrast_name(effect.column, level, effect.reference)
            yield name, _finding(contrast, "effect", difference, 0, least_clear(effect.column))


def _finding(name: str, kind: str, draws: np.ndarray | None, neutral: float | None, least: float = 0) -> dict[str, Any]:
    row = {"parameter": name, "kind": kind, "neutral": neutral}
    if draws is None:
        return row | {"conclusion": UNKNOWN}
    low, estimate, high = np.quantile(draws, MEDIAN_AND_INTERVAL)
    row |= {"estimate": draws.mean() if kind == "effect" else estimate, "low": low, "high": high}
    if neutral is None:
        return row | {"conclusion": None}
    return row | {"conclusion": "above" if low > neutral + least else "below" if high < neutral - least else "unclear"}
