"""Terms beyond the paper. Most are factors of the cost C: above 1, a zero is likelier where the factor applies."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_zp.model.history import History

Features = dict[str, pd.Series | np.ndarray]


def _last_sentence(choices: pd.DataFrame) -> pd.Series:
    return (choices["distance"] <= 1).fillna(False)


def role(choices: pd.DataFrame, history: History) -> Features:
    return {"object_cost": choices["role"] == "object", "other_role_cost": choices["role"] == "other"}


def participant(choices: pd.DataFrame, history: History) -> Features:
    return {"participant_cost": choices["participant"]}


def priming(choices: pd.DataFrame, history: History) -> Features:
    return {f"after_{form}": choices["previous_form"] == form for form in ("zero", "pronoun")}


def parallelism(choices: pd.DataFrame, history: History) -> Features:
    parallel = (choices["role"] == choices["previous_role"]) & _last_sentence(choices)
    return {f"parallel_{role}": parallel & (choices["role"] == role) for role in ("subject", "object")}


def first_mention(choices: pd.DataFrame, history: History) -> Features:
    return {"first_mention_cost": choices["first_mention"]}


def rule(choices: pd.DataFrame, history: History) -> Features:
    """Yeh and Mellish's rule: a subject is zero if its referent is in the previous sentence."""
    just_before = history.referent.weighted(history.heard, np.array([[0.0], [1.0]]), exact=True)[:, 0]
    return {"rule_applies": (choices["role"] == "subject") & (just_before > 0)}


def regression(choices: pd.DataFrame, history: History) -> Features:
    """What the listener and the length give the speaker, as a regression's predictors, with interactions."""
    mentions = history.mentions
    distance = choices["distance"].astype(float)
    is_object, after_subject = choices["role"] == "object", choices["previous_role"] == "subject"
    overt = history.heard & (mentions["form"] != "zero").to_numpy()
    lengths, overts = history.referent.total(overt * mentions["length"].to_numpy()), history.referent.total(overt)

    # A regression cannot fit a decay, so it gets a short and a long one.
    kernels = np.exp(-np.arange(min(history.reach, 150))[:, None] / np.array([1.0, 4.0]))
    own, participants, others = (np.abs(channel) for channel in history.channels(kernels))
    as_subject = history.referent.weighted(history.heard & (mentions["role"] == "subject").to_numpy(), kernels)
    recent = {"own": own, "subject": np.abs(as_subject), "participants": participants, "others": others}
    return {
        "log_distance": np.log(distance.clip(lower=1)).fillna(0),
        "in_last_sentence": _last_sentence(choices),
        "log_count": np.log1p(history.referent.total(history.heard)) / 2,
        "after_subject": after_subject,
        "after_object": choices["previous_role"] == "object",
        "log_local_length": np.log(np.where(overts > 0, lengths, 1.5) / np.maximum(overts, 1)),
        "object_in_last_sentence": is_object & _last_sentence(choices),
        "participant_in_last_sentence": choices["participant"] & _last_sentence(choices),
    } | {
        f"log_{reach}_{name}": np.log(sums[:, column] + 0.1) / 2
        for name, sums in recent.items()
        for column, reach in enumerate(("recent", "longer"))
    }


@dataclass(frozen=True)
class Term:
    meaning: str
    parameters: tuple[str, ...]
    features: Callable[[pd.DataFrame, History], Features] | None = None
    needs_roles: bool = False


_REGRESSORS = (
    *("log_distance", "in_last_sentence", "log_count", "after_subject", "after_object", "log_local_length"),
    *("object_in_last_sentence", "participant_in_last_sentence"),
    *(f"log_{reach}_{name}" for name in ("own", "subject", "participants", "others") for reach in ("recent", "longer")),
)
TERMS = {
    "rationality": Term("the weight of informativeness is inferred", ("rationality",)),
    "role": Term("objects and other roles have their own cost", ("object_cost", "other_role_cost"), role, True),
    "subject_salience": Term("earlier subjects weigh more", ("subject_salience",), needs_roles=True),
    "participant": Term("first and second person have their own cost", ("participant_cost",), participant),
    "priming": Term("the referent's previous form matters", ("after_zero", "after_pronoun"), priming),
    "parallelism": Term(
        "keeping the last sentence's role matters", ("parallel_subject", "parallel_object"), parallelism, True
    ),
    "first_mention": Term("a new referent has its own cost", ("first_mention_cost",), first_mention),
    "rule": Term("Yeh and Mellish's rule, for the baseline", ("rule_applies",), rule, True),
    "regression": Term("the regression baseline's view of the history", _REGRESSORS, regression, True),
}
PRESETS = {
    "paper": (),
    "extended": ("rationality", "role", "subject_salience", "participant", "priming", "parallelism", "first_mention"),
}
