"""What a model takes from the corpus that it is fitted to, and keeps when it predicts for another."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_zp.corpus import Corpus
from bayes_zp.corpus.hints import option
from bayes_zp.design import annotations, columns, predictors
from bayes_zp.design.caveats import NO_PARTICIPANTS, mentions_near_choices
from bayes_zp.design.history import History
from bayes_zp.errors import InputError
from bayes_zp.model.specification import Specification, name_of
from bayes_zp.model.terms import TERMS, FeatureColumns


@dataclass
class Constants:
    """All of it is plain JSON, and is saved with the fit."""

    listener: str
    mean_length: float
    language_lengths: dict[str, float]
    factors: list[str]
    """The terms' factors that this corpus can say something about."""
    predictors: dict[str, dict[str, Any]]
    """By factor, how it is coded from the user's column."""
    levels: dict[str, list[str]]
    """By column, the groups."""
    pronoun_features: list[str]
    fixed: dict[str, float]
    """Parameters that this corpus cannot inform."""
    notes: list[str]

    @property
    def has_scores(self) -> bool:
        return self.listener != "counts"


def constants_of(model: Specification, corpus: Corpus, history: History, listener: str) -> Constants:
    mentions, choices = corpus.mentions, corpus.choices
    notes, fixed = list(annotations.checked_for_fitting(model, choices)), {}
    if not mentions_near_choices(corpus)["participant"].any() and "dropping_ratio" not in (*model.fixed, *model.priors):
        fixed["dropping_ratio"] = 1.0
        notes.append(NO_PARTICIPANTS)

    levels = {}
    for column, _ in (columns.split_by(by, choices) for by in model.by):
        columns.refuse_if_outcome(choices, column, "group")
        if column in levels:
            example = option("--by", f"{column}:cost,decay")
            raise InputError(f"{column} is named twice as a group; list its parameters once, as in {example}")
        levels[column] = sorted(columns.labels(choices, column).unique())
        if len(levels[column]) < 2:
            raise InputError(f"cannot pool by {column}: every choice is in the one group {levels[column][0]!r}")
    lengths = {}
    if levels and "language" in mentions:
        overt = mentions[(mentions["form"] != "zero") & mentions["language"].notna()]
        languages = columns.labels(overt, "language", levels.get("language", ()))
        lengths = overt["length"].groupby(languages).mean().to_dict()

    features = []
    if model.outcome == "form":
        features = columns.pronoun_features(choices)
        if unknown := [name for name in columns.PRONOUN_FEATURES if name not in features]:
            notes.append(
                f"A pronoun is assumed not to tell referents apart by {', '.join(unknown)}, "
                "which the corpus does not annotate for zero and overt mentions alike."
            )

    # A factor that applies to no choice would keep its prior, and one that applies to all cannot be told from `cost`.
    varying = [name for name, x in term_features(model, history).items() if np.ptp(np.asarray(x, float)) > 0]
    wanted = (*varying, *model.priors, *model.fixed)
    factors = [name for name, row in model.rows.items() if row.kind == "factor" and name in wanted]
    codings = predictors.encode(choices, model.predictors, model.rows)
    if codings:
        notes.append(" ".join(predictors.describe(name, coding) for name, coding in codings.items()))
    all_levels = {column: predictors.levels_of(codings, column) for column in model.predictors} | levels
    notes += [note for column, each in all_levels.items() for note in columns.lookalike_levels(column, each)]
    return Constants(listener, corpus.mean_length, lengths, factors, codings, levels, features, fixed, notes)


def term_features(model: Specification, history: History) -> FeatureColumns:
    functions = [function for term in model.terms if (function := TERMS[term].features)]
    choices = annotations.with_codes(model, history.mentions.iloc[history.queries]) if functions else None
    return {name: feature for function in functions for name, feature in function(choices, history).items()}


def check_columns(model: Specification, corpus: Corpus) -> None:
    choices = corpus.choices
    needs = [f"the term {term}" for term in model.terms if TERMS[term].needs == "role"]
    needs += [f"the {name_of(model.cost_function)} cost"] if model.cost_equation.needs == "role" else []
    if needs and (unknown := choices["role"].isna()).any():
        first = choices["id"][unknown].iloc[0]
        raise InputError(f"{needs[0]} needs the column role, which {unknown.sum():,} choices lack, such as {first!r}")
    if model.outcome == "form" and (vague := choices["form"] == "overt").any():
        first = choices["id"][vague].iloc[0]
        raise InputError(f"the outcome form needs pronoun, name or description, but {first!r} is just `overt`")
