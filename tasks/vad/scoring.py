"""Scoring found events against the labelled ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nnlite.arrays import Array

from .. import metrics
from ..pipeline.labelled import UNSURE, Piece, covered
from ..report import table
from .model import Model

BETWEEN = 100  # frames of unscored silence after each joined piece
FRAME_SCORES = ("accuracy", "false_rejection", "false_acceptance", "precision", "recall", "f1")


def scored(model: Model, pieces: Sequence[Piece]) -> list[Piece]:
    """The pieces with the model's probabilities (frames, classes) in place of their frames."""
    return [piece._replace(frames=model.open_scorer()(piece.frames, True)) for piece in pieces]


def starts_of(pieces: Sequence[Piece]) -> Array:
    """The frame at which each piece begins once they are `joined`, (pieces,)."""
    return np.cumsum([0] + [len(piece.frames) + BETWEEN for piece in pieces[:-1]])


def joined(pieces: Sequence[Piece]) -> Piece:
    """Pieces of probabilities end to end, with unscored silence between them."""
    frames, spans = [], []
    for piece, start in zip(pieces, starts_of(pieces), strict=True):
        silence = [len(piece.frames), len(piece.frames) + BETWEEN, UNSURE]
        frames.append(np.pad(piece.frames, [(0, BETWEEN), (0, 0)]))
        spans.append(np.vstack([piece.spans, silence]) + np.array([start, start, 0]))
    return Piece(np.concatenate(frames), np.concatenate(spans))


class Truth:
    """What a piece's labels say: which frames are `known`, which are `in_event`, and `events`."""

    def __init__(self, piece: Piece, hop: float) -> None:
        targets = piece.targets(1)[:, 0]
        self.known, self.in_event = targets >= 0, targets > 0
        self.events, self.hop = piece.events, hop

    def auc(self, p: Array) -> float:
        """Of the probabilities (frames,)."""
        return metrics.auc(self.in_event[self.known], p[self.known])

    def score(self, found: Array) -> dict[str, Any]:
        """Frame and event scores of the events `found` (count, 2), in frames."""
        accepted = covered(found, len(self.known)) & self.known
        frames = int(self.known.sum())
        hits = int((accepted & self.in_event).sum())
        missed = int(self.in_event.sum()) - hits
        false = int(accepted.sum()) - hits
        pairs = len(metrics.paired_events(self.events, found))
        alarms = sum(not self.in_event[start:end].any() for start, end in found.tolist())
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


def score_tables(scores: Mapping[str, Mapping[str, Any]]) -> str:
    """Several methods' scores: a table for frames and one for events."""
    frames, events = [], []
    for method, own in scores.items():
        frames.append({"frames": method} | {name: own[name] for name in FRAME_SCORES})
        events.append({"events": method} | own["events"])
    return f"{table(frames)}\n\n{table(events)}"
