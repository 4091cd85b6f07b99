"""The dendrogram of the measures, the scatter plot of the types, and the methods' accuracies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from ..plots import figure, literal
from ..report import Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .study import Study

MARKERS = "os^"  # with ten colours, each of 30 types looks different
MAX_POINTS = 5000


def dendrogram(study: Study) -> Figure:
    """The tree of the measures, with the cut into groups and the indicators in bold."""
    from scipy.cluster import hierarchy

    groups, count = study.groups, len(study.groups.names)
    fig, (ax,) = figure(size=(8, min(1.8 + 0.2 * count, 60)))
    group = {name: n for n, members in enumerate(groups.members, 1) for name in members}
    labels = {literal(f"{name} ({group[name]})"): name for name in groups.names}
    heights, joined = np.r_[0, groups.tree[:, 2], groups.tree[-1, 2]], count - len(groups.members)
    cut = heights[joined : joined + 2].mean()
    hierarchy.dendrogram(
        groups.tree, labels=list(labels), orientation="right", ax=ax, leaf_font_size=9,
        color_threshold=cut, above_threshold_color="grey",
    )  # fmt: skip
    ax.axvline(cut, c="k", ls=":")
    for label in ax.get_yticklabels():
        label.set_fontweight("bold" if labels[label.get_text()] in study.indicators else "normal")
    ax.set(xlabel="distance, 1 - r", title="Measures (and their groups); indicators in bold")
    return fig


def scatter(study: Study) -> Figure:
    """The people on the three indicators that part the types best, with the centres as crosses."""
    k, step = len(study.names), -(-len(study.x) // MAX_POINTS)
    best = np.sort(np.argsort(-study.centres[study.types].var(axis=0))[:3])
    x, centres = study.x[::step], study.centres * study.std + study.mean
    names, types = list(map(literal, study.indicators)), study.types[::step]
    if len(best) == 1:  # the type's number serves as the second axis
        x, centres, best = np.c_[x, types + 1], np.c_[centres, 1 : k + 1], np.arange(2)
        names.append("type")
    pairs = list(combinations(best, 2))
    fig, axes = figure(1, len(pairs), (2.5 + 3.6 * len(pairs), 4.2))
    for ax, (i, j) in zip(axes, pairs, strict=True):
        for t, name in enumerate(study.names):
            ax.scatter(
                x[types == t, i], x[types == t, j], s=16 if len(x) < 600 else 5,
                c=f"C{t % 10}", marker=MARKERS[t % 3], alpha=0.7, linewidths=0,
                label=literal(f"{name} ({np.mean(study.types == t):.0%})"),
            )  # fmt: skip
        ax.scatter(centres[:, i], centres[:, j], s=110, c="k", marker="X", ec="w", label="centres")
        ax.set(xlabel=names[i], ylabel=names[j])
    fig.legend(
        *axes[0].get_legend_handles_labels(),
        loc="outside right upper",
        title="type",
        ncols=1 + k // 16,
    )
    fig.suptitle(literal(f"Types in {study.path.name}"))
    return fig


def accuracies(methods: Sequence[Row]) -> Figure:
    """Each method's test accuracy with its spread over the seeds, beside the paper's figure."""
    fig, (ax,) = figure(size=(8, 3.8))
    names, ours, spread, paper = (
        [row[part] for row in methods] for part in ("method", "accuracy", "sd", "paper")
    )
    ax.errorbar(ours, names, xerr=spread, fmt="o", capsize=3, label="here: mean and SD over seeds")
    ax.plot(np.array(paper, float), names, "D", label="the paper, on its own data")
    ax.invert_yaxis()
    ax.grid(alpha=0.3)
    ax.set(xlabel="test accuracy")
    fig.legend(loc="outside upper right", ncols=2)
    return fig


def counts(people: Mapping[str, int]) -> Figure:
    """How many people each type has."""
    fig, (ax,) = figure(size=(6, 3.8))
    ax.bar_label(ax.bar(list(map(literal, people)), list(people.values())))
    ax.set(xlabel="type", ylabel="people")
    ax.locator_params(axis="y", integer=True)
    return fig
