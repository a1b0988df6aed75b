"""The table of trials: reads it, and leaves out and counts those that can play no part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from bayes_zp.corpus.cells import MISSING, Cells
from bayes_zp.corpus.hints import option
from bayes_zp.corpus.readers.common import ReadOptions
from bayes_zp.corpus.readers.tables import read_with_our_names, require_columns, with_our_codes
from bayes_zp.corpus.table import FORMS, ZERO_SPELLINGS
from bayes_zp.errors import InputError, counted, some_of

COLUMNS = ("item", "prompt", "referent", "form")
MOST_REFERENTS, MOST_GROUPS = 12, 5000
RARE = 0.03
SAMPLE = Path(__file__).with_name("simulated.csv")
SIMULATED = "These trials are simulated from the Bayesian model. They are no evidence about any language."


@dataclass(frozen=True, eq=False)
class Trials:
    name: str
    table: pd.DataFrame
    """`item`, `condition`, `cell`, `prompt`, `referent` and `form`, and `by <column>` for each of the user's groups."""
    notes: list[str]

    @cached_property
    def free(self) -> pd.DataFrame:
        return self.table[self.table["prompt"] == "free"].dropna(subset=["referent", "form"])

    @cached_property
    def referents(self) -> list[str]:
        """Those of the free trials, so that no prompted trial's answer can change a prediction."""
        return sorted(self.free["referent"].unique())

    @cached_property
    def forms(self) -> list[str]:
        return [form for form in FORMS if form in {*self.free["form"]}]

    @cached_property
    def prompted(self) -> pd.DataFrame:
        """The trials that get a prediction. Their answers play no part in which those are."""
        return self.table[self.table["prompt"].isin(self.forms) & self.table["condition"].isin(self.free["condition"])]

    @cached_property
    def scored(self) -> pd.DataFrame:
        rows = self.prompted
        return rows[rows["referent"].isin(self.referents) & (rows["form"].fillna(rows["prompt"]) == rows["prompt"])]


def read_trials(
    given: str | Path | pd.DataFrame, conditions: Sequence[str], by: Sequence[str], options: ReadOptions
) -> Trials:
    data = given if isinstance(given, pd.DataFrame) else SAMPLE if given == "sample" else Path(given)
    ((source, frame),) = read_with_our_names([data], options, COLUMNS, [*conditions, *by]).items()
    notes = [SIMULATED] if source == SAMPLE else []
    require_columns(frame, source, COLUMNS)
    cells = Cells(with_our_codes(frame, options, notes), source, ("item", "prompt", *conditions, *by))
    trials = Trials(getattr(source, "stem", "table"), _table(cells, conditions, by), notes)
    _refuse_if_useless(trials, source)
    notes += [*_left_out(trials), *_thin_evidence(trials)]
    if not conditions and (others := [name for name in frame if name not in (*COLUMNS, *by)]):
        notes.append(f"No --condition was given, so trials that differ in {some_of(others)} share their item's cell.")
    return trials


def _table(cells: Cells, conditions: Sequence[str], by: Sequence[str]) -> pd.DataFrame:
    for column in (*conditions, *by):
        if column in COLUMNS or (column in conditions and column in by):
            raise InputError(f"{column} has its own place in the model, and cannot also be a condition or a group")
        if column not in cells.frame:
            raise InputError(f"no column {column}; the columns are {', '.join(cells.frame)}", cells.source)
    for column in ("item", "referent", *conditions, *by):
        cells.refuse_lookalikes(column)
    for column in ("item", *conditions):  # a condition may well be called null
        missing = cells.text(column).str.lower().isin({*MISSING} - {"null"})
        cells.refuse(missing, column, "which marks a missing value; if it is a label, give it another with --value")
    item, referent = cells.text("item"), cells.text("referent")
    first, *more = [cells.text(column) for column in conditions] or [pd.Series("all", item.index)]
    condition = first.str.cat(more, sep=", ") if more else first
    table = {
        "item": item,
        "condition": condition,
        "cell": item + " in " + condition,
        "prompt": cells.word("prompt", ("free", *FORMS), ZERO_SPELLINGS),
        "referent": referent.mask(referent.str.lower().isin(MISSING)),
        "form": cells.word("form", FORMS, ZERO_SPELLINGS),
    }
    return pd.DataFrame(table | {f"by {column}": cells.text(column) for column in by}).reset_index(drop=True)


def _refuse_if_useless(trials: Trials, source: Path | str) -> None:
    if trials.free.empty:
        hint = option("--value", "prompt:YOURS=free")
        raise InputError(
            f"no free trial has a referent and a form. If free trials have another code, give {hint}", source
        )
    if not 2 <= len(trials.referents) <= MOST_REFERENTS:
        raise InputError(
            f"the free trials need 2 to {MOST_REFERENTS} referents, and have {some_of(trials.referents)}. Name a "
            "referent alike in every item, as in subject and object",
            source,
        )
    if trials.scored.empty:
        raise InputError(" ".join(["no prompted trial is left to test the models on.", *_left_out(trials)]), source)
    if len(trials.forms) < 2:
        raise InputError(f"every trial has the form {trials.forms[0]}, so production can predict nothing", source)
    sizes = trials.table.nunique()
    if sizes.max() > MOST_GROUPS:
        raise InputError(f"{sizes.idxmax()} has more than the limit of {MOST_GROUPS:,} values", source)


def _left_out(trials: Trials) -> Iterator[str]:
    """Each trial is counted under the first reason that applies to it."""
    table = trials.table
    prompted, left = table["prompt"] != "free", pd.Series(True, table.index)
    for why, column, applies in (
        ("with an empty referent", None, table["referent"].isna()),
        ("with a free prompt and no form", None, ~prompted & table["form"].isna()),
        ("in a condition without free trials", "condition", ~table["condition"].isin(trials.free["condition"])),
        ("with a prompt that nobody produced freely", "prompt", prompted & ~table["prompt"].isin(trials.forms)),
        ("whose referent no free trial has", "referent", ~table["referent"].isin(trials.referents)),
        ("whose form is not their prompt", None, prompted & ~table.index.isin(trials.scored.index)),
    ):
        if (rows := left & applies).any():
            which = f" ({some_of(sorted({*table[column][rows]}))})" if column else ""
            yield f"Left out: {counted(rows.sum(), 'trial')} {why}{which}."
        left &= ~applies


def _thin_evidence(trials: Trials) -> Iterator[str]:
    for column in ("referent", "form"):
        counts = trials.free[column].value_counts()
        for value, count in counts[counts < RARE * counts.sum()].items():
            yield (
                f"The {column} {value} has only {counted(count, 'free trial')}, yet it changes every count, and "
                "the Mirror model weighs all referents alike. To leave it out, give "
                f"{option('--value', f'{column}:{value}=')}"
            )
    if not trials.scored["item"].isin(trials.free["item"]).any():
        yield "No prompted trial's item has free trials. Check that items are named alike in both."
    elif lacking := {*trials.scored["cell"]} - {*trials.free["cell"]}:
        yield (
            f"There is no free trial in {counted(len(lacking), 'cell')}. There the counts predict an even chance, and "
            "the pooled model goes by the item and the condition."
        )
