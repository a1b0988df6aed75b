"""Marked text as a corpus. Where a mark is typed in its clause is convention, so no column depends on that."""

import re
import shlex
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path

from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.readers.common import HAN, MAX_WORDS, NO_ARGUMENT, Collector, Place, ReadOptions, overt_length
from bayes_zp.corpus.readers.marks import Mark, Story, has_marks, read_stories
from bayes_zp.corpus.readers.pronouns import PERSONS, REFLEXIVE, language_of, person_of, person_within
from bayes_zp.corpus.table import ROLES
from bayes_zp.errors import InputError
from bayes_zp.files import read_opening

# A full stop, comma or colon between digits is part of a number. Scripts with vowel signs need more than \w.
WORD = re.compile(
    rf"{HAN.pattern}+|\d+(?:[.,:]\d+)+|"
    rf"(?:(?!{HAN.pattern})[\w\u0300-\u036f\u0900-\u0963\u0966-\u0eff]['’-]?)+(?<!['’-])|\S|\n"
)
ENDS_CLAUSE = re.compile(r"[，。、！？；：…—–．.,:!?;¡¿،؛؟।॥።\n]")
CLOSING_QUOTES = {"“": "”", "「": "」", "『": "』", "«": "»", "»": "«", "„": "“”", '"': '"'}
MOST_UNMATCHED_ZEROS = 10
OBJECT_MARKERS = ("把", "将", "將")
UNMARKED = (
    "this is text without marks. For Chinese, draft them with `zpr2 annotate {} --marked > {}`, check "
    "the draft, and give that file. For another language, type them as in: [Ana|1s] came and [∅she|1s] sat down"
)


def is_marked(path: Path, options: ReadOptions) -> bool:
    """Editors like to save as .txt, so such a file counts if its first lines have marks, and are no table's."""
    if path.suffix.lower() == ".marked":
        return True
    start = read_opening(path, options.encoding)
    return has_marks(start) and "\t" not in _first_line(start)


def is_prose(path: Path, options: ReadOptions) -> bool:
    """Whether a .txt file starts as running text does, and not with a row of short names between separators."""
    line = _first_line(read_opening(path, options.encoding).strip()) if path.suffix.lower() == ".txt" else ""
    cells = re.split("[\t,;|]", line)
    is_header = len(cells) > 1 and ("\t" in line or not any(len(cell.split()) > 2 or "。" in cell for cell in cells))
    return bool(line) and "\0" not in line and not is_header


def _first_line(text: str) -> str:
    return re.split("[\r\n]", text)[0].strip()


def unmarked(path: Path) -> InputError:
    draft = path.with_suffix(".marked")
    while draft.exists():  # the command must not write over it
        draft = draft.with_stem(f"{draft.stem}-draft")
    return InputError(UNMARKED.format(shlex.quote(str(path)), shlex.quote(str(draft))), path)


def read_marked(paths: list[Path], options: ReadOptions) -> Corpus:
    stories = read_stories(paths, options.encoding)
    if bare := set(paths) - {story.file for story in stories if story.marks}:
        raise unmarked(min(bare))
    return corpus_of(stories)


def corpus_of(stories: list[Story]) -> Corpus:
    found = Collector()
    for story in sorted(stories, key=lambda story: story.name):
        _collect(story, found)
    corpus = found.corpus(stories[0].file, unit="clause")
    mentions, notes = corpus.mentions, list(corpus.notes)
    known = f"The reader knows those of {', '.join(PERSONS)}."
    if not (mentions["form"] == "pronoun").any():
        if (mentions["participant"] & (mentions["form"] == "zero")).sum() > MOST_UNMATCHED_ZEROS:
            raise InputError(
                f"only zeros have a pronoun that is recognised, so every participant would be a zero. {known} "
                "In another language, write the zeros' pronouns in that language",
                stories[0].file,
            )
        if not any(person_of(m.pronoun, each) for story in stories for m in story.marks for each in PERSONS):
            notes.append(f"No personal pronoun was recognised, so there are no participants. {known}")
    unused = [column for column in ("split", "direct_speech") if not mentions[column].dropna().astype(bool).any()]
    return replace(corpus, mentions=mentions.drop(columns=unused), notes=tuple(notes))


@dataclass
class Part:
    """A clause, or in one with several subjects, the stretch from the choice before one up to the next subject."""

    clause: int
    start: int
    stop: int = 0
    number: int = -1
    """Orders the parts of one clause."""
    has_subject: bool = False


class Wording:
    """A story's words, and the clause of each. Punctuation belongs to the clause that it ends."""

    def __init__(self, story: Story) -> None:
        text = story.text
        edges = sorted({0, len(text), *(edge for mark in story.marks for edge in mark[:2])})
        # Dropping a mention must not change the count of clauses, so punctuation inside one ends none.
        depth = Counter(mark.start for mark in story.marks)
        depth.subtract(mark.end for mark in story.marks)
        zeros = {mark.start for mark in story.marks if mark.is_zero}
        self.words: list[str] = []
        self.starts: list[int] = []
        self.clauses: list[int] = []
        self.quoted: dict[int, bool] = {}
        """Whether each clause starts inside quotation marks."""
        self.zero_clauses: dict[int, int] = {}
        clause, has_ended, quotes = 0, True, ""
        for (start, end), inside in zip(
            pairwise([*edges, len(text)]), accumulate(depth[at] for at in edges), strict=True
        ):
            if start in zeros:
                clause, has_ended = clause + has_ended, False
                self.zero_clauses[start] = clause
                self.quoted.setdefault(clause, bool(quotes))
            for offset, word in _words(text[start:end], bool(inside)):
                if inside or word[0].isalnum():
                    clause, has_ended = clause + has_ended, False
                    self.quoted.setdefault(clause, bool(quotes))
                elif ENDS_CLAUSE.fullmatch(word):
                    has_ended = True
                else:
                    quotes = _open_quotes(quotes, word)
                if word != "\n":
                    self.words.append(word)
                    self.starts.append(start + offset)
                    self.clauses.append(max(clause, 1))

    def rows(self, mark: Mark) -> range:
        return range(bisect_left(self.starts, mark.start), bisect_left(self.starts, mark.end))

    def clause_of(self, mark: Mark) -> int:
        return self.zero_clauses[mark.start] if mark.is_zero else self.clauses[self.rows(mark)[-1]]

    def of_clause(self, clause: int) -> range:
        return range(bisect_left(self.clauses, clause), bisect_right(self.clauses, clause))

    def length(self, mark: Mark, nest: list[Mark]) -> int:
        """Of an overt mention. `nest` has the outermost mark around it, and all marks inside that one."""
        inside = (each for each in nest if each is not mark and mark.start <= each.start and each.end <= mark.end)
        choices = (self.rows(each) for each in inside if each.referent == mark.referent and each.role != "other")
        return overt_length((row for row in self.rows(mark) if self.words[row][0].isalnum()), choices)

    def place(self, mark: Mark, around: range) -> Place:
        """`around` is its part, or the mention around it. An object's gap closes that, as the verb is unknown."""
        rows = cut = self.rows(mark)
        if mark.role == "object" and rows.start > around.start and self.words[rows.start - 1] in OBJECT_MARKERS:
            cut = range(rows.start - 1, rows.stop)  # 把 goes with its object
        gap = {"subject": around.start, "object": around.stop, "other": rows.start}[mark.role]
        return {"start": rows.start, "end": rows.stop, "gap": gap, "predicate": -1, "cut": tuple(cut)}


def _open_quotes(quotes: str, sign: str) -> str:
    """Those that are open after this sign. A long speech opens its quotation again in each paragraph."""
    for depth, opening in enumerate(quotes):
        if sign in CLOSING_QUOTES[opening]:
            return quotes[:depth]
    return quotes + sign * (sign in CLOSING_QUOTES and sign not in quotes)


def _words(text: str, in_mention: bool) -> Iterator[tuple[int, str]]:
    """Outside a mention a Chinese character is a word. A segmenter would join those that an overt form had parted."""
    import rjieba  # slow to import

    for match in WORD.finditer(text):
        pieces = (rjieba.cut if in_mention else list)(match[0]) if HAN.match(match[0]) else [match[0]]
        yield from zip(accumulate(map(len, pieces), initial=match.start()), pieces, strict=False)


def _outermost(marks: list[Mark]) -> list[int]:
    """For each mark, the number of the outermost one that holds it, or else its own. Marks are in closing order."""
    outer = list(range(len(marks)))
    for number in reversed(range(len(marks) - 1)):
        mark, holder = marks[number], marks[outer[number + 1]]
        if mark.leads or (holder.start <= mark.start and holder.start < mark.end):
            outer[number] = outer[number + 1]
    return outer


def _parts(marks: list[Mark], outer: list[int], wording: Wording) -> dict[int, Part]:
    """The part of each outermost mark, by its number."""
    parts: dict[int, Part] = {}
    part, last_choice_end = Part(0, 0), 0
    for number in sorted(set(outer)):
        mark = marks[number]
        if (clause := wording.clause_of(mark)) != part.clause:
            part = Part(clause, wording.of_clause(clause).start, wording.of_clause(clause).stop)
        elif mark.role == "subject" and part.has_subject:
            stop, part.stop = part.stop, wording.rows(mark).start
            part = Part(clause, last_choice_end, stop, number)
        if mark.role != "other":
            last_choice_end = wording.rows(mark).stop
        part.has_subject |= mark.role == "subject"
        parts[number] = part
    return parts


def _persons(story: Story) -> list[tuple[str, bool]]:
    """Each mark's person, which is that of the pronoun that a zero would have there, and whether it is a pronoun."""
    said = [story.text[mark.start : mark.end] for mark in story.marks]
    language = language_of({*said}, {mark.pronoun for mark in story.marks})
    latest: dict[int, str] = {}
    persons = []
    for mark, words in zip(story.marks, said, strict=True):
        if mark.is_zero:  # its pronoun may be a gloss in another language
            person = next(filter(None, (person_of(mark.pronoun, each) for each in (language, *PERSONS))), "3")
        else:
            person = latest.get(mark.referent, "3") if REFLEXIVE.fullmatch(words) else person_within(words, language)
        latest[mark.referent] = person
        persons.append((person, bool(person_of(words, language))))
    return persons


def _collect(story: Story, found: Collector) -> None:
    wording, marks = Wording(story), list(story.marks)
    line_starts = [match.end() for match in re.finditer("\n", story.text)]
    outer, nests = _outermost(marks), defaultdict(list)
    for mark, top in zip(marks, outer, strict=True):
        nests[top].append(mark)
    parts = _parts(marks, outer, wording)
    for mark, top, (person, is_pronoun) in zip(marks, outer, _persons(story), strict=True):
        part, origin = parts[top], (story.file, story.first_line + bisect_right(line_starts, mark.start))
        if part.stop - part.start > MAX_WORDS:
            raise InputError(f"a clause has more than the limit of {MAX_WORDS:,} words; divide it into lines", *origin)
        # A part's subject comes first and its objects next, wherever they stand, and other roles close the clause.
        # Nested mentions share one position, since the inner ones go when the outer one is dropped.
        role = marks[top].role
        mention = {
            "document": story.name,
            "sentence": part.clause,
            "position": (part.clause, len(marks) if role == "other" else part.number, ROLES.index(role), top),
            "referent": str(mark.referent),
            "form": "zero" if mark.is_zero else "pronoun" if is_pronoun else "overt",
            "role": mark.role,
            "participant": person in ("1", "2"),
            "length": 0 if mark.is_zero else wording.length(mark, nests[top]),
            "person": person,
            "direct_speech": wording.quoted[part.clause],
            "genre": story.file.stem,
            "split": story.split or None,
            "draft": story.is_draft,
        }
        place = wording.place(mark, range(part.start, part.stop) if mark is marks[top] else wording.rows(marks[top]))
        found.add(mention, NO_ARGUMENT if mark.role == "other" else None, place, origin)
    found.words += [(story.name, clause, word) for clause, word in zip(wording.clauses, wording.words, strict=True)]
