"""The layout and style that all the figures share."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from itertools import cycle, product
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from benchmarl_explore.analysis.statistics import half_width

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
styled = matplotlib.rc_context(
    {
        "font.size": 8,
        "axes.titlesize": 8,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "text.parse_math": False,
    }
)


def styles(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """A colour and a dash pattern for each name, in order."""
    looks = cycle(product(["-", "--", ":", "-."], COLOURS))
    return {
        name: {"linestyle": dash, "color": colour}
        for name, (dash, colour) in zip(names, looks, strict=False)
    }


def panels(count: int, columns: int = 3, height: float = 2.3) -> tuple[Figure, list[Axes]]:
    """A figure with ``count`` axes in rows of ``columns``."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((max(3.1 * columns, 4), height * rows + 0.4), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def title(axes: Axes, *lines: Any, width: int = 44) -> None:
    """Put wrapped lines above ``axes``."""
    axes.set_title("\n".join(textwrap.fill(str(line), width) for line in lines))


def frame_axis(axes: Axes, ticks: int = 5) -> None:
    """Label the horizontal axis in frames."""
    axes.set_xlabel("frames")
    axes.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def bands(
    axes: Axes,
    data: pd.DataFrame,
    line: str,
    value: str,
    looks: dict[str, dict[str, str]],
    limits: tuple[float, float] | None = None,
) -> None:
    """For each name in the column ``line``, the mean of ``value`` over seeds with a band.

    The band is the 95% interval within ``limits``. Without limits it runs from the lowest seed to
    the highest, so it too holds only values that the quantity can take.
    """
    for name, rows in data.groupby(line):
        # Seeds that were measured at different frames are interpolated within their own range.
        table = (
            rows.pivot_table(value, "frames", "seed")
            .interpolate("index", limit_area="inside")
            .dropna()
        )
        mean, low, high = table.mean(axis=1), table.min(axis=1), table.max(axis=1)
        if limits is not None:
            half = half_width(table.std(axis=1), table.shape[1])
            low, high = (mean - half).clip(*limits), (mean + half).clip(*limits)
        look: dict[str, Any] = looks[name]
        axes.plot(
            mean.index, mean, label=name, linewidth=1.3, marker="o" * (len(mean) == 1), **look
        )
        axes.fill_between(mean.index, low, high, color=look["color"], alpha=0.13, linewidth=0)
    frame_axis(axes)


def legend(figure: Figure, axes: Sequence[Axes], order: Iterable[str]) -> Figure:
    """One legend under all the panels, of the names in ``order`` that have a line."""
    lines = {str(line.get_label()): line for panel in axes for line in panel.lines}
    names = [name for name in order if name in lines]
    labels = [textwrap.fill(name, 50) for name in names]
    widest = max(min(len(label), 50) for label in labels)
    columns = max(int(figure.get_figwidth() / (0.6 + 0.07 * widest)), 1)
    figure.legend(
        [lines[name] for name in names], labels, loc="outside lower center", ncols=columns
    )
    figure.set_figheight(figure.get_figheight() + 0.16 * (math.ceil(len(labels) / columns) - 1))
    return figure
