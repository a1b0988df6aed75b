"""Scores and zeros as they are shown in a terminal."""

from collections.abc import Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bayes_zp.bootstrap import format_estimate
from zpr2.annotation.zeros import Zero, context, mark


def show_scores(scores: pd.DataFrame) -> None:
    for data, rows in scores.groupby("data", sort=False):
        table = Table(
            "task", "zeros", "P", "R", "F1 (95% interval)", "baseline", title=f"On the {data} data", box=box.SIMPLE
        )
        for column in table.columns[1:]:
            column.justify = "right"
        model, baseline = (rows[rows["system"] == system].to_dict("records") for system in ("model", "baseline"))
        for row, trivial in zip(model, baseline, strict=True):
            if row["zeros"] or row["predicted"]:
                name = row["task"] if row["subset"] == "all" else f"  {row['subset']}"
                figures = (
                    f"{row['precision']:.1f}",
                    f"{row['recall']:.1f}",
                    format_estimate(row, "f1"),
                    f"{trivial['f1']:.1f}",
                )
                table.add_row(name, f"{row['zeros']:,}", *figures)
        Console(markup=False, highlight=False).print(table)


def show_zeros(text: str, zeros: Sequence[Zero]) -> None:
    def answer(words: str | None, p: float | None) -> Text:
        return Text() if p is None else Text.assemble(_printable(words or ""), (f" {p:.0%}", "dim"))

    table = Table("line", "in context", "P(zero)", "pronoun", "antecedent", box=box.SIMPLE)
    if is_rated := any(zero.confidence is not None for zero in zeros):
        table.add_column("sure")
    for column in table.columns:
        column.overflow = "fold"
    for zero in zeros:
        before, after = map(_printable, context(text, zero.offset, zero.offset))
        answers = answer(zero.pronoun, zero.p_pronoun), answer(zero.antecedent_text, zero.p_antecedent)
        shown = Text.assemble(before, (mark(zero), "bold"), after)
        rating = [f"{zero.confidence:.0%}"] if is_rated else []
        table.add_row(str(zero.line), shown, f"{zero.p_zero:.0%}", *answers, *rating)
    Console(highlight=False).print(table if zeros else "No zero pronoun was found.")


def _printable(words: str) -> str:
    """Without the control characters that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in words)
