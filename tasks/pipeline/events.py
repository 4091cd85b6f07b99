"""The decoder of events: from a probability for each frame to where things start and end."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nnlite.arrays import Array
from nnlite.errors import check_real

from ..files.labels import Span
from .parts import Decoder, Timing

FrameRange = tuple[int, int]  # an event's first frame, and the one after its last


@dataclass(frozen=True)
class Events(Decoder):
    """An event starts where its class's probability reaches `on`, and ends below `off`.

    Gaps shorter than `min_gap` are bridged, events shorter than `min_event` are dropped, and the
    rest grow by `pad` at each end, short of their neighbours. All three are in seconds.
    """

    on: float = 0.5
    off: float = 0.4
    min_event: float = 0.05
    min_gap: float = 0.0
    pad: float = 0.0

    def __post_init__(self) -> None:
        check_real("events", "on", self.on, 0, 1, "(]")
        check_real("events", "off, which cannot be above on,", self.off, 0, self.on, "(]")
        for name in ("min_event", "min_gap", "pad"):
            check_real("events", f"{name}, in seconds,", getattr(self, name), 0, 3600)

    def in_frames(self, hop: float) -> tuple[int, int, int]:
        """min_event, min_gap and pad in frames of `hop` seconds."""
        return round(self.min_event / hop), round(self.min_gap / hop), round(self.pad / hop)

    def find(self, p: Array, hop: float) -> Array:
        """The events (count, 2), in frames, of a whole signal's probabilities (frames,)."""
        return np.array(Segmenter(self, hop).push(p, True), np.intp).reshape(-1, 2)

    def open(self, timing: Timing, classes: Sequence[str]) -> Callable[[Array, bool], list[Span]]:
        segmenters = [Segmenter(self, timing.period) for _ in classes]

        def push(scores: Array, last: bool) -> list[Span]:
            spans = []
            for label, segmenter, p in zip(classes, segmenters, scores.T, strict=True):
                for start, end in segmenter.push(p, last):
                    lasts = segmenter.active and last and end == segmenter.frames
                    spans.append(
                        Span(timing.edge(start), math.inf if lasts else timing.edge(end), label)
                    )
            return spans

        return push


class Segmenter:
    """Finds one class's events in probabilities that arrive in any chunking."""

    def __init__(self, settings: Events, hop: float) -> None:
        self.on, self.off = np.float32(settings.on), np.float32(settings.off)
        self.min_event, self.min_gap, self.pad = settings.in_frames(hop)
        self.frames = 0  # seen so far
        self.active = False  # the probability has reached `on`, and not yet fallen below `off`
        self._start: int | None = None  # of the event that is going on or not yet reported
        self._end = 0  # where the probability last fell below `off`
        self._reported = 0  # the end of the last event reported

    def push(self, p: Array, last: bool = False) -> list[FrameRange]:
        """The events that have ended for certain, given the next probabilities (frames,)."""
        events: list[FrameRange] = []
        for frame in self._changes(p):
            if self.active:
                self._end = frame
            else:
                if frame - self._end >= self.min_gap:
                    events += self._close(frame)
                if self._start is None:
                    self._start = frame
            self.active = not self.active
        self.frames += len(p)
        if self.active:
            self._end = self.frames
        if last or (not self.active and self.frames - self._end >= max(self.min_gap, self.pad)):
            events += self._close(self.frames)
        return events

    def _changes(self, p: Array) -> list[int]:
        """The frames at which `active` changes. Between the two thresholds it stays as it was."""
        decisive = np.flatnonzero((p >= self.on) | (p < self.off))
        states = np.concatenate([[self.active], p[decisive] >= self.on])
        return (self.frames + decisive[states[1:] != states[:-1]]).tolist()

    def _close(self, limit: int) -> list[FrameRange]:
        """The open event, if it is long enough, padded up to the frame `limit`."""
        start, self._start = self._start, None
        if start is None or self._end - start < self.min_event:
            return []
        event = max(start - self.pad, self._reported), min(self._end + self.pad, limit)
        self._reported = event[1]
        return [event]
