"""A radio's decisions: their scorer, and their threshold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nnlite import Layer, Sigmoid
from nnlite.arrays import Array
from nnlite.errors import check_int, check_real

from ..files.labels import Span
from .events import Events
from .noise_check import NoiseCheck
from .parts import Decoder, FrontEnd, Pipeline, Push, Scorer, Timing
from .radio import LagFeatures

BATCH = 4096  #: decisions that go through the network at a time
HEAD = 512  #: a signal's first decisions, which show its DC offset
RUNS = Events(on=0.5, off=0.5, min_event=0)  #: decodes each run of ones


@dataclass(frozen=True)
class DecisionScorer(Scorer):
    """The log-odds of "occupied" from a network that reads each `window` frames from a zero state.

    They stay log-odds, as the probabilities that a low false-alarm rate needs would round to 1.
    A window of digital silence scores -inf, and frames that fill no window get no score.
    `check` says on which noise the scores can be trusted.
    """

    window: int
    check: NoiseCheck | None = None

    def __post_init__(self) -> None:
        check_int("the scorer", "window", self.window, 1, 10_000)

    def timing(self, front: FrontEnd) -> Timing:
        return Timing(self.window * front.hop / front.rate)

    def probabilities(self, scores: Array) -> Array:
        finite = np.isfinite(scores)
        return np.where(finite, Sigmoid()(np.where(finite, scores, 0)), 0)

    def open(self, pipeline: Pipeline, net: Layer, classes: int) -> Push:
        return _DecisionScoring(pipeline, net, self.window)


class _DecisionScoring:
    def __init__(self, pipeline: Pipeline, net: Layer, window: int) -> None:
        self._pipeline, self._net, self._window = pipeline, net, window
        self._calibrated = pipeline.inputs
        self._held = np.empty((0, pipeline.front.columns), np.float32)  # of the next window
        self._head = np.empty((0, window, pipeline.front.columns), np.float32)

    def __call__(self, frames: Array, last: bool) -> Array:
        frames = np.concatenate([self._held, frames])
        used = len(frames) // self._window * self._window
        self._held = frames[used:]
        windows = frames[:used].reshape(-1, self._window, frames.shape[1])
        has_signal = self._pipeline.front.has_signal(windows).any(axis=1)
        if len(self._head) < HEAD and has_signal.any():
            self._follow_offset(windows[has_signal])
        scores = np.empty(len(windows), np.float32)
        for start in range(0, len(windows), BATCH):
            x = self._pipeline.network_input(windows[start : start + BATCH])
            scores[start : start + BATCH] = log_odds(self._net(x))
        scores[~has_signal] = -np.inf
        return scores[:, None]

    def _follow_offset(self, windows: Array) -> None:
        """The DC offset may have moved since the calibration."""
        self._head = np.concatenate([self._head, windows[:BATCH]])
        first, *others = self._calibrated
        if isinstance(first, LagFeatures):
            inputs = first.with_offset_of(self._head), *others
            self._pipeline = replace(self._pipeline, inputs=inputs)


def log_odds(logits: Array) -> Array:
    """Of a sigmoid's one logit (count, 1), or of the second of a softmax's two: (count,)."""
    if logits.shape[1] == 1:
        return logits[:, 0]
    vacant, occupied = logits.T
    return occupied - vacant


@dataclass(frozen=True)
class Threshold(Decoder):
    """Each run of decisions whose scores are above the `threshold` is a span."""

    threshold: float

    def __post_init__(self) -> None:
        check_real("the decoder", "threshold", self.threshold, -np.inf)

    def open(self, timing: Timing, classes: Sequence[str]) -> Callable[[Array, bool], list[Span]]:
        push = RUNS.open(timing, classes)
        return lambda scores, last: push((scores > self.threshold).astype(np.float32), last)
