"""The mention table: checks its values and fills in the columns that were left out. Every reader ends here."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pandas as pd

from bayes_zp.corpus.cells import MISSING, TRUE, TRUTH, Cells, each_text, is_number
from bayes_zp.corpus.hints import option
from bayes_zp.errors import InputError

COLUMNS = ("id", "document", "sentence", "position", "referent", "form", "role", "participant", "length", "choice")
FORMS = ("zero", "pronoun", "name", "description", "overt")
ZERO_SPELLINGS = dict.fromkeys(("null", "ø", "∅", "⌀"), "zero")
ROLES = ("subject", "object", "other")
ROLE_RANK = {"subject": 3, "object": 2, "other": 1}
OVERT_ONLY = ("form", "length", "bound", "token_id")
"""The columns that give a choice's outcome away, even where zeros have a value in them."""
OPEN_FORM = "open_form"
"""In a table that is read for `choose`, this column is true where the form was left empty."""
AGREEMENT = ("person", "number", "gender")
VERB_AGREEMENT = tuple(f"verb_{name}" for name in AGREEMENT)
GRAMMAR = (*AGREEMENT, *VERB_AGREEMENT, "animacy", "function", "clause_type")
# What the readers add. Labels are text even where they look like numbers.
LABELS = ("language", "speaker", "genre", *GRAMMAR, "sentence_id", "token_id", "split", "no_choice")
TRUTH_COLUMNS = ("bound", "direct_speech", "finite", "anaphoric", "in_paper", "draft")
DERIVED = ("first_mention", "distance", "previous_form", "previous_role")
"""These come from each mention's history, never from the mention's own form."""
KNOWN = COLUMNS + LABELS + TRUTH_COLUMNS + DERIVED
# The columns that take a fixed set of words. They are read in any letter case, and so are their codes.
WORDS = {"form": FORMS, "role": ROLES} | dict.fromkeys(("participant", "choice", *TRUTH_COLUMNS), ("true", "false"))

MAX_SENTENCES = 200_000
SEPARATION_NEEDS = 20
"""Among fewer choices, a column may tell zeros from overt forms by chance."""


def filled_for_one_outcome(filled: np.ndarray, zero: np.ndarray) -> bool:
    """Whether zeros have a value and overt forms never or hardly ever do, or the other way round."""
    if zero.all() or not zero.any():
        return False
    rarer, commoner = sorted((filled[zero].mean(), filled[~zero].mean()))
    return rarer < commoner / 10 and (rarer == 0 or filled.sum() >= SEPARATION_NEEDS)


def mention_table(frame: pd.DataFrame, source: Path | str, notes: list[str]) -> pd.DataFrame:
    """The checked and completed table, sorted by document and position.

    `frame` has the `REQUIRED` columns and is indexed by line, as for `Cells`. Doubts are added to `notes`.
    """
    if frame.empty:
        raise InputError("the table has no mentions", source)
    cells = Cells(frame, source)
    document, sentence = cells.text("document"), cells.whole_number("sentence")
    form = cells.word("form", FORMS, ZERO_SPELLINGS)
    documents = pd.factorize(document, sort=True)[0]
    cells.refuse(
        sentence - sentence.groupby(documents).transform("min") >= MAX_SENTENCES,
        "sentence",
        f"so its document spans more than the limit of {MAX_SENTENCES:,} sentences",
    )
    position = cells.number("position")
    cells.refuse(
        position.isna() & position.notna().groupby(documents).transform("any"),
        "position",
        "but other mentions of its document have one",
    )
    mentions = pd.DataFrame(
        {
            "id": cells.text("id"),
            "document": document,
            "sentence": sentence,
            "position": _whole_if_possible(position.where(position.notna(), sentence)),
            "referent": cells.text("referent"),
            "form": form,
            "role": cells.word("role", ROLES),
            "participant": cells.truth("participant", False),
            "length": _lengths(cells, form == "zero"),
            "choice": _choices(cells),
        }
        | _other_columns(cells, COLUMNS + DERIVED, notes),
        copy=False,
    )
    mentions["id"] = _ids(mentions, documents, cells)

    order = np.lexsort((mentions["position"], sentence, documents))
    mentions = mentions.iloc[order]
    restarts = (
        (np.diff(documents[order]) == 0) & (np.diff(mentions["sentence"]) > 0) & (np.diff(mentions["position"]) <= 0)
    )
    if restarts.any():
        cause = "position is no larger than in an earlier sentence; it must count through the whole document"
        raise cells.error(cause, mentions.index[restarts.argmax() + 1])
    mentions = with_antecedents(mentions.reset_index(drop=True))
    notes += [
        f"The table's own {column} is replaced by one worked out from its mentions; rename it to keep it."
        for column in DERIVED
        if column in frame and (_spelling(frame[column])[order] != _spelling(mentions[column])).any()
    ]
    return mentions


def token_table(frame: pd.DataFrame, source: Path | str, notes: list[str]) -> pd.DataFrame:
    """The checked table of tokens, in the order of its rows. All columns but four are the user's, whatever their names.

    A token without an `id` gets its row's number, and without the column `document` each is a document of its own.
    """
    if frame.empty:
        raise InputError("the table has no tokens", source)
    cells = Cells(frame, source, [name for name in ("document", "form") if name in frame])
    ids = cells.text("id")
    ids = ids.where(ids.notna(), [str(number + 1) for number in range(len(frame))])
    cells.refuse(
        ids.duplicated(), "id", "which an earlier row has too; if it names a speaker, give --column speaker=id"
    )
    ours = {
        "id": ids,
        "document": cells.text("document") if "document" in frame else ids,
        "form": cells.word("form", FORMS, ZERO_SPELLINGS),
        "choice": _choices(cells),
    }
    return pd.DataFrame(ours | _other_columns(cells, list(ours), notes)).reset_index(drop=True)


def _spelling(column: pd.Series) -> np.ndarray:
    """The cells as text, alike however they were saved."""
    same = dict.fromkeys(MISSING, "") | {word: str(int(truth)) for word, truth in TRUTH.items()}
    return each_text(column, lambda cell: same.get(cell.lower(), cell.lower().removesuffix(".0"))).fillna("").to_numpy()


def _lengths(cells: Cells, zero: pd.Series) -> pd.Series:
    length = cells.number("length")
    length = length.where(length.notna(), (~zero).astype(float))
    cells.refuse(zero & (length != 0), "length", "but a zero has length 0")
    cells.refuse(~zero & (length <= 0), "length", "but an overt form has a positive length")
    return _whole_if_possible(length)


def _choices(cells: Cells) -> pd.Series:
    choice, ticked = cells.truth("choice", True), cells.truth("choice", False)
    if choice.all() and ticked.any():
        cells.refuse(~ticked, "choice", "and no row says false, so empty may mean either; fill in true or false")
    return choice


def _ids(mentions: pd.DataFrame, documents: np.ndarray, cells: Cells) -> pd.Series:
    """A mention without an id gets `document:n`.

    Mentions at one position are counted by referent and role, so sorting the file's rows does not change the ids.
    """
    ids = mentions["id"]
    if ids.isna().any():
        ties = [pd.factorize(mentions[column], sort=True)[0] for column in ("role", "referent")]
        order = np.lexsort((*ties, mentions["position"], mentions["sentence"], documents))
        number = np.empty_like(order)
        number[order] = np.arange(len(order)) - np.searchsorted(documents[order], documents[order]) + 1
        made = [f"{name}:{count}" for name, count in zip(mentions["document"].tolist(), number.tolist(), strict=True)]
        ids = ids.where(ids.notna(), made)
    if "id" in cells.frame:
        cells.refuse(ids.duplicated(), "id", "which an earlier row has too")
    return ids


def _other_columns(cells: Cells, ours: Sequence[str], notes: list[str]) -> dict[str, pd.Series]:
    frame, others = cells.frame, {}
    for column in frame.columns.difference(ours, sort=False):
        if column not in LABELS + TRUTH_COLUMNS and not _holds_text(frame[column]):
            others[column] = frame[column]
            continue
        text = cells.text(column)
        # A program that writes NA for missing values leaves no cell empty. So in a table that has empty cells,
        # NA is a label, such as a speaker's initials.
        if text.isin(["NA"]).any() and frame.notna().all(axis=None):
            text = text.where(text != "NA")
        others[column] = text if column in LABELS else _typed(cells, column, text, notes)
    return others


def _holds_text(values: pd.Series) -> bool:
    """Whether any cell is text. `read_excel` gives columns that mix it with numbers."""
    kind = pd.api.types.infer_dtype(values.cat.categories if values.dtype == "category" else values)
    if kind.startswith("mixed"):
        return all(map(pd.api.types.is_scalar, values)) and any(isinstance(value, str) for value in values)
    return kind == "string" or (values.dtype == "category" and kind == "empty")


def _typed(cells: Cells, column: str, text: pd.Series, notes: list[str]) -> pd.Series:
    """The column as truth values or as numbers if all its cells are of that kind, and otherwise as text."""
    distinct = text.dropna().unique().tolist()
    truth_words = TRUTH.keys() if column in TRUTH_COLUMNS else {"true", "false", "yes", "no"}
    if _all_are(truth_words.__contains__, distinct):
        lower = each_text(text, str.lower)
        given = lower.isin(truth_words)
        return lower.isin(TRUE) if given.all() else lower.isin(TRUE).astype("boolean").where(given)
    if _all_are(is_number, distinct):
        try:
            numbers = _whole_if_possible(cells.number(column))
            notes += _merged_spellings(column, distinct)
            return numbers
        except InputError as error:
            notes.append(f"{error}. Until then the column is read as text.")
    return text


def _merged_spellings(column: str, cells: list[str]) -> list[str]:
    """A note if ids such as 1.1 and 1.10 become one number."""
    present = set(cells)
    for cell in (each for each in cells if each.endswith("0") and ("." in each or "," in each)):
        if (shorter := cell.rstrip("0")) in present:
            hint = option("--value", f"{column}:{cell}=no. {cell}")
            return [f"{column} {shorter} and {cell} are read as one number. If they are ids, give {hint}"]
    return []


def _all_are(test: Callable[[str], bool], cells: list[str]) -> bool:
    """Whether all the cells that are not missing pass the test in lower case, and there is such a cell."""
    words = (word for word in map(str.lower, cells) if word not in MISSING)
    first = next(words, None)
    return first is not None and test(first) and all(map(test, words))


def _whole_if_possible(values: pd.Series) -> pd.Series:
    return values.astype("int64") if ((values % 1 == 0) & (values.abs() < 1e15)).all() else values


def antecedent_rows(mentions: pd.DataFrame, heard: npt.NDArray[np.bool_] | None = None) -> npt.NDArray[np.intp]:
    """The row number of the referent's latest mention at a smaller position, or -1.

    If several mentions share that position, the one with the most prominent role is taken, so that the order of
    the rows does not matter. A row for which `heard` is false is never taken as an antecedent, but gets one itself.
    """
    chain = mentions.groupby(["document", "referent"], sort=False).ngroup().to_numpy()
    position = mentions["position"].to_numpy()
    rank = mentions["role"].map(ROLE_RANK).fillna(0).to_numpy()
    order = np.lexsort((pd.factorize(mentions["form"], sort=True)[0], rank, position, chain))
    chain, position, steps = chain[order], position[order], np.arange(len(order))

    opens_position = (np.diff(chain, prepend=-1) != 0) | (np.diff(position, prepend=0) != 0)
    first_at_position = np.maximum.accumulate(np.where(opens_position, steps, 0))
    latest_heard = steps if heard is None else np.maximum.accumulate(np.where(heard[order], steps, -1))
    before = np.append(-1, latest_heard)[first_at_position]

    rows = np.empty_like(order)
    rows[order] = np.where((before >= 0) & (chain[before] == chain), order[before], -1)
    return rows


def with_antecedents(mentions: pd.DataFrame, heard: npt.NDArray[np.bool_] | None = None) -> pd.DataFrame:
    """The mentions with the `DERIVED` columns, which describe each one's nearest antecedent."""
    rows = antecedent_rows(mentions, heard)
    previous = mentions[["sentence", "form", "role"]].iloc[rows].set_axis(mentions.index)
    known = pd.Series(rows >= 0, index=mentions.index)
    return mentions.assign(
        first_mention=~known,
        distance=(mentions["sentence"] - previous["sentence"]).astype("Int64").where(known),
        previous_form=previous["form"].where(known),
        previous_role=previous["role"].where(known),
    )
