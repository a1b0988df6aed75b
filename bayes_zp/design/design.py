"""A model's view of a corpus: from the mention table to the arrays of `Choices`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.corpus.corpus import require_chains
from bayes_zp.design import columns, formula_coding, own_columns, predictors
from bayes_zp.design.annotations import require_fitted_columns
from bayes_zp.design.caveats import caveats, some_of
from bayes_zp.design.centering import transitions
from bayes_zp.design.constants import Constants, check_columns, constants_of, term_features
from bayes_zp.design.grid import WIDTH, Grid
from bayes_zp.design.history import History, unconnected
from bayes_zp.design.listeners import Listener
from bayes_zp.design.low_rank_salience import LowRankSalience
from bayes_zp.design.scores import Scores, read_scores
from bayes_zp.design.tabulation import speaker_of, tabulate
from bayes_zp.design.weighted_sums import CountsByDistance, FeatureArray
from bayes_zp.errors import InputError
from bayes_zp.model.choices import Choices
from bayes_zp.model.parameters import INTERCEPT, ParameterTable
from bayes_zp.model.speaker import Speaker
from bayes_zp.model.specification import Specification
from bayes_zp.model.terms import FeatureColumns


@dataclass(eq=False)
class Design:
    model: Specification
    constants: Constants
    fitted_table: ParameterTable
    """The table for the corpus that is or was fitted. Another corpus may add groups to it."""
    corpus: Corpus
    history: History
    scores: pd.Series | None = None
    observed: np.ndarray | None = None
    """Which choices the likelihood sees; by default all."""
    ignored: frozenset[str] = frozenset()
    """Factors and coefficients that are taken to apply to no choice."""

    @classmethod
    def of(
        cls,
        model: Specification,
        corpus: Corpus,
        scores: Scores | None = None,
        mean_length: float | None = None,
        listener: str = "neural",
    ) -> Self:
        """The design of a model for this corpus.

        A given `mean_length` replaces the corpus's own. `listener` says whose the scores are, if there are any.
        """
        history = _checked_history(model, corpus)
        constants = constants_of(model, corpus, history, "counts" if scores is None else listener)
        if mean_length is not None:
            constants = replace(constants, mean_length=float(mean_length), language_lengths={})
        design = cls(model, constants, tabulate(model, constants), corpus, history, read_scores(scores, corpus))
        constants.notes += caveats(design.speaker, corpus)
        return design

    @classmethod
    def for_fitting(
        cls, model: Specification, corpus: Corpus, listener: Listener | None, mean_length: float | None
    ) -> Self:
        """Like `of`, but refuses a corpus that lacks either zeros or overt forms."""
        if not isinstance(model, Specification):
            raise InputError("fit takes a corpus, then a bayes_zp.Model")
        zero = corpus.choices["form"] == "zero"
        if len(zero) and (zero.all() or not zero.any()):
            raise InputError(f"no choice is {'overt' if zero.all() else 'zero'}, and the model needs both", corpus.name)
        if mean_length is not None and not 0 < mean_length < np.inf:
            raise InputError(f"mean_length must be positive, not {mean_length}")
        if listener is None or corpus.choices.empty:
            return cls.of(model, corpus, None, mean_length)
        return cls.of(model, corpus, listener.scores(frozenset()), mean_length, listener.name)

    @classmethod
    def for_prediction(
        cls, model: Specification, constants: Constants, table: ParameterTable, corpus: Corpus, scores: Scores | None
    ) -> Self:
        """A fit's view of any corpus."""
        if constants.has_chains:
            require_chains(corpus, "this fit")
        corpus = replace(corpus, has_chains=constants.has_chains)  # a regression reads any table's columns
        history = _checked_history(model, corpus)
        require_fitted_columns(model, constants.factors, corpus.choices)
        if constants.has_scores != (scores is not None):
            raise InputError(
                f"this fit was made {'with scores, and needs them' if constants.has_scores else 'without scores'}"
            )
        return cls(model, constants, table, corpus, history, read_scores(scores, corpus))

    def with_mentions(self, mentions: pd.DataFrame) -> Self:
        """The same design for some of the choices, or for the same ones with other forms."""
        corpus = replace(self.corpus, mentions=mentions)
        scores = None if self.scores is None else self.scores[corpus.choices["id"]]
        return replace(self, corpus=corpus, history=_history(corpus), scores=scores, observed=None)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The choices' rows of the mention table."""
        return self.corpus.choices.reset_index(drop=True)

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """Each grouping's groups: the fit's, then any that only this corpus has."""
        return {
            column: [*known, *sorted(set(self._labels(column)) - set(known))]
            for column, known in self.constants.levels.items()
        }

    @cached_property
    def groups(self) -> list[np.ndarray]:
        return [
            pd.Index(levels).get_indexer(self._labels(column)).astype(np.int32)
            for column, levels in self.levels.items()
        ]

    def _labels(self, column: str) -> pd.Series:
        return columns.group_labels(self.rows, column, self.constants.levels[column])

    def unseen_groups(self) -> Iterator[str]:
        """A note for each grouping in which this corpus has groups that the fitted one had not."""
        for (column, known), groups in zip(self.constants.levels.items(), self.groups, strict=True):
            if new := self.levels[column][len(known) :]:
                yield (
                    f"{(groups >= len(known)).sum():,} of {len(groups):,} choices are in groups of {column} that the "
                    f"fit has not seen ({some_of(new)}). Their parameters are drawn from the population."
                )

    @cached_property
    def table(self) -> ParameterTable:
        groupings = tuple(each._replace(size=len(self.levels[each.column])) for each in self.fitted_table.groupings)
        return replace(self.fitted_table, groupings=groupings)

    @cached_property
    def speaker(self) -> Speaker:
        return speaker_of(self.model, self.constants, self.table)

    @cached_property
    def grid(self) -> Grid:
        return Grid(len(self.rows), self.groups)

    def own_columns(self) -> list[str]:
        """Those that the user named in a formula, as predictors, or for her cost function."""
        in_formula = formula_coding.columns_of(self.model.formula or "1", self.rows)
        return list(dict.fromkeys([*in_formula, *self.model.predictors, *self.model.columns]))

    def levels_of(self, column: str) -> list[str]:
        """The levels that the fit knows of one of those columns or a grouping, the reference first."""
        constants = self.constants
        known = formula_coding.levels_of(constants.formula, self.rows, column) if constants.formula else []
        known = known or predictors.levels_of(constants.predictors, column)
        return known or constants.own_columns.get(column) or constants.levels.get(column, [])

    def features(self) -> FeatureColumns:
        """What each of the table's factors and coefficients applies to."""
        values = term_features(self.model, self.history) | predictors.features(self.rows, self.constants.predictors)
        values[INTERCEPT], coding = np.ones(len(self.rows)), self.constants.formula
        if coding and coding["coefficients"].keys() - self.ignored - {INTERCEPT}:
            values |= formula_coding.features(self.rows, coding)
        return {name: np.zeros(len(self.rows)) if name in self.ignored else values[name] for name in self.table.factors}

    def choices(self, salience: LowRankSalience) -> Choices:
        return Choices(**self.choice_arrays, histories=self._count_histories(salience))

    @cached_property
    def choice_arrays(self) -> dict[str, Any]:
        """Every field of `Choices` but `histories`, which alone depends on how salience is approximated."""
        rows, history, constants, to_grid = self.rows, self.history, self.constants, self.grid.to_grid
        mean_length: Any = constants.mean_length
        if constants.language_lengths and "language" in rows:
            languages = columns.labels(rows, "language", constants.language_lengths)
            mean_length = languages.map(constants.language_lengths).astype(float).fillna(mean_length).to_numpy()

        features = np.empty((len(self.grid.places), len(self.table.factors), WIDTH))
        for index, values in enumerate(self.features().values()):
            features[:, index] = to_grid(values)

        forms, known = self.speaker.outcome.forms, history.mentions.iloc[history.queries]
        groups = [to_grid(groups, np.int32) for groups in self.groups]
        return {
            "mean_length": to_grid(mean_length),
            "local_length": to_grid(history.local_length(mean_length)),
            "participant": to_grid(known["participant"], bool),
            "subject": to_grid(known["role"] == "subject", bool),
            "distance": to_grid(known["distance"].astype(float).fillna(np.inf)),
            "transition": to_grid(transitions(history.mentions, history.heard)[history.queries], np.int8),
            "named": to_grid(history.own_total(history.mentions["form"] == "name") > 0, bool),
            "columns": own_columns.on_grid(rows, constants.own_columns, self.grid),
            "score": to_grid(np.nan if self.scores is None else self.scores),
            "opening": to_grid(constants.opening * (history.document.total(history.heard) == 0)),
            "features": FeatureArray(features),
            "groups": tuple(each[:, :1] if (each == each[:, :1]).all() else each for each in groups),
            "observed": to_grid(True if self.observed is None else self.observed, bool) & (self.grid.places >= 0),
            "form": to_grid(
                pd.Index(forms).get_indexer(rows["form"].where(rows["form"].isin(forms), "overt")), np.int8
            ),
        }

    def _count_histories(self, salience: LowRankSalience) -> CountsByDistance:
        history, places = self.history, self.grid.filled
        subject = (history.mentions["role"] == "subject").to_numpy()
        halves = [~subject, subject] if "subject_salience" in self.table else [np.ones_like(subject)]
        needs_competitors = self.model.outcome == "form"
        size = 3 + needs_competitors
        counts = np.empty((len(places), len(salience.distances), size * len(halves), WIDTH))
        for half, among in enumerate(halves):
            sums = history.salience_sums(salience.shares, among, salience.exact)
            if needs_competitors:
                sums += [history.competitors(salience.shares, self.constants.pronoun_features, among, salience.exact)]
            for index in range(size):
                counts[:, :, half * size + index] = sums.pop(0)[places].transpose(0, 2, 1)  # pop frees the memory
        return CountsByDistance(salience.distances, counts)


def _checked_history(model: Specification, corpus: Corpus) -> History:
    if corpus.choices.empty:
        raise InputError("there are no choices", corpus.name)
    check_columns(model, corpus)
    return _history(corpus)


def _history(corpus: Corpus) -> History:
    return History(corpus.mentions if corpus.has_chains else unconnected(corpus.mentions))
