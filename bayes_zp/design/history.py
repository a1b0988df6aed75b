"""Sums over each choice's history: the mentions of its document with a smaller position."""

from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from scipy import sparse

from bayes_zp.corpus.table import ROLE_RANK

PAIRS_AT_ONCE = 2_000_000
FFT_START_UP, FFT_PER_SENTENCE = 30_000, 64
"""The time that an FFT takes, counted in pairs of sentences that could be added up directly in that time."""
Mask: TypeAlias = pd.Series | np.ndarray | bool
Sums = Float[np.ndarray, "choices curves"]


class MentionSeries:
    """A series is the mentions that share a key, such as a document or a referent, in the order they were heard.

    `queries` are the row numbers of the choices. Each sum is over the earlier mentions in a choice's own series.
    """

    def __init__(self, mentions: pd.DataFrame, key: list[str], queries: Int[np.ndarray, " choices"]) -> None:
        series = mentions.groupby(key, sort=False, dropna=False).ngroup().to_numpy()
        position = mentions["position"].to_numpy()
        self.order = np.lexsort((position, series))
        place = np.empty_like(self.order)
        place[self.order] = np.arange(len(place))
        place = place[queries]

        sentence = mentions["sentence"].to_numpy()[self.order]
        opens_series = np.diff(series[self.order], prepend=-1) != 0
        opens_sentence = opens_series | (np.diff(sentence, prepend=0) != 0)
        opens_position = opens_sentence | (np.diff(position[self.order], prepend=0) != 0)
        self.from_series, self.from_sentence, self.until = (
            np.flatnonzero(opens)[np.cumsum(opens)[place] - 1]
            for opens in (opens_series, opens_sentence, opens_position)
        )
        # An event is one sentence of one series. Its time is the sentence's number, and `bounds` divides the series.
        self.events = np.flatnonzero(opens_sentence)
        self.event_of_query = np.cumsum(opens_sentence)[place] - 1
        self.time = sentence[self.events]
        self.bounds = np.append(np.flatnonzero(opens_series[self.events]), len(self.events))

    def _since(self, start: np.ndarray, values: np.ndarray) -> np.ndarray:
        running = np.insert(np.cumsum(values[self.order], axis=0, dtype=float), 0, 0, axis=0)
        return running[self.until] - running[start]

    def total(self, values: np.ndarray) -> np.ndarray:
        """The plain sum of `values` over each query's history."""
        return self._since(self.from_series, values)

    def weighted(self, values: np.ndarray, curves: Float[np.ndarray, "distances curves"], exact: bool = False) -> Sums:
        """The sum of `values` × `curves[distance]`.

        Long series are convolved by FFT, which leaves errors near 1e-15 where the true sum is 0. `exact` forbids that.
        """
        counts = np.add.reduceat(values[self.order].astype(float), self.events)
        sums = np.zeros((len(counts), curves.shape[1]))
        sizes = np.diff(self.bounds)
        spans = self.time[self.bounds[1:] - 1] - self.time[self.bounds[:-1]] + 1
        by_fft = (sizes * np.minimum(sizes, len(curves)) > FFT_START_UP + FFT_PER_SENTENCE * spans) & (not exact)
        for series in np.flatnonzero(by_fft):
            run = slice(self.bounds[series], self.bounds[series + 1])
            sums[run] = _convolve(self.time[run] - self.time[run.start], counts[run], curves)
        self._add_pairs(sums, np.where(np.repeat(by_fft, sizes), 0, counts), curves)

        result = sums[self.event_of_query]
        if (same_sentence := self._since(self.from_sentence, values)).any():
            result += same_sentence[:, None] * curves[0]
        return result

    def _add_pairs(self, sums: np.ndarray, counts: np.ndarray, curves: np.ndarray) -> None:
        """Add every earlier event within the curves' reach to each event, as a sparse product."""
        steps = np.diff(self.time, prepend=0)
        # Lay all series end to end on one clock, so far apart that no curve reaches from one to the next.
        steps[self.bounds[:-1]] = len(curves)
        clock = np.cumsum(steps)
        times, counts = clock[counts != 0], counts[counts != 0]
        first = np.searchsorted(times, clock - len(curves), "right")
        pairs = np.searchsorted(times, clock) - first
        ends = np.append(0, np.cumsum(pairs))
        cuts = np.searchsorted(ends, np.arange(0, ends[-1], PAIRS_AT_ONCE))
        for start, stop in pairwise([*cuts, len(clock)]):
            pointers, each = ends[start : stop + 1] - ends[start], pairs[start:stop]
            earlier = np.arange(pointers[-1]) + np.repeat(first[start:stop] - pointers[:-1], each)
            distances = np.repeat(clock[start:stop], each) - times[earlier]
            matrix = sparse.csr_array((counts[earlier], distances, pointers), (stop - start, len(curves)))
            sums[start:stop] += matrix @ curves


def _convolve(time: np.ndarray, counts: np.ndarray, curves: np.ndarray) -> np.ndarray:
    from scipy.signal import oaconvolve  # slow to import, and short documents never need it

    dense = np.bincount(time, counts)
    earlier = curves[: len(dense)].T.copy()
    earlier[:, 0] = 0
    return oaconvolve(dense[None], earlier, axes=1)[:, time].T


class History:
    """The listener's questions about each choice's history. Only `heard` mentions enter a history.

    `curves` has a column for each weight by distance that is wanted. `among` narrows the mentions that count.
    """

    def __init__(self, mentions: pd.DataFrame, heard: np.ndarray | None = None) -> None:
        self.mentions = mentions
        self.heard = np.ones(len(mentions), bool) if heard is None else heard
        self.queries = np.flatnonzero(mentions["choice"])
        self.document = document = MentionSeries(mentions, ["document"], self.queries)
        self.referent = MentionSeries(mentions, ["document", "referent"], self.queries)
        starts = np.repeat(document.time[document.bounds[:-1]], np.diff(document.bounds))
        self.reach = int((document.time - starts).max()) + 1
        """One more than the greatest distance."""
        self.most_mentions_per_sentence = int(
            np.add.reduceat(self.heard[document.order], document.events, dtype=int).max()
        )
        """The most mentions in one sentence."""

    def own_total(self, values: Mask) -> Float[np.ndarray, " choices"]:
        """The sum of `values` over the referent's earlier mentions. With `True`, it is their number."""
        return self.referent.total(self.heard * np.asarray(values))

    def own_weighted(self, among: Mask, curves: np.ndarray, exact: bool = False) -> Sums:
        """The referent's earlier mentions, weighted by their distance."""
        return self.referent.weighted(self.heard & np.asarray(among), curves, exact)

    def local_length(self, default: np.ndarray | float) -> Float[np.ndarray, " choices"]:
        """The mean length of the referent's earlier overt mentions, or `default` if it has none."""
        overt = self.mentions["form"] != "zero"
        count, words = self.own_total(overt), self.own_total(overt * self.mentions["length"])
        return np.where(count > 0, words / np.maximum(count, 1), default)

    def salience_sums(self, curves: np.ndarray, among: Mask = True, exact: bool = False) -> list[Sums]:
        """The referent's own mentions, other referents' first and second person mentions, and the rest."""
        participant, heard = self.mentions["participant"].to_numpy(), self.heard & np.asarray(among)
        own, totals = [], []
        for kind in (heard & participant, heard & ~participant):
            own.append(self.referent.weighted(kind, curves, exact))
            totals.append(self.document.weighted(kind, curves, exact) - own[-1])
        return [own[0] + own[1], *totals]

    def competitors(self, curves: np.ndarray, features: list[str], among: Mask = True, exact: bool = False) -> Sums:
        """Other referents' mentions that agree with the choice in every one of `features`."""
        heard = self.heard & np.asarray(among)
        alike, own = (
            MentionSeries(self.mentions, [*key, *features], self.queries).weighted(heard, curves, exact)
            for key in (["document"], ["document", "referent"])
        )
        return alike - own

    @cached_property
    def transitions(self) -> Int[np.ndarray, " choices"]:
        return centering_transitions(self.mentions, self.heard)[self.queries]

    def rule_applies(self) -> np.ndarray:
        """Yeh and Mellish's rule: a subject is zero if its referent is in the previous sentence."""
        just_before = self.own_weighted(True, np.array([[0.0], [1.0]]), exact=True)[:, 0]
        return (self.mentions["role"] == "subject").to_numpy()[self.queries] & (just_before > 0)

    def summaries(self) -> dict[str, np.ndarray]:
        """For the baselines: what the speaker gets from the listener and from length."""
        # A regression cannot fit a decay, so it gets a short and a long one. Both fade long before 150 sentences.
        curves = np.exp(-np.arange(150)[:, None] / np.array([1.0, 4.0]))
        sums = dict(zip(("own", "participants", "others"), self.salience_sums(curves), strict=True))
        sums["subject"] = self.own_weighted(self.mentions["role"] == "subject", curves)
        return {
            "rule_applies": self.rule_applies(),
            "log_distance": np.log(self.mentions["distance"].astype(float).fillna(1).clip(1).to_numpy()[self.queries]),
            "log_count": np.log1p(self.own_total(True)) / 2,
            "log_local_length": np.log(self.local_length(1.5)),
        } | {
            f"log_{reach}_{name}": np.log(each[:, column] + 0.1) / 2
            for name, each in sums.items()
            for column, reach in enumerate(("recent", "longer"))
        }


TRANSITIONS = ("continue", "retain", "smooth_shift", "rough_shift", "no_center")


def centering_transitions(mentions: pd.DataFrame, heard: np.ndarray) -> np.ndarray:
    """For each mention, its sentence's transition as an index into TRANSITIONS. Only `heard` mentions decide it.

    The backward-looking centre is the previous sentence's most prominent referent that recurs, and the preferred centre
    is this sentence's most prominent one. Referents that tie are all centres, and the smoothest reading is taken.
    """
    sentence = ["document", "sentence"]
    coded = pd.DataFrame(
        {
            "document": pd.factorize(mentions["document"])[0],
            "sentence": mentions["sentence"].to_numpy(),
            "referent": pd.factorize(mentions["referent"])[0],
            "rank": mentions["role"].map(ROLE_RANK).fillna(0).to_numpy(),
        }
    )
    ranked = coded[heard].groupby([*sentence, "referent"], as_index=False)["rank"].max()
    ranked["preferred"] = ranked["rank"] == ranked.groupby(sentence)["rank"].transform("max")

    def one_later(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(sentence=frame["sentence"] + 1)

    recurring = ranked.drop(columns="rank").merge(one_later(ranked).drop(columns="preferred"))
    centres = recurring[recurring["rank"] == recurring.groupby(sentence)["rank"].transform("max")]
    earlier = one_later(centres[[*sentence, "referent"]])
    centres = centres.merge(earlier.assign(same=1), how="left")
    centres = centres.merge(earlier[sentence].drop_duplicates().assign(had_centre=1), how="left")
    shift = centres["had_centre"].notna() & centres["same"].isna()
    centres["transition"] = 2 * shift + ~centres["preferred"]
    best = centres.groupby(sentence, as_index=False)["transition"].min()
    return coded.merge(best, how="left")["transition"].fillna(TRANSITIONS.index("no_center")).to_numpy(np.int8)
