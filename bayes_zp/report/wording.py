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


def percent(value: float) -> str:
    return f"{value:.0%}"


def points(difference: float) -> str:
    """A difference of probabilities in percentage points, with a decimal only where it is small."""
    return f"{100 * difference:z.{int(abs(difference) < 0.0995)}f}".replace("-", "−")


def estimate(draws: np.ndarray, show: Callable[[float], str] = number) -> str:
    """The median and the 95% interval."""
    lower, median, upper = np.quantile(draws, MEDIAN_AND_INTERVAL)
    return f"{show(median)} ({show(lower)} to {show(upper)})"


def level_text(level: str | float) -> str:
    return level if isinstance(level, str) else f"{level:.4g}".replace("-", "−")


def series(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def some(items: list[str], most: int) -> str:
    return series(items if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1} others"])
