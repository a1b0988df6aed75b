"""GRAID's annotation of one text: its clauses, its mentions and choices, and where those stand among the words."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import accumulate, takewhile

from bayes_zp.corpus.readers.common import MAX_WORDS, NO_ARGUMENT, Origin, Place
from bayes_zp.errors import InputError

ROLE_OF_FUNCTION = {"s": "subject", "a": "subject", "ncs": "subject", "p": "object"}
FORM_OF_SYMBOL = {"0": "zero", "f0": "zero", "pro": "pronoun", "refl": "pronoun", "np": "description"}
# The first row with one of these functions shows when its clause is spoken.
CORE_FUNCTIONS = (*ROLE_OF_FUNCTION, "pred", "predex", "dt")
TOO_LONG = f"a clause or utterance has more than the limit of {MAX_WORDS:,} rows"


@dataclass
class Row:
    """One line of a Multi-CAST file: a word, a zero or a clause marker."""

    origin: Origin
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

    def __post_init__(self) -> None:
        self.parts = self.gform.strip("-=").split("_")
        self.bound = self.gform != self.gform.strip("-=")
        self.function = self.gfunc.split("_")[0]
        self.role = ROLE_OF_FUNCTION.get(self.function, "other")
        form = FORM_OF_SYMBOL.get(self.parts[-1])
        self.form = "name" if form == "description" and "pn" in self.parts else form
        self.opens_clause = self.parts[0].startswith("#")
        self.is_marker = self.opens_clause or self.parts[0] == "%"
        self.is_word = not (self.is_marker or form == "zero" or self.gword == "ZERO")

    def modifies(self, side: str) -> bool:
        """Whether this is part of a noun phrase, left (`ln`) or right (`rn`) of its head, or follows a verb (`rv`)."""
        return self.parts[0].startswith(side)


def _why_no_mention(row: Row) -> str | None:
    if row.is_marker:
        return "a whole clause that refers"
    if row.parts[0] == "nc":
        return "in material that was not classified"
    return None if row.form else "an agreement affix or other form that is no noun phrase"


def _why_no_choice(row: Row) -> str | None:
    if row.role == "other":
        return NO_ARGUMENT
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


class GraidText:
    """The rows of one text, with their clauses numbered. A mention's place among them does not depend on its form."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self.word_at = list(accumulate((row.is_word for row in rows), initial=0))
        self.clauses: dict[int, list[int]] = defaultdict(list)
        """Each clause's own rows, by its `marker_number`."""
        self.relative_before: dict[int, int] = {}
        self.relative_after: dict[int, int] = {}
        """Both lead from the marker of a relative clause that touches its noun phrase to its other marker."""
        self._pair_markers()
        self._refuse_endless()
        self._number_clauses()

    def _pair_markers(self) -> None:
        rows, count, openers = self.rows, 0, list[int]()
        for index, row in enumerate(rows):
            row.marker_number = rows[openers[-1]].marker_number if openers else 0
            if row.opens_clause:
                if row.parts[0] != "#nc":
                    row.marker_number = count = count + 1
                openers.append(index)
            elif row.is_marker and openers:
                self._attach_if_relative(openers.pop(), index)
            self.clauses[row.marker_number].append(index)

    def _attach_if_relative(self, opener: int, closer: int) -> None:
        """A relative clause belongs to the noun phrase right after it, or if there is none, to the one before."""
        if "rc" in self.rows[opener].gform.lstrip("#").split(".")[0].split("_"):
            if any(after.modifies("ln") or after.form for after in self.rows[closer + 1 : closer + 2]):
                self.relative_before[closer] = opener
            else:
                self.relative_after[opener] = closer

    def _refuse_endless(self) -> None:
        sizes: Counter[int | str] = Counter()
        for row in self.rows:
            for unit in (row.marker_number, row.uid):
                sizes[unit] += 1
                if sizes[unit] > MAX_WORDS:
                    raise InputError(TOO_LONG, *row.origin)

    def _number_clauses(self) -> None:
        """A main clause's marker often stands before a subordinate clause that is spoken first. So clauses are ordered
        by their first core argument or predicate, zeros included. A clause that has none is ordered by its marker.
        Rows outside every clause have the number 0.

        A relative clause before its head would go if the argument were dropped. So an argument counts from where its
        phrase begins, and that relative clause is no part of its history.
        """
        rows = self.rows

        def spoken_at(own: list[int]) -> int:
            first = next((i for i in own if rows[i].function in CORE_FUNCTIONS and not rows[i].is_marker), own[0])
            is_argument = rows[first].form and rows[first].role != "other" and not rows[first].is_marker
            return self.phrase(first).start if is_argument else first

        spoken = sorted((own for number, own in self.clauses.items() if number), key=spoken_at)
        for clause, own in enumerate(spoken, 1):
            for index in own:
                rows[index].clause = clause

    def clause_tags(self, head: int) -> list[str]:
        """What the marker of this row's clause says, such as `rc` for a relative clause and `ds` for direct speech."""
        own = (self.rows[index] for index in self.clauses[self.rows[head].marker_number])
        return next((row.gform.lstrip("#").replace(".", "_").split("_") for row in own if row.opens_clause), [])

    def span(self, head: int) -> range:
        """An overt mention's rows: its head with the unbroken runs of modifiers on each side."""
        start, end = head, head + 1
        while start > 0 and self.rows[start - 1].modifies("ln"):
            start -= 1
        while end < len(self.rows) and self.rows[end].modifies("rn"):
            end += 1
        return range(start, end)

    def phrase(self, head: int) -> range:
        """The span with its relative clauses, and the modifiers beyond those."""
        rows = self.span(head)
        start, end = rows.start, rows.stop
        while start - 1 in self.relative_before:
            start = self.span(self.relative_before[start - 1]).start
        while end in self.relative_after:
            end = self.span(self.relative_after[end]).stop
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

    def place(self, head: int) -> Place:
        rows, word_at = self.rows, self.word_at
        own = range(head, head) if rows[head].form == "zero" else self.span(head)
        cut = {*self.phrase(head), *self.traces(head)}
        clause = self.clauses[rows[head].marker_number]
        others = [i for i in clause if rows[i].is_word and i not in cut]
        predicate = next((i for i in others if rows[i].function.startswith("pred")), None)

        if rows[head].role == "object" and predicate is not None:
            particles = takewhile(lambda i: rows[i].modifies("rv"), (i for i in others if i > predicate))
            gap = max(particles, default=predicate) + 1
        else:
            gap = self._after_earlier_clauses(others, predicate, cut) if others else clause[0]
        return {
            "start": word_at[own.start],
            "end": word_at[own.stop],
            "cut": tuple(word_at[index] for index in sorted(cut) if rows[index].is_word),
            "gap": word_at[gap],
            "predicate": -1 if predicate is None else word_at[predicate],
        }
