"""The decoders of events: from probabilities for each frame to where things start and end."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nnlite.arrays import Array
from nnlite.errors import check_real

from ..files.labels import Span
from .parts import Decoder, Timing

INACTIVE = -1  # the state of a frame outside any event; in one, the state is its likeliest class
DAY = 86_400  # seconds; no setting may be longer


class Event(NamedTuple):
    """An event in frames. `due` is the frame at which a stream knows that it has ended."""

    due: float
    label: int
    start: int
    end: int
    unfinished: bool = False  #: it was still going on when the signal ended


@dataclass(frozen=True)
class Events(Decoder):
    """An event starts where its class's probability reaches `on`, and ends below `off`.

    Gaps shorter than `min_gap` are bridged, events shorter than `min_event` are dropped, and the
    rest grow by `pad` at each end, short of their neighbours. All three are in seconds. Each class
    is decoded by itself, so events of different classes may overlap.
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
            check_real("events", f"{name}, in seconds,", getattr(self, name), 0, DAY)

    def in_frames(self, hop: float) -> tuple[int, int, int]:
        """min_event, min_gap and pad in frames of `hop` seconds."""
        return round(self.min_event / hop), round(self.min_gap / hop), round(self.pad / hop)

    def any_event(self, scores: Array) -> Array:
        """The probability (frames,) of an event of any class, from scores (frames, classes)."""
        return scores.max(axis=1)

    def find(self, scores: Array, hop: float) -> Array:
        """A whole signal's scores (frames, classes) to its events (count, 3): each one's first
        frame, the frame after its last, and its class."""
        events = self.open_frames(hop, scores.shape[1])(scores, True)
        rows = sorted((event.start, event.end, event.label) for event in events)
        return np.array(rows, np.intp).reshape(-1, 3)

    def open_frames(self, hop: float, classes: int) -> Callable[[Array, bool], list[Event]]:
        """Like `open`, but the events are in frames."""
        segmenters = [Segmenter(self, hop) for _ in range(classes)]

        def push(scores: Array, last: bool) -> list[Event]:
            events = []
            for label, segmenter in enumerate(segmenters):
                events += segmenter.push(scores[:, label], label, last)
            return sorted(events)

        return push

    def open(self, timing: Timing, classes: Sequence[str]) -> Callable[[Array, bool], list[Span]]:
        push = self.open_frames(timing.period, len(classes))

        def as_span(event: Event) -> Span:
            end = math.inf if event.unfinished else timing.edge(event.end)
            return Span(timing.edge(event.start), end, classes[event.label])

        return lambda scores, last: [as_span(event) for event in push(scores, last)]


@dataclass(frozen=True)
class ExclusiveEvents(Events):
    """Events of which only one sounds at a time. They are found in the sum of the classes'
    probabilities, and each takes the class that is likeliest in most of its frames.

    An event of at least `min_change` seconds also ends where another class takes over for as long.
    """

    min_change: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_real("events", "min_change, in seconds,", self.min_change, 0, DAY)

    def change_frames(self, hop: float) -> int:
        """min_change in frames of `hop` seconds."""
        return max(1, round(self.min_change / hop))

    def any_event(self, scores: Array) -> Array:
        return np.minimum(np.einsum("fc->f", scores), 1)  # the sum; sum() is slow on short rows

    def open_frames(self, hop: float, classes: int) -> Callable[[Array, bool], list[Event]]:
        segmenter = Segmenter(self, hop, self.change_frames(hop))
        return lambda scores, last: segmenter.push(self.any_event(scores), scores.argmax(1), last)


class Segmenter:
    """Finds events, one after another, in probabilities that arrive in any chunking.

    It works through runs: stretches of frames that have the same state.
    """

    def __init__(self, settings: Events, hop: float, min_change: float = math.inf) -> None:
        self.on, self.off = np.float32(settings.on), np.float32(settings.off)
        self.min_event, self.min_gap, self.pad = settings.in_frames(hop)
        self.min_change = min_change
        self._frames = 0  # seen so far
        self._state, self._run_start = INACTIVE, 0  # of the present run
        self._start: int | None = None  # of the event that is going on or not yet reported
        self._votes = Counter[int]()  # its frames of each class, before the present run
        self._end = 0  # of its last run, before the present one
        self._reported = 0  # the end of the last event reported

    def push(self, p: Array, labels: Array | int, last: bool) -> list[Event]:
        """The events that have ended for certain, given the next frames' probabilities (frames,)
        and likeliest classes."""
        events = []
        for change, state in self._changes(p, labels):
            events += self._continue_run(self._frames + change)
            events += self._begin_run(self._frames + change, state)
        self._frames += len(p)
        events += self._continue_run(self._frames)
        if last:
            unfinished = self._state != INACTIVE
            if unfinished:
                self._begin_run(self._frames, INACTIVE)
            events += self._close(self._frames, math.inf, unfinished)
        return events

    def _changes(self, p: Array, labels: Array | int) -> Iterable[tuple[int, int]]:
        """The frames at which the state changes, each with the new state."""
        if self._state == INACTIVE and p.max(initial=0) < self.on:  # as in most chunks of a stream
            return []
        states = np.where(self._active(p), labels, INACTIVE)
        changes = np.flatnonzero(states != np.concatenate([[self._state], states[:-1]]))
        return zip(changes.tolist(), states[changes].tolist(), strict=True)

    def _active(self, p: Array) -> Array:
        """Whether each frame is in an event. Between the two thresholds that stays as it was."""
        decisive = (p >= self.on) | (p < self.off)
        decisions = np.concatenate([[self._state != INACTIVE], p[decisive] >= self.on])
        return decisions[np.cumsum(decisive)]

    def _begin_run(self, frame: int, state: int) -> list[Event]:
        events = []
        if self._state != INACTIVE:
            self._votes[self._state] += frame - self._run_start
            self._end = frame
        elif frame - self._end >= self.min_gap:
            events = self._close(frame, due=frame)
        if self._start is None and state != INACTIVE:
            self._start = frame
        self._state, self._run_start = state, frame
        return events

    def _continue_run(self, frame: int) -> list[Event]:
        """The present run has lasted up to `frame`, which may end the event before it."""
        if self._state == INACTIVE:
            due = self._end + max(self.min_gap, self.pad, 1) - 1
            return self._close(frame, due) if frame > due else []
        events = []
        if frame - self._run_start >= self.min_change and self._votes:
            leader = self._leader()
            if leader != self._state and self._votes[leader] >= self.min_change:
                events = self._close(self._run_start, due=self._run_start + self.min_change - 1)
                self._start = self._run_start
        return events

    def _leader(self) -> int:
        return max(sorted(self._votes), key=self._votes.__getitem__)

    def _close(self, limit: int, due: float, unfinished: bool = False) -> list[Event]:
        """The open event, if it is long enough, padded up to the frame `limit`."""
        events = []
        if self._start is not None and self._end - self._start >= self.min_event:
            start = max(self._start - self.pad, self._reported)
            self._reported = min(self._end + self.pad, limit)
            events.append(Event(due, self._leader(), start, self._reported, unfinished))
        self._start = None
        self._votes.clear()
        return events
