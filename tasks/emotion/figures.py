"""The picture of a dialogue: its labels, and its graphs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from nnlite import Graph
from nnlite.arrays import Array

from .. import plots
from ..files.text import class_key, one_line
from .dialogues import Dialogues
from .graphs import LOCAL_RELATIONS, NEAR_FUTURE, NEAR_PAST
from .model import Model, Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_TURNS = 40
EDGE_COLOURS = {"near, same speaker": "0.1", "near, other speaker": "C3", "far": "0.8"}


def dialogue(model: Model, data: Dialogues, records: Sequence[Record], rows: Array) -> Figure:
    """The `records` of one dialogue's `rows`: a lane for each speaker, beside the graphs.

    Where `data` has another label for a turn, that is added in brackets.
    """
    title = f"Dialogue {_short(data.dialogue[rows[0]], 30)}"
    if len(rows) > MAX_TURNS:
        title += f", first {MAX_TURNS} of {len(rows)} turns"
        rows = rows[:MAX_TURNS]
    speakers = data.speaker_numbers(rows)
    names = [data.speaker[row] for row in rows[np.unique(speakers, return_index=True)[1]]]
    size = (12.5, 2 + 0.3 * len(rows))
    fig, (lanes, edges) = plots.figure(
        1, 2, size, sharey=True, width_ratios=(min(len(names), 6), 2)
    )
    for turn, row in enumerate(rows):
        label, colour, note = records[row]["label"], "white", "no label"
        if label is not None:
            colour = f"C{model.classes.index(label) % 10}"
            note = f"{label} {records[row]['probability']:.2f}"
        if data.label[row] and class_key(data.label[row]) != class_key(label or ""):
            note += f" (labelled {data.label[row]})"
        for ax, x in ((lanes, speakers[turn]), (edges, 0)):
            ax.scatter(x, turn, 80, colour, edgecolors="k", linewidths=0.5, zorder=3)
        lanes.text(speakers[turn] + 0.05, turn, _short(note, 40), va="center", size=8)
    lanes.vlines(range(len(names)), -1, len(rows), "0.85")
    lanes.set_xticks(range(len(names)), [_short(name, 16) for name in names])
    lanes.set_yticks(range(len(rows)), [_short(records[row]["text"], 55) for row in rows], size=8)
    lanes.set(xlim=(-0.2, len(names)), ylim=(len(rows) - 0.3, -0.7), title=title)

    design = model.net.design
    graphs = design.graphs([speakers])
    if design.local_width:
        for turns, graph in zip(graphs.sides, graphs.local_graphs, strict=True):
            _draw_edges(edges, graph, turns, side=-1)
    if design.global_width:
        _draw_edges(edges, graphs.global_graph, np.arange(len(rows)), side=1)
    for name, colour in EDGE_COLOURS.items():
        edges.plot([], [], color=colour, label=name)
    edges.set_xticks([-0.5, 0.5], ["local graphs", "global graph"])
    edges.set(xlim=(-1.05, 1.05), title="Edges" if model.settings["context"] else "Edges (unused)")
    edges.tick_params(length=0)
    fig.legend(loc="outside lower right", ncols=3, fontsize=8, frameon=False)
    return fig


def _short(text: str, length: int) -> str:
    return plots.literal(one_line(text if len(text) <= length else text[: length - 1] + "…"))


def _draw_edges(ax: Axes, graph: Graph, turns: Array, side: int) -> None:
    """Each edge as an arc to the left (-1) or the right (1) of the turns, wider if it is longer."""
    angle = np.linspace(0, np.pi, 24)
    for a, b, relation in zip(
        turns[graph.source], turns[graph.target], graph.relation, strict=True
    ):
        x = side * np.tanh(abs(a - b) / 6) * np.sin(angle)
        y = (a + b + (a - b) * np.cos(angle)) / 2
        if relation % LOCAL_RELATIONS in (NEAR_PAST, NEAR_FUTURE):
            whose = "same" if relation < LOCAL_RELATIONS else "other"
            ax.plot(x, y, color=EDGE_COLOURS[f"near, {whose} speaker"], lw=1.2, zorder=2)
        else:
            ax.plot(x, y, color=EDGE_COLOURS["far"], lw=0.5, zorder=1)
