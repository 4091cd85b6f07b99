"""Scoring found events against the labelled ones.

Events are rows (start, end, class), with times in frames.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from nnlite.arrays import Array

from .. import metrics
from ..pipeline.labelled import UNSURE, Piece, covered
from ..report import table
from .model import Model

BETWEEN = 100  # frames of unscored silence after each joined piece
FRAME_SCORES = ("accuracy", "false_rejection", "false_acceptance", "precision", "recall", "f1")
NOTHING = "(none)"  # in the confusion matrix: an event that was missed, or a false one
FEW_EVENTS = 30  # a score of fewer is shown only as a range


def scored(model: Model, pieces: Iterable[Piece]) -> list[Piece]:
    """The pieces with the model's probabilities (frames, classes) in place of their frames."""
    return [piece._replace(frames=model.open_scorer()(piece.frames, True)) for piece in pieces]


def joined_events(events: Sequence[Array], pieces: Sequence[Piece]) -> Array:
    """Each piece's events in one array, at their times once the pieces are `joined`."""
    starts = np.cumsum([0] + [len(piece.frames) + BETWEEN for piece in pieces[:-1]])
    return np.vstack([own + np.array([at, at, 0]) for own, at in zip(events, starts, strict=True)])


def joined(pieces: Sequence[Piece]) -> Piece:
    """Pieces of probabilities end to end, with unscored silence between them."""
    frames, spans = [], []
    for piece in pieces:
        silence = [len(piece.frames), len(piece.frames) + BETWEEN, UNSURE]
        frames.append(np.pad(piece.frames, [(0, BETWEEN), (0, 0)]))
        spans.append(np.vstack([piece.spans, silence]))
    return Piece(np.concatenate(frames), joined_events(spans, pieces))


class Truth:
    """What a piece's labels say: which frames are `known`, which are `in_event`, and `events`."""

    def __init__(self, piece: Piece, hop: float) -> None:
        self.in_event = piece.labelled
        self.known = self.in_event | ~covered(piece.spans, len(piece.frames))
        self.events, self.hop = piece.events, hop

    def auc(self, p: Array) -> float:
        """Of the probabilities (frames,) of any event."""
        return metrics.auc(self.in_event[self.known], p[self.known])

    def score(self, found: Array) -> dict[str, Any]:
        """Frame and event scores of the events `found`, whatever their classes."""
        accepted = covered(found, len(self.known)) & self.known
        frames = int(self.known.sum())
        hits = int((accepted & self.in_event).sum())
        missed = int(self.in_event.sum()) - hits
        false = int(accepted.sum()) - hits
        pairs = len(metrics.paired_events(self.events, found))
        alarms = sum(not self.in_event[start:end].any() for start, end in found[:, :2].tolist())
        return {
            "accuracy": metrics.ratio(frames - missed - false, frames),
            "false_rejection": metrics.ratio(missed, frames),  # of all frames, as in the paper
            "false_acceptance": metrics.ratio(false, frames),
            **metrics.precision_recall(hits, hits + false, hits + missed),
            "events": {
                **metrics.precision_recall(pairs, len(found), len(self.events)),
                "found": len(found),
                "true": len(self.events),
                "false_alarms_per_hour": metrics.ratio(alarms * 3600, frames * self.hop),
            },
        }


def pairs_by_class(true: Array, found: Array) -> Array:
    """The most pairs (count, 2) of a true and a found event that overlap and have one class."""
    pairs = [np.empty((0, 2), np.intp)]
    for label in np.unique(true[:, 2]):
        rows = np.flatnonzero(true[:, 2] == label), np.flatnonzero(found[:, 2] == label)
        pairs.append(_pairs_among(true, found, *rows))
    return np.vstack(pairs)


def _pairs_among(true: Array, found: Array, true_rows: Array, found_rows: Array) -> Array:
    pairs = metrics.paired_events(true[true_rows], found[found_rows])
    return np.column_stack([true_rows[pairs[:, 0]], found_rows[pairs[:, 1]]])


def _unpaired(events: Array, paired: Array) -> Array:
    return np.setdiff1d(np.arange(len(events)), paired)


def class_scores(true: Array, found: Array, classes: Sequence[str]) -> dict[str, Any]:
    """per_class, and the confusion of true (rows) with found (columns) `classes`. Its last row
    counts the false events, and its last column the missed ones."""
    right = pairs_by_class(true, found)
    wrong = _pairs_among(true, found, _unpaired(true, right[:, 0]), _unpaired(found, right[:, 1]))
    pairs, nothing = np.vstack([right, wrong]), len(classes)
    missed, false = true[_unpaired(true, pairs[:, 0]), 2], found[_unpaired(found, pairs[:, 1]), 2]
    truths = np.concatenate([true[pairs[:, 0], 2], missed, np.full(len(false), nothing)])
    answers = np.concatenate([found[pairs[:, 1], 2], np.full(len(missed), nothing), false])
    scores = metrics.classification(truths, answers, [*classes, NOTHING])
    per_class = {name: scores["per_class"][name] for name in classes}
    return {"classes": list(classes), "per_class": per_class, "confusion": scores["confusion"]}


def edge_scores(true: Array, found: Array, hop: float, tolerance: float) -> dict[str, Any]:
    """How far the paired events' edges are off, and the scores of those within the `tolerance`.

    All are in seconds, and classes play no part.
    """
    pairs = metrics.paired_events(true, found)
    errors = hop * (found[pairs[:, 1], :2] - true[pairs[:, 0], :2])
    close = len(metrics.paired_events(true, found, tolerance / hop + 1e-6))
    scores = metrics.precision_recall(close, len(found), len(true))
    return {
        "onset_error": _error_summary(errors[:, 0]),
        "offset_error": _error_summary(errors[:, 1]),
        "within_tolerance": {"tolerance": tolerance, **scores},
    }


def _error_summary(errors: Array) -> dict[str, float]:
    """The median and the 90th percentile of their sizes, and the median with its sign."""
    if not len(errors):
        errors = np.array([np.nan])
    median, p90 = np.quantile(np.abs(errors), [0.5, 0.9]).tolist()
    return {"median": median, "p90": p90, "bias": float(np.median(errors))}


def label_error_rate(true: Sequence[Array], found: Sequence[Array]) -> float:
    """The edit distance between each recording's true and found classes, over the true count."""
    edits = 0
    for events in zip(true, found, strict=True):
        edits += metrics.edit_distance(*(own[np.argsort(own[:, 0]), 2] for own in events))
    return metrics.ratio(edits, sum(map(len, true)))


def score_tables(scores: Mapping[str, Mapping[str, Any]]) -> str:
    """Several methods' scores: a table for frames and one for events."""
    frames, events = [], []
    for method, own in scores.items():
        frames.append({"frames": method} | {name: own[name] for name in FRAME_SCORES})
        events.append({"events": method} | own["events"])
    return f"{table(frames)}\n\n{table(events)}"


def recall_range(events: Mapping[str, Any]) -> tuple[float, float]:
    """The 95% confidence interval of the recall in the `events` of `Truth.score`."""
    return metrics.wilson(np.nan_to_num(events["recall"]) * events["true"], events["true"])


def too_few(events: Mapping[str, Any]) -> str:
    """What little can be said from a handful of events."""
    low, high = recall_range(events)
    hits = round(np.nan_to_num(events["recall"]) * events["true"])
    return (
        f"Too few events for a reliable score: it found {hits} of {events['true']}, and "
        f"{events['found'] - hits} that are not labelled. So its recall may be anywhere from "
        f"{low:.2f} to {high:.2f} (95% confidence); label more to know."
    )
