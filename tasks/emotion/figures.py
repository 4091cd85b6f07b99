"""Pictures of a dialogue and of the paper's experiments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import plots
from ..files.text import key, one_line
from .dialogues import numbered
from .graphs import LOCAL_RELATIONS
from .model import Model, Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from nnlite import Graph
    from nnlite.arrays import Array

MAX_TURNS = 40


def _short(text: str, length: int) -> str:
    return plots.literal(one_line(text if len(text) <= length else text[: length - 1] + "…"))


def dialogue(model: Model, records: Sequence[Record], truth: Sequence[str] = ()) -> Figure:
    """One dialogue's predictions in time order, up to 40: a lane per speaker, beside its graphs.

    Where `truth` has another label for a turn, that is added in brackets.
    """
    shown = records[:MAX_TURNS]
    voices = numbered(key(record["speaker"]) for record in shown)
    speakers = [shown[row]["speaker"] for row in np.unique(voices, return_index=True)[1]]
    size, ratios = (12.5, 2 + 0.3 * len(shown)), (min(len(speakers), 6), 2)
    fig, (lanes, graph) = plots.figure(1, 2, size, sharey=True, width_ratios=ratios)
    for turn, (record, voice) in enumerate(zip(shown, voices, strict=True)):
        label = record["label"]
        colour = "white" if label is None else f"C{model.classes.index(label) % 10}"
        note = "no text" if label is None else f"{label} {record['probability']:.2f}"
        if truth and truth[turn].casefold() not in ("", str(label).casefold()):
            note += f" (labelled {truth[turn]})"
        for ax, x in ((lanes, voice), (graph, 0)):
            ax.scatter(x, turn, 80, colour, edgecolors="k", linewidths=0.5, zorder=3)
        lanes.annotate(
            _short(note, 40), (voice, turn), (8, 0), textcoords="offset points", va="center", size=8
        )
    lanes.vlines(range(len(speakers)), -1, len(shown), "0.85")
    lanes.set_xticks(range(len(speakers)), [_short(name, 16) for name in speakers])
    lanes.set_yticks(range(len(shown)), [_short(r["text"], 55) for r in shown], size=8)
    part = f", first {MAX_TURNS} of {len(records)} turns" * (len(records) > MAX_TURNS)
    title = f"Dialogue {_short(shown[0]['dialogue'], 30)}{part}"
    lanes.set(xlim=(-0.2, len(speakers)), ylim=(len(shown) - 0.3, -0.7), title=title)

    design = model.net.design
    talk = design.conversation([voices])
    if design.local_width:
        for rows, edges in zip(talk.sides, talk.local_graphs, strict=True):
            _arcs(graph, edges, rows, -1)
    if design.global_width:
        _arcs(graph, talk.global_graph, np.arange(len(shown)), 1)
    for style, name in (
        ("0.1", "near, same speaker"),
        ("C3", "near, other speaker"),
        ("0.8", "far"),
    ):
        graph.plot([], [], color=style, label=name)
    graph.set_xticks([-0.5, 0.5], ["local graphs", "global graph"])
    graph.set(xlim=(-1.05, 1.05), title="Edges")
    graph.tick_params(length=0)
    fig.legend(loc="outside lower right", ncols=3, fontsize=8, frameon=False)
    return fig


def _arcs(ax: Axes, graph: Graph, turn: Array, side: int) -> None:
    """Each edge as an arc on one side of the turns, wider for a longer reach."""
    angle = np.linspace(0, np.pi, 24)
    for a, b, relation in zip(turn[graph.source], turn[graph.target], graph.relation, strict=True):
        between, kind = divmod(relation, len(LOCAL_RELATIONS))
        near = LOCAL_RELATIONS[kind].startswith("near")
        ax.plot(
            side * np.tanh(abs(a - b) / 6) * np.sin(angle), (a + b + (a - b) * np.cos(angle)) / 2,
            color=("C3" if between else "0.1") if near else "0.8", lw=1.2 if near else 0.5,
            zorder=1 + near,
        )  # fmt: skip


def _bars(ax: Axes, rows: Sequence[Mapping[str, Any]], name: str, title: str) -> None:
    """Weighted F1, with the spread over seeds."""
    means, spreads = ([row[k] or 0 for row in rows] for k in ("weighted_f1", "weighted_f1_sd"))
    ax.errorbar(means, range(len(rows)), xerr=spreads, fmt="o", capsize=3)
    ax.set_yticks(range(len(rows)), [str(row[name]) for row in rows])
    ax.set(title=title, xlabel="weighted F1", ylim=(len(rows) - 0.5, -0.5))
    ax.grid(axis="x", color="0.9")


def comparison(groups: Mapping[str, Sequence[Mapping[str, Any]]], name: str) -> Figure:
    """A panel for each group of result rows, which are labelled by their field `name`."""
    columns = min(len(groups), 3)
    rows = -(-len(groups) // columns)
    fig, axes = plots.figure(rows, columns, (2 + 4 * columns, 1 + 2.6 * rows), sharex=True)
    for ax, (title, results) in zip(axes, groups.items(), strict=False):
        _bars(ax, results, name, title)
    for ax in axes[len(groups) :]:
        ax.set_visible(False)
    return fig
