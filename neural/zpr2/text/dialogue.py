"""Two formats of Chinese dialogue, each read as documents with zeros.

In the rewritten utterances of Su et al. (2019), what a rewrite puts in is what its speaker left out.

In the conversational semantic roles of Xu et al. (2021), an argument in an earlier turn is one that was left out. That
format marks no gap. We put a missing ARG0 at the start of its predicate's clause, and a missing ARG1 after the
predicate. Only such places count as annotated.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from bayes_zp.corpus.sources import locate
from bayes_zp.errors import InputError
from bayes_zp.files import read_bytes, read_plain
from zpr2.progress import note
from zpr2.text.documents import AnnotatedDocument, Span, TrueZero, fingerprint
from zpr2.text.tokens import is_punctuation, write_out

REWRITE_SEPARATOR = "\t\t"
PUBLISHED_LINES, PUBLISHED_FINGERPRINT = 18_000, "2fa71a92877b64dd"
"""Of the authors' corpus.txt, the manual's figures use only so many lines. Other files are read whole."""
ROLE_SEPARATOR = "|||"
ROLES = ("ARG0", "ARG1")
ASPECT_PARTICLES = ("了", "过", "着")
PARTICIPANT, ANAPHOR = re.compile("[我你您咱]们?"), re.compile("[他她它]们?|[这那].?")
FIRST_BYTES = 2**16


def dialogue_reader(path: Path, encoding: str) -> Callable[[Path, str], list[AnnotatedDocument]] | None:
    """The reader whose format the file's first line has."""
    try:
        start = read_bytes(path, FIRST_BYTES).decode(encoding, "ignore").lstrip("\ufeff\r\n")
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    line = start.replace("\r", "\n").partition("\n")[0]
    return _read_rewrites if _looks_like_rewrites(line) else _read_roles if _looks_like_roles(line) else None


def holds_dialogue(given: object, encoding: str) -> bool:
    """Whether this names a file of dialogue, or a folder that has one. Anything else is read as a corpus."""
    if not isinstance(given, str | Path):
        return False
    place = locate(given)
    return any(path.is_file() and dialogue_reader(path, encoding) for path in (place, *place.rglob("[!.]*")))


def _looks_like_rewrites(line: str) -> bool:
    fields = line.split(REWRITE_SEPARATOR)
    return len(fields) == 4 and "\t" not in "".join(fields) and all(field.strip() for field in fields[2:])


def _read_rewrites(path: Path, encoding: str) -> list[AnnotatedDocument]:
    """A document for each line whose rewrite inserts one string of the context. Other lines mark no gap."""
    lines = [(number, line) for number, line in enumerate(read_plain(path, encoding).split("\n"), 1) if line.strip()]
    if fingerprint("".join(line for _, line in lines[:PUBLISHED_LINES])) == PUBLISHED_FINGERPRINT:
        if later := len(lines) - PUBLISHED_LINES:
            note(f"{path}: the last {later:,} lines are not read, so that scores compare with the manual's.")
        del lines[PUBLISHED_LINES:]

    documents = []
    for index, (number, line) in enumerate(lines):
        if not _looks_like_rewrites(line):
            cause = "this needs two turns, an utterance and its rewrite, with two tabs between each and the next"
            raise InputError(cause, path, number)
        first, second, utterance, rewrite = (
            field.strip() for field in line.replace("\xa0", " ").split(REWRITE_SEPARATOR)
        )
        context = f"{first}\n{second}\n"
        if zero := _inserted(context, utterance, rewrite):
            text = context + utterance
            documents.append(
                AnnotatedDocument(
                    f"{path.stem}:{index}",
                    text,
                    "rewrites",
                    (zero,),
                    guesses=(_topic(first, second),),
                    annotated_gaps=frozenset(range(len(context), len(text) + 1)),
                    split=_split_by_number(index),
                )
            )
    if unused := len(lines) - len(documents):
        note(f"{path}: {unused:,} of {len(lines):,} rewrites are not used, as they do more than insert earlier words.")
    return documents


def _inserted(context: str, utterance: str, rewrite: str) -> TrueZero | None:
    """Where the rewrite is the utterance and one string of the context, each place of that string is an antecedent."""
    length = len(rewrite) - len(utterance)
    for at in range(len(utterance) + 1) if length > 0 else ():
        string = rewrite[at : at + length]
        if string in context and rewrite == utterance[:at] + string + utterance[at:]:
            places = (match.start() for match in re.finditer(f"(?={re.escape(string)})", context))
            return TrueZero(len(context) + at, None, tuple((start, start + length) for start in places))
    return None


def _topic(first: str, second: str) -> Span:
    """The baseline's guess: the longest string that both turns hold, or else the first two characters."""
    shared = SequenceMatcher(None, first, second, autojunk=False).find_longest_match()
    return (shared.a, shared.a + shared.size) if shared.size > 1 else (0, min(2, len(first)))


class Predicate(NamedTuple):
    verb: int
    """Its index among the words."""
    words: list[str]
    """The dialogue so far. Each turn begins with a word that names its speaker."""
    turns: list[int]
    """Each word's turn, counted from the start."""
    tags: list[str]


def _looks_like_roles(line: str) -> bool:
    return line.count(ROLE_SEPARATOR) == 4


def _read_roles(path: Path, encoding: str) -> list[AnnotatedDocument]:
    """A document for each dialogue."""
    dialogues: dict[str, list[Predicate]] = defaultdict(list)
    for number, line in enumerate(read_plain(path, encoding).split("\n"), 1):
        if line.strip():
            name, predicate = _parse(line, path, number)
            for earlier in dialogues[name]:
                if earlier.words[: len(predicate.words)] != predicate.words[: len(earlier.words)]:
                    raise InputError(f"these words differ from those that dialogue {name} had before", path, number)
            dialogues[name].append(predicate)
    return [_dialogue(f"{path.stem}:{n}", each, _split_by_number(n)) for n, each in enumerate(dialogues.values())]


def _parse(line: str, path: Path, number: int) -> tuple[str, Predicate]:
    if not _looks_like_roles(line):
        raise InputError("this needs an id, a predicate's index, words, turns and tags, with ||| between", path, number)
    name, index, *lists = line.split(ROLE_SEPARATOR)
    words, turns_back, tags = (each.split() for each in lists)
    if not len(words) == len(turns_back) == len(tags):
        raise InputError(f"{len(words)} words have {len(turns_back)} turn numbers and {len(tags)} tags", path, number)
    if not (index.strip().isdecimal() and tags[int(index) : int(index) + 1] == ["B-V"]):
        raise InputError(f"the predicate's index, {index}, is not that of a word tagged B-V", path, number)
    turns = list(accumulate((int(one != other) for one, other in pairwise(turns_back)), initial=0))
    return name.strip(), Predicate(int(index), words, turns, tags)


def _arguments(predicate: Predicate, role: str) -> Iterator[range]:
    tags = [*predicate.tags, "O"]
    for start in (n for n, tag in enumerate(tags) if tag == f"B-{role}"):
        yield range(start, next(n for n in range(start + 1, len(tags)) if tags[n] != f"I-{role}"))


def _dialogue(name: str, predicates: list[Predicate], split: str) -> AnnotatedDocument:
    _, words, turns, _ = max(predicates, key=lambda predicate: len(predicate.words))
    is_speaker = [one != other for one, other in pairwise([-1, *turns])]
    spoken = [n for n in range(len(words)) if not is_speaker[n]]
    text, *edges = write_out((turns[n], words[n]) for n in spoken)
    starts, ends = (dict(zip(spoken, each, strict=True)) for each in edges)
    clauses = list(accumulate(int(is_speaker[n] or is_punctuation(word)) for n, word in enumerate(words)))

    def gap(verb: int, role: str) -> int:
        if role == "ARG0":
            return starts[next(n for n in spoken if clauses[n] == clauses[verb] and not is_punctuation(words[n]))]
        last = verb + any(word in ASPECT_PARTICLES for word in words[verb + 1 : verb + 2])
        return starts.get(last + 1, ends[last])

    def repeats(argument: range, before: int) -> set[Span]:
        """Wherever the argument's words stand, since only one place is tagged. A speaker is nowhere in the text."""
        size, said = len(argument), words[argument.start : argument.stop]
        firsts = (n for n in spoken if words[n : n + size] == said and n + size - 1 in ends)
        return {(starts[n], ends[n + size - 1]) for n in firsts if ends[n + size - 1] <= before}

    annotated, phrases, zeros = set(), set(), defaultdict[int, set[Span]](set)
    for predicate in predicates:
        verb = predicate.verb
        clause = [words[n] for n in spoken if clauses[n] == clauses[verb]]
        for role in ROLES:
            for argument in _arguments(predicate, role):
                first, place = argument.start, gap(verb, role)
                if is_speaker[first] or turns[first] < turns[verb]:
                    # An overt pronoun is often tagged at what it stands for, and then nothing was left out.
                    if not any(map((PARTICIPANT if is_speaker[first] else ANAPHOR).fullmatch, clause)):
                        zeros[place] |= repeats(argument, place)
                elif clauses[first] == clauses[verb]:
                    annotated.add(place)
                    if not (PARTICIPANT.fullmatch(words[first]) or ANAPHOR.fullmatch(words[first])):
                        phrases.add((starts[first], ends[argument[-1]]))
    return AnnotatedDocument(
        name,
        text,
        "semantic roles",
        tuple(TrueZero(place, None, tuple(sorted(spans))) for place, spans in sorted(zeros.items())),
        word_edges=frozenset((*starts.values(), *ends.values())),
        guesses=tuple(sorted(phrases)),
        annotated_gaps=frozenset((*annotated, *zeros)),
        split=split,
    )


def _split_by_number(number: int) -> str:
    return {0: "test", 1: "development"}.get(number % 10, "train")
