"""What a fit's conclusions depend on: the same model on the usual populations of choices, and with wider priors."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import null_space

from bayes_zp.corpus.conditions import select
from bayes_zp.design.caveats import few_participants, mentions_near_choices
from bayes_zp.design.design import Design
from bayes_zp.design.suppositions import suppose
from bayes_zp.errors import InputError
from bayes_zp.evaluation.refitting import sample_without
from bayes_zp.model.parameters import INTERCEPT, Parameter, Values
from bayes_zp.results.draws import INTERVAL, MEDIAN_AND_INTERVAL, unlabelled
from bayes_zp.results.effects import Effect, mean_p_zero, occurring, usual_effects
from bayes_zp.results.fit import Fit
from bayes_zp.results.prediction import thinned
from bayes_zp.results.record import fitted_design
from bayes_zp.sampling.sampler import SamplerSettings

AS_FITTED, WIDER_PRIORS, UNKNOWN = "as fitted", "wider priors", "cannot be estimated"
POPULATIONS = {
    "without first mentions": "first_mention=false",
    "subjects only": "role=subject",
    "third person only": "participant=false",
    "zero against pronoun": "form=zero,pronoun",
}
LEAST_OF_EACH_OUTCOME, MOST_DRAWS_FOR_EFFECTS = 5, 1000


def robustness(fit: Fit, *, device: str = "auto", progress: bool = True) -> pd.DataFrame:
    """Fit a model again on the usual populations of choices and with wider priors, to see which conclusions hold.

    The populations are: without first mentions, subjects only, third person only, and zero against pronoun. All
    mentions stay in the histories. The wider priors are twice as wide.

    Args:
        fit: its chains, draws and seed are used again.
        device, progress: as in `fit`.

    Returns:
        A row for each `variant` and `parameter`, with these columns:

        - `choices`: how many the variant has.
        - `kind`: `parameter`, or `effect` for a difference in P(zero), averaged over the variant's choices.
        - `estimate`, `low`, `high`: the median and the 95% interval.
        - `conclusion`: where the interval lies, `above` or `below` the `neutral` value, or `unclear`. It is empty
          where no value means "no effect", or the prior rules that value out. It may be `cannot be estimated`.
        - `holds`: whether every variant that can estimate the parameter has the same conclusion.
        - `trusted`: whether the variant's sampler passed its diagnostics.

    >>> zp.robustness(fit).query("parameter == 'dropping_ratio'")  # doctest: +SKIP
    """
    design = fitted_design(fit)
    effects, everything = usual_effects(design), np.ones(len(design.rows), bool)
    settings = SamplerSettings(fit.about["chains"], fit.about["draws"], fit.about["seed"], device)
    original = unlabelled(fit.table, fit.posterior), fit.diagnostics.trusted

    rows = []
    for name, variant, among in [
        (AS_FITTED, design, everything),
        *_populations(design),
        (WIDER_PRIORS, _widened(design), everything),
    ]:
        draws, trusted = original
        if among.any() and not (variant is design and among.all()):
            posterior, diagnostics = sample_without(variant, ~among, settings, name if progress else None)
            draws, trusted = posterior.draws, diagnostics.trusted
        about = {"variant": name, "choices": int(among.sum())}
        found = [
            *_parameters(design, draws, among),
            *(x for each in effects for x in _effect(design, each, draws, among)),
        ]
        rows += [about | row | {"trusted": trusted} for row in found]

    names = ["variant", "choices", "parameter", "kind", "estimate", "low", "high", "neutral", "conclusion", "trusted"]
    table = pd.DataFrame(rows, columns=names)
    conclusions = (
        table["conclusion"].mask(table["conclusion"] == UNKNOWN).groupby(table["parameter"]).transform("nunique")
    )
    table.insert(len(names) - 1, "holds", (conclusions == 1).astype("boolean").mask(conclusions == 0))
    return table


def _populations(design: Design) -> Iterator[tuple[str, Design, np.ndarray]]:
    """A population that cannot be fitted has no choices. A token table gets those that it has the columns for."""
    zero = (design.rows["form"] == "zero").to_numpy()
    for name, condition in POPULATIONS.items():
        with suppress(InputError):
            column, meets = select(design.rows, condition)
            among = meets.to_numpy(bool)
            enough = min(zero[among].sum(), (~zero[among]).sum()) >= LEAST_OF_EACH_OUTCOME
            yield name, design, among & enough & (column != "form" or design.model.outcome == "zero")


def _widened(design: Design) -> Design:
    rows = tuple(replace(row, prior=row.prior and row.prior.widened()) for row in design.table.rows)
    return replace(design, fitted_table=replace(design.table, rows=rows))


def _parameters(design: Design, draws: Values, among: np.ndarray) -> Iterator[dict[str, Any]]:
    unknown = _confounded(design, among) - _confounded(design, np.ones_like(among))
    for row in (design.table[name] for name in design.table.priors):
        if row.kind not in ("spread", "correlation"):
            known = among.any() and row.name not in unknown
            yield _finding(row.name, "parameter", draws[row.name] if known else None, _neutral(design, row))


def _confounded(design: Design, among: np.ndarray) -> set[str]:
    """The factors and coefficients that these choices cannot tell from the others."""
    features = {"cost": np.ones(len(among))} if design.constants.has_chains else {}
    features |= {name: x for name, x in design.features().items() if name in design.table.priors}
    matrix = np.column_stack([np.zeros((len(among), 0)), *features.values()]).astype(float)[among]
    matrix /= np.linalg.norm(matrix, axis=0).clip(1e-300)
    loose = null_space(np.linalg.qr(matrix, mode="r"), 1e-9) if matrix.size else np.eye(len(features))
    return {name for name, weights in zip(features, loose, strict=True) if np.linalg.norm(weights) > 1e-6}


def _neutral(design: Design, row: Parameter) -> float | None:
    """The value that means "no effect", if the prior leaves it open and the corpus can speak to it."""
    if row.neutral is None or row.prior is None or row.name in ("cost", INTERCEPT):
        return None
    if row.name == "dropping_ratio" and few_participants(mentions_near_choices(design.corpus)):
        return None
    low, high = row.prior.quantiles(INTERVAL)
    return row.neutral if low <= row.neutral <= high else None


def _effect(design: Design, effect: Effect, draws: Values, among: np.ndarray) -> Iterator[dict[str, Any]]:
    levels, draws = occurring(design, effect, among), thinned(draws, MOST_DRAWS_FOR_EFFECTS)
    means = {
        level: mean_p_zero(suppose(design, {effect.column: level}), draws, among - 1)[0]
        for level in (levels if effect.reference in levels and len(levels) > 1 else ())
    }
    for level in (each for each in effect.levels if each != effect.reference):
        one, other = (x if isinstance(x, str) else f"{x:.3g}" for x in (level, effect.reference))
        difference = means[level] - means[effect.reference] if level in means else None
        yield _finding(f"{effect.column}: {one} against {other}", "effect", difference, 0)


def _finding(name: str, kind: str, draws: np.ndarray | None, neutral: float | None) -> dict[str, Any]:
    row = {"parameter": name, "kind": kind, "neutral": neutral}
    if draws is None:
        return row | {"conclusion": UNKNOWN}
    low, estimate, high = np.quantile(draws, MEDIAN_AND_INTERVAL)
    side = None if neutral is None else "above" if low > neutral else "below" if high < neutral else "unclear"
    return row | {"estimate": estimate, "low": low, "high": high, "conclusion": side}
