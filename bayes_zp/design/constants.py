"""What a model takes from the corpus that it is fitted to, and keeps when it predicts for another."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.corpus.corpus import require_chains
from bayes_zp.corpus.hints import option
from bayes_zp.design import annotations, columns, formula_coding, own_columns, predictors
from bayes_zp.design.caveats import NO_PARTICIPANTS, mentions_near_choices
from bayes_zp.design.estimability import checked_span
from bayes_zp.design.formula_coding import FormulaCoding
from bayes_zp.design.history import History
from bayes_zp.errors import InputError, counted, warn
from bayes_zp.model.listener import TRUST
from bayes_zp.model.parameters import INTERCEPT
from bayes_zp.model.specification import Specification, name_of
from bayes_zp.model.terms import TERMS, FeatureColumns

MOST_WIDENING_OF_COST = 20
"""`cost` is the exponential of an intercept, which would overflow if a number's 0 lay much further from its values."""


@dataclass
class Constants:
    """All of it is plain JSON, and is saved with the fit."""

    listener: str
    mean_length: float
    language_lengths: dict[str, float] = field(default_factory=dict)
    factors: list[str] = field(default_factory=list)
    """The terms' factors that this corpus can say something about."""
    predictors: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By factor, how it is coded from the user's column."""
    levels: dict[str, list[str]] = field(default_factory=dict)
    """By column, the groups."""
    pronoun_features: list[str] = field(default_factory=list)
    fixed: dict[str, float] = field(default_factory=dict)
    """Parameters that this corpus cannot inform."""
    notes: list[str] = field(default_factory=list)
    formula: FormulaCoding | None = None
    own_columns: dict[str, list[str]] = field(default_factory=dict)
    """The levels of each column that the user's cost function reads."""
    has_chains: bool = True
    opening: float = 1.0
    """What the other referents weigh at a text's opening."""
    functions: dict[str, list[float]] = field(default_factory=dict)
    """What the user's own `salience` and `cost_function` gave at made-up inputs."""

    @property
    def has_scores(self) -> bool:
        return self.listener != "counts"


def constants_of(model: Specification, corpus: Corpus, history: History, listener: str) -> Constants:
    choices = corpus.choices
    constants = Constants(listener, corpus.mean_length if corpus.has_chains else 1.0, has_chains=corpus.has_chains)
    constants.notes += annotations.checked_for_fitting(model, choices)
    constants.own_columns = own_columns.levels_of(choices, model.columns)

    # A factor that applies to no choice would keep its prior, and one that applies to all cannot be told from `cost`.
    of_terms = term_features(model, history)
    wanted = (*(name for name, x in of_terms.items() if np.ptp(np.asarray(x, float)) > 0), *model.priors, *model.fixed)
    constants.factors = [name for name, row in model.rows.items() if row.kind == "factor" and name in wanted]
    constants.predictors = codings = predictors.encode(choices, model.predictors, model.rows)
    if codings:
        constants.notes.append(" ".join(predictors.describe(name, coding) for name, coding in codings.items()))
    if model.formula or not corpus.has_chains:
        _add_formula(constants, model, choices, of_terms)
    constants.levels = _groups(model, choices, constants.formula)

    all_levels = {column: predictors.levels_of(codings, column) for column in model.predictors} | constants.levels
    if constants.formula:
        all_levels |= {name: known.get("levels", []) for name, known in constants.formula["learnt"].items()}
    constants.notes += [note for column, each in all_levels.items() for note in columns.lookalike_levels(column, each)]
    if corpus.has_chains:
        _add_speakers_constants(constants, model, corpus)
    return constants


def _add_formula(constants: Constants, model: Specification, choices: pd.DataFrame, of_terms: FeatureColumns) -> None:
    taken = [*model.rows, TRUST.name] if constants.has_chains else ["rationality"]
    constants.formula = coding = formula_coding.encode(model.formula or "1", choices, [*taken, *constants.predictors])
    coefficients = coding["coefficients"]
    features = formula_coding.features(choices, coding)
    features = {name: features[name] for name, each in coefficients.items() if each["in_population"]}
    terms = {name: each["term"] for name, each in coefficients.items()}
    terms |= {name: f"--predictor {each['column']}" for name, each in constants.predictors.items()}
    if constants.has_chains:  # the speaker's `cost` is the intercept
        intercept = features.pop(INTERCEPT, None)
        if "cost" in model.rows and "cost" not in model.fixed:
            if intercept is None:
                raise InputError(
                    "the speaker's cost is the formula's intercept; to leave it out, give --fix cost=1 too"
                )
            if coefficients[INTERCEPT]["width"] > MOST_WIDENING_OF_COST:
                far = max(features, key=lambda name: abs(features[name].mean()) * coefficients[name]["unit"])
                raise InputError(
                    f"the term {terms[far]} lies very far from 0; put its number inside scale() or center()"
                )
            features = {INTERCEPT: intercept} | features

    features |= predictors.features(choices, constants.predictors)
    inferred = {name: np.asarray(x, float) for name, x in features.items() if name not in model.fixed}
    span, separations = checked_span(inferred, terms, (choices["form"] == "zero").to_numpy())
    for note in separations:
        warn(note)
    constants.notes += [*filter(None, [" ".join(formula_coding.describe(coding))]), *separations]

    unset = [name for name in constants.factors if name not in (*model.priors, *model.fixed)]
    if repeated := [name for name in unset if of_terms[name] in span]:
        constants.factors = [name for name in constants.factors if name not in repeated]
        constants.notes.append(f"The formula takes the place of these factors, which it covers: {', '.join(repeated)}.")


def _groups(model: Specification, choices: pd.DataFrame, formula: FormulaCoding | None) -> dict[str, list[str]]:
    named, levels = [columns.split_by(by, choices)[0] for by in model.by], {}
    for column in dict.fromkeys([*named, *(formula["groups"] if formula else ())]):
        for each in columns.split_columns(choices, column):
            columns.refuse_if_outcome(choices, each, "group")
            if (empty := columns.labels(choices, each) == columns.MISSING).any():
                rows = f"{counted(empty.sum(), 'choice')}, such as {choices['id'][empty].iloc[0]!r}"
                where = option("--where", f"{each}!=")
                raise InputError(f"the group {each} is empty for {rows}. Fill it in, or leave them out with {where}")
        if named.count(column) > 1:
            example = option("--by", f"{column}:cost,decay")
            raise InputError(f"{column} is named twice as a group; list its parameters once, as in {example}")
        levels[column] = sorted(columns.group_labels(choices, column).unique())
        if len(levels[column]) < 2:
            raise InputError(f"cannot pool by {column}: every choice is in the one group {levels[column][0]!r}")
    return levels


def _add_speakers_constants(constants: Constants, model: Specification, corpus: Corpus) -> None:
    mentions = corpus.mentions
    if not mentions_near_choices(corpus)["participant"].any() and "dropping_ratio" not in (*model.fixed, *model.priors):
        constants.fixed["dropping_ratio"] = 1.0
        constants.notes.append(NO_PARTICIPANTS)
    if constants.levels and "language" in mentions:
        overt = mentions[(mentions["form"] != "zero") & mentions["language"].notna()]
        languages = columns.labels(overt, "language", constants.levels.get("language", ()))
        constants.language_lengths = overt["length"].groupby(languages).mean().to_dict()
    if model.outcome == "form":
        constants.pronoun_features = columns.pronoun_features(corpus.choices)
        if unknown := [name for name in columns.PRONOUN_FEATURES if name not in constants.pronoun_features]:
            constants.notes.append(
                f"A pronoun is assumed not to tell referents apart by {', '.join(unknown)}, "
                "which the corpus does not annotate for zero and overt mentions alike."
            )


def term_features(model: Specification, history: History) -> FeatureColumns:
    functions = [function for term in model.terms if (function := TERMS[term].features)]
    choices = annotations.with_codes(model, history.mentions.iloc[history.queries]) if functions else None
    return {name: feature for function in functions for name, feature in function(choices, history).items()}


def check_columns(model: Specification, corpus: Corpus) -> None:
    choices = corpus.choices
    if not corpus.has_chains:
        for name, default in (("salience", "recency"), ("cost_function", "global"), ("outcome", "zero")):
            if getattr(model, name) != default:
                require_chains(corpus, f"the {name.replace('_', ' ')} {name_of(getattr(model, name))}")
        for term in (each for each in model.terms if each != "rationality"):
            require_chains(corpus, f"the term {term}, unlike a --formula,")
        return
    needs = [f"the term {term}" for term in model.terms if TERMS[term].needs == "role"]
    needs += [f"the {name_of(model.cost_function)} cost"] if model.cost_equation.needs == "role" else []
    if needs and (unknown := choices["role"].isna()).any():
        first = choices["id"][unknown].iloc[0]
        lacking = counted(unknown.sum(), "choice")
        raise InputError(f"{needs[0]} needs the column role, which is empty for {lacking}, such as {first!r}")
    if model.outcome == "form" and (vague := choices["form"] == "overt").any():
        first = choices["id"][vague].iloc[0]
        raise InputError(f"the outcome form needs pronoun, name or description, but {first!r} is just `overt`")
