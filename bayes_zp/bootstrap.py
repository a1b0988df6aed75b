"""Intervals from resampling documents, for the scores of a listener or of ZPR²."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

RESAMPLES = 2000
LEAST_DOCUMENTS = 10
"""With fewer, the interval is much too narrow: with three, it is just their range."""


def resampled_sums(tally: pd.DataFrame, seed: int) -> np.ndarray:
    """Column sums of a table with one row for each document.

    The first row sums the table itself. With enough documents, each further row sums one bootstrap sample.
    """
    counts, n = tally.to_numpy(float), len(tally)
    weights = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), RESAMPLES if n >= LEAST_DOCUMENTS else 0)
    return np.vstack([counts.sum(0), weights @ counts])


def with_interval(name: str, values: np.ndarray) -> dict[str, float]:
    """A statistic of `resampled_sums`, with its 95% interval."""
    low, high = np.percentile(values[1:], [2.5, 97.5]) if len(values) > 1 else (np.nan, np.nan)
    return {name: values[0], f"{name}_low": low, f"{name}_high": high}


def format_estimate(scores: Mapping[str, float], name: str, unit: str = "") -> str:
    low, high = scores[f"{name}_low"], scores[f"{name}_high"]
    return f"{scores[name]:.1f}{unit}" + ("" if np.isnan(low) else f" ({low:.1f} to {high:.1f})")
