"""What the resolver knows of a candidate antecedent besides its words: distance, role, form and prominence.

All of it comes from the history and from the choice's clause. The choice's own form, referent and person are
what the listener has to guess, so `ChoiceClause` does not have them.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from zpr2.text.writing import HAN

RECENT_MENTIONS = 24
REACH_SENTENCES = 60
MEMORY_SENTENCES = 5
CLASSES = ("first person", "second person", "human", "thing")


class ChoiceClause(NamedTuple):
    sentence: int
    position: float
    role: str | None
    predicate: str
    direct_speech: bool
    subordinate: bool


class CandidateFeatures(NamedTuple):
    """Each field is an array with one value for each earlier mention."""

    log_distance: np.ndarray
    log_rank: np.ndarray
    same_sentence: np.ndarray
    previous_sentence: np.ndarray
    subject: np.ndarray
    object: np.ndarray
    previous_subject: np.ndarray
    previous_object: np.ndarray
    latest_of_referent: np.ndarray
    latest_subject: np.ndarray
    zero: np.ndarray
    previous_zero: np.ndarray
    pronoun: np.ndarray
    name: np.ndarray
    first_mention: np.ndarray
    human: np.ndarray
    latest_human_subject: np.ndarray
    log_mentions: np.ndarray
    recent_as_subject: np.ndarray
    recent_as_object: np.ndarray
    share_as_subject: np.ndarray
    share_as_zero: np.ndarray
    same_predicate: np.ndarray
    same_predicate_nearby: np.ndarray
    same_predicate_other_role: np.ndarray
    referent_had_predicate: np.ndarray
    like_predicate: np.ndarray
    same_voice: np.ndarray
    latest_subject_in_voice: np.ndarray
    participant: np.ndarray
    speaker_in_speech: np.ndarray
    addressee_in_speech: np.ndarray
    quoted_subject: np.ndarray
    opens_speech: np.ndarray
    main_clause: np.ndarray
    latest_main_subject: np.ndarray
    controls_subordinate: np.ndarray


class MentionHistory:
    """One document's mentions, in order of position. Features whose column the corpus lacks are always false."""

    def __init__(self, mentions: pd.DataFrame, predicates: list[str]) -> None:
        def has(column: str, *values: object) -> np.ndarray:
            return mentions[column].isin(values).to_numpy() if column in mentions else np.zeros(len(mentions), bool)

        self.referent = pd.factorize(mentions["referent"])[0]
        self.sentence, self.position = mentions["sentence"].to_numpy(), mentions["position"].to_numpy()
        self.role, self.predicate = mentions["role"].fillna("").to_numpy(str), np.array(predicates, str)
        self.form, self.first_mention = mentions["form"].to_numpy(str), has("first_mention", True)
        self.participant, self.direct_speech = has("participant", True), has("direct_speech", True)
        self.subordinate = has("clause_type", "ac", "cc", "rc", "cv", "pc")
        self.human = has("animacy", "human", "anthropomorphic") | self.participant
        self.pronoun_class = np.select(
            [has("person", "1", 1), has("person", "2", 2), ~has("animacy", "nonhuman")], [0, 1, 2], 3
        )
        """Which of `CLASSES` a pronoun for the mention would be in."""

    def clause(self, row: int) -> ChoiceClause:
        columns = (self.sentence, self.position, self.role, self.predicate, self.direct_speech, self.subordinate)
        return ChoiceClause(*(column[row] for column in columns))

    def candidates(self, clause: ChoiceClause) -> tuple[np.ndarray, Float[np.ndarray, "candidate feature"]]:
        """The rows of the candidate antecedents, and their features.

        The candidates are the most recent mentions, and the latest mention of each referent further back.
        """
        n = int(np.searchsorted(self.position, clause.position))
        if n == 0:
            return np.zeros(0, int), np.zeros((0, len(CandidateFeatures._fields)))
        features = self._features(clause, n)
        recent = self.position[:n] >= self.position[max(n - RECENT_MENTIONS, 0)]
        rows = np.flatnonzero(
            recent | features.latest_of_referent & (clause.sentence - self.sentence[:n] < REACH_SENTENCES)
        )
        return rows, np.stack([feature[rows] for feature in features], axis=1)

    def _features(self, clause: ChoiceClause, n: int) -> CandidateFeatures:
        referent, position, role, form = self.referent[:n], self.position[:n], self.role[:n], self.form[:n]

        def total(weights: np.ndarray) -> np.ndarray:
            return np.bincount(referent, weights)[referent]

        def latest(among: Bool[np.ndarray, " mention"]) -> np.ndarray:
            return among & (position == position[among].max(initial=position[0]))

        last_position = np.full(referent.max() + 1, -np.inf)
        np.maximum.at(last_position, referent, position)
        steps = np.cumsum(np.diff(position, prepend=position[0]) > 0)
        distance = clause.sentence - self.sentence[:n]
        near, memory, count = distance <= 1, np.exp(-distance / MEMORY_SENTENCES), total(np.ones(n))
        subject, object_, same_role, zero = role == "subject", role == "object", role == clause.role, form == "zero"
        same_predicate = (self.predicate[:n] == clause.predicate) & bool(clause.predicate)
        like_predicate = same_predicate.copy()
        for character in re.findall(HAN, clause.predicate):
            like_predicate |= np.strings.find(self.predicate[:n], character) >= 0
        spoken, main, human = self.direct_speech[:n], ~self.subordinate[:n], self.human[:n]
        same_voice = spoken == clause.direct_speech
        return CandidateFeatures(
            log_distance=np.log1p(distance),
            log_rank=np.log1p(steps[-1] - steps),
            same_sentence=distance == 0,
            previous_sentence=near,
            subject=subject,
            object=object_,
            previous_subject=subject & near,
            previous_object=object_ & near,
            latest_of_referent=position == last_position[referent],
            latest_subject=latest(subject),
            zero=zero,
            previous_zero=zero & near,
            pronoun=form == "pronoun",
            name=form == "name",
            first_mention=self.first_mention[:n],
            human=human,
            latest_human_subject=latest(subject & human),
            log_mentions=np.log(count),
            recent_as_subject=np.log1p(total(subject * memory)),
            recent_as_object=np.log1p(total(object_ * memory)),
            share_as_subject=(total(subject) + 0.5) / (count + 1),
            share_as_zero=(total(zero) + 0.3) / (count + 1),
            same_predicate=same_predicate & same_role,
            same_predicate_nearby=same_predicate & same_role & (distance <= 3),
            same_predicate_other_role=same_predicate & ~same_role,
            referent_had_predicate=total(same_predicate & same_role) > 0,
            like_predicate=like_predicate & same_role,
            same_voice=same_voice,
            latest_subject_in_voice=latest(subject & same_voice),
            participant=self.participant[:n],
            speaker_in_speech=(self.pronoun_class[:n] == 0) & clause.direct_speech,
            addressee_in_speech=(self.pronoun_class[:n] == 1) & clause.direct_speech,
            quoted_subject=latest(subject & ~spoken) & clause.direct_speech,
            opens_speech=latest(subject) & (clause.direct_speech and not spoken[-1]),
            main_clause=main,
            latest_main_subject=latest(subject & main & same_voice),
            controls_subordinate=subject & near & clause.subordinate,
        )
