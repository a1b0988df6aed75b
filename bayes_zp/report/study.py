"""The fits of one report: the featured one's effects and checks, and which of the others differ in one respect only."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from bayes_zp.design.design import Design
from bayes_zp.design.listeners import Scores
from bayes_zp.design.matrix import interacting
from bayes_zp.errors import InputError
from bayes_zp.evaluation.checks import checks_within
from bayes_zp.evaluation.comparison import (
    Ranking,
)
from bayes_zp.evaluation.diagnostics import worst_figures
from bayes_zp.evaluation.refitting import control_failure
from bayes_zp.model.functions import name_of
from bayes_zp.model.parameters import Grouping, Values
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
        "speaker": name_of(fit.model.speaker),
        "cost function": name_of(fit.model.cost_function),
        "salience": name_of(fit.model.salience),
        "listener": fit.listener,
    }


def _same(one: Fit, other: Fit, parts: tuple[str, ...]) -> bool:
    return all(getattr(one.model, part) == getattr(other.model, part) for part in parts)


def _otherwise_alike(one: Fit, other: Fit) -> bool:
    mine, theirs = (fit.table.priors | fit.table.fixed for fit in (one, other))
    return _same(one, other, ("terms", "predictors", "formula", "by", "outcome")) and all(
        mine[name] == theirs[name] for name in mine.keys() & theirs.keys()
    )


class Study(Ranking):
    def __init__(
        self, fits: dict[str, Fit], external: Mapping[str, Scores] | None = None, robustness: pd.DataFrame | None = None
    ) -> None:
        super().__init__(fits, external)
        self.robustness, self.fit = robustness, fits[self.featured]
        self.has_documents = not self.choices["document"].equals(self.choices["id"])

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
            same_cost = all(traits(fit)[each] == traits(self.fit)[each] for each in ("speaker", "cost function"))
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
        runs = [fit.diagnostics for fit in self.fits.values()]
        in_doubt = any(each.unreliable_loo for each in runs)  # a note says so, fit by fit
        pareto_k = np.nan if in_doubt else pd.Series([each.pareto_k for each in runs]).max()
        return Diagnostics(**worst_figures(runs), pareto_k=pareto_k, problems=[], cautions=[])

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
