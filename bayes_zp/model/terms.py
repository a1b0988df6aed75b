"""Terms beyond the paper. Most are factors of the cost C: above 1, a zero is likelier where the factor applies.

To add one, give it a line in TERMS. Each of its factors becomes a column of the design matrix.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

import pandas as pd

from bayes_zp.model.parameters import Parameter, factor
from bayes_zp.model.priors import Prior
from bayes_zp.model.speakers import FLOOR, RATIONALITY

Feature = Callable[[pd.DataFrame], pd.Series]
"""From the choices' rows to a value for each."""


class Term(NamedTuple):
    factors: Mapping[str, tuple[str, Feature]] = {}
    """By name, each one's label and where it applies."""
    others: tuple[Parameter, ...] = ()
    needs: str | None = None
    """A column that every choice must have."""
    codes: tuple[str, ...] = ()
    """The values of the column that has the term's name, if it reads one. Without that column the term is left out."""

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (*self.others, *(factor(name, label) for name, (label, _) in self.factors.items()))


def _where(column: str, *values: object) -> Feature:
    return lambda choices: choices[column].isin(values)


def _in_last_sentence(*features: Feature) -> Feature:
    """Where all these apply, and the referent was mentioned at most a sentence ago."""
    return lambda choices: pd.concat([each(choices) for each in (_where("distance", 0, 1), *features)], axis=1).all(
        axis=1
    )


def _stays(role: str) -> Feature:
    return _in_last_sentence(_where("role", role), _where("previous_role", role))


SUBJECT_SALIENCE = Parameter(
    "subject_salience", "the weight of earlier subjects", "salience", Prior("LogNormal", (0, 1)), neutral=1, pooled=True
)
TERMS = {
    "rationality": Term(others=(replace(RATIONALITY, fixed=None, pooled=True),)),
    "role": Term(
        {
            "object_cost": ("an object", _where("role", "object")),
            "other_role_cost": ("neither subject nor object", _where("role", "other")),
        },
        needs="role",
    ),
    "subject_salience": Term(others=(SUBJECT_SALIENCE,), needs="role"),
    "participant": Term({"participant_cost": ("a first or second person", itemgetter("participant"))}),
    "priming": Term(
        {
            "after_zero": ("last mentioned by a zero", _where("previous_form", "zero")),
            "after_pronoun": ("last mentioned by a pronoun", _where("previous_form", "pronoun")),
        }
    ),
    "parallelism": Term(
        {
            "parallel_subject": ("a subject that stays one", _stays("subject")),
            "parallel_object": ("an object that stays one", _stays("object")),
        },
        needs="role",
    ),
    "first_mention": Term({"first_mention_cost": ("a new referent", itemgetter("first_mention"))}),
    "floor": Term(others=(FLOOR,)),
    "clause_type": Term(
        {
            # Converb and purpose clauses are adverbial too, and only some corpora mark them apart.
            "adverbial_clause": ("in an adverbial clause", _where("clause_type", "ac", "cv", "pc")),
            "complement_clause": ("in a complement clause", _where("clause_type", "cc")),
            "relative_clause": ("in a relative clause", _where("clause_type", "rc")),
        },
        codes=("main", "ac", "cc", "rc", "cv", "pc"),
    ),
    "animacy": Term(
        {"nonhuman_cost": ("a referent that is not human", _where("animacy", "nonhuman"))},
        codes=("human", "anthropomorphic", "nonhuman"),
    ),
    "direct_speech": Term(
        {"direct_speech_cost": ("in direct speech", _where("direct_speech", "true"))}, codes=("false", "true")
    ),
    "function": Term(
        {"transitive_subject": ("a transitive verb's subject", _where("function", "a"))}, codes=("s", "a", "ncs", "p")
    ),
}
_EXTENDED = ("rationality", "role", "subject_salience", "participant", "priming", "parallelism", "first_mention")
PRESETS = {
    "paper": (),
    "extended": _EXTENDED,
    "full": (*_EXTENDED, "floor", "clause_type", "animacy", "direct_speech", "function"),
}

# The baselines' own terms also read the columns of `History.summaries`.
RULE, REGRESSORS = "baseline:rule", "baseline:regression"
_SUMS: dict[str, tuple[str, Feature]] = {
    f"log_{reach}_{name}": (f"log {reach} salience ({name})", itemgetter(f"log_{reach}_{name}"))
    for name in ("own", "subject", "participants", "others")
    for reach in ("recent", "longer")
}
ALL_TERMS = TERMS | {
    RULE: Term({"rule_applies": ("a subject from the previous sentence", itemgetter("rule_applies"))}, needs="role"),
    REGRESSORS: Term(
        {
            "log_distance": ("log distance from the last mention", itemgetter("log_distance")),
            "in_last_sentence": ("a referent from the last sentence", _in_last_sentence()),
            "log_count": ("log count of earlier mentions", itemgetter("log_count")),
            "after_subject": ("a referent that was last a subject", _where("previous_role", "subject")),
            "after_object": ("a referent that was last an object", _where("previous_role", "object")),
            "log_local_length": ("log length of earlier mentions", itemgetter("log_local_length")),
            "object_in_last_sentence": (
                "an object from the last sentence",
                _in_last_sentence(_where("role", "object")),
            ),
            "participant_in_last_sentence": (
                "a participant from the last sentence",
                _in_last_sentence(itemgetter("participant")),
            ),
            **_SUMS,
        },
        needs="role",
    ),
}
