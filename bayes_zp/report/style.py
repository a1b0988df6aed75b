"""Figures that carry their own style, so that no global setting of Matplotlib changes."""

import io
import warnings
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib import figure, font_manager, ticker
from matplotlib.axis import Axis

BLUE, ORANGE, GREY, INK, RED = "#2a6f97", "#d1701a", "#9aa3ab", "#22272b", "#b3261e"
COLOURS, MARKERS = (BLUE, ORANGE, INK, "#2e7d4f", RED, GREY), "os^Dv<>"
WIDE, HALF = 8.0, 3.9
"""Widths in inches."""
LEGEND_CHARACTERS = 78
CHINESE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC", "PingFang SC", "Hiragino Sans GB"),
    *("Microsoft YaHei", "SimHei", "WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "Arial Unicode MS"),
)


def styled() -> AbstractContextManager[None]:
    installed = set(font_manager.get_font_names())
    return matplotlib.rc_context(
        {
            "font.family": ["DejaVu Sans", *(name for name in CHINESE_FONTS if name in installed), "sans-serif"],
            "font.size": 9,
            "axes.titlesize": 9.5,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": "#555c63",
            "legend.frameon": False,
            "text.parse_math": False,  # a `$` in a group's name is text
            "text.usetex": False,
            "svg.fonttype": "none",  # the viewer then finds a font for any script
            "svg.hashsalt": "bayes_zp",
            "pdf.fonttype": 42,
        }
    )


class Figure(figure.Figure):
    """Ticks are made and fonts are chosen while drawing, so the style has to hold then too."""

    def draw(self, renderer: Any) -> None:
        with styled():
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():
            super().savefig(*arguments, **options)

    def _repr_svg_(self) -> str:
        return rendered(self, "svg").decode()


def new_figure(width: float, height: float, trusted: bool = True) -> Figure:
    plot = Figure(figsize=(width, height), layout="constrained")
    if not trusted:
        plot.suptitle("Do not trust: this fit failed its diagnostics", color=RED, fontsize=9)
    return plot


def add_legend(plot: Figure) -> None:
    """One for all its panels, in as many columns as there is room for."""
    entries = {
        label: handle for axes in plot.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    columns = max(1, LEGEND_CHARACTERS // (max(map(len, entries)) + 7))
    plot.legend(entries.values(), entries, loc="outside lower center", ncols=min(columns, len(entries)))


def shortened(label: str) -> str:
    return label if len(label) < 32 else f"{label[:14]}…{label[-16:]}"


def rendered(plot: Figure, format: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        if format == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        plot.savefig(buffer, format=format, metadata={"Date" if format == "svg" else "CreationDate": None})
    return buffer.getvalue()


def plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    """0.1, 0.3, 1 in place of powers of ten."""
    span = high / low
    if span < 4:
        axis.set_major_locator(ticker.MaxNLocator(4))
    else:
        axis.set_major_locator(
            ticker.LogLocator(subs=(1, 2, 5) if span < 20 else (1, 3) if span < 200 else (1,), numticks=6)
        )
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())
