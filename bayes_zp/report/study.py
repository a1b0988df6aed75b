"""The fits of one report: how they rank, which of them is shown in detail, and which differ in one respect only."""

import warnings
from collections.abc import Mapping
from functools import cached_property

import pandas as pd

from bayes_zp.design.scores import Scores
from bayes_zp.evaluation.baselines import is_baseline
from bayes_zp.evaluation.comparison import (
    FewDocumentsWarning,
    Gap,
    compare,
    gap_between,
    pointwise,
)
from bayes_zp.model.specification import name_of
from bayes_zp.results.fit import Fit


def traits(fit: Fit) -> dict[str, str]:
    return {
        "cost function": name_of(fit.model.cost_function),
        "salience": name_of(fit.model.salience),
        "listener": fit.listener,
    }


def _otherwise_alike(one: Fit, other: Fit) -> bool:
    mine, theirs = (fit.table.priors | fit.table.fixed for fit in (one, other))
    same_parts = all(getattr(one.model, p) == getattr(other.model, p) for p in ("terms", "predictors", "by", "outcome"))
    return same_parts and all(mine[name] == theirs[name] for name in mine.keys() & theirs.keys())


class Study:
    def __init__(self, fits: dict[str, Fit], external: Mapping[str, Scores] | None = None) -> None:
        self.fits = fits
        self.choices, self.estimates = pointwise(fits)
        self.documents = pd.factorize(self.choices["document"])[0]
        self.comparison: pd.DataFrame | None = None
        if external or all("elpd" in each for each in self.estimates.values()):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", FewDocumentsWarning)  # the page says so itself
                self.comparison = compare(fits, external=external)

    @cached_property
    def speakers(self) -> list[str]:
        """The fits other than baselines, best first."""
        ranked = self.fits if self.comparison is None else self.comparison.index
        ours = [name for name in ranked if name in self.fits]
        return [name for name in ours if not is_baseline(self.fits[name].model)] or ours

    @cached_property
    def featured(self) -> str:
        """The simplest speaker that is within noise of the best, since the winner among equals is down to chance."""
        sound = [name for name in self.speakers if self.fits[name].diagnostics.trusted] or self.speakers
        if self.comparison is None:
            return sound[0]
        equals = [name for name in self.fits if name in sound and self.gap(name, sound[0]).verdict == "within noise"]
        return min(equals or sound[:1], key=self._complexity)

    def _complexity(self, name: str) -> tuple[int, bool, bool, str]:
        fit = self.fits[name]
        return fit.table.dimension, fit.model.cost_function != "global", fit.model.salience != "recency", name

    @property
    def fit(self) -> Fit:
        return self.fits[self.featured]

    def gap(self, one: str, other: str, column: str = "elpd") -> Gap:
        return gap_between(self.estimates[one][column], self.estimates[other][column], self.documents)

    def gain_over_control(self, name: str, column: str = "elpd") -> Gap | None:
        table, control = self.estimates[name], f"{column}_control"
        return gap_between(table[column], table[control], self.documents) if control in table else None

    def varying(self, trait: str) -> dict[str, str]:
        """By their value of `trait`, and best first, the speakers that differ from the featured one in nothing else."""
        rest = traits(self.fit) | {trait: ""}
        found: dict[str, str] = {}
        for name in self.speakers:
            fit = self.fits[name]
            if traits(fit) | {trait: ""} == rest and _otherwise_alike(fit, self.fit):
                found.setdefault(traits(fit)[trait], name)
        return found

    @property
    def pooled(self) -> str | None:
        """The speaker whose groups are shown."""
        return next((name for name in (self.featured, *self.speakers) if self.fits[name].table.groupings), None)
