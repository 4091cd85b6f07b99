"""Choosing the segmenter's settings on validation data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .. import metrics
from ..pipeline.audio import Mel
from ..pipeline.augment import power_factor
from ..pipeline.events import Events, ExclusiveEvents
from ..pipeline.labelled import Piece
from .model import Model
from .scoring import Truth, joined, pairs_by_class, scored

#: (on, off). `on` is 0.5 or more, out of the reach of noise. With `off` close to it, a shallow dip
#: still parts two events.
LEVELS = [(0.6, 0.55), (0.5, 0.45), (0.5, 0.3), (0.6, 0.4), (0.7, 0.65), (0.8, 0.75)]
GAINS = [-20, 0, 10]  # dB


def first_segmenter(train: Sequence[Piece], hop: float, exclusive: bool) -> Events:
    """Settings that suit the labels: few true events would be dropped, joined or cut by them."""
    lengths, gaps = [], []
    for piece in train:
        events = piece.events[np.argsort(piece.events[:, 0])]
        lengths += (events[:, 1] - events[:, 0]).tolist()
        gaps += (events[1:, 0] - events[:-1, 1]).clip(0).tolist()
    shortest, usual = np.quantile(lengths, [0.02, 0.5])
    closest = np.quantile(gaps or [usual], 0.05)
    min_event, min_gap = _seconds(shortest / 2, hop), _seconds(min(0.6 * closest, usual / 2), hop)
    if exclusive:
        return ExclusiveEvents(0.6, 0.55, min_event, min_gap, 0.0, _seconds(usual / 2, hop))
    on, off = (0.8, 0.75) if closest < usual / 4 else (0.6, 0.45)  # close events part sooner
    return Events(on, off, min_event, min_gap, 0.0)


def _seconds(frames: float, hop: float) -> float:
    return round(int(frames) * hop, 6)


def _changes(first: Events, hop: float) -> Iterator[list[dict[str, float]]]:
    """For each setting in turn, the other values to try."""
    yield [{"on": on, "off": off} for on, off in LEVELS]
    yield [{"min_gap": _seconds(frames, hop)} for frames in (0, 2, 3, 5, 10)]
    yield [{"min_event": _seconds(first.min_event / hop * k, hop)} for k in (0.5, 1.5, 2)]
    yield [{"pad": _seconds(frames, hop)} for frames in (1, 2, 4)]
    if isinstance(first, ExclusiveEvents):
        yield [{"min_change": _seconds(first.min_change / hop * k, hop)} for k in (0.5, 0.75, 2, 4)]


def tuned_segmenter(model: Model, valid: Sequence[Piece]) -> Events:
    """Change one setting after another, where that raises the sum of frame and event F1 by more
    than one event's luck could. Sound is heard at several gains, so that the choice suits all."""
    gains = GAINS if isinstance(model.pipeline.front, Mel) else [0]
    heard = (p._replace(frames=p.frames * power_factor(gain)) for gain in gains for p in valid)
    validation = joined(scored(model, heard))
    scores, truth = validation.frames, Truth(validation, model.hop)

    def merit(segmenter: Events) -> float:
        found = segmenter.find(scores, truth.hop)
        named = len(pairs_by_class(truth.events, found))
        events = metrics.precision_recall(named, len(found), len(truth.events))
        return truth.score(found)["f1"] + events["f1"]

    best, luck = model.segmenter, len(gains) / len(truth.events)
    for changes in _changes(best, model.hop):
        rival = max((replace(best, **change) for change in changes), key=merit)
        if merit(rival) > merit(best) + luck:
            best = rival
    return best
