"""The mentions so far, their chains, and what can be counted about a new mention and each candidate for its link."""

import re
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from bayes_zp.corpus.table import ROLES
from zpr2.joint.script import Place

PRONOUNS = ("我", "你", "他", "她", "它", "我们", "你们", "他们")
NO_PRONOUN = len(PRONOUNS)
THIRD_PERSON, PLURAL = (2, 3, 4, 7), (5, 6, 7)
SPELLINGS = {"俺": "我", "咱": "我", "您": "你", "妳": "你", "伊": "她", "它们": "它"}
SPELLINGS |= {"咱们": "我们", "俺们": "我们", "她们": "他们"}
RECENT_MENTIONS, OLDER_CHAINS, CHAINS_SEARCHED = 32, 16, 200
MEMORY_CLAUSES = 8
STEPS = (1, 2, 3, 4, 6, 9, 14, 24, 48)
# Each feature is a category, and this is how many values it has.
FEATURES = {
    **dict.fromkeys(("mentions_between", "clauses_between", "sentences_between", "subjects_between"), len(STEPS) + 1),
    **{"voices_between": 6, "voices": 4, "roles": 9, "is_zero": 2, "pronoun": 9, "same_pronoun": 3, "is_inside": 2},
    **{"words_match": 6, "name_matches": 6, "chain_has_words": 2, "is_latest": 2, "in_this_clause": 2},
    **{"chain_size": len(STEPS) + 1, "chain_rank": len(STEPS) + 1, "prominence": 6, "third_person": 9},
    **{"pronoun_in_voice": 9, "pronoun_in_last_speech": 9, "own_pronoun": 9, "pronoun_in_voice_matches": 3},
}
FIRST_VALUES = np.cumsum([0, *FEATURES.values()])


def pronoun_number(words: str) -> int:
    words = re.sub("(?<=.)(?:自己|俩)$", "", words)
    spelt = SPELLINGS.get(words, words)
    return PRONOUNS.index(spelt) if spelt in PRONOUNS else NO_PRONOUN


class Mention(NamedTuple):
    place: Place
    role: str
    words: str
    """Empty for a zero."""
    start: int
    """Its offset in the text."""


@dataclass
class ReferentChain:
    size: int = 0
    latest: int = 0
    name: int = 0
    """Its latest mention that is no pronoun, or else its first."""
    latest_overt: int | None = None
    words: set[str] = field(default_factory=set)
    prominence: float = 0
    """The count of its subjects, each fading with its distance from the latest mention."""
    third_person: int = NO_PRONOUN
    pronouns: dict[int, int] = field(default_factory=dict)
    """Its latest pronoun in each speech, and under 0 in the narration."""


class Pairs(NamedTuple):
    """A mention's candidates: earlier mentions, by number."""

    rows: Int[np.ndarray, " candidate"]
    names: Int[np.ndarray, " candidate"]
    """The mention that names each one's chain."""
    features: Int[np.ndarray, "candidate feature"]


class ChainHistory:
    """Adding a mention, and pairing one, take a time that does not grow with the text."""

    def __init__(self) -> None:
        self.mentions: list[Mention] = []
        self.chain_of: list[int] = []
        self.chains: dict[int, ReferentChain] = {}
        """The most recently mentioned is last."""
        self._counts: list[tuple[int, ...]] = []
        self._latest_with: dict[tuple[int, str], int] = {}
        self._subjects = 0

    def add(self, mention: Mention, referent: int, pronoun: int) -> None:
        """`pronoun` is the number of the one that was said or dropped."""
        row, chain = len(self.mentions), self.chains.pop(referent, None) or ReferentChain(name=len(self.mentions))
        self.chains[referent] = chain
        chain.prominence = (self._prominence(chain, mention) if chain.size else 0) + (mention.role == "subject")
        chain.size, chain.latest = chain.size + 1, row
        if mention.words:
            chain.latest_overt = row
            chain.words.add(mention.words)
            self._latest_with |= dict.fromkeys(_keys(mention.words), row)
        if pronoun != NO_PRONOUN:
            chain.pronouns[_speech(mention.place.voice)] = pronoun
            chain.third_person = pronoun if pronoun in THIRD_PERSON and mention.words else chain.third_person
        elif mention.words and mention.words != "自己":
            chain.name = row
        self._subjects += mention.role == "subject"
        self._counts.append(
            (*mention.place, self._subjects, ROLES.index(mention.role), not mention.words, pronoun, mention.start)
        )
        self.mentions.append(mention)
        self.chain_of.append(referent)

    def candidates(self, mention: Mention) -> list[int]:
        """The recent mentions, the latest of some older chains, and the latest with like words however far back."""
        recent = range(max(len(self.mentions) - RECENT_MENTIONS, 0), len(self.mentions))
        chains = islice(reversed(self.chains.values()), CHAINS_SEARCHED)
        older = islice((each.latest for each in chains if each.size > 1 and each.latest < recent.start), OLDER_CHAINS)
        alike = (self._latest_with[key] for key in _keys(mention.words) if key in self._latest_with)
        return sorted({*recent, *older, *alike})

    def pairs(self, mention: Mention, rows: list[int]) -> Pairs:
        if not rows:
            return Pairs(np.zeros(0, int), np.zeros(0, int), np.zeros((0, len(FEATURES)), int))
        here, own = mention.place, pronoun_number(mention.words)
        clause, sentence, voice, subjects, role, is_zero, pronoun, start = np.array([self._counts[r] for r in rows]).T
        chains = {self.chain_of[row]: self.chains[self.chain_of[row]] for row in rows}
        by_recency = sorted(chains, key=lambda referent: -chains[referent].latest)
        about = {each: (rank, *self._about(chains[each], mention)) for rank, each in enumerate(by_recency)}
        rank, size, latest, name, latest_clause, prominence, third, in_voice, in_last_speech, has_words, name_match = (
            np.array([about[self.chain_of[row]] for row in rows]).T
        )
        numbers = np.array(rows)
        features = {
            "mentions_between": _step(len(self.mentions) - 1 - numbers),
            "clauses_between": _step(here.clause - clause),
            "sentences_between": _step(here.sentence - sentence),
            "subjects_between": _step(self._subjects - subjects),
            "voices_between": np.clip(here.voice - voice, 0, 5),
            "voices": here.voice % 2 * 2 + voice % 2,
            "roles": ROLES.index(mention.role) * 3 + role,
            "is_zero": is_zero,
            "pronoun": pronoun,
            "same_pronoun": _agreement(own, pronoun),
            "is_inside": (start >= mention.start) & bool(mention.words),
            "words_match": [_match(mention.words, self.mentions[row].words) for row in rows],
            "name_matches": name_match,
            "chain_has_words": has_words,
            "is_latest": latest == numbers,
            "in_this_clause": latest_clause == here.clause,
            "chain_size": _step(size - 1),
            "chain_rank": _step(rank),
            "prominence": np.digitize(prominence, (10, 40, 100, 180, 300)),
            "third_person": third,
            "pronoun_in_voice": in_voice,
            "pronoun_in_last_speech": in_last_speech,
            "own_pronoun": np.full(len(rows), own),
            "pronoun_in_voice_matches": _agreement(own, in_voice),
        }
        return Pairs(numbers, name, np.stack([features[each] for each in FEATURES], 1) + FIRST_VALUES[:-1])

    def _prominence(self, chain: ReferentChain, mention: Mention) -> float:
        distance = max(mention.place.clause - self.mentions[chain.latest].place.clause, 0)
        return chain.prominence * 2 ** (-distance / MEMORY_CLAUSES)

    def _about(self, chain: ReferentChain, mention: Mention) -> tuple[int, ...]:
        voice = mention.place.voice
        return (
            chain.size,
            chain.latest,
            chain.name,
            self.mentions[chain.latest].place.clause,
            int(100 * self._prominence(chain, mention)),
            chain.third_person,
            chain.pronouns.get(_speech(voice), NO_PRONOUN),
            chain.pronouns.get(voice - 1 - voice % 2, NO_PRONOUN),
            mention.words in chain.words,
            _match(mention.words, self.mentions[chain.name].words),
        )


def _speech(voice: int) -> int:
    return voice if voice % 2 else 0


def _keys(words: str) -> list[tuple[int, str]]:
    return list(enumerate((words, words[-2:], words[-1], words[:2]))) if words else []


def _step(counts: np.ndarray) -> np.ndarray:
    return np.searchsorted(STEPS, counts, "right")


def _agreement(own: int, pronouns: np.ndarray) -> np.ndarray:
    return np.where((pronouns == NO_PRONOUN) | (own == NO_PRONOUN), 0, 1 + (pronouns == own))


def _match(one: str, other: str) -> int:
    """From 0 for words that have nothing in common, to 5 for the same words."""
    if not one or not other or set(one).isdisjoint(other):
        return 0
    tests = (
        one == other,
        one.endswith(other) or other.endswith(one),
        one[-1] == other[-1],
        one in other or other in one,
    )
    return 5 - (*tests, True).index(True)
