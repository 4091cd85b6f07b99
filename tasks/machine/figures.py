"""Plots of timelines, totals and the paper's experiments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import plots
from ..files.labels import Span
from .states import UNKNOWN

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .hours import Hours

COLOURS = {
    "working": "#009e73",
    "idle": "#e69f00",
    "stopped": "#777777",
    "other": "#56b4e9",
    UNKNOWN: "#cc79a7",
}
MOST_TICKS = 24


def _unit(seconds: float) -> tuple[str, float]:
    """A unit that suits an axis of this many seconds, and its length."""
    return (
        ("hours", 3600) if seconds > 7200 else ("minutes", 60) if seconds > 300 else ("seconds", 1)
    )


def _lanes(ax: Axes, spans: Sequence[Span], states: Mapping[str, str], height: float = 0.7) -> None:
    """A lane for each label in `states`, with its spans in its state's colour."""
    for lane, (label, state) in enumerate(states.items()):
        bars = [(start, end - start) for start, end, name in spans if name == label]
        ax.broken_barh(bars, (lane - height / 2, height), color=COLOURS[state], linewidth=0.3)
    ax.set_yticks(range(len(states)), map(plots.literal, states))
    ax.set_ylim(len(states) - 0.5, -0.5)
    ax.margins(x=0)


def hours(report: Hours) -> Figure:
    """The timeline, by the clock or with the files end to end, above the totals per state."""
    from matplotlib import dates

    timelines, total = report.timelines, report.total()
    labels = report.model.classes + [UNKNOWN] * bool(total[UNKNOWN])
    states = {name: report.states.get(name, "other") for name in labels}
    states = dict(sorted(states.items(), key=lambda item: list(COLOURS).index(item[1])))
    height = min(1 + 0.3 * len(states), 30)
    fig, (top, bottom) = plots.figure(2, size=(10, height + 3), height_ratios=[height, 2.4])
    origins = [dates.date2num(each.began) for each in timelines if each.began]  # type: ignore[no-untyped-call]
    name, unit = (
        ("clock time", timedelta(1).total_seconds()) if origins else _unit(total["seconds"])
    )
    if origins:
        top.xaxis.set_major_locator(locator := dates.AutoDateLocator())  # type: ignore[no-untyped-call]
        top.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        origins = np.cumsum([0] + [each.seconds / unit for each in timelines])[:-1].tolist()
        name += ", with the files end to end" * (len(timelines) > 1)
    spans = [
        Span(origin + start / unit, origin + end / unit, label)
        for origin, each in zip(origins, timelines, strict=True)
        for start, end, label in each.spans
    ]
    _lanes(top, spans, states)
    for origin in origins[1:] if len(origins) <= MOST_TICKS else []:
        top.axvline(origin, color="0.8", linewidth=0.6, zorder=0)
    known = total["utilisation"] is not None
    top.set(xlabel=name, title=f"Utilisation {total['utilisation']:.1%}" if known else "")

    rows = report.totals()
    names = [plots.literal(row.get("period") or Path(row["file"]).name[-28:]) for row in rows]
    name, unit = _unit(max((row["seconds"] for row in rows), default=0))
    below = np.zeros(len(rows))
    for state in (state for state in COLOURS if total.get(state)):
        values = np.array([row[state] for row in rows]) / unit
        bottom.bar(range(len(rows)), values, bottom=below, color=COLOURS[state], label=state)
        below += values
    every = len(rows) // MOST_TICKS + 1
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if len(rows) > 4 else {}
    bottom.set_xticks(range(0, len(rows), every), names[::every], fontsize=8, **slant)
    bottom.set(ylabel=name, xlim=(-0.6, max(len(rows), 4) - 0.4))
    if rows:
        bottom.legend(loc="upper left", bbox_to_anchor=(1, 1), reverse=True)
    return fig


def against_truth(
    truth: Sequence[Span], found: Mapping[str, Sequence[Span]], states: Mapping[str, str]
) -> Figure:
    """The true timeline, in seconds, above each method's."""
    fig, axes = plots.figure(1 + len(found), size=(10, 2 + 1.6 * len(found)), sharex=True)
    for ax, (title, spans) in zip(axes, {"truth": truth, **found}.items(), strict=True):
        _lanes(ax, spans, states)
        ax.set_title(title, loc="left")
    axes[-1].set_xlabel("seconds")
    return fig


def curves(loss: Mapping[str, Sequence[float]], accuracy: Mapping[str, Sequence[float]]) -> Figure:
    """The paper's Figure 11: each network's training loss and validation accuracy by epoch."""
    fig, axes = plots.figure(1, 2, (9, 3.6))
    for ax, title, lines in zip(
        axes, ("training loss", "validation accuracy"), (loss, accuracy), strict=True
    ):
        for name, values in lines.items():
            ax.plot(range(1, len(values) + 1), values, label=name)
        ax.set(xlabel="epoch", ylabel=title)
        ax.locator_params(axis="x", integer=True)
        ax.legend()
    return fig
