"""Scoring events against labels, and choosing the segmenter's settings on validation data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from nnlite.arrays import Array

from .. import metrics
from .data import Piece
from .segmenter import Segmenting, covered, segment

PAPER_THRESHOLDS = (0.5, 0.4, 0.6, 0.3, 0.7)
BETWEEN = 100  # frames of silence after each joined piece
NOISE = 0.01  # scores closer than this are a tie, which the plainer setting wins


def starts_of(pieces: Sequence[Piece]) -> Array:
    """The frame at which each piece begins once they are `joined`, (pieces,)."""
    return np.cumsum([0] + [len(piece.rows) + BETWEEN for piece in pieces[:-1]])


def joined(pieces: Sequence[Piece]) -> Piece:
    """Pieces of probabilities end to end, with unscored silence between them."""
    starts = starts_of(pieces)
    return Piece(
        np.concatenate([np.pad(piece.rows, (0, BETWEEN)) for piece in pieces]),
        np.concatenate([np.pad(p.targets, (0, BETWEEN), constant_values=np.nan) for p in pieces]),
        np.concatenate([piece.events + start for piece, start in zip(pieces, starts, strict=True)]),
    )


def score(piece: Piece, found: Array, hop: float) -> dict[str, Any]:
    """Frame and event scores of the events `found` (count, 2), in frames of `hop` seconds."""
    known, truth = piece.targets >= 0, piece.targets > 0
    said = covered(found, len(known)) & known
    frames, hits, accepted, true = (
        int(np.count_nonzero(x)) for x in (known, said & truth, said, truth)
    )
    missed, false = true - hits, accepted - hits
    matched = metrics.matched_events(piece.events, found)
    alarms = sum(not truth[start:end].any() for start, end in found.tolist())
    return {
        "accuracy": metrics.ratio(frames - missed - false, frames),
        "false_rejection": metrics.ratio(missed, frames),  # of all frames, as in the paper
        "false_acceptance": metrics.ratio(false, frames),
        **metrics.precision_recall(hits, accepted, true),
        "events": {
            **metrics.precision_recall(matched, len(found), len(piece.events)),
            "found": len(found),
            "true": len(piece.events),
            "false_alarms_per_hour": metrics.ratio(alarms * 3600, frames * hop),
        },
    }


def threshold_only(threshold: float) -> Segmenting:
    """The paper's decision: each frame by itself."""
    return Segmenting(threshold, threshold, 0, 0, 0)


def candidates() -> Iterator[Segmenting]:
    """Settings to try, the plainest first. `on` is 0.5 or more, out of the reach of noise."""
    levels = [(0.6, 0.4), (0.5, 0.3), (0.7, 0.5), (0.7, 0.65), (0.8, 0.75), (0.9, 0.85), (0.9, 0.5)]
    for (on, off), pad, gap, least in product(
        levels, (0, 0.02, 0.04), (0.03, 0, 0.1), (0.05, 0.1, 0.02)
    ):
        yield Segmenting(on, off, least, gap, pad)


def choose(valid: Sequence[Piece], hop: float, paper: bool) -> Segmenting:
    """The paper's threshold with the best accuracy; or else the best sum of frame and event F1."""
    piece = joined(valid)
    options = [threshold_only(t) for t in PAPER_THRESHOLDS] if paper else list(candidates())
    scores = [score(piece, segment(piece.rows, option, hop), hop) for option in options]
    merit = np.nan_to_num([s["accuracy"] if paper else s["f1"] + s["events"]["f1"] for s in scores])
    return options[int(np.argmax(merit >= merit.max() - (0 if paper else NOISE)))]
