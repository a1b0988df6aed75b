"""A model's view of a corpus: from the mention table to the arrays of `Choices`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayes_zp.corpus import Corpus
from bayes_zp.errors import InputError
from bayes_zp.model import columns
from bayes_zp.model.anchors import Anchors, Ranges, choose_anchors, curves
from bayes_zp.model.centering import transitions
from bayes_zp.model.choices import FORMS, Choices
from bayes_zp.model.history import History
from bayes_zp.model.model import Model
from bayes_zp.model.plan import Plan
from bayes_zp.model.planning import Constants, check_columns, constants_of, plan_of, term_features
from bayes_zp.model.pooling import link
from bayes_zp.model.scores import Scores, read_scores

WIDTH = 64
SMALL = 5_000
"""Below this many choices, shapes are rounded up generously so that compiled code is reused."""


@dataclass(eq=False)
class Design:
    model: Model
    corpus: Corpus
    constants: Constants
    history: History
    scores: pd.Series | None = None
    observed: np.ndarray | None = None
    """Which choices the likelihood sees; by default all."""

    @classmethod
    def of(
        cls, model: Model, corpus: Corpus, scores: Scores | None = None, constants: Constants | None = None
    ) -> "Design":
        """With `constants`, a fit's view of another corpus."""
        if corpus.choices.empty:
            raise InputError("there are no choices", corpus.name)
        check_columns(model, corpus)
        history = History(corpus.mentions)
        constants = constants or constants_of(model, corpus, history, neural=scores is not None)
        if constants.neural != (scores is not None):
            raise InputError(
                f"this fit was made {'with scores, and needs them' if constants.neural else 'without scores'}"
            )
        return cls(model, corpus, constants, history, None if scores is None else read_scores(scores, corpus))

    def of_part(self, corpus: Corpus) -> "Design":
        """The same model and constants, for some of the choices."""
        scores = None if self.scores is None else self.scores[corpus.choices["id"]]
        return Design(self.model, corpus, self.constants, History(corpus.mentions), scores)

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.corpus.choices.reset_index(drop=True)

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """Each grouping's groups: the fit's, then any that only this corpus has."""
        return {
            column: [*known, *sorted(set(columns.labels(self.table, column)) - set(known))]
            for column, known in self.constants.levels.items()
        }

    @cached_property
    def plan(self) -> Plan:
        return plan_of(self.model, replace(self.constants, levels=self.levels))

    @cached_property
    def groups(self) -> list[np.ndarray]:
        return [
            pd.Index(levels).get_indexer(columns.labels(self.table, column)).astype(np.int32)
            for column, levels in self.levels.items()
        ]

    @cached_property
    def grid(self) -> np.ndarray:
        """The choice in each cell, or -1 for padding. Large groups get rows of their own, and so one value a row."""
        size = len(self.table)
        cells = np.zeros(size, int)
        for groups in sorted(self.groups, key=np.max):
            finer = np.unique(cells * (groups.max() + 1) + groups, return_inverse=True)[1]
            cells = finer if (finer.max() + 1) * WIDTH <= size else cells
        runs = np.split(np.argsort(cells, kind="stable"), np.cumsum(np.bincount(cells))[:-1])
        grid = np.concatenate([np.append(run, np.full(-len(run) % WIDTH, -1)) for run in runs]).reshape(-1, WIDTH)
        return np.pad(grid, ((0, -len(grid) % 8), (0, 0)), constant_values=-1)

    @cached_property
    def _filled_grid(self) -> np.ndarray:
        """Padding repeats a real choice, so that it computes nothing undefined."""
        return np.where(self.grid >= 0, self.grid, np.maximum(self.grid[:, :1], 0))

    def off_grid(self, values: Any) -> np.ndarray:
        """From rows × width × ... back to the table's order."""
        values, real = np.asarray(values), self.grid >= 0
        result = np.empty((len(self.table), *values.shape[2:]), values.dtype)
        result[self.grid[real]] = values[real]
        return result

    def choices(self, anchors: Anchors) -> Choices:
        history, plan, grid = self.history, self.plan, self._filled_grid
        subject = (history.mentions["role"] == "subject").to_numpy()
        kinds = [~subject, subject] if plan.weighs_subjects else [np.ones_like(subject)]
        size = 4 if plan.outcome == "form" else 3
        counts = np.empty((len(grid), len(anchors.distances), size * len(kinds), WIDTH))
        for half, among in enumerate(kinds):
            channels = history.channels(anchors.shares, among, anchors.exact)
            if plan.outcome == "form":
                channels += [history.competitors(anchors.shares, self.constants.pronoun_features, among, anchors.exact)]
            for index in range(size):
                counts[:, :, half * size + index] = channels.pop(0)[grid].transpose(0, 2, 1)
        return self.features._replace(anchors=anchors.distances, counts=counts)  # type: ignore[arg-type]

    @cached_property
    def features(self) -> Choices:
        """All but the counts."""
        table, history, constants, grid = self.table, self.history, self.constants, self._filled_grid
        mentions, size = history.mentions, len(table)

        def lay(values: Any, dtype: Any = float) -> Any:
            return np.broadcast_to(np.asarray(values, dtype), size)[grid]

        mean_length: Any = constants.mean_length
        if constants.language_lengths and "language" in table:
            mean_length = table["language"].map(constants.language_lengths).astype(float).fillna(mean_length).to_numpy()
        overt = history.heard & (mentions["form"] != "zero").to_numpy()
        count, words = history.referent.total(overt), history.referent.total(overt * mentions["length"].to_numpy())

        exponents = term_features(self.model, self.corpus, history)
        exponents |= {name: columns.predictor_feature(table, coding) for name, coding in constants.predictors.items()}
        features = np.empty((len(grid), len(self.plan.factors), WIDTH))
        for index, name in enumerate(self.plan.factors):
            features[:, index] = lay(exponents[name])

        uses_transitions = self.model.cost_function == "centering" or callable(self.model.cost_function)
        form = pd.Index(FORMS).get_indexer(table["form"]) if self.plan.outcome == "form" else table["form"] != "zero"
        groups = [lay(groups, np.int32) for groups in self.groups]
        return Choices(
            mean_length=lay(mean_length),
            local_length=lay(np.where(count > 0, words / np.maximum(count, 1), mean_length)),
            participant=lay(table["participant"], bool),
            subject=lay(table["role"] == "subject", bool),
            distance=lay(table["distance"].astype(float).fillna(np.inf)),
            transition=lay(transitions(mentions)[history.queries] if uses_transitions else 0, np.int8),
            named=lay(history.referent.total(history.heard & (mentions["form"] == "name").to_numpy()) > 0, bool),
            score=lay(np.nan if self.scores is None else self.scores),
            features=features,  # type: ignore[arg-type]
            groups=tuple(each[:, :1] if (each == each[:, :1]).all() else each for each in groups),
            anchors=None,  # type: ignore[arg-type]
            counts=None,  # type: ignore[arg-type]
            observed=lay(True if self.observed is None else self.observed, bool) & (self.grid >= 0),
            form=lay(form, np.int8),
        )

    def curves(self, ranges: Ranges, count: int) -> np.ndarray:
        with jax.enable_x64(True):
            weights = curves(self.plan, ranges, self.history.reach, count)
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise InputError("the salience function must give a finite weight of 0 or more at every distance")
        return weights

    def anchors(self, ranges: Ranges, tolerance: float) -> Anchors:
        return choose_anchors(self.curves(ranges, 96), tolerance, 8 if len(self.table) < SMALL else 1)

    def prior_ranges(self, deviations: float) -> Ranges:
        """The salience parameters' priors out to the probability of so many normal deviations."""
        plan, ranges = self.plan, {}
        for name in plan.salience_parameters:
            if name in plan.priors:
                ends = link(plan.priors[name].quantiles(ndtr([-deviations, deviations])), plan.domains[name])
                pooled = any(name in grouping.parameters for grouping in plan.groupings)
                low, high = np.clip(ends, -30, 30) + np.array([-deviations, deviations]) * pooled / 2
                ranges[name] = (float(low), float(high))
        return ranges

    def anchors_for_prior(self, tolerance: float) -> Anchors:
        return self.anchors(self.prior_ranges(6), tolerance)
