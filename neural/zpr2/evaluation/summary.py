"""Scores in words."""

from collections.abc import Mapping

import numpy as np


def format_estimate(scores: Mapping[str, float], name: str) -> str:
    low, high = scores[f"{name}_low"], scores[f"{name}_high"]
    return f"{scores[name]:.1f}" + ("" if np.isnan(low) else f" ({low:.1f} to {high:.1f})")


def describe_referents(scores: Mapping[str, float]) -> str:
    return (
        f"Right referent for {format_estimate(scores, 'accuracy')}% of {scores['zeros']:,} zeros; the previous subject "
        f"gives {scores['baseline']:.1f}%, a gain of {format_estimate(scores, 'gain')}.\n"
        f"The referent is in reach for {scores['in_reach']:.1f}%, with log loss {scores['log_loss']:.3f}. "
        f"Mean confidence {scores['confidence']:.1f}%, calibration error {scores['calibration_error']:.1f} points."
    )
