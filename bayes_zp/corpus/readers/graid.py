"""GRAID's annotation of one text: its clauses, its mentions and choices, and where those stand among the words."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, takewhile
from pathlib import Path

ROLE_OF_FUNCTION = {"s": "subject", "a": "subject", "ncs": "subject", "p": "object"}
FORM_OF_SYMBOL = {"0": "zero", "f0": "zero", "pro": "pronoun", "refl": "pronoun", "np": "description"}
# The first row with one of these functions shows when its clause is spoken.
CORE_FUNCTIONS = (*ROLE_OF_FUNCTION, "pred", "predex", "dt")


@dataclass
class Row:
    """One line of a Multi-CAST file: a word, a zero or a clause marker."""

    origin: tuple[Path | str, int]
    uid: str
    gword: str
    gform: str
    ganim: str
    gfunc: str
    refind: str
    clause: int = 0
    """Its clause's number in the order of speech."""
    marker_number: int = 0
    """Its clause's number in the order of the opening markers. Mention ids use this one."""

    @cached_property
    def parts(self) -> list[str]:
        return self.gform.strip("-=").split("_")

    @property
    def opens_clause(self) -> bool:
        return self.parts[0].startswith("#")

    @property
    def closes_clause(self) -> bool:
        return self.parts[0] == "%"

    @property
    def is_word(self) -> bool:
        is_zero = FORM_OF_SYMBOL.get(self.parts[-1]) == "zero" or self.gword == "ZERO"
        return not (self.opens_clause or self.closes_clause or is_zero)

    @property
    def form(self) -> str | None:
        form = FORM_OF_SYMBOL.get(self.parts[-1])
        return "name" if form == "description" and "pn" in self.parts else form

    @property
    def function(self) -> str:
        return self.gfunc.split("_")[0]

    @property
    def role(self) -> str:
        return ROLE_OF_FUNCTION.get(self.function, "other")

    @property
    def bound(self) -> bool:
        return self.gform != self.gform.strip("-=")

    def modifies(self, side: str) -> bool:
        """Whether this is part of a noun phrase, to the left (`ln`) or right (`rn`) of its head."""
        return self.parts[0].startswith(side)


def find_clauses(rows: list[Row]) -> dict[int, int]:
    """Give each row its `marker_number`. Returns the row that closes each opening marker, where one does."""
    stack: list[tuple[int, int]] = []
    closers, count = {}, 0
    for index, row in enumerate(rows):
        row.marker_number = stack[-1][0] if stack else 0
        if row.opens_clause:
            if row.parts[0] != "#nc":
                row.marker_number = count = count + 1
            stack.append((row.marker_number, index))
        elif row.closes_clause and stack:
            closers[stack.pop()[1]] = index
    return closers


def number_clauses(rows: list[Row], phrase: Callable[[int], range]) -> None:
    """Give each row its `clause`, after `find_clauses`.

    A main clause's marker often stands before a subordinate clause that is spoken first. So clauses are ordered by
    their first core argument or predicate, zeros included. A clause that has none is ordered by its marker.
    Rows outside every clause have the number 0.

    `phrase` gives an argument's rows with its relative clauses. A relative clause before its head would go if the
    argument were dropped, so it follows the argument's clause, and is no part of the argument's history.
    """
    opened_at: dict[int, int] = {}
    spoken_at: dict[int, int] = {}
    for index, row in enumerate(rows):
        opened_at.setdefault(row.marker_number, index)
        if row.function in CORE_FUNCTIONS and not (row.opens_clause or row.closes_clause):
            start = phrase(index).start if row.form and row.role != "other" else index
            spoken_at.setdefault(row.marker_number, start)
    starts = sorted((index, number) for number, index in (opened_at | spoken_at).items() if number)
    clause_of = {number: clause for clause, (_, number) in enumerate(starts, 1)}
    for row in rows:
        row.clause = clause_of.get(row.marker_number, 0)


def span(rows: list[Row], head: int) -> range:
    """An overt mention's rows: its head with the unbroken runs of modifiers on each side."""
    start, end = head, head + 1
    while start > 0 and rows[start - 1].modifies("ln"):
        start -= 1
    while end < len(rows) and rows[end].modifies("rn"):
        end += 1
    return range(start, end)


def _why_no_mention(row: Row) -> str | None:
    if row.opens_clause or row.closes_clause:
        return "a whole clause that refers"
    if row.parts[0] == "nc":
        return "in material that was not classified"
    return None if row.form else "an agreement affix or other form that is no noun phrase"


def _why_no_choice(row: Row) -> str | None:
    if row.role == "other":
        return "neither subject nor object"
    if row.form == "zero":
        return None if row.parts in (["0"], ["pl", "0"]) else "a zero that its construction forces"
    if row.parts[0].startswith(("ln", "rn", "rel")) or row.parts[-1] == "refl":
        return "a modifier, relative pronoun or reflexive"
    return None


def find_mentions(rows: list[Row], left_out: Counter[str]) -> dict[int, str | None]:
    """The rows that are mentions, each with the reason why it is no choice, or None if it is one."""
    slots = defaultdict(list)
    for index, row in enumerate(rows):
        if not row.refind:
            left_out["a subject or object without a referent id"] += row.role != "other" and not _why_no_mention(row)
        elif reason := _why_no_mention(row):
            left_out[reason] += 1
        else:
            slots[row.clause, row.refind, index if row.role == "other" else row.role].append(index)

    topics = {(row.clause, row.refind) for row in rows if row.function == "dt"}
    mentions = {}
    for rivals in slots.values():
        kept = min(rivals, key=lambda i: (bool(_why_no_choice(rows[i])), rows[i].bound, rows[i].form == "zero"))
        row = rows[kept]
        resumes_topic = "resumes a dislocated topic" if (row.clause, row.refind) in topics else None
        mentions[kept] = _why_no_choice(row) or resumes_topic
        left_out["repeats an argument of its clause"] += len(rivals) - 1
    return dict(sorted(mentions.items()))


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
