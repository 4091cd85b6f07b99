"""Scores. All are fractions in 0..1, or NaN where the data cannot give them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite.arrays import Array

from .report import table

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Z_95 = 1.959964  # standard deviations on either side of a normal law's mean hold 95% of it


def ratio(part: float, whole: float) -> float:
    """part / whole, or NaN of nothing."""
    return float(part / whole) if whole else float("nan")


def auc(truth: ArrayLike, scores: ArrayLike) -> float:
    """The area under the ROC curve: how often a positive outscores a negative; ties count half."""
    positive, values = np.asarray(truth, bool), np.asarray(scores)
    positives, negatives = np.sort(values[positive]), np.sort(values[~positive])
    below = np.searchsorted(negatives, positives, "left").sum()
    below_or_tied = np.searchsorted(negatives, positives, "right").sum()
    return ratio((below + below_or_tied) / 2, len(positives) * len(negatives))


def roc(truth: ArrayLike, scores: ArrayLike) -> tuple[Array, Array]:
    """The false and true positive rates as the threshold falls, at up to 1,000 points."""
    positive, values = np.asarray(truth, bool), np.asarray(scores)
    thresholds = np.r_[np.inf, np.quantile(values, np.linspace(1, 0, 999))]
    false, true = (
        np.array(1 - np.searchsorted(np.sort(part), thresholds) / max(len(part), 1))
        for part in (values[~positive], values[positive])
    )
    return false, true


def precision_recall(hits: float, found: float, true: float) -> dict[str, float]:
    """Precision, recall and F1 of `found` things, of which `hits` are among `true` ones."""
    return {
        "precision": ratio(hits, found),
        "recall": ratio(hits, true),
        "f1": ratio(2 * hits, found + true),
    }


def confusion(truth: ArrayLike, predicted: ArrayLike, classes: int) -> Array:
    """Counts (classes, classes) of true (rows) against predicted (columns) class numbers."""
    pairs = np.asarray(truth, np.intp) * classes + np.asarray(predicted, np.intp)
    return np.bincount(pairs.ravel(), minlength=classes**2).reshape(classes, classes)


def classification(truth: ArrayLike, predicted: ArrayLike, names: Sequence[str]) -> dict[str, Any]:
    """accuracy, f1 (the mean over classes), weighted_f1, per_class, classes and confusion."""
    counts = confusion(truth, predicted, len(names))
    support, found = counts.sum(axis=1), counts.sum(axis=0)
    per_class = {
        name: precision_recall(counts[i, i], found[i], support[i]) | {"count": int(support[i])}
        for i, name in enumerate(names)
    }
    f1 = np.nan_to_num([scores["f1"] for scores in per_class.values()])
    return {
        "accuracy": ratio(np.trace(counts), support.sum()),
        "f1": ratio(f1.sum(), int(np.count_nonzero(support + found))),
        "weighted_f1": ratio(f1 @ support, support.sum()),
        "per_class": per_class,
        "classes": list(names),
        "confusion": counts,
    }


def headline(scores: Mapping[str, Any]) -> dict[str, float]:
    """The three summary figures of a `classification`."""
    return {name: scores[name] for name in ("accuracy", "f1", "weighted_f1")}


def beside_baselines(scores: Mapping[str, Any], baselines: Mapping[str, Mapping[str, Any]]) -> str:
    """A table with the `headline` of a model's `classification`, and of each baseline's."""
    methods = {"model": scores, **baselines}
    return table([{"method": name, **headline(each)} for name, each in methods.items()])


def classification_text(
    scores: Mapping[str, Any], baselines: Mapping[str, Mapping[str, Any]]
) -> str:
    """A `classification` as three tables: beside its baselines, per class, and the confusions."""
    confusions = confusion_table(scores["confusion"], scores["classes"])
    return "\n\n".join([beside_baselines(scores, baselines), class_table(scores), confusions])


def class_table(scores: Mapping[str, Any]) -> str:
    """The `per_class` scores of a `classification`."""
    return table([{"class": name, **row} for name, row in scores["per_class"].items()])


def confusion_table(counts: Array, names: Sequence[str], answers: str = "predicted") -> str:
    """A `confusion`, whose columns are headed as the `answers`."""
    rows = [
        {f"true \\ {answers}": name, **dict(zip(names, row, strict=True))}
        for name, row in zip(names, counts, strict=True)
    ]
    return table(rows)


def wilson(hits: float, trials: float) -> tuple[float, float]:
    """Wilson's 95% confidence interval for a proportion."""
    z2 = Z_95**2
    centre = (hits + z2 / 2) / (trials + z2)
    spread = np.sqrt(z2 * (hits * (trials - hits) / max(trials, 1) + z2 / 4)) / (trials + z2)
    return max(0.0, float(centre - spread)), min(1.0, float(centre + spread))


def runs(flags: Array) -> Array:
    """The stretches (count, 2) in which flags (n,) is true: each one's first index and its end."""
    padded = np.concatenate([[False], flags, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def paired_events(truth: Array, found: Array, tolerance: float = np.inf) -> Array:
    """The most pairs (count, 2) of a true and a found event that overlap, each in one pair at most.

    The events are rows that begin (start, end), and a pair is their two row numbers. Their
    starts, and their ends, differ by at most the `tolerance`.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    order = np.argsort(found[:, 0], kind="stable")
    starts, ends = found[order, 0], found[order, 1]
    # Only the found events from `first` to `last` can overlap a true one.
    first = np.searchsorted(np.maximum.accumulate(ends), truth[:, 0], "right")
    last = np.searchsorted(starts, truth[:, 1], "left")
    counts = np.maximum(last - first, 0)
    rows = np.repeat(np.arange(len(truth)), counts)
    columns = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows] + first[rows]
    overlap = ends[columns] > truth[rows, 0]
    overlap &= np.abs(truth[rows, :2] - found[order[columns], :2]).max(axis=1) <= tolerance
    edges = rows[overlap].astype(np.int32), order[columns[overlap]].astype(np.int32)
    graph = csr_array((np.ones(len(edges[0])), edges), shape=(len(truth), len(found)))
    partners = maximum_bipartite_matching(graph, perm_type="column")
    return np.column_stack([np.flatnonzero(partners >= 0), partners[partners >= 0]])


def edit_distance(first: Array, second: Array) -> int:
    """The fewest insertions, deletions and substitutions that turn one sequence into the other."""
    places = np.arange(len(second) + 1)
    distances = places  # from the items of `first` so far, to each beginning of `second`
    for count, item in enumerate(first, 1):
        best = np.minimum(distances[1:] + 1, distances[:-1] + (second != item))
        distances = np.minimum.accumulate(np.append(count, best) - places) + places  # insertions
    return int(distances[-1])
