"""Scores as they are shown in a terminal."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table


def _estimate(scores: Mapping[str, float], name: str) -> str:
    low, high = scores[f"{name}_low"], scores[f"{name}_high"]
    return f"{scores[name]:.1f}" + ("" if np.isnan(low) else f" ({low:.1f} to {high:.1f})")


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
                    _estimate(row, "f1"),
                    f"{trivial['f1']:.1f}",
                )
                table.add_row(name, f"{row['zeros']:,}", *figures)
        Console(markup=False, highlight=False).print(table)


def describe_referents(scores: Mapping[str, float]) -> str:
    return (
        f"Right referent for {_estimate(scores, 'accuracy')}% of {scores['zeros']:,} zeros; the previous subject "
        f"gives {scores['baseline']:.1f}%, a gain of {_estimate(scores, 'gain')}.\n"
        f"The referent is in reach for {scores['in_reach']:.1f}%, with log loss {scores['log_loss']:.3f}. "
        f"Mean confidence {scores['confidence']:.1f}%, calibration error {scores['calibration_error']:.1f} points."
    )
