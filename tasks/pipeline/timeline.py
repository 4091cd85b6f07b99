"""The decoder of a timeline: Viterbi's search, with a fixed lag, for one class at each moment.

It picks the labels y that maximise

    sum over windows t of  seconds p[t, y[t]]  -  (smooth / 2) (number of changes in y)

An excursion pays for two changes, so one of under `smooth` seconds never shows; and unlike a
running mean, the search leaves a real change where it happened. `unknown` is a label like the
others, and has what the classes' probabilities leave of 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nnlite.arrays import Array
from nnlite.errors import check_real

from ..files.labels import Span
from .parts import Decoder, Timing

UNKNOWN = "unknown"  # also the label of any window whose scores are NaN
LAG = 3  # a label is final this many times `smooth` later
MAX_SMOOTH = 600  # seconds


@dataclass(frozen=True)
class Timeline(Decoder):
    """Stretches of one class that cover the signal, with no excursion under `smooth` seconds."""

    smooth: float

    def __post_init__(self) -> None:
        check_real("the timeline", "`smooth=`, in seconds,", self.smooth, 0, MAX_SMOOTH)

    def lag(self, period: float) -> int:
        """How many windows of `period` seconds later a label is final."""
        return math.ceil(LAG * self.smooth / period)

    def open(self, timing: Timing, classes: Sequence[str]) -> Callable[[Array, bool], list[Span]]:
        labels = [*classes, UNKNOWN]
        search = Viterbi(labels, timing.period, self.smooth / 2, self.lag(timing.period))
        label, first, decided = UNKNOWN, 0, 0  # the open stretch began at the window `first`

        def push(scores: Array, last: bool) -> list[Span]:
            nonlocal label, first, decided
            spans = []
            scores = np.column_stack([scores, 1 - scores.sum(axis=1)])
            for next_label in search.push(scores, last):
                if decided and next_label != label:
                    spans.append(Span(timing.edge(first), timing.edge(decided), label))
                    first = decided
                label = next_label
                decided += 1
            if last:
                spans.append(Span(timing.edge(first), math.inf, label))
            return spans

        return push


class Viterbi:
    """For each class, `paths` holds the best undecided labels that end in it, and `behind` how
    far that path's worth is behind the best path's."""

    def __init__(self, classes: Sequence[str], seconds: float, cost: float, lag: int) -> None:
        self.classes, self.seconds, self.cost, self.lag = classes, seconds, cost, lag
        self._restart()

    def _restart(self) -> None:
        self.paths: list[tuple[str, ...]] = [()] * len(self.classes)
        self.behind = [0.0] * len(self.classes)

    @property
    def _best_path(self) -> tuple[str, ...]:
        return self.paths[self.behind.index(0)]

    def push(self, scores: Array, last: bool) -> list[str]:
        """The labels that become final with these probabilities (windows, classes)."""
        labels: list[str] = []
        for p in scores.tolist():
            if math.isnan(p[0]):
                labels += [*self._best_path, UNKNOWN]
                self._restart()
                continue
            self._extend(p)
            if len(self._best_path) > self.lag:
                labels.append(self._best_path[0])
                self.paths = [path[1:] for path in self.paths]
        if last:
            labels += self._best_path
        return labels

    def _extend(self, p: list[float]) -> None:
        leader = self._best_path
        for c, label in enumerate(self.classes):
            if self.behind[c] >= self.cost:  # better to change from the best path than to stay
                self.behind[c], self.paths[c] = self.cost, leader
            self.behind[c] -= self.seconds * p[c]
            self.paths[c] += (label,)
        least = min(self.behind)
        self.behind = [behind - least for behind in self.behind]
