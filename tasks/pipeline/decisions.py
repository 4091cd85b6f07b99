"""A radio's decisions: their scorer, their threshold, and a check of the noise that it is for.

A threshold holds its false-alarm probability only on the noise of its calibration. More gain looks
like a signal that fills the band, and another receiver's colour looks like a weak one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from nnlite import Layer, NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_int, check_real

from ..files.labels import Span
from .events import Events
from .parts import Decoder, FrontEnd, Pipeline, Scorer, Timing
from .radio import CORRELATION, DB, LAGS, POWER, SHAPE, TINY, LagFeatures, Scaler

CHI2_16 = 58.3  #: noise exceeds this once in a million times, at 16 degrees of freedom
LEVEL_RANGE = 5 * DB  #: how far from its first level an uncalibrated model's noise may move
MEMORY = 8192  #: decisions; the check then halves its counts, and so forgets
BATCH = 4096  #: decisions that go through the network at a time


class Noise(Enum):
    """What a `NoiseCheck` finds."""

    OK = 0
    NO_SIGNAL = 1  #: the samples are constant
    OTHER_GAIN = 2  #: the level alone has changed, or it is too low
    OTHER_NOISE = 3  #: another receiver's noise, or a transmitter that is always on


@dataclass(frozen=True)
class NoiseCheck:
    """Whether the noise is the calibration's, from frames of lags and the pipeline's `Scaler`.

    low, high: the noise's level lies between them. For None, the first noise sets them.
    patience: so many decisions in a row outside those bounds are a change of gain.
    tolerance: of the squared distance, in spreads, of the vacant decisions' mean shape from 0.
    """

    low: float | None
    high: float | None
    patience: int
    tolerance: float


class NoiseChecking:
    """A `NoiseCheck` on one signal, whose decisions have `steps` frames."""

    def __init__(self, check: NoiseCheck, scaler: Scaler, steps: int) -> None:
        self.check, self.scaler, self.steps = check, scaler, steps
        self.low, self.high = check.low, check.high
        self.silent = False  #: the latest decision had a silent block
        self.run = 0  #: the decisions at another level since the last one of the usual noise
        self.seen = self.vacant = 0
        self.total = np.zeros(2 * LAGS)  #: the sum of the vacant decisions' shapes
        # These only serve a message: how many decisions there have been, and the first decision
        # and the level of the present run and of the first that outlasted the patience.
        self.decisions = self.since = 0
        self.level = 0.0
        self.first_change: tuple[int, float] | None = None

    def push(self, windows: Array, occupied: Array) -> None:
        """Take frames (decisions, steps, columns), and the verdicts on them (decisions,)."""
        whole = np.all(windows[..., POWER] > TINY, axis=1)
        numbers = self.decisions + np.flatnonzero(whole)
        self.decisions += len(whole)
        self.silent = not whole[-1]
        windows, vacant = windows[whole], ~occupied[whole]
        shape = np.einsum("dsk->dk", windows)[:, CORRELATION] / self.steps
        shape = (shape - self.scaler.centre[SHAPE]) * self.scaler.scale[SHAPE]
        alike = self.steps * np.einsum("dk,dk->d", shape, shape) < CHI2_16
        self._follow_level(np.log(windows[..., POWER]).mean(axis=1), alike, numbers)
        while len(vacant):
            room = MEMORY - self.seen
            self.seen += len(vacant[:room])
            self.vacant += int(vacant[:room].sum())
            self.total += shape[:room][vacant[:room]].sum(axis=0)
            if self.seen == MEMORY:
                self.seen, self.vacant, self.total = MEMORY // 2, self.vacant // 2, self.total / 2
            shape, vacant = shape[room:], vacant[room:]

    def _follow_level(self, level: Array, alike: Array, numbers: Array) -> None:
        if self.low is None or self.high is None:
            if not alike.any():
                return
            first = int(alike.argmax())
            self.low, self.high = level[first] - LEVEL_RANGE, level[first] + LEVEL_RANGE
            level, alike, numbers = level[first:], alike[first:], numbers[first:]
        other = (level < self.low) | (alike & (level > self.high))
        usual = alike & ~other
        usual_so_far = np.cumsum(usual)
        ended = 0  # how many usual decisions have had their effect
        for i in np.flatnonzero(other).tolist():
            if not self.run or usual_so_far[i] > ended:
                self.run, self.since, ended = 0, int(numbers[i]), usual_so_far[i]
            self.run += 1
            self.level = float(level[i])
            if self.run == self.check.patience and not self.first_change:
                self.first_change = self.since, self.level
        if usual.sum() > ended:
            self.run = 0

    @property
    def other_gain(self) -> bool:
        """Whether the level has been another for long."""
        return self.run > 0 and self.run >= min(self.check.patience, self.seen / 4)

    @property
    def other_noise(self) -> bool:
        """Whether some is occupied, and what is vacant is rare or has not the noise's shape."""
        if not self.seen or self.vacant > 0.95 * self.seen:
            return False
        if self.vacant <= 0.02 * self.seen:
            return True
        distance = self.steps * np.sum((self.total / self.vacant) ** 2)
        return bool(distance > self.check.tolerance + CHI2_16 / self.vacant)

    @property
    def status(self) -> Noise:
        """What the decisions so far show."""
        if self.silent:
            return Noise.NO_SIGNAL
        if self.other_gain:
            return Noise.OTHER_GAIN
        return Noise.OTHER_NOISE if self.other_noise else Noise.OK


@dataclass(frozen=True)
class DecisionScorer(Scorer):
    """The log-odds of "occupied" from a network that reads each `window` frames from a zero state.

    They stay log-odds, as the probabilities that a low false-alarm rate needs would round to 1.
    A window of digital silence scores -inf, and frames that fill no window get no score.
    """

    window: int
    check: NoiseCheck | None = None

    def __post_init__(self) -> None:
        check_int("the scorer", "window", self.window, 1, 10_000)

    def timing(self, front: FrontEnd) -> Timing:
        return Timing(self.window * front.hop / front.rate)

    def open(self, pipeline: Pipeline, net: Layer, classes: int = 1) -> DecisionScoring:
        return DecisionScoring(pipeline, net)


class DecisionScoring:
    """A `DecisionScorer` on one signal. `noise` is its check at work, if it has one."""

    def __init__(self, pipeline: Pipeline, net: Layer) -> None:
        scorer = pipeline.scorer
        if not isinstance(scorer, DecisionScorer):
            raise NnliteError("its pipeline makes no decisions; train it again")
        self.pipeline, self._net, self._window = pipeline, net, scorer.window
        self.noise: NoiseChecking | None = None
        if scorer.check and isinstance(pipeline.inputs[-1], Scaler):
            self.noise = NoiseChecking(scorer.check, pipeline.inputs[-1], scorer.window)
        self._calibrated = pipeline.inputs
        self._held = np.empty((0, pipeline.front.columns), np.float32)

    def follow_offset(self, frames: Array) -> None:
        """Take the DC offset from a capture's first frames, in case it has moved."""
        first, *others = self._calibrated
        if isinstance(first, LagFeatures):
            self.pipeline = replace(self.pipeline, inputs=(first.with_offset_of(frames), *others))

    def __call__(self, frames: Array, last: bool = False) -> Array:
        frames = np.concatenate([self._held, frames])
        used = len(frames) // self._window * self._window
        self._held = frames[used:]
        windows = frames[:used].reshape(-1, self._window, frames.shape[1])
        scores = np.empty((len(windows), 1), np.float32)
        for start in range(0, len(windows), BATCH):
            scores[start : start + BATCH, 0] = self._score(windows[start : start + BATCH])
        return scores

    def _score(self, windows: Array) -> Array:
        scores = log_odds(self._net(self.pipeline.network_input(windows)))
        scores[~self.pipeline.front.has_signal(windows).any(axis=1)] = -np.inf
        if self.noise and isinstance(self.pipeline.decoder, Threshold):
            self.noise.push(windows, scores > self.pipeline.decoder.threshold)
        return scores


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
        push = Events(on=0.5, off=0.5, min_event=0).open(timing, classes)
        return lambda scores, last: push((scores > self.threshold).astype(np.float32), last)
