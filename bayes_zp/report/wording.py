"""Numbers and lists inside sentences."""

from collections.abc import Callable, Iterable

import numpy as np

from bayes_zp.results.draws import MEDIAN_AND_INTERVAL


def number(value: float) -> str:
    """Two decimals, or as many as show two digits."""
    if not np.isfinite(value):
        return "–"
    size = abs(value)
    text = f"{value:,.0f}" if size >= 100 else f"{value:.2f}" if size >= 0.1 or size == 0 else f"{value:#.2g}"
    return text.replace("-", "−")


def percent(share: float) -> str:
    return f"{points(share)}%"


def points(share: float) -> str:
    """A probability, or a difference of two, in percentage points. It has a decimal only near 0 and 100."""
    return f"{100 * share:z.{_decimals(share)}f}".replace("-", "−")


def probability(share: float) -> str:
    """The same digits, for a table."""
    return f"{float(points(share).replace('−', '-')) / 100:.{2 + _decimals(share)}f}".replace("-", "−")


def _decimals(share: float) -> int:
    return int(0 < abs(share) < 0.0995 or 0.995 <= abs(share) < 0.9995)


def estimate(draws: np.ndarray, show: Callable[[float], str] = number) -> str:
    """The median and the 95% interval."""
    lower, median, upper = np.quantile(draws, MEDIAN_AND_INTERVAL)
    return f"{show(median)} ({show(lower)} to {show(upper)})"


def series(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def some(items: list[str], most: int) -> str:
    return series(items if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1} others"])
