"""What a model takes from the corpus that it is fitted to, and keeps when it predicts for another."""

from dataclasses import dataclass, field, replace

import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.corpus.corpus import require_chains
from bayes_zp.corpus.hints import option
from bayes_zp.design import columns
from bayes_zp.design.estimability import checked_span
from bayes_zp.design.history import History
from bayes_zp.design.matrix import Matrix, encode, features
from bayes_zp.design.own_functions import own_levels
from bayes_zp.errors import InputError, counted, warn
from bayes_zp.model.functions import name_of
from bayes_zp.model.parameters import INTERCEPT
from bayes_zp.model.speakers import SPEAKERS
from bayes_zp.model.specification import Specification
from bayes_zp.model.terms import ALL_TERMS

NO_PARTICIPANTS = (
    "The corpus marks no first or second person mentions, so dropping_ratio is fixed at 1: it would otherwise act as "
    "a second smoothing constant and come out confidently wrong. Add a `participant` column to infer it."
)
MOST_WIDENING_OF_COST = 20
"""`cost` is the exponential of an intercept, which would overflow if a number's 0 lay much further from its values."""


@dataclass
class Constants:
    """All of it is plain JSON, and is saved with the fit."""

    listener: str
    mean_length: float
    matrix: Matrix
    language_lengths: dict[str, float] = field(default_factory=dict)
    levels: dict[str, list[str]] = field(default_factory=dict)
    """By column, the groups."""
    pronoun_features: list[str] = field(default_factory=list)
    fixed: dict[str, float] = field(default_factory=dict)
    """Parameters that this corpus cannot inform."""
    notes: list[str] = field(default_factory=list)
    own_columns: dict[str, list[str]] = field(default_factory=dict)
    """The levels of each column that the user's functions read."""
    opening: float = 1.0
    """What the other referents weigh at a text's opening."""
    functions: dict[str, list[float]] = field(default_factory=dict)
    """What the user's own functions gave at made-up inputs."""
    tried_apart: bool = True
    """Whether each parameter had a value of its own there."""

    @property
    def has_scores(self) -> bool:
        return self.listener != "counts"


def constants_of(model: Specification, corpus: Corpus, history: History | None, listener: str) -> Constants:
    choices = corpus.choices
    matrix, notes = encode(model, choices, history)
    if model.formula or model.is_regression:
        notes += _check_formula(matrix, model, choices, history)
    constants = Constants(listener, 1.0, matrix, levels=_groups(model, choices, matrix), notes=notes)
    constants.notes += [note for each in constants.levels.items() for note in columns.lookalike_levels(*each)]
    if history:
        _add_speakers_constants(constants, model, corpus)
    return constants


def _check_formula(matrix: Matrix, model: Specification, choices: pd.DataFrame, history: History | None) -> list[str]:
    """Refuses a matrix that cannot be estimated, and takes out the terms' factors that the formula repeats."""
    known, values = matrix["columns"], features(matrix, choices, history)
    terms = {name: each["term"] for name, each in known.items() if each.get("in_population")}
    if not model.is_regression:  # the speaker's `cost` is the intercept
        if "cost" not in model.rows or "cost" in model.fixed:
            terms.pop(INTERCEPT, None)
        elif INTERCEPT not in terms:
            raise InputError("the speaker's cost is the formula's intercept; to leave it out, give --fix cost=1 too")
        elif known[INTERCEPT]["width"] > MOST_WIDENING_OF_COST:
            far = max(terms, key=lambda name: abs(values[name].mean()) * known[name]["unit"])
            raise InputError(f"the term {terms[far]} lies very far from 0; put its number inside scale() or center()")
    terms |= {name: f"--predictor {each['term']}" for name, each in known.items() if each["source"] == "predictor"}

    inferred = {name: values[name] for name in terms if name not in model.fixed}
    span, notes = checked_span(inferred, terms, (choices["form"] == "zero").to_numpy())
    for note in notes:
        warn(note)
    unset = [name for name in known if known[name]["source"] == "term" and name not in (*model.priors, *model.fixed)]
    if repeated := [name for name in unset if values[name] in span]:
        matrix["columns"] = {name: each for name, each in known.items() if name not in repeated}
        notes += [f"The formula takes the place of these factors, which it covers: {', '.join(repeated)}."]
    return notes


def _groups(model: Specification, choices: pd.DataFrame, matrix: Matrix) -> dict[str, list[str]]:
    named, levels = [columns.split_by(by, choices)[0] for by in model.by], {}
    for column in dict.fromkeys([*named, *matrix["groups"]]):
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
    mentions, constants.mean_length = corpus.mentions, corpus.mean_length
    constants.own_columns = own_levels(corpus.choices, model.columns)
    by_default = "dropping_ratio" in model.rows.keys() - {*model.fixed, *model.priors}
    if by_default and not mentions_near_choices(corpus)["participant"].any():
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


def suited(model: Specification, corpus: Corpus) -> tuple[Specification, Corpus]:
    """A token table's model is the regression, and the regression reads any table as tokens."""
    if corpus.choices.empty:
        raise InputError("there are no choices", corpus.name)
    if corpus.has_chains and not model.is_regression:
        _check_columns(model, corpus.choices)
        return model, corpus
    corpus = replace(corpus, has_chains=False)
    for name, usual in (
        ("salience", ["recency"]),
        ("cost_function", ["global"]),
        ("outcome", ["zero"]),
        ("speaker", SPEAKERS),
    ):
        if getattr(model, name) not in usual:
            require_chains(corpus, f"the {name.replace('_', ' ')} {name_of(getattr(model, name))}")
    for term in (each for each in model.terms if each != "rationality"):
        require_chains(corpus, f"the term {term}, unlike a --formula,")
    return model.replace(speaker="regression"), corpus


def _check_columns(model: Specification, choices: pd.DataFrame) -> None:
    needs = [f"the term {term}" for term in model.terms if ALL_TERMS[term].needs == "role"]
    needs += [f"the {model.cost_function} cost" for each in model.equations.values() if each.needs == "role"]
    if needs and (unknown := choices["role"].isna()).any():
        first = choices["id"][unknown].iloc[0]
        lacking = counted(unknown.sum(), "choice")
        raise InputError(f"{needs[0]} needs the column role, which is empty for {lacking}, such as {first!r}")
    if model.outcome == "form" and (vague := choices["form"] == "overt").any():
        first = choices["id"][vague].iloc[0]
        raise InputError(f"the outcome form needs pronoun, name or description, but {first!r} is just `overt`")


def mentions_near_choices(corpus: Corpus) -> pd.DataFrame:
    """The mentions of the documents that hold choices."""
    return corpus.mentions[corpus.mentions["document"].isin(corpus.choices["document"].unique())]
