"""The rewritten utterances of Su et al. (2019): what a rewrite puts in is what its speaker left out."""

import re
from difflib import SequenceMatcher
from pathlib import Path

from bayes_zp.errors import InputError
from bayes_zp.files import read_plain
from zpr2.progress import note
from zpr2.text.documents import AnnotatedDocument, Span, TrueZero, fingerprint, split_by_number

SEPARATOR = "\t\t"
PUBLISHED_LINES, PUBLISHED_FINGERPRINT = 18_000, "2fa71a92877b64dd"
"""Of the authors' corpus.txt, the manual's figures use only so many lines. Other files are read whole."""


def looks_like_rewrites(line: str) -> bool:
    fields = line.split(SEPARATOR)
    return len(fields) == 4 and "\t" not in "".join(fields) and all(field.strip() for field in fields[2:])


def read_rewrites(path: Path, encoding: str) -> list[AnnotatedDocument]:
    """A document for each line whose rewrite inserts one string of the context. Other lines mark no gap."""
    lines = [(number, line) for number, line in enumerate(read_plain(path, encoding).split("\n"), 1) if line.strip()]
    if fingerprint("".join(line for _, line in lines[:PUBLISHED_LINES])) == PUBLISHED_FINGERPRINT:
        if later := len(lines) - PUBLISHED_LINES:
            note(f"{path}: the last {later:,} lines are not read, so that scores compare with the manual's.")
        del lines[PUBLISHED_LINES:]

    documents = []
    for index, (number, line) in enumerate(lines):
        if not looks_like_rewrites(line):
            cause = "this needs two turns, an utterance and its rewrite, with two tabs between each and the next"
            raise InputError(cause, path, number)
        first, second, utterance, rewrite = (field.strip() for field in line.replace("\xa0", " ").split(SEPARATOR))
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
                    split=split_by_number(index),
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
