"""From each window's probabilities to stretches of one class: Viterbi's search with a fixed lag.

It picks the labels y that maximise

    sum over windows t of  seconds[t] p[t, y[t]]  -  (smooth / 2) (number of changes in y)

An excursion pays for two changes, so one of under `smooth` seconds never shows; and unlike a
running mean, the search leaves a real change where it happened.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..files.labels import Span
from .states import UNKNOWN

LAG = 3  # a label is final this many times `smooth` later


class Window(NamedTuple):
    """One decision of the model, over `start` to `end` seconds."""

    start: float
    end: float
    p: Sequence[float] | None  #: of each class; None in digital silence
    magnitude: float = 0.0  #: the mean absolute sample, in full scales
    skipped: bool = False  #: the gate decided, not the network


def _decide(
    windows: Iterable[Window], classes: Sequence[str], smooth: float, lag: int
) -> Iterator[Span]:
    """Each window with its label. For each class, `paths` holds the best undecided labels that
    end in it, and `scores` how far that path is behind the best of all."""
    waiting: deque[Window] = deque()
    scores, paths, best = [0.0] * len(classes), [tuple[int, ...]()] * len(classes), 0

    def settle(count: int) -> Iterator[Span]:
        for label in paths[best][len(paths[best]) - len(waiting) :][:count]:
            yield Span(*waiting.popleft()[:2], classes[label])

    for window in windows:
        if window.p is None:
            yield from settle(len(waiting))
            yield Span(window.start, window.end, UNKNOWN)
            scores = [0.0] * len(classes)
            continue
        waiting.append(window)
        leader = paths[best]
        for c, p in enumerate(window.p):
            if scores[c] <= -smooth / 2:  # better to change from the best path than to stay
                scores[c], paths[c] = -smooth / 2, leader
            scores[c] += (window.end - window.start) * p
            paths[c] = (*paths[c], c)[-lag - 1 :]
        best = scores.index(top := max(scores))
        scores = [score - top for score in scores]
        if len(waiting) > lag:
            yield from settle(1)
    yield from settle(len(waiting))


def stretches(
    windows: Iterable[Window], classes: Sequence[str], smooth: float, window_seconds: float
) -> Iterator[Span]:
    """Stretches of one label, which cover the windows without a gap; each as soon as it ends."""
    current = None
    for span in _decide(windows, classes, smooth, math.ceil(LAG * smooth / window_seconds)):
        if current and current.label != span.label:
            yield current
            current = None
        current = current._replace(end=span.end) if current else span
    if current:
        yield current
