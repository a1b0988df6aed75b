"""Sums over each choice's history: the mentions of its document with a smaller position."""

from itertools import pairwise

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from scipy import sparse

PAIRS_AT_ONCE = 2_000_000


class Series:
    """The mentions that share a key, such as a document or a referent, in the order in which they were heard."""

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
        # An event is one sentence of one series.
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

    def weighted(
        self, values: np.ndarray, kernels: Float[np.ndarray, "distances kernels"], exact: bool = False
    ) -> Float[np.ndarray, "choices kernels"]:
        """The sum of `values` × `kernels[distance]`. Unless `exact`, long series go by FFT, which rounds near 1e-15."""
        counts = np.add.reduceat(values[self.order].astype(float), self.events)
        sums = np.zeros((len(counts), kernels.shape[1]))
        sizes = np.diff(self.bounds)
        spans = self.time[self.bounds[1:] - 1] - self.time[self.bounds[:-1]] + 1
        by_fft = (sizes * np.minimum(sizes, len(kernels)) > 30_000 + 64 * spans) & (not exact)
        for series in np.flatnonzero(by_fft):
            run = slice(self.bounds[series], self.bounds[series + 1])
            sums[run] = _convolve(self.time[run] - self.time[run.start], counts[run], kernels)
        self._add_pairs(sums, np.where(np.repeat(by_fft, sizes), 0, counts), kernels)

        result = sums[self.event_of_query]
        if (same_sentence := self._since(self.from_sentence, values)).any():
            result += same_sentence[:, None] * kernels[0]
        return result

    def _add_pairs(self, sums: np.ndarray, counts: np.ndarray, kernels: np.ndarray) -> None:
        """Add every earlier event within the kernels' reach to each event, as a sparse product."""
        steps = np.diff(self.time, prepend=0)
        steps[self.bounds[:-1]] = len(kernels)  # one clock for all, on which no series reaches the next
        clock = np.cumsum(steps)
        times, counts = clock[counts != 0], counts[counts != 0]
        first = np.searchsorted(times, clock - len(kernels), "right")
        pairs = np.searchsorted(times, clock) - first
        ends = np.append(0, np.cumsum(pairs))
        cuts = np.searchsorted(ends, np.arange(0, ends[-1], PAIRS_AT_ONCE))
        for start, stop in pairwise([*cuts, len(clock)]):
            pointers, each = ends[start : stop + 1] - ends[start], pairs[start:stop]
            earlier = np.arange(pointers[-1]) + np.repeat(first[start:stop] - pointers[:-1], each)
            distances = np.repeat(clock[start:stop], each) - times[earlier]
            matrix = sparse.csr_array((counts[earlier], distances, pointers), (stop - start, len(kernels)))
            sums[start:stop] += matrix @ kernels


def _convolve(time: np.ndarray, counts: np.ndarray, kernels: np.ndarray) -> np.ndarray:
    from scipy.signal import oaconvolve  # slow to import, and short documents never need it

    dense = np.bincount(time, counts)
    earlier = kernels[: len(dense)].T.copy()
    earlier[:, 0] = 0
    return oaconvolve(dense[None], earlier, axes=1)[:, time].T


class History:
    """Splits each choice's history into the listener's channels. Only `heard` mentions enter a history."""

    def __init__(self, mentions: pd.DataFrame, heard: np.ndarray | None = None) -> None:
        self.mentions = mentions
        self.heard = np.ones(len(mentions), bool) if heard is None else heard
        self.queries = np.flatnonzero(mentions["choice"])
        self.document = Series(mentions, ["document"], self.queries)
        self.referent = Series(mentions, ["document", "referent"], self.queries)
        self.reach = int((self.document.time - self._first_times()).max()) + 1
        """One more than the greatest distance."""
        self.crowding = int(np.add.reduceat(self.heard[self.document.order], self.document.events, dtype=int).max())
        """The most mentions in one sentence."""

    def _first_times(self) -> np.ndarray:
        return np.repeat(self.document.time[self.document.bounds[:-1]], np.diff(self.document.bounds))

    def channels(
        self, kernels: np.ndarray, among: np.ndarray | bool = True, exact: bool = False
    ) -> list[Float[np.ndarray, "choices kernels"]]:
        """The referent's own mentions, other referents' participant mentions, and the rest."""
        participant, heard = self.mentions["participant"].to_numpy(), self.heard & among
        own, totals = [], []
        for kind in (heard & participant, heard & ~participant):
            own.append(self.referent.weighted(kind, kernels, exact))
            totals.append(self.document.weighted(kind, kernels, exact) - own[-1])
        return [own[0] + own[1], *totals]

    def competitors(
        self, kernels: np.ndarray, features: list[str], among: np.ndarray | bool = True, exact: bool = False
    ) -> Float[np.ndarray, "choices kernels"]:
        """Other referents' mentions that agree with the choice in every one of `features`."""
        alike, own = (
            Series(self.mentions, [*key, *features], self.queries).weighted(self.heard & among, kernels, exact)
            for key in (["document"], ["document", "referent"])
        )
        return alike - own
