"""A model's view of a corpus: from the mention table to the arrays that the equations read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.corpus.corpus import require_chains
from bayes_zp.design import columns, matrix
from bayes_zp.design.constants import Constants, constants_of, suited
from bayes_zp.design.history import History
from bayes_zp.design.listeners import Scores, read_scores
from bayes_zp.design.own_functions import on_grid, trial
from bayes_zp.design.tabulation import tabulate
from bayes_zp.errors import InputError, some_of
from bayes_zp.model.arrays import Arrays, FeatureArray
from bayes_zp.model.functions import Choices, Equation, name_of
from bayes_zp.model.generative import Speaker
from bayes_zp.model.parameters import ParameterTable
from bayes_zp.model.speakers import OUTCOMES
from bayes_zp.model.specification import Specification
from bayes_zp.model.terms import ALL_TERMS

WIDTH, LEAST_ROWS = 64, 8


class Grid:
    """Lays the choices out in rows of equal width.

    A row that holds only one group's choices needs that group's parameters once, not once for each choice. The number
    of rows is rounded up, so that corpora of about the same size share their compiled code.
    """

    def __init__(self, size: int, groupings: list[np.ndarray]) -> None:
        cells = np.zeros(size, int)
        for groups in sorted(groupings, key=np.max):
            finer = np.unique(cells * (groups.max() + 1) + groups, return_inverse=True)[1]
            groups_fill_rows = (finer.max() + 1) * WIDTH <= size
            cells = finer if groups_fill_rows else cells
        runs = np.split(np.argsort(cells, kind="stable"), np.cumsum(np.bincount(cells))[:-1])
        places = np.concatenate([np.append(run, np.full(-len(run) % WIDTH, -1)) for run in runs]).reshape(-1, WIDTH)

        self.size = size
        spare_rows = -len(places) % (LEAST_ROWS * (1 + (len(places) > LEAST_ROWS)))
        self.places = np.pad(places, ((0, spare_rows), (0, 0)), constant_values=-1)
        """The number of the choice in each cell, or -1 for padding."""
        self.filled = np.where(self.places >= 0, self.places, np.maximum(self.places[:, :1], 0))
        """The same with a real choice in place of padding, so that nothing undefined is computed there."""

    def to_grid(self, values: Any, dtype: Any = float) -> np.ndarray:
        """From one value for each choice, or one for all, to rows × width."""
        return np.broadcast_to(np.asarray(values, dtype), self.size)[self.filled]

    def from_grid(self, values: Any) -> np.ndarray:
        """From rows × width back to the order of the choices."""
        values, real = np.asarray(values), self.places >= 0
        result = np.empty((self.size, *values.shape[2:]), values.dtype)
        result[self.places[real]] = values[real]
        return result


def as_fitted(model: Specification, part: str, constants: Constants, table: ParameterTable) -> Equation:
    """The equation of a user's function, unless that now gives other values than the `constants` hold."""
    equation, now = trial(model, part, constants.own_columns, table.by_name, constants.tried_apart, 1)
    if not np.allclose(now.ravel(), constants.functions.get(part, now.ravel()), 1e-6, 0, equal_nan=True):
        raise InputError(
            f"your {part.replace('_', ' ')} no longer computes what was fitted. If its code or a value that it reads "
            "has changed, set that back or fit again"
        )
    return equation


@dataclass(eq=False)
class Design:
    model: Specification
    constants: Constants
    fitted_table: ParameterTable
    """The table for the corpus that is or was fitted. Another corpus may add groups to it."""
    corpus: Corpus
    history: History | None
    """A token table has none."""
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
        listener: str | None = None,
        history: History | None = None,
    ) -> Self:
        """The design of a model for this corpus.

        A given `mean_length` replaces the corpus's own. With a `listener`, the scores may be added later. Giving the
        corpus's `history` saves making it again.
        """
        model, corpus = suited(model, corpus)
        history = (history or History(corpus.mentions)) if corpus.has_chains else None
        constants = constants_of(model, corpus, history, listener or ("counts" if scores is None else "supplied"))
        if mean_length is not None:
            constants = replace(constants, mean_length=float(mean_length), language_lengths={})
        design = cls(model, constants, tabulate(model, constants), corpus, history, read_scores(scores, corpus))
        return design._tried()

    @classmethod
    def for_prediction(
        cls, model: Specification, constants: Constants, table: ParameterTable, corpus: Corpus, scores: Scores | None
    ) -> Self:
        """A fit's view of any corpus."""
        if not model.is_regression:
            require_chains(corpus, "this fit")
        corpus = suited(model, corpus)[1]
        for term in (each["term"] for each in constants.matrix["columns"].values() if each["source"] == "term"):
            if ALL_TERMS[term].codes and not columns.is_filled(corpus.choices, term):
                raise InputError(f"this fit has the term {term}, so the corpus needs that column")
        if constants.has_scores != (scores is not None):
            raise InputError(
                f"this fit was made {'with scores, and needs them' if constants.has_scores else 'without scores'}"
            )
        history = History(corpus.mentions) if corpus.has_chains else None
        return cls(model, constants, table, corpus, history, read_scores(scores, corpus))

    def with_model(self, model: Specification, listener: str) -> Self:
        """The same columns and groups, with other priors or another listener."""
        constants = replace(self.constants, listener=listener)
        design = replace(self, model=model, constants=constants, fitted_table=tabulate(model, constants))
        return design._tried()

    def with_mentions(self, mentions: pd.DataFrame) -> Self:
        """The same design for some of the choices, or for the same ones with other forms."""
        corpus = replace(self.corpus, mentions=mentions)
        scores = None if self.scores is None else self.scores[corpus.choices["id"]]
        return replace(self, corpus=corpus, history=self.history and History(mentions), scores=scores, observed=None)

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

    def _values_of(self, part: str, score: float = 1) -> np.ndarray:
        known = self.constants.own_columns, self.fitted_table.by_name, self.constants.tried_apart
        return trial(self.model, part, *known, score)[1]

    def _tried(self) -> Self:
        """Records what the user's functions give. Refuses a speaker that needs scores and has none."""
        self.constants.functions = {part: self._values_of(part).ravel().tolist() for part in self.model.functions}
        if not self.constants.has_scores and "speaker" in self.reading_scores:
            table, without = self.fitted_table, self._values_of("speaker", np.nan)
            has_more = table.factors or "cost_function" in self.model.equations or table.fixed.get("rationality") == 0
            # It is lost if it gives no number, or if the model is left with the same odds for every choice.
            if np.isnan(without).all() or not (has_more or (without != without[:, :1, :1]).any()):
                example = "corpus.choices" if "score" in self.corpus.mentions else "..."
                raise InputError(
                    f"{name_of(self.model.speaker)} depends on choices.score, but the counts listener has no scores; "
                    f"give scores={example}, or another listener such as cues"
                )
        return self

    @cached_property
    def reading_scores(self) -> list[str]:
        """The parts in which a function of the user's gives other values without scores."""
        return [
            part
            for part, values in self.constants.functions.items()
            if not np.allclose(self._values_of(part, np.nan).ravel(), values, equal_nan=True)
        ]

    @cached_property
    def speaker(self) -> Speaker:
        own = {part: as_fitted(self.model, part, self.constants, self.fitted_table) for part in self.model.functions}
        return Speaker(self.table, OUTCOMES[self.model.outcome], **self.model.equations | own)

    @cached_property
    def grid(self) -> Grid:
        return Grid(len(self.rows), self.groups)

    def own_columns(self) -> list[str]:
        """Those that the user named in a formula, as predictors, or for her functions."""
        in_formula = matrix.columns_of(self.model.formula or "1", self.rows)
        return list(dict.fromkeys([*in_formula, *self.model.predictors, *self.model.columns]))

    def levels_of(self, column: str) -> list[str]:
        """The levels that the fit knows of one of those columns or a grouping, the reference first."""
        known = matrix.levels_of(self.constants.matrix, self.rows, column)
        return known or self.constants.own_columns.get(column) or self.constants.levels.get(column, [])

    def features(self) -> dict[str, np.ndarray]:
        """The design matrix: what each of the table's factors and coefficients applies to."""
        values = matrix.features(self.constants.matrix, self.rows, self.history, self.ignored)
        return {name: values[name] for name in self.table.factors}

    @cached_property
    def arrays(self) -> Arrays:
        """All but the `histories`, which depend on how salience is approximated. approximation.py adds those."""
        rows, to_grid, forms = self.rows, self.grid.to_grid, OUTCOMES[self.model.outcome]
        features = np.empty((len(self.grid.places), len(self.table.factors), WIDTH))
        for index, values in enumerate(self.features().values()):
            features[:, index] = to_grid(values)
        known: Any = self._known_from(self.history) if self.history else dict.fromkeys(Choices._fields)
        groups = [to_grid(groups, np.int32) for groups in self.groups]
        return Arrays(
            choices=Choices(**known | {"score": to_grid(np.nan if self.scores is None else self.scores)}),
            histories=None,
            matrix=FeatureArray(features),
            groups=tuple(each[:, :1] if (each == each[:, :1]).all() else each for each in groups),
            observed=to_grid(True if self.observed is None else self.observed, bool) & (self.grid.places >= 0),
            form=to_grid(pd.Index(forms).get_indexer(rows["form"].where(rows["form"].isin(forms), "overt")), np.int8),
        )

    def _known_from(self, history: History) -> dict[str, Any]:
        constants, to_grid, known = self.constants, self.grid.to_grid, history.mentions.iloc[history.queries]
        mean_length: Any = constants.mean_length
        if constants.language_lengths and "language" in self.rows:
            languages = columns.labels(self.rows, "language", constants.language_lengths)
            mean_length = languages.map(constants.language_lengths).astype(float).fillna(mean_length).to_numpy()
        return {
            "mean_length": to_grid(mean_length),
            "local_length": to_grid(history.local_length(mean_length)),
            "participant": to_grid(known["participant"], bool),
            "subject": to_grid(known["role"] == "subject", bool),
            "distance": to_grid(known["distance"].astype(float).fillna(np.inf)),
            "transition": to_grid(history.transitions, np.int8),
            "named": to_grid(history.own_total(history.mentions["form"] == "name") > 0, bool),
            "columns": on_grid(self.rows, constants.own_columns, to_grid),
        }
