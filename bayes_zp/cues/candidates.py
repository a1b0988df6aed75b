"""Each choice's candidate antecedents, and their cues: distance, role, form, prominence and agreement.

A cue comes from the history or from the choice's clause. The choice's own form, referent, person and animacy are what
the listener has to guess, so no cue reads them.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayes_zp.corpus import Corpus
from bayes_zp.corpus.cells import as_text
from bayes_zp.corpus.readers.common import HAN
from bayes_zp.corpus.table import AGREEMENT, SEPARATION_NEEDS, VERB_AGREEMENT, filled_for_one_outcome
from bayes_zp.errors import InputError

RECENT_MENTIONS, REACH_SENTENCES, REACH_MENTIONS = 24, 60, 1000
MEMORY_SENTENCES = 5
OF_THE_CHOICE = ("role", "function", "clause_type", "direct_speech", "predicate_word", *VERB_AGREEMENT)
"""The columns that the cues read from the choice's own row."""
CUES = (
    *("log_distance", "log_rank", "same_sentence", "previous_sentence", "subject", "object", "previous_subject"),
    *("previous_object", "latest_of_referent", "latest_subject", "zero", "previous_zero", "pronoun", "name"),
    *("first_mention", "human", "latest_human_subject", "log_mentions", "recent_as_subject", "recent_as_object"),
    *("share_as_subject", "share_as_zero", "same_predicate", "same_predicate_nearby", "same_predicate_other_role"),
    *("referent_had_predicate", "like_predicate", "same_voice", "latest_subject_in_voice", "participant"),
    *("speaker_in_speech", "addressee_in_speech", "quoted_subject", "opens_speech", "main_clause"),
    *("latest_main_subject", "controls_subordinate", "transitive_subject", "goal", "log_recent"),
    *(f"{attribute}_{relation}" for attribute in AGREEMENT for relation in ("agrees", "clashes")),
    *("for_subject", "for_object", "for_transitive_subject", "in_speech", "in_subordinate", "in_complement"),
    *("in_relative", "knows_animacy", "knows_speech", "knows_clause_type", "knows_predicate", "knows_function"),
)
"""Stored weights are in this order, so a new cue goes at the end."""


class Candidates(NamedTuple):
    """The candidates of several choices, end to end. Every array but `sizes` has one entry for each candidate."""

    sizes: np.ndarray
    """How many candidates each choice has."""
    rows: np.ndarray
    """Row numbers in the document."""
    referents: np.ndarray
    right: np.ndarray
    """Whether it is a mention of the true referent. This serves only to train and to score."""
    cues: np.ndarray

    @property
    def owners(self) -> np.ndarray:
        """The number of each candidate's choice."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For each choice, the sum over its candidates."""
        return np.bincount(self.owners, values, len(self.sizes))

    def previous_subject_is_right(self) -> np.ndarray:
        """For each choice, the baseline's chance of being right, which guesses among the latest subjects."""
        guesses = self.cues[:, CUES.index("latest_subject")]
        return self.totals(guesses * self.right) / np.maximum(self.totals(guesses), 1)

    def of_choices(self, numbers: np.ndarray) -> Self:
        ends = np.cumsum(self.sizes)[numbers]
        kept = _ranges(ends - self.sizes[numbers], ends)
        return type(self)(self.sizes[numbers], *(each[kept] for each in self[1:]))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        none = np.zeros(0, int)
        empty = cls(none, none, none, none.astype(bool), np.zeros((0, len(CUES)), np.float32))
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))


def _ranges(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """All the ranges, end to end."""
    sizes = ends - starts
    return np.arange(sizes.sum()) + np.repeat(ends - np.cumsum(sizes), sizes)


def with_predicates(corpus: Corpus) -> pd.DataFrame:
    """The mention table, with each mention's predicate as `predicate_word` if the corpus has words."""
    if corpus.text is None:
        return corpus.mentions
    words = corpus.text.spans["predicate"].map(corpus.text.words["word"].str.lower())
    return corpus.mentions.assign(predicate_word=corpus.mentions["id"].map(words))


class Discourse:
    """One document's mentions, in order of position. A cue whose column the corpus lacks is always false."""

    def __init__(self, mentions: pd.DataFrame) -> None:
        self.mentions, self.size = mentions, len(mentions)
        self.referent = pd.factorize(mentions["referent"])[0]
        self.sentence, self.position = mentions["sentence"].to_numpy(), mentions["position"].to_numpy()
        self.history_ends = np.searchsorted(self.position, self.position)
        self._chains = np.argsort(self.referent, kind="stable")
        self._chain_keys = (self.referent * self.size + np.arange(self.size))[self._chains]
        self._texts: dict[str, np.ndarray] = {}

    def text(self, column: str) -> np.ndarray:
        """A column in lower case, with "" where it is empty or absent."""
        if column not in self._texts:
            values = self.mentions.get(column, pd.Series("", self.mentions.index))
            self._texts[column] = as_text(values).fillna("").str.lower().str.removesuffix(".0").to_numpy(str)
        return self._texts[column]

    def has(self, column: str, *values: str) -> np.ndarray:
        return np.isin(self.text(column), values)

    def candidates(self, choices: np.ndarray) -> Candidates:
        """For the mentions in these rows: the most recent mentions, and the latest of each referent further back."""
        ends, position = self.history_ends[choices], self.position
        recent, furthest = (self.history_ends[np.maximum(ends - n, 0)] for n in (RECENT_MENTIONS, REACH_MENTIONS))
        in_reach = np.searchsorted(self.sentence, self.sentence[choices] - REACH_SENTENCES, "right")
        starts = np.minimum(recent, np.maximum(in_reach, furthest))
        owners, rows = np.repeat(np.arange(len(choices)), ends - starts), _ranges(starts, ends)
        latest = self._latest_of_referent(rows, ends[owners])
        kept = (rows >= recent[owners]) | (position[rows] == position[latest])
        owners, rows, latest = owners[kept], rows[kept], latest[kept]

        cues = self._cues(choices[owners], rows, latest)
        matrix = np.stack([cues[name] for name in CUES], axis=1, dtype=np.float32)
        right = self.referent[rows] == self.referent[choices[owners]]
        return Candidates(np.bincount(owners, minlength=len(choices)), rows, self.referent[rows], right, matrix)

    def _latest_of_referent(self, rows: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return self._chains[np.searchsorted(self._chain_keys, self.referent[rows] * self.size + ends) - 1]

    def _running_total(self, values: np.ndarray, memory: float = np.inf) -> np.ndarray:
        """At each mention, the sum over its referent's mentions so far, each fading with its distance."""
        totals, chains = values[self._chains].astype(float).tolist(), self._chains
        fading = np.exp(-np.abs(np.diff(self.sentence[chains])) / memory) * (np.diff(self.referent[chains]) == 0)
        for step, kept in enumerate(fading.tolist(), 1):
            totals[step] += kept * totals[step - 1]
        return np.array(totals)[np.argsort(chains)]

    def _cues(self, choice: np.ndarray, row: np.ndarray, latest: np.ndarray) -> dict[str, np.ndarray]:
        """Each argument has a row number for each candidate: its choice's, its own, and its referent's latest."""
        has, position, last = self.has, self.position, self.history_ends[choice] - 1
        distance, steps = self.sentence[choice] - self.sentence[row], np.cumsum(np.diff(position, prepend=0) > 0)
        near, everyone = distance <= 1, np.ones(self.size, bool)
        subject, object_, zero = has("role", "subject"), has("role", "object"), has("form", "zero")
        participant, speech = has("participant", "true"), has("direct_speech", "true", "1")
        main = ~has("clause_type", "ac", "cc", "rc", "cv", "pc")
        human, in_speech = has("animacy", "human", "anthropomorphic") | participant, speech[choice]

        def is_latest(among: np.ndarray) -> np.ndarray:
            return among[row] & (position[row] == np.maximum.accumulate(np.where(among, position, -np.inf))[last])

        def is_latest_in_voice(among: np.ndarray) -> np.ndarray:
            return np.where(in_speech, is_latest(among & speech), is_latest(among & ~speech))

        def total(among: np.ndarray) -> np.ndarray:
            return self._running_total(among)[latest]

        def log_recent(among: np.ndarray) -> np.ndarray:
            fading = np.exp((self.sentence[latest] - self.sentence[choice]) / MEMORY_SENTENCES)
            return np.log1p(self._running_total(among, MEMORY_SENTENCES)[latest] * fading)

        count = total(everyone)
        return {
            "log_distance": np.log1p(distance),
            "log_rank": np.log1p(steps[last] - steps[row]),
            "same_sentence": distance == 0,
            "previous_sentence": near,
            "subject": subject[row],
            "object": object_[row],
            "previous_subject": subject[row] & near,
            "previous_object": object_[row] & near,
            "latest_of_referent": position[row] == position[latest],
            "latest_subject": is_latest(subject),
            "zero": zero[row],
            "previous_zero": zero[row] & near,
            "pronoun": has("form", "pronoun")[row],
            "name": has("form", "name")[row],
            "first_mention": has("first_mention", "true")[row],
            "human": human[row],
            "latest_human_subject": is_latest(subject & human),
            "log_mentions": np.log(count),
            "recent_as_subject": log_recent(subject),
            "recent_as_object": log_recent(object_),
            "log_recent": log_recent(everyone),
            "share_as_subject": (total(subject) + 0.5) / (count + 1),
            "share_as_zero": (total(zero) + 0.3) / (count + 1),
            "same_voice": speech[row] == in_speech,
            "latest_subject_in_voice": is_latest_in_voice(subject),
            "participant": participant[row],
            "speaker_in_speech": has("person", "1")[row] & in_speech,
            "addressee_in_speech": has("person", "2")[row] & in_speech,
            "quoted_subject": is_latest(subject & ~speech) & in_speech,
            "opens_speech": is_latest(subject) & in_speech & ~speech[last],
            "main_clause": main[row],
            "latest_main_subject": is_latest_in_voice(subject & main),
            "controls_subordinate": subject[row] & near & ~main[choice],
            "transitive_subject": has("function", "a")[row],
            "goal": has("function", "g")[row],
            **self._predicate_cues(choice, row, distance),
            **self._agreement_cues(choice, latest),
            # These are the same for all of a choice's candidates. They let the network weigh the other cues anew.
            "for_subject": subject[choice],
            "for_object": object_[choice],
            "for_transitive_subject": has("function", "a")[choice],
            "in_speech": in_speech,
            "in_subordinate": ~main[choice],
            "in_complement": has("clause_type", "cc")[choice],
            "in_relative": has("clause_type", "rc")[choice],
            # Whether the candidate is annotated in a way that the cues above can read.
            "knows_animacy": has("animacy", "human", "anthropomorphic", "nonhuman")[row],
            "knows_speech": ~has("direct_speech", "")[row],
            "knows_clause_type": (has("clause_type", "main") | ~main)[row],
            "knows_predicate": ~has("predicate_word", "")[row],
            "knows_function": has("function", "s", "a", "ncs", "p")[row],
        }

    def _predicate_cues(self, choice: np.ndarray, row: np.ndarray, distance: np.ndarray) -> dict[str, np.ndarray]:
        words, predicate = np.unique(self.text("predicate_word"), return_inverse=True)
        role, known = pd.factorize(self.text("role"))[0], words[predicate[choice]] != ""
        same, same_role = known & (predicate[row] == predicate[choice]), role[row] == role[choice]

        slot = pd.factorize(predicate * self.size + role)[0]
        pairs, first_rows = np.unique(self.referent * self.size + slot, return_index=True)
        found = pd.Index(pairs).get_indexer(self.referent[row] * self.size + slot[choice])

        # Chinese verbs that share a character are mostly near in meaning.
        places = np.array([(n, ord(each)) for n, word in enumerate(words) for each in HAN.findall(word)], int)
        characters = sparse.csr_array((np.ones(len(places)), places.reshape(-1, 2).T), (len(words), 0x10000))
        alike = (characters[predicate[row]] * characters[predicate[choice]]).sum(1) > 0
        return {
            "same_predicate": same & same_role,
            "same_predicate_nearby": same & same_role & (distance <= 3),
            "same_predicate_other_role": same & ~same_role,
            "referent_had_predicate": known & (found >= 0) & (first_rows[found] < self.history_ends[choice]),
            "like_predicate": (same | alike) & same_role,
        }

    def _agreement_cues(self, choice: np.ndarray, latest: np.ndarray) -> dict[str, np.ndarray]:
        """What the choice's verb shows, against what the candidate's referent was last seen to be."""
        cues: dict[str, np.ndarray] = {}
        for attribute in AGREEMENT:
            shown, own = self.text(f"verb_{attribute}")[choice], self.text(attribute)
            last_known = pd.Series(own).where(own != "").groupby(self.referent).ffill().fillna("").to_numpy(str)[latest]
            both = (shown != "") & (last_known != "")
            cues |= {f"{attribute}_agrees": both & (shown == last_known)}
            cues |= {f"{attribute}_clashes": both & (shown != last_known)}
        return cues


def cue_columns(corpus: Corpus) -> set[str]:
    """Of the optional columns that the cues read, those that have a value somewhere."""
    filled = with_predicates(corpus).filter([*OF_THE_CHOICE, "animacy", *AGREEMENT]).notna().any()
    return set(filled.index[filled])


def check_cue_columns(corpus: Corpus) -> None:
    """Refuse the faults in a user's table that would mislead the listener."""
    if corpus.text is not None:  # our readers fill these columns without seeing the form
        return
    choices = corpus.choices
    for column in choices.columns.intersection(OF_THE_CHOICE):
        filled = choices[column].notna().to_numpy()
        if filled.sum() >= SEPARATION_NEEDS and filled_for_one_outcome(filled, (choices["form"] == "zero").to_numpy()):
            raise InputError(
                f"{column} gives the outcome away to the listener: zeros and overt forms alike need a value. "
                "Fill it in for both, or rename it",
                corpus.name,
            )
    for name in (each for each in AGREEMENT if {each, f"verb_{each}"} <= set(choices)):
        shown, own = (as_text(corpus.mentions[x]).dropna().str.lower() for x in (f"verb_{name}", name))
        if len(own) and (strange := ~shown.isin(own)).mean() > 0.25:
            code = shown[strange].mode()[0]
            raise InputError(
                f"verb_{name} has the code {code!r}, which {name} never has, so every candidate would clash with it. "
                f"Spell the two columns' codes alike; {name} has {', '.join(sorted({*own})[:10])}",
                corpus.name,
            )
