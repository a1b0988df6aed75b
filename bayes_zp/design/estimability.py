"""Finds the term of a formula that the data cannot estimate: one that repeats others, or that separates the outcome."""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit

from bayes_zp.corpus.hints import option
from bayes_zp.corpus.table import SEPARATION_NEEDS
from bayes_zp.design.transforms import Parts
from bayes_zp.errors import InputError, counted

NEWTON_STEPS, CERTAIN = 20, 14
"""Where the likelihood has no maximum, each Newton step adds 1 or more to the log odds, so they end beyond CERTAIN."""


class Span:
    """The linear combinations of the features that have been added."""

    def __init__(self, size: int, features: Iterable[np.ndarray] = ()) -> None:
        self.basis = np.zeros((0, size))
        for feature in features:
            self.add(feature)

    def _residual(self, feature: np.ndarray) -> np.ndarray:
        residual = np.asarray(feature, float)
        for _ in range(2):  # once is not accurate enough for features that are nearly parallel
            residual = residual - self.basis @ residual @ self.basis
        return residual

    def __contains__(self, feature: np.ndarray) -> bool:
        return bool(np.linalg.norm(self._residual(feature)) <= 1e-9 * np.linalg.norm(np.asarray(feature, float)))

    def add(self, feature: np.ndarray) -> bool:
        """Whether it was new."""
        if feature in self:
            return False
        residual = self._residual(feature)
        self.basis = np.vstack([self.basis, residual / np.linalg.norm(residual)])
        return True


def checked_span(features: Parts, terms: dict[str, str], zero: np.ndarray) -> tuple[Span, list[str]]:
    """Refuses features that are rank deficient or separate the outcome wholly. A partial separation gets a note."""
    span, sizes = Span(len(zero)), {}
    for name, feature in features.items():
        if not span.add(feature):
            cause = f"{name} follows from the terms before it" if np.any(feature) else f"no choice has {name}"
            raise InputError(
                f"the formula is rank deficient at the term {terms[name]}: {cause}. Leave the term out, merge levels "
                f"with --value, or give {option('--fix', f'{name}=0')}"
            )
        sizes[terms[name]] = len(span.basis)
    if len(zero) < SEPARATION_NEEDS or not (count := _separated(span.basis, zero)):
        return span, []
    counts = ((term, _separated(span.basis[:size], zero)) for term, size in sizes.items())
    if count == len(zero):
        term = next(term for term, each in counts if each == count)
        raise InputError(
            f"with the term {term}, the formula separates every zero from every overt form. Either a column gives "
            "the outcome away, or there are too few choices for so many terms."
        )
    term = next(term for term, each in counts if each)
    return span, [
        f"The term {term} separates the outcome in part: the formula can predict "
        f"{counted(count, 'choice')} with certainty, as where a level has no zero. So the prior decides how "
        "large that coefficient is. Check that its column does not give the outcome away."
    ]


def _separated(basis: np.ndarray, zero: np.ndarray) -> int:
    """How many choices a logistic regression without priors predicts with ever greater certainty."""
    signed, margins = basis * np.where(zero, 1, -1), np.zeros(len(zero))
    for _ in range(NEWTON_STEPS):
        miss = expit(-margins)
        step = np.linalg.lstsq((signed * miss * (1 - miss)) @ signed.T, signed @ miss)[0] @ signed
        margins += step
        if (margins > 0).all():
            return len(zero)
        if np.abs(step).max(initial=0) < 1e-3:
            return 0
    return int(((margins > CERTAIN) & (step > 0.1)).sum())
