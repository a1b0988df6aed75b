"""The fits of one report: how they rank, which of them is shown in detail, and which differ in one respect only."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from bayes_zp.design.design import Design
from bayes_zp.design.formula_coding import interacting
from bayes_zp.design.scores import Scores
from bayes_zp.errors import InputError
from bayes_zp.evaluation.baselines import is_baseline
from bayes_zp.evaluation.checks import checks_within
from bayes_zp.evaluation.comparison import (
    FewDocumentsWarning,
    Gap,
    compare,
    gap_between,
    pointwise,
)
from bayes_zp.evaluation.controls import control_failure
from bayes_zp.model.parameters import Grouping, Values
from bayes_zp.model.specification import name_of
from bayes_zp.results.draws import unlabelled
from bayes_zp.results.effects import (
    COLUMNS,
    applies_to,
    draws_of_effect,
    draws_to_report,
    groups_of,
    level_text,
    summarised,
    usual_effects,
    varies_by_group,
)
from bayes_zp.results.fit import Fit
from bayes_zp.results.record import Diagnostics, fitted_design

MOST_GROUPS = 30
MOST_CROSSED = 12
USUAL_GROUPS = ("language", "speaker", "genre", "document")


def traits(fit: Fit) -> dict[str, str]:
    return {
        "cost function": name_of(fit.model.cost_function),
        "salience": name_of(fit.model.salience),
        "listener": fit.listener,
    }


def _same(one: Fit, other: Fit, parts: tuple[str, ...]) -> bool:
    return all(getattr(one.model, part) == getattr(other.model, part) for part in parts)


def listener_name(fit: Fit) -> str:
    """Scores that a user brings may be cloze norms, so only ZPR²'s own are called neural."""
    return "supplied" if fit.listener == "neural" and fit.about.get("scores_from") != "zpr2" else fit.listener


def _otherwise_alike(one: Fit, other: Fit) -> bool:
    mine, theirs = (fit.table.priors | fit.table.fixed for fit in (one, other))
    return _same(one, other, ("terms", "predictors", "formula", "by", "outcome")) and all(
        mine[name] == theirs[name] for name in mine.keys() & theirs.keys()
    )


class Study:
    def __init__(
        self, fits: dict[str, Fit], external: Mapping[str, Scores] | None = None, robustness: pd.DataFrame | None = None
    ) -> None:
        self.fits, self.robustness = fits, robustness
        self.choices, self.estimates = pointwise(fits)
        self.documents = pd.factorize(self.choices["document"])[0]
        self.has_documents = not self.choices["document"].equals(self.choices["id"])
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
        """The simplest speaker that is within noise of the best, since the winner among equals is down to chance.

        A listener that does not beat its control is passed over: what it gains is no knowledge of referents.
        """
        earned = [name for name in self.speakers if not self.fails_its_control(name)] or self.speakers
        sound = [name for name in earned if self.fits[name].diagnostics.trusted] or earned
        if self.comparison is None:
            return sound[0]
        equals = [name for name in self.fits if name in sound and self.gap(name, sound[0]).verdict == "within noise"]
        return min(equals or sound[:1], key=self._complexity)

    def fails_its_control(self, name: str) -> bool:
        gain = self.gain_over_control(name)
        return gain is not None and not (gain.size > 0 and gain.verdict != "within noise")

    def _complexity(self, name: str) -> tuple[int, bool, bool, str]:
        fit = self.fits[name]
        return fit.table.dimension, fit.model.cost_function != "global", fit.model.salience != "recency", name

    @property
    def fit(self) -> Fit:
        return self.fits[self.featured]

    @cached_property
    def design(self) -> Design:
        return fitted_design(self.fit)

    @property
    def failed_controls(self) -> list[str]:
        return [name for name, fit in self.fits.items() if control_failure(fit)]

    def label(self, name: str) -> str:
        """A model's name for a sentence, so that a failed fit is never named without a caveat."""
        return name + " (failed its diagnostics)" * (name in self.fits and not self.fits[name].diagnostics.trusted)

    @cached_property
    def without_listener(self) -> str | None:
        """The fit that differs from the featured one only in having no listener."""
        parts = ("terms", "predictors", "formula", "outcome")
        for name, fit in self.fits.items():
            deaf = "rationality" not in fit.table or fit.table.fixed.get("rationality") == 0
            same_cost = traits(fit)["cost function"] == traits(self.fit)["cost function"]
            same_groups = {*fit.constants.levels} <= {*self.fit.constants.levels}
            if deaf and same_cost and same_groups and _same(fit, self.fit, parts):
                return name
        return None

    @cached_property
    def effect_draws(self) -> Values:
        return draws_to_report(unlabelled(self.fit.table, self.fit.posterior), len(self.choices))

    @cached_property
    def effects(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The featured fit's, overall and by its first grouping. There are none if the user's function is lost."""
        design, draws, overall, by_group = self.design, self.effect_draws, [], []
        for effect in usual_effects(design):
            groups, names = groups_of(design, self.effects_by, MOST_GROUPS, applies_to(design, effect.column))
            shares = dict(zip(names, np.bincount(groups[groups >= 0]) / (groups >= 0).sum(), strict=True))
            with suppress(InputError):
                table = draws_of_effect(design, draws, effect, {}, groups, names)
                if not table["difference"].any():
                    continue
                weighted = table[["p_zero", "difference"]].mul([shares[name] for name in table["group"]], axis=0)
                summed = weighted.groupby([table[key] for key in ("of", "level", "against", "draw")], sort=False).sum()
                overall.append(summarised(summed.reset_index().assign(group=None)))
                if self.grouping and varies_by_group(design, effect, self.grouping):
                    by_group.append(summarised(table))
        return tuple(
            pd.concat(each, ignore_index=True) if each else pd.DataFrame(columns=COLUMNS)
            for each in (overall, by_group)
        )  # type: ignore[return-value]

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """Each effect at each level (`group`) of a `partner` that it shares a term of the formula with."""
        design, tables = self.design, []
        effects = {effect.column: effect for effect in usual_effects(design) if len(effect.levels) <= MOST_CROSSED}
        for column, partner in interacting(design.model.formula or "1", design.rows):
            if column in effects and partner in effects:
                everyone = applies_to(design, column) - 1
                for level in effects[partner].levels:
                    with suppress(InputError):
                        held, name = {partner: level}, [level_text(level)]
                        table = draws_of_effect(design, self.effect_draws, effects[column], held, everyone, name)
                        tables.append(summarised(table).assign(partner=partner))
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[*COLUMNS, "partner"])

    @property
    def grouping(self) -> Grouping | None:
        """The featured fit's first that has few enough groups to show."""
        return next((each for each in self.fit.table.groupings if each.size <= MOST_GROUPS), None)

    @property
    def effects_by(self) -> str | None:
        return self.grouping.column if self.grouping else None

    @cached_property
    def drop_rates(self) -> pd.DataFrame:
        """The `mean` and `size` of each group of that grouping."""
        groups, names = groups_of(self.design, self.effects_by, MOST_GROUPS)
        return (self.fit.corpus.choices["form"] == "zero").groupby(groups).agg(["mean", "size"]).set_axis(names)

    @cached_property
    def checked_by(self) -> str | None:
        """The column within whose groups the drop rates are checked: the model's own, or else a usual one."""
        choices = self.fit.corpus.choices
        usual = (name for name in USUAL_GROUPS if name in choices and 1 < choices[name].nunique() <= MOST_GROUPS)
        return self.effects_by or next((name for name in usual if name != "document" or self.has_documents), None)

    @cached_property
    def checks_by_group(self) -> pd.DataFrame | None:
        """What the groups share may not suit each of them. There are none if the user's function is lost."""
        with suppress(InputError):
            if self.checked_by:
                table = pd.concat(checks_within(self.fit, self.checked_by, MOST_GROUPS), names=["within"])
                return table[table["by"] != self.checked_by].reset_index(0)
        return None

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The worst figures of any fit."""
        table = pd.DataFrame([vars(fit.diagnostics) for fit in self.fits.values()])
        worst = {name: table[name].max() for name in ("r_hat", "pareto_k")}
        worst |= {name: table[name].min() for name in ("ess_bulk", "ess_tail")}
        if table["unreliable_loo"].any():
            worst["pareto_k"] = np.nan  # a note says so, fit by fit
        return Diagnostics(**worst, divergences=int(table["divergences"].sum()), problems=[], cautions=[])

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
