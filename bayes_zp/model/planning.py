"""Applies a `Model` to a corpus: the constants that a fit keeps, and the parameters that follow from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_zp.corpus import Corpus
from bayes_zp.errors import InputError
from bayes_zp.model import columns
from bayes_zp.model.caveats import NO_PARTICIPANTS, caveats, heard
from bayes_zp.model.history import History
from bayes_zp.model.model import FORM_COSTS, Model
from bayes_zp.model.plan import Grouping, Plan, parameters_of
from bayes_zp.model.terms import TERMS


@dataclass
class Constants:
    """What a fit takes from its corpus and predicts with. All of it is plain JSON."""

    neural: bool
    mean_length: float
    language_lengths: dict[str, float]
    factors: list[str]
    predictors: dict[str, dict[str, Any]]
    levels: dict[str, list[str]]
    pronoun_features: list[str]
    fixed: dict[str, float]
    notes: list[str]


def constants_of(model: Model, corpus: Corpus, history: History, neural: bool) -> Constants:
    mentions, choices = corpus.mentions, corpus.choices
    notes, fixed = [], {}
    if not heard(corpus)["participant"].any() and "dropping_ratio" not in (*model.fixed, *model.priors):
        fixed["dropping_ratio"] = 1.0
        notes.append(NO_PARTICIPANTS)

    levels = {}
    for column in (by.partition(":")[0].strip() for by in model.by):
        columns.refuse_if_outcome(choices, column, "group")
        if column in levels:
            raise InputError(f"{column} is named twice as a group; list its parameters once, as in {column}:cost,decay")
        levels[column] = sorted(columns.labels(choices, column).unique())
        if len(levels[column]) < 2:
            raise InputError(f"cannot pool by {column}: every choice is in the one group {levels[column][0]!r}")
    lengths = {}
    if levels and "language" in mentions:
        lengths = mentions[mentions["form"] != "zero"].groupby("language")["length"].mean().to_dict()

    features = []
    if model.outcome == "form":
        features = columns.pronoun_features(choices)
        if unknown := [name for name in columns.PRONOUN_FEATURES if name not in features]:
            notes.append(
                f"A pronoun is assumed not to tell referents apart by {', '.join(unknown)}, "
                "which the corpus does not annotate for zero and overt mentions alike."
            )

    # A factor that applies to no choice would only return its prior, and one that applies to all is `cost` again.
    varies = {name: np.ptp(np.asarray(x, float)) > 0 for name, x in term_features(model, corpus, history).items()}
    factors = [name for name in model._factors if varies[name] or name in (*model.priors, *model.fixed)]
    predictors = {
        name: encoding
        for column in model.predictors
        for name, encoding in columns.encode_predictor(choices, column).items()
    }
    if predictors:
        notes.append(" ".join(columns.describe_coding(name, coding) for name, coding in predictors.items()))
    constants = Constants(neural, corpus.mean_length, lengths, factors, predictors, levels, features, fixed, notes)
    constants.notes += caveats(model, plan_of(model, constants), corpus)
    return constants


def term_features(model: Model, corpus: Corpus, history: History) -> dict[str, Any]:
    choices = corpus.choices
    functions = [function for term in model.terms if (function := TERMS[term].features)]
    return {name: feature for function in functions for name, feature in function(choices, history).items()}


def check_columns(model: Model, corpus: Corpus) -> None:
    choices = corpus.choices
    needs = [f"the term {term}" for term in model.terms if TERMS[term].needs_roles]
    needs += ["the centering cost"] if model.cost_function == "centering" else []
    if needs and (unknown := choices["role"].isna()).any():
        first = choices["id"][unknown].iloc[0]
        raise InputError(f"{needs[0]} needs the column role, which {unknown.sum():,} choices lack, such as {first!r}")
    if model.outcome == "form" and (vague := choices["form"] == "overt").any():
        first = choices["id"][vague].iloc[0]
        raise InputError(f"the outcome form needs pronoun, name or description, but {first!r} is just `overt`")


def plan_of(model: Model, constants: Constants) -> Plan:
    factors = (*constants.factors, *constants.predictors)
    names = [name for name in model._parameters if name not in model._factors]
    names += [*(["trust"] if constants.neural else []), *factors]
    fixed = constants.fixed | model._fixed
    if fixed.get("rationality") == 0:  # a speaker who ignores the listener says nothing about it
        unused = ("dropping_ratio", "smoothing", "subject_salience", "trust", *parameters_of(model._salience))
        fixed = {name: 1.0 for name in unused if name in names} | fixed

    groupings = tuple(_grouping(model, by, [name for name in names if name not in fixed], constants) for by in model.by)
    spreads = [grouping.spread(name) for grouping in groupings for name in grouping.parameters]
    for name in (*model.priors, *model.fixed):
        if name == "trust" and not constants.neural:
            raise InputError("trust belongs to the neural listener, which needs scores")
        if name not in (*names, *spreads):
            raise InputError(f"this model has no parameter {name!r} here; it has {', '.join((*names, *spreads))}")
    return Plan(
        salience=model._salience,
        cost_function=model._cost,
        outcome=model.outcome,
        neural=constants.neural,
        weighs_subjects="subject_salience" in names,
        factors=factors,
        groupings=groupings,
        free=tuple((name, model._prior(name), model._domain(name)) for name in (*names, *spreads) if name not in fixed),
        fixed=tuple(sorted(fixed.items())),
    )


def _grouping(model: Model, by: str, free: list[str], constants: Constants) -> Grouping:
    column, _, listed = (part.strip() for part in by.partition(":"))
    if listed:
        parameters = list(dict.fromkeys(name.strip() for name in listed.split(",")))
    else:
        usual = ("dropping_ratio", *parameters_of(model._salience), "cost", *FORM_COSTS)
        of_terms = [name for term in model.terms for name in TERMS[term].parameters]
        parameters = [name for name in free if name in (*usual, *of_terms, *constants.predictors)]
    if not parameters or any(name not in free for name in parameters):
        raise InputError(f"cannot pool by {by}: the inferred parameters are {', '.join(free) or 'none'}")
    return Grouping(column, tuple(parameters), len(constants.levels[column]))
