"""A design in which the choices are supposed to be other than they were, while their histories stay as observed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_zp.corpus.table import antecedent_rows
from bayes_zp.design.columns import MISSING, labels
from bayes_zp.design.design import Design
from bayes_zp.design.history import History, Mask, MentionSeries, Sums

PERSONS = {True: "1 or 2", False: "3"}
"""The levels of person in a table that has only the column `participant`."""


class MovedHistory(History):
    """Each referent's earlier mentions are moved together, so that the last of them is `distance` sentences back."""

    def __init__(self, mentions: pd.DataFrame, heard: np.ndarray, distance: int) -> None:
        super().__init__(mentions, heard)
        self.distance, self.reach = distance, self.reach + distance
        # Ask from within the antecedent's sentence, and take each weight from further along the curve.
        last = antecedent_rows(mentions, heard)
        asks = ~heard & (last >= 0)
        sentence, position = (mentions[name].to_numpy() for name in ("sentence", "position"))
        moved = mentions.assign(
            sentence=np.where(asks, sentence[last], sentence),
            position=np.where(asks, (position[last] + position) / 2, position),
        )
        self._from_antecedent = MentionSeries(moved, ["document", "referent"], self.queries)

    def own_weighted(self, among: Mask, curves: np.ndarray, exact: bool = False) -> Sums:
        further = np.pad(curves[self.distance :], ((0, 1), (0, 0)))
        return self._from_antecedent.weighted(self.heard & np.asarray(among), further, exact)

    def salience_sums(self, curves: np.ndarray, among: Mask = True, exact: bool = False) -> list[Sums]:
        return [self.own_weighted(among, curves, exact), *super().salience_sums(curves, among, exact)[1:]]


def suppose(design: Design, settings: Mapping[str, Any]) -> Design:
    """Give every choice these values. `person` sets `participant` too, and `score` is the listener's if it has one."""
    settings, corpus, scores = dict(settings), design.corpus, design.scores
    if scores is not None and "score" in settings:
        scores = pd.Series(float(settings.pop("score")), scores.index)
    if not corpus.has_chains:
        tokens = _with_values(corpus.mentions, settings)
        return replace(design, corpus=replace(corpus, mentions=tokens), scores=scores)

    if "person" in settings:
        settings.setdefault("participant", _is_participant(corpus.choices, settings["person"]))
    supposed = _with_values(corpus.choices, settings)
    if "distance" in settings:  # a first mention has no history to move
        supposed["distance"] = supposed["distance"].astype("Int64").where(corpus.choices["distance"].notna())
    # These rows are hypothetical, so they stay out of histories. Each has the history that the real choice had.
    mentions = pd.concat([corpus.mentions.assign(choice=False), supposed], ignore_index=True)
    heard = ~mentions["choice"].to_numpy()
    history = (
        MovedHistory(mentions, heard, int(settings["distance"])) if "distance" in settings else History(mentions, heard)
    )
    return replace(design, corpus=replace(corpus, mentions=mentions), history=history, scores=scores)


def _with_values(table: pd.DataFrame, settings: dict[str, Any]) -> pd.DataFrame:
    def cell(column: str, level: Any) -> Any:
        if level == MISSING:
            return None
        return str(level).lower() == "true" if column in table and table[column].dtype.kind == "b" else level

    return table.assign(**{column: cell(column, level) for column, level in settings.items()})


def _is_participant(choices: pd.DataFrame, person: str) -> bool:
    """The user's codes for person are her own, so go by the choices that have this one."""
    alike = choices["participant"][labels(choices, "person", [person]) == person] if "person" in choices else []
    return bool(np.mean(alike) > 0.5) if len(alike) else person == PERSONS[True]
