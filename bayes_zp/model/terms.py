"""Terms beyond the paper. Most are factors of the cost C: above 1, a zero is likelier where the factor applies.

To add one, write a function that says where each of its factors applies, and give it a line in TERMS.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from bayes_zp.model.listener import FLOOR
from bayes_zp.model.parameters import Parameter, factor
from bayes_zp.model.priors import Prior

FeatureColumns = dict[str, pd.Series | np.ndarray]
"""By factor, a value for each choice."""


@runtime_checkable
class EarlierMentions(Protocol):
    """What a term may ask about each choice's history. design/history.py answers, and explains each question."""

    mentions: pd.DataFrame

    def own_total(self, values: pd.Series | bool) -> np.ndarray: ...
    def own_weighted(self, among: pd.Series | bool, curves: np.ndarray, exact: bool = False) -> np.ndarray: ...
    def local_length(self, default: float) -> np.ndarray: ...
    def salience_sums(self, curves: np.ndarray) -> list[np.ndarray]: ...


def _last_sentence(choices: pd.DataFrame) -> pd.Series:
    return (choices["distance"] <= 1).fillna(False)


def role(choices: pd.DataFrame, history: EarlierMentions) -> FeatureColumns:
    return {"object_cost": choices["role"] == "object", "other_role_cost": choices["role"] == "other"}


def participant(choices: pd.DataFrame, history: EarlierMentions) -> FeatureColumns:
    return {"participant_cost": choices["participant"]}


def priming(choices: pd.DataFrame, history: EarlierMentions) -> FeatureColumns:
    return {f"after_{form}": choices["previous_form"] == form for form in ("zero", "pronoun")}


def parallelism(choices: pd.DataFrame, history: EarlierMentions) -> FeatureColumns:
    parallel = (choices["role"] == choices["previous_role"]) & _last_sentence(choices)
    return {f"parallel_{role}": parallel & (choices["role"] == role) for role in ("subject", "object")}


def first_mention(choices: pd.DataFrame, history: EarlierMentions) -> FeatureColumns:
    return {"first_mention_cost": choices["first_mention"]}


def clause_type(choices: pd.DataFrame, history: EarlierMentions) -> FeatureColumns:
    """Converb and purpose clauses are adverbial too, and only some corpora mark them apart."""
    kinds = {"adverbial_clause": ["ac", "cv", "pc"], "complement_clause": ["cc"], "relative_clause": ["rc"]}
    return {name: choices["clause_type"].isin(codes) for name, codes in kinds.items()}


def animacy(choices: pd.DataFrame, history: EarlierMentions) -> FeatureColumns:
    return {"nonhuman_cost": choices["animacy"] == "nonhuman"}


def direct_speech(choices: pd.DataFrame, history: EarlierMentions) -> FeatureColumns:
    return {"direct_speech_cost": choices["direct_speech"] == "true"}


def function(choices: pd.DataFrame, history: EarlierMentions) -> FeatureColumns:
    return {"transitive_subject": choices["function"] == "a"}


def rule(choices: pd.DataFrame, history: EarlierMentions) -> FeatureColumns:
    """Yeh and Mellish's rule: a subject is zero if its referent is in the previous sentence."""
    only_at_distance_1 = np.array([[0.0], [1.0]])
    just_before = history.own_weighted(True, only_at_distance_1, exact=True)[:, 0]
    return {"rule_applies": (choices["role"] == "subject") & (just_before > 0)}


def regression(choices: pd.DataFrame, history: EarlierMentions) -> FeatureColumns:
    """The regression baseline's predictors: what the speaker gets from the listener and from length."""
    # A regression cannot fit a decay, so it gets a short and a long one. Both have faded long before 150 sentences.
    curves = np.exp(-np.arange(150)[:, None] / np.array([1.0, 4.0]))
    own, participants, others = history.salience_sums(curves)
    as_subject = history.own_weighted(history.mentions["role"] == "subject", curves)
    recent = {"own": own, "subject": as_subject, "participants": participants, "others": others}
    return {
        "log_distance": np.log(choices["distance"].astype(float).clip(lower=1)).fillna(0),
        "in_last_sentence": _last_sentence(choices),
        "log_count": np.log1p(history.own_total(True)) / 2,
        "after_subject": choices["previous_role"] == "subject",
        "after_object": choices["previous_role"] == "object",
        "log_local_length": np.log(history.local_length(1.5)),
        "object_in_last_sentence": (choices["role"] == "object") & _last_sentence(choices),
        "participant_in_last_sentence": choices["participant"] & _last_sentence(choices),
    } | {
        f"log_{reach}_{name}": np.log(sums[:, column] + 0.1) / 2
        for name, sums in recent.items()
        for column, reach in enumerate(("recent", "longer"))
    }


class Term(NamedTuple):
    parameters: tuple[Parameter, ...]
    features: Callable[[pd.DataFrame, EarlierMentions], FeatureColumns] | None = None
    needs: str | None = None
    """A column that every choice must have."""
    codes: tuple[str, ...] = ()
    """The values of the column that has the term's name, if it reads one. Without that column the term is left out."""


def _factors(**labels: str) -> tuple[Parameter, ...]:
    return tuple(factor(name, label) for name, label in labels.items())


RATIONALITY = Parameter(
    "rationality",
    "how much being understood matters",
    "listener",
    Prior("LogNormal", (0, 0.5)),
    neutral=0,
    fixed=1.0,
    closed=True,
)
SUBJECT_SALIENCE = Parameter(
    "subject_salience", "the weight of earlier subjects", "salience", Prior("LogNormal", (0, 1)), neutral=1, pooled=True
)
_REGRESSORS = _factors(
    log_distance="log distance from the last mention",
    in_last_sentence="a referent from the last sentence",
    log_count="log count of earlier mentions",
    after_subject="a referent that was last a subject",
    after_object="a referent that was last an object",
    log_local_length="log length of earlier mentions",
    object_in_last_sentence="an object from the last sentence",
    participant_in_last_sentence="a participant from the last sentence",
    **{
        f"log_{reach}_{name}": f"log {reach} salience ({name})"
        for name in ("own", "subject", "participants", "others")
        for reach in ("recent", "longer")
    },
)
TERMS = {
    "rationality": Term((replace(RATIONALITY, fixed=None, pooled=True),)),
    "role": Term(_factors(object_cost="an object", other_role_cost="neither subject nor object"), role, needs="role"),
    "subject_salience": Term((SUBJECT_SALIENCE,), needs="role"),
    "participant": Term(_factors(participant_cost="a first or second person"), participant),
    "priming": Term(
        _factors(after_zero="last mentioned by a zero", after_pronoun="last mentioned by a pronoun"), priming
    ),
    "parallelism": Term(
        _factors(parallel_subject="a subject that stays one", parallel_object="an object that stays one"),
        parallelism,
        needs="role",
    ),
    "first_mention": Term(_factors(first_mention_cost="a new referent"), first_mention),
    "floor": Term((FLOOR,)),
    "clause_type": Term(
        _factors(
            adverbial_clause="in an adverbial clause",
            complement_clause="in a complement clause",
            relative_clause="in a relative clause",
        ),
        clause_type,
        codes=("main", "ac", "cc", "rc", "cv", "pc"),
    ),
    "animacy": Term(
        _factors(nonhuman_cost="a referent that is not human"), animacy, codes=("human", "anthropomorphic", "nonhuman")
    ),
    "direct_speech": Term(_factors(direct_speech_cost="in direct speech"), direct_speech, codes=("false", "true")),
    "function": Term(
        _factors(transitive_subject="a transitive verb's subject"), function, codes=("s", "a", "ncs", "p")
    ),
    # The last two serve the baselines.
    "rule": Term(_factors(rule_applies="a subject from the previous sentence"), rule, needs="role"),
    "regression": Term(_REGRESSORS, regression, needs="role"),
}
_EXTENDED = ("rationality", "role", "subject_salience", "participant", "priming", "parallelism", "first_mention")
PRESETS = {
    "paper": (),
    "extended": _EXTENDED,
    "full": (*_EXTENDED, "floor", "clause_type", "animacy", "direct_speech", "function"),
}
