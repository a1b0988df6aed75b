"""Scores as they are shown in a terminal."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from zpr2.evaluation.summary import format_estimate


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
