"""Plots of timelines, anomaly scores and totals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import plots
from ..files.labels import Span
from ..pipeline.timeline import UNKNOWN

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .prediction import Hours

COLOURS = {
    "working": "#009e73",
    "idle": "#e69f00",
    "stopped": "#777777",
    "other": "#56b4e9",
    UNKNOWN: "#cc79a7",
}
MOST_TICKS = 24
DAY = 86_400  # seconds


def _unit(seconds: float) -> tuple[str, float]:
    """A unit that suits an axis of this many seconds, and its length."""
    if seconds > 7200:
        return "hours", 3600
    return ("minutes", 60) if seconds > 300 else ("seconds", 1)


def _lanes(ax: Axes, spans: Sequence[Span], states: Mapping[str, str], height: float = 0.7) -> None:
    """A lane for each label in `states`, with its spans in its state's colour."""
    for lane, (label, state) in enumerate(states.items()):
        bars = [(start, end - start) for start, end, name in spans if name == label]
        ax.broken_barh(bars, (lane - height / 2, height), color=COLOURS[state], linewidth=0.3)
    ax.set_yticks(range(len(states)), map(plots.literal, states))
    ax.set_ylim(len(states) - 0.5, -0.5)
    ax.margins(x=0)


def _time_axis(ax: Axes, report: Hours) -> tuple[list[float], float]:
    """Lay the axis out by the clock, or else with the files end to end. Gives the place of each
    file's start on it, and its unit in seconds."""
    import matplotlib.dates

    dates: Any = matplotlib.dates  # it has no annotations
    starts = [each.began for each in report.detections if each.began]
    if starts:
        locator = dates.AutoDateLocator(tz=starts[0].tzinfo)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=starts[0].tzinfo))
        ax.set_xlabel("clock time")
        return [dates.date2num(start) for start in starts], DAY
    name, unit = _unit(report["seconds"])
    lengths = [each.seconds / unit for each in report.detections]
    ax.set_xlabel(f"{name}, with the files end to end" if len(lengths) > 1 else name)
    return np.cumsum([0, *lengths])[:-1].tolist(), unit


def hours(report: Hours) -> Figure:
    """The timeline and any anomaly score, above the totals per state."""
    states = dict(sorted(report.states.items(), key=lambda item: list(COLOURS).index(item[1])))
    heights = [min(1 + 0.3 * len(states), 30), 2.4]
    has_anomaly = report.model.scorer.novelty is not None
    if has_anomaly:
        heights.insert(1, 1.4)
    fig, axes = plots.figure(len(heights), size=(10, sum(heights) + 0.6), height_ratios=heights)
    origins, unit = _time_axis(axes[0], report)
    placed = list(zip(origins, report.detections, strict=True))
    spans = [
        Span(origin + start / unit, origin + end / unit, label)
        for origin, detection in placed
        for start, end, label in detection.spans
    ]
    _lanes(axes[0], spans, states)
    if len(origins) <= MOST_TICKS:
        for origin in origins[1:]:
            axes[0].axvline(origin, color="0.8", linewidth=0.6, zorder=0)
    if report["utilisation"] is not None:
        axes[0].set_title(f"Utilisation {report['utilisation']:.1%}")
    if has_anomaly:
        axes[1].sharex(axes[0])
        for origin, detection in placed:
            times = report.model.timing.centres(np.arange(len(detection.anomaly)))
            axes[1].plot(origin + times / unit, detection.anomaly, color="0.2", linewidth=0.8)
        axes[1].axhline(1, color=COLOURS[UNKNOWN], linestyle="--")
        axes[1].set(ylabel="anomaly score", ylim=(0, None))
    _totals(axes[-1], report)
    return fig


def _totals(ax: Axes, report: Hours) -> None:
    rows = report["totals"]
    names = [plots.literal(row.get("period") or Path(row["file"]).name[-28:]) for row in rows]
    name, unit = _unit(max((row["seconds"] for row in rows), default=0))
    below = np.zeros(len(rows))
    for state in filter(report.get, COLOURS):
        values = np.array([row[state] for row in rows]) / unit
        ax.bar(range(len(rows)), values, bottom=below, color=COLOURS[state], label=state)
        below += values
    every = len(rows) // MOST_TICKS + 1
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if len(rows) > 4 else {}
    ax.set_xticks(range(0, len(rows), every), names[::every], fontsize=8, **slant)
    ax.set(ylabel=name, xlim=(-0.6, max(len(rows), 4) - 0.4))
    if below.any():
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), reverse=True)


def compared(timelines: Mapping[str, Sequence[Span]], states: Mapping[str, str]) -> Figure:
    """Named timelines in seconds, one above the other."""
    fig, axes = plots.figure(len(timelines), size=(10, 0.4 + 1.6 * len(timelines)), sharex=True)
    for ax, (title, spans) in zip(axes, timelines.items(), strict=True):
        _lanes(ax, spans, states)
        ax.set_title(title, loc="left")
    axes[-1].set_xlabel("seconds")
    return fig
