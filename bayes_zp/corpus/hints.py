"""Options to type, for messages about a table that has names and codes of its own."""

import re
import shlex
from collections.abc import Collection, Iterable

MOST_CODES = 8
# These only fill in the examples of a message. No table is ever read by them.
USUAL_NAMES = {
    "document": ("text", "doc", "file", "story", "narrative", "text_id", "doc_id", "document_id"),
    "sentence": ("clause", "sent", "utterance", "clause_id", "sent_id", "sentence_id"),
    "referent": ("entity", "chain", "ref", "entity_id", "referent_id"),
    "form": ("type", "expression", "ref_form", "mention_type"),
    "item": ("passage", "stimulus", "item_id"),
    "role": ("function", "gf", "grammatical_function", "grammatical_role", "syntactic_role"),
}
USUAL_CODES: dict[str, dict[str, tuple[str, ...]]] = {
    "form": {
        "zero": (
            *("", "0", "z", "na", "n/a", "-", "zp", "drop", "dropped", "nul", "nil", "none", "*pro*", "null"),
            *("absent", "omitted", "deleted", "deletion", "implicit", "tacit", "silent", "covert", "elided", "empty"),
        ),
        "overt": ("expressed", "realized", "realised", "pronounced", "said", "spoken", "present", "explicit"),
        "pronoun": ("pro", "pron", "prn"),
        "name": ("pn", "propn", "proper", "proper name"),
        "description": ("np", "n", "noun", "lex", "lexical", "full np"),
    },
    "role": {"subject": ("s", "a", "subj", "sbj", "nsubj"), "object": ("o", "p", "obj", "do", "dobj")},
    "participant": {"true": ("2", "1st", "2nd", "x")},
    "choice": {"true": ("x",)},
    "animacy": {"human": ("h", "hum", "person", "animate")},
    "direct_speech": {"true": ("x", "direct", "ds", "quote", "quoted", "dialogue")},
    "clause_type": {"ac": ("adverbial", "sub", "subordinate"), "cc": ("complement",), "rc": ("rel", "relative")},
    "function": {"a": ("transitive",), "p": ("o", "obj", "object")},
}
USUAL_CODES["prompt"] = USUAL_CODES["form"] | {"overt": (), "free": ("", "no", "none", "bare", "stop", "open")}
OTHERWISE = {"form": "overt", "role": "other", "prompt": "free"}
OTHERWISE |= {"animacy": "nonhuman", "clause_type": "main", "function": "s"}


def option(flag: str, value: str) -> str:
    """An option as it is typed in a shell."""
    return f"{flag} {shlex.quote(value)}"


def likely_column(ours: str, columns: Iterable[str]) -> str | None:
    """The column, if any, that has a name which people often use for ours."""
    return next((column for column in columns if column.casefold() in USUAL_NAMES.get(ours, ())), None)


def _likely_meaning(column: str, code: str) -> str | None:
    """By the whole code, or else by one of its words, as in `Subj.` and `zero anaphor`. `unrealized` is a zero."""
    meanings = {each: ours for ours, usual in USUAL_CODES.get(column, {}).items() for each in (ours, *usual)}
    if code not in meanings and (negated := re.fullmatch(r"(?:no[nt]?[\W_]|un|non)(.+)", code)):
        opposite = _likely_meaning(column, negated[1])
        return "zero" if column == "form" and opposite not in (None, "zero") else None
    found = [meanings[each] for each in (code, *re.findall(r"[^\W_]{2,}", code)) if each in meanings]
    return min(found, key=lambda meaning: meaning == "overt", default=None)


def value_hint(column: str, codes: list[str], read: Collection[str] = ()) -> str:
    """What to type so that these codes of a column are read. `read` has its cells that are understood already."""
    otherwise = OTHERWISE.get(column, "false")
    guesses = {code: _likely_meaning(column, code.lower()) or otherwise for code in codes}
    meanings, needed = {*guesses.values(), *read}, next(iter(USUAL_CODES.get(column, ["true"])))
    # Guesses that leave no contrast must be wrong.
    if meanings == {otherwise} or (column == "form" and needed not in meanings):
        hint = (
            f"say what each code means, as in {option('--value', f'{column}:CODE={needed}')} and "
            f"{option('--value', f'{column}:CODE={otherwise}')}. Yours are {', '.join(codes[:MOST_CODES])}"
        )
    else:
        options = [option("--value", f"{column}:{code}={meaning}") for code, meaning in guesses.items()]
        hint = f"say what each code means. Check these guesses: {' '.join(options[:MOST_CODES])}"
    if column == "participant":
        return (
            "This column says whether a mention is first or second person. If yours holds speakers' ids, "
            f"give --column speaker=participant instead. Otherwise {hint}"
        )
    return f"If your table has codes of its own, {hint}"
