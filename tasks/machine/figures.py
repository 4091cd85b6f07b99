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
MOST_MARKS = 24  # along an axis: names of bars, or lines between files
FEW_BARS = 4  # fewer are drawn no wider, and more get slanted names
LONGEST_NAME = 28  # characters, from the end of a file's name
MINUTE, HOUR, DAY = 60, 3600, 86_400  # seconds


def _unit(seconds: float) -> tuple[str, float]:
    """A unit that suits an axis of this many seconds, and its length."""
    if seconds > 2 * HOUR:
        return "hours", HOUR
    return ("minutes", MINUTE) if seconds > 5 * MINUTE else ("seconds", 1)


def _draw_lanes(ax: Axes, spans: Sequence[Span], states: Mapping[str, str]) -> None:
    """A row for each label that `states` maps to a state, with its spans in that state's colour."""
    for lane, (label, state) in enumerate(states.items()):
        bars = [(start, end - start) for start, end, name in spans if name == label]
        ax.broken_barh(bars, (lane - 0.35, 0.7), color=COLOURS[state], linewidth=0.3)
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
        return [dates.date2num(start) for start in starts], DAY  # matplotlib counts in days
    name, unit = _unit(report["seconds"])
    lengths = [each.seconds / unit for each in report.detections]
    ax.set_xlabel(f"{name}, with the files end to end" if len(lengths) > 1 else name)
    return np.cumsum([0, *lengths])[:-1].tolist(), unit


def hours(report: Hours) -> Figure:
    """The timeline and any anomaly score, above the totals per state."""
    timeline_height = min(1 + 0.3 * len(report.states), 30)  # in inches, as the other heights
    has_anomaly = report.model.scorer.novelty is not None
    heights = [timeline_height, 1.4, 2.4] if has_anomaly else [timeline_height, 2.4]
    fig, axes = plots.figure(len(heights), size=(10, sum(heights) + 0.6), height_ratios=heights)
    origins, unit = _time_axis(axes[0], report)
    _draw_timeline(axes[0], report, origins, unit)
    if has_anomaly:
        axes[1].sharex(axes[0])
        _draw_anomaly(axes[1], report, origins, unit)
    _draw_totals(axes[-1], report)
    return fig


def _draw_timeline(ax: Axes, report: Hours, origins: Sequence[float], unit: float) -> None:
    spans = [
        Span(origin + start / unit, origin + end / unit, label)
        for origin, detection in zip(origins, report.detections, strict=True)
        for start, end, label in detection.spans
    ]
    state_of = report.states
    by_state = {label: state for state in COLOURS for label in state_of if state_of[label] == state}
    _draw_lanes(ax, spans, by_state)
    if len(origins) <= MOST_MARKS:
        for origin in origins[1:]:
            ax.axvline(origin, color="0.8", linewidth=0.6, zorder=0)
    if report["utilisation"] is not None:
        ax.set_title(f"Utilisation {report['utilisation']:.1%}")


def _draw_anomaly(ax: Axes, report: Hours, origins: Sequence[float], unit: float) -> None:
    for origin, detection in zip(origins, report.detections, strict=True):
        times = report.model.timing.centres(np.arange(len(detection.anomaly)))
        ax.plot(origin + times / unit, detection.anomaly, color="0.2", linewidth=0.8)
    ax.axhline(1, color=COLOURS[UNKNOWN], linestyle="--")  # above it a window is unknown
    ax.set(ylabel="anomaly score", ylim=(0, None))


def _draw_totals(ax: Axes, report: Hours) -> None:
    """A bar for each period or file, with its states stacked."""
    rows = report["totals"]
    names = [row.get("period") or Path(row["file"]).name[-LONGEST_NAME:] for row in rows]
    unit_name, unit = _unit(max((row["seconds"] for row in rows), default=0))
    below = np.zeros(len(rows))
    for state, colour in COLOURS.items():
        if report.get(state):  # it has some seconds
            values = np.array([row[state] for row in rows]) / unit
            ax.bar(range(len(rows)), values, bottom=below, color=colour, label=state)
            below += values
    named = range(0, len(rows), len(rows) // MOST_MARKS + 1)
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if len(rows) > FEW_BARS else {}
    ax.set_xticks(named, [plots.literal(names[i]) for i in named], fontsize=8, **slant)
    ax.set(ylabel=unit_name, xlim=(-0.6, max(len(rows), FEW_BARS) - 0.4))
    if below.any():
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), reverse=True)


def compared(timelines: Mapping[str, Sequence[Span]], states: Mapping[str, str]) -> Figure:
    """Named timelines in seconds, one above the other."""
    fig, axes = plots.figure(len(timelines), size=(10, 0.4 + 1.6 * len(timelines)), sharex=True)
    for ax, (title, spans) in zip(axes, timelines.items(), strict=True):
        _draw_lanes(ax, spans, states)
        ax.set_title(title, loc="left")
    axes[-1].set_xlabel("seconds")
    return fig
