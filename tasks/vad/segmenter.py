"""From a probability per frame to events. One segmenter serves files and streams."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from nnlite.arrays import Array
from nnlite.errors import check_real

Frames = tuple[int, int]  # an event's first frame, and the one after its last


@dataclass(frozen=True)
class Segmenting:
    """An event starts where the probability reaches `on`, and ends where it falls below `off`.

    Gaps shorter than `min_gap` are bridged, events shorter than `min_event` are dropped, and the
    rest grow by `pad` at each end, short of their neighbours. All three are in seconds.
    """

    on: float = 0.5
    off: float = 0.4
    min_event: float = 0.05
    min_gap: float = 0.0
    pad: float = 0.0

    def __post_init__(self) -> None:
        check_real("segmenter", "on", self.on, 0, 1, "(]")
        check_real("segmenter", "off, which cannot be above on,", self.off, 0, self.on, "(]")
        for name in ("min_event", "min_gap", "pad"):
            check_real("segmenter", f"{name}, in seconds,", getattr(self, name), 0, 3600)

    def frames(self, hop: float) -> tuple[int, int, int]:
        """min_event, min_gap and pad in frames of `hop` seconds."""
        return round(self.min_event / hop), round(self.min_gap / hop), round(self.pad / hop)


class Segmenter:
    """Finds events in probabilities that arrive in chunks; any chunking gives the same events."""

    def __init__(self, settings: Segmenting, hop: float) -> None:
        self.on, self.off = np.float32(settings.on), np.float32(settings.off)
        self.min_event, self.min_gap, self.pad = settings.frames(hop)
        self.now = 0  # frames seen
        self._active = False
        self._start = -1  # of the event that is going on or not yet reported; -1 if none
        self._end = 0  # where it last fell below `off`
        self._reported = 0  # the end of the last event reported

    def push(self, p: Array, last: bool = False) -> list[Frames]:
        """The events that have ended for certain, given the next probabilities (frames,)."""
        # Hysteresis: between the thresholds, the last frame that was outside them decides.
        decisive = np.flatnonzero((p >= self.on) | (p < self.off))
        states = np.concatenate([[self._active], p[decisive] >= self.on])
        events: list[Frames] = []
        for frame in (self.now + decisive[states[1:] != states[:-1]]).tolist():
            if self._active:
                self._end = frame
            else:
                if frame - self._end >= self.min_gap:
                    events += self._close(frame)
                if self._start < 0:
                    self._start = frame
            self._active = not self._active
        self.now += len(p)
        if last and self._active:
            self._end, self._active = self.now, False
        if not self._active and (last or self.now - self._end >= max(self.min_gap, self.pad)):
            events += self._close(self.now)
        return events

    def _close(self, limit: int) -> list[Frames]:
        start, self._start = self._start, -1
        if start < 0 or self._end - start < self.min_event:
            return []
        event = max(start - self.pad, self._reported), min(self._end + self.pad, limit)
        self._reported = event[1]
        return [event]


def segment(p: Array, settings: Segmenting, hop: float) -> Array:
    """The events (count, 2), in frames, of a whole recording's probabilities (frames,)."""
    return np.array(Segmenter(settings, hop).push(p, True), np.intp).reshape(-1, 2)


def covered(events: Array, frames: int) -> Array:
    """Whether each frame (frames,) lies in one of the events (count, 2)."""
    inside = np.zeros(frames, bool)
    for start, end in events.tolist():
        inside[start:end] = True
    return inside
