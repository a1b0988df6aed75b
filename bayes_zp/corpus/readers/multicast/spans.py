"""Where GRAID's mentions stand among the words, in a way that does not depend on their form."""

from collections import defaultdict
from itertools import accumulate, takewhile

from bayes_zp.corpus.readers.multicast.graid import Row, span


class WordPlaces:
    """Places the mentions of one text. `offset` is the number of words in the texts before it."""

    def __init__(self, rows: list[Row], closers: dict[int, int], offset: int) -> None:
        self.rows = rows
        self.word_at = list(accumulate((row.is_word for row in rows), initial=offset))
        self.clauses = defaultdict(list)
        for index, row in enumerate(rows):
            self.clauses[row.marker_number].append(index)
        # A relative clause belongs to the noun phrase right after it. If there is none, it belongs to the one before.
        self.relative_before, self.relative_after = {}, {}
        for opener, closer in closers.items():
            if "rc" in rows[opener].gform.lstrip("#").split(".")[0].split("_"):
                after = rows[closer + 1] if closer + 1 < len(rows) else None
                if after and (after.modifies("ln") or after.form):
                    self.relative_before[closer] = opener
                else:
                    self.relative_after[opener] = closer

    def phrase(self, head: int) -> range:
        """The span with its relative clauses, and the modifiers beyond those."""
        rows = span(self.rows, head)
        start, end = rows.start, rows.stop
        while start - 1 in self.relative_before:
            start = span(self.rows, self.relative_before[start - 1]).start
        while end in self.relative_after:
            end = span(self.rows, self.relative_after[end]).stop
        return range(start, end)

    def traces(self, head: int) -> set[int]:
        """Rows that may be there only because the mention is overt. They are cut from around a zero as well.

        False starts and repeats, in the clause or leading up to it, often echo the mention; an object may bring
        an adposition, such as Mandarin's 把.
        """
        rows = self.rows
        clause = self.clauses[rows[head].marker_number]
        marks = ("nc", "adp") if rows[head].role == "object" else ("nc",)
        lead_up = takewhile(lambda i: not rows[i].is_word or rows[i].parts[0] == "nc", reversed(range(clause[0])))
        return {index for index in (*clause, *lead_up) if rows[index].parts[0] in marks}

    def _after_earlier_clauses(self, own: list[int], predicate: int | None, cut: set[int]) -> int:
        """The first of a clause's `own` words, or the first after any earlier clause that precedes its predicate.

        In "then, when Mira woke, drew water" the gap is before "drew", so that the history is read before the gap.
        """
        rows, clause = self.rows, self.rows[own[0]].clause
        between = range(own[0], own[0] if predicate is None else predicate)
        last = max((i for i in between if rows[i].clause < clause and rows[i].is_word and i not in cut), default=-1)
        return next(index for index in own if index > last)

    def place(self, head: int) -> dict[str, object]:
        """The mention's row of `Text.spans`."""
        rows, word_at = self.rows, self.word_at
        own = range(head, head) if rows[head].form == "zero" else span(rows, head)
        cut = {*self.phrase(head), *self.traces(head)}
        clause = self.clauses[rows[head].marker_number]
        others = [i for i in clause if rows[i].is_word and i not in cut]
        predicate = next((i for i in others if rows[i].function.startswith("pred")), None)

        if rows[head].role == "object" and predicate is not None:
            last = predicate
            for index in (i for i in others if i > predicate):
                if not rows[index].parts[0].startswith("rv"):
                    break
                last = index
            gap = last + 1
        else:
            gap = self._after_earlier_clauses(others, predicate, cut) if others else clause[0]
        return {
            "start": word_at[own.start],
            "end": word_at[own.stop],
            "cut": tuple(word_at[index] for index in sorted(cut) if rows[index].is_word),
            "gap": word_at[gap],
            "predicate": -1 if predicate is None else word_at[predicate],
        }
