"""From candidates' probabilities to referents': each choice's score, and how often a zero is resolved."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayes_zp.bootstrap import format_estimate, resampled_sums, with_interval

CALIBRATION_BINS = 10


def by_referent(sizes: np.ndarray, referents: np.ndarray, right: np.ndarray, p: np.ndarray) -> pd.DataFrame:
    """A row for each choice. The arguments are laid out as in `Candidates`.

    `score` is the probability of the true referent, and is missing where there is no candidate. `confidence` is the
    probability of the likeliest referent, and `right` says whether that is the true one.
    """
    owners = np.repeat(np.arange(len(sizes)), sizes)
    shares = pd.DataFrame({"p": p, "right": right}).groupby([owners, referents]).agg({"p": "sum", "right": "max"})
    likeliest = shares.sort_values("p", kind="stable").droplevel(1).groupby(level=0).last().reindex(range(len(sizes)))
    score = np.where(sizes > 0, np.bincount(owners, p * right, len(sizes)).clip(max=1), np.nan)
    with np.errstate(divide="ignore"):
        table = pd.DataFrame({"candidates": sizes, "score": score, "log_score": np.log(score)})
    return table.assign(confidence=likeliest["p"].clip(upper=1), right=likeliest["right"].eq(True))


def referent_scores(zeros: pd.DataFrame, seed: int) -> dict[str, float]:
    """Accuracy in percent over all these zeros, those out of reach included, and calibration.

    `zeros` has the columns of `by_referent`, and `document` and `previous_subject`: whether that baseline is right.
    """
    tally = zeros.assign(zeros=1).groupby("document")[["zeros", "right", "previous_subject"]].sum()
    count, right, baseline = resampled_sums(tally, seed).T
    scores = {"zeros": len(zeros), "in_reach": 100 * (zeros["score"] > 0).mean()}
    for name, hits in (("accuracy", right), ("baseline", baseline), ("gain", right - baseline)):
        scores |= with_interval(name, 100 * hits / count)
    answered = zeros.dropna(subset="confidence")
    excess = answered["confidence"] - answered["right"]
    by_bin = excess.groupby(np.minimum(answered["confidence"] * CALIBRATION_BINS // 1, CALIBRATION_BINS - 1)).sum()
    return scores | {
        "confidence": 100 * answered["confidence"].mean(),
        "calibration_error": 100 * by_bin.abs().sum() / max(len(answered), 1),
        "log_loss": -zeros.loc[zeros["score"] > 0, "log_score"].mean(),
    }


def describe_referents(scores: Mapping[str, float]) -> str:
    return (
        f"Right referent for {format_estimate(scores, 'accuracy', '%')} of {scores['zeros']:,} zeros; the previous "
        f"subject gives {scores['baseline']:.1f}%, a gain of {format_estimate(scores, 'gain')}.\n"
        f"The referent is in reach for {scores['in_reach']:.1f}%, with log loss {scores['log_loss']:.3f}. "
        f"Mean confidence {scores['confidence']:.1f}%, calibration error {scores['calibration_error']:.1f} points."
    )
