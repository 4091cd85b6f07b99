"""The dendrogram of the measures, and the scatter plot of the types."""

from __future__ import annotations

import math
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from ..plots import figure, literal
from .study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARKERS = "os^"  # with ten colours, each of 30 types looks different
MAX_POINTS = 5000


def dendrogram(study: Study) -> Figure:
    """The tree of the measures, with the cut into groups and the indicators in bold."""
    from scipy.cluster import hierarchy

    names, members, _, tree = study.groups
    fig, (ax,) = figure(size=(8, min(1.8 + 0.2 * len(names), 60)))
    group = {name: n for n, each in enumerate(members, 1) for name in each}
    labels = {literal(f"{name} ({group[name]})"): name for name in names}
    heights = np.r_[0, tree[:, 2], tree[-1, 2]]
    joins = len(names) - len(members)
    cut = heights[joins : joins + 2].mean()
    style = {"orientation": "right", "leaf_font_size": 9, "above_threshold_color": "grey"}
    hierarchy.dendrogram(tree, labels=list(labels), ax=ax, color_threshold=cut, **style)
    ax.axvline(cut, c="k", ls=":")
    for label in ax.get_yticklabels():
        label.set_fontweight("bold" if labels[label.get_text()] in study.indicators else "normal")
    ax.set(xlabel="distance, 1 - r", title="Measures (and their groups); indicators in bold")
    return fig


def scatter(study: Study) -> Figure:
    """The people on the three indicators that part the types best, with the centres as crosses."""
    step = math.ceil(len(study.x) / MAX_POINTS)
    x, types = study.x[::step], study.types[::step]
    centres = study.centres * study.std + study.mean
    names = [literal(name) for name in study.indicators]
    best = np.sort(np.argsort(-study.centres[study.types].var(axis=0))[:3])
    if len(best) == 1:  # the type's number serves as the second axis
        x = np.column_stack([x, types + 1])
        centres = np.column_stack([centres, np.arange(len(centres)) + 1])
        names, best = [*names, "type"], np.arange(2)
    pairs = list(combinations(best, 2))
    fig, axes = figure(1, len(pairs), (2.5 + 3.6 * len(pairs), 4.2))
    size = 16 if len(x) < 600 else 5
    for ax, (i, j) in zip(axes, pairs, strict=True):
        for t, name in enumerate(study.names):
            label = literal(f"{name} ({np.mean(study.types == t):.0%})")
            across, up = x[types == t, i], x[types == t, j]
            ax.scatter(across, up, size, f"C{t % 10}", marker=MARKERS[t % 3], lw=0, label=label)
        ax.scatter(centres[:, i], centres[:, j], 110, "k", marker="X", ec="w", label="centres")
        ax.set(xlabel=names[i], ylabel=names[j])
    entries = axes[0].get_legend_handles_labels()
    fig.legend(*entries, loc="outside right upper", title="type", ncols=1 + len(centres) // 16)
    fig.suptitle(literal(f"Types in {study.path.name}"))
    return fig
