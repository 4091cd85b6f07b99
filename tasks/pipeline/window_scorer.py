"""A scorer that classifies each window of frames on its own, behind an optional gate."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nnlite import Softmax
from nnlite.arrays import Array
from nnlite.errors import check_int, check_real

from .audio import BANDS, CROSSINGS, MAGNITUDE
from .novelty import Novelty
from .parts import FrontEnd, Pipeline, Scorer, Timing

GATE_MARGIN = 1.4  # 3 dB
#: From a padded batch (windows, frames, features) and its lengths to logits (windows, classes).
Classifier = Callable[[Array, Array], Array]


class Gate(NamedTuple):
    """A window under both limits is of the class `label`, and skips the network.

    The limits are on the means of the first two columns of the front end `Measured`.
    """

    magnitude: float
    crossings: float
    label: int
    #: Skip only after the network has named `label`, and while the sound grows no more than
    #: GATE_MARGIN louder than it was then. So a quieter microphone does not stop the machine.
    confirm: bool

    def is_quiet(self, magnitude: Array, crossings: Array) -> Array:
        """Which windows lie under both limits; (windows,) each."""
        return (magnitude <= self.magnitude) & (crossings <= self.crossings)


@dataclass(frozen=True)
class WindowScorer(Scorer):
    """The softmax of a network that hears each `window` of frames from a zero state.

    Frames without a signal are left out, and a window that is half of those scores NaN. A last
    part of a window counts if it is half a window, or all that there is. A window whose
    anomaly score, by `novelty`, is above 1 is of none of the classes, and scores 0 for each.
    """

    window: int
    gate: Gate | None = None
    novelty: Novelty | None = None

    def __post_init__(self) -> None:
        check_int("the scorer", "window", self.window, 1, 10_000)
        if self.gate:
            check_int("the gate", "label", self.gate.label, 0)
            check_real("the gate", "each limit", self.gate.magnitude + self.gate.crossings)

    def timing(self, front: FrontEnd) -> Timing:
        samples = self.window * front.hop
        overhang = max(front.length - samples, 0)  # of a frame that is longer than the window
        return Timing(samples / front.rate, overhang / 2 / front.rate)

    def open(self, pipeline: Pipeline, net: Classifier, classes: int) -> WindowScoring:
        return WindowScoring(self, pipeline, net, classes)


class WindowScoring:
    """A `WindowScorer` on one signal. Of the `windows` so far, `skipped` needed no network.

    `anomaly` gathers their anomaly scores.
    """

    def __init__(
        self, scorer: WindowScorer, pipeline: Pipeline, net: Classifier, classes: int
    ) -> None:
        self.windows = self.skipped = 0
        self.anomaly = array("f")
        self._size, self._gate, self._novelty = scorer.window, scorer.gate, scorer.novelty
        self._pipeline, self._net, self._classes = pipeline, net, classes
        self._held = np.empty((0, pipeline.front.columns), np.float32)
        self._confirmed = 0.0  # the magnitude up to which the network has confirmed the gate

    def __call__(self, frames: Array, last: bool) -> Array:
        frames = np.concatenate([self._held, frames])
        used = len(frames) // self._size * self._size
        self._held = frames[used:]
        scores = self._score(frames[:used].reshape(-1, self._size, frames.shape[1]))
        enough = self._size / 2 if self.windows else 1
        if last and len(self._held) >= enough:
            scores = np.concatenate([scores, self._score(self._held[None])])
        return scores

    def _score(self, windows: Array) -> Array:
        """Frames (windows, frames, columns) to probabilities (windows, classes)."""
        self.windows += len(windows)
        has_signal = self._pipeline.front.has_signal(windows)
        lengths = has_signal.sum(axis=1)
        audible = lengths > windows.shape[1] / 2
        if not has_signal.all():  # move the frames with a signal to the front, and clear the rest
            order = np.argsort(~has_signal, axis=1, kind="stable")
            windows = np.where(has_signal[..., None], windows, 0)
            windows = np.take_along_axis(windows, order[..., None], axis=1)
        x = self._pipeline.network_input(windows)

        quiet, magnitude = np.zeros(len(windows), bool), np.zeros(len(windows))
        if self._gate:
            means = window_means(windows[..., :BANDS], lengths)
            magnitude = means[:, MAGNITUDE]
            quiet = audible & self._gate.is_quiet(magnitude, means[:, CROSSINGS])
        scores = np.full((len(windows), self._classes), np.nan, np.float32)
        loud = audible & ~quiet
        if loud.any():
            scores[loud] = self._run_network(x[loud], lengths[loud])
        for i, is_quiet in enumerate(quiet.tolist()):  # in order, as the gate has a memory
            if self._gate and is_quiet:
                scores[i] = self._gated(self._gate, x[i], lengths[i], magnitude[i])
            else:
                self._confirmed = 0.0

        if self._novelty:
            anomaly = np.where(audible, self._novelty.score(window_means(x, lengths)), np.nan)
            scores[anomaly > 1] = 0
            self.anomaly.extend(anomaly.tolist())
        return scores

    def _gated(self, gate: Gate, x: Array, length: int, magnitude: float) -> Array:
        """The probabilities (classes,) of a window that lies under the gate's limits."""
        if not gate.confirm or magnitude <= self._confirmed:
            self.skipped += 1
            return np.arange(self._classes) == gate.label
        (scores,) = self._run_network(x[None], np.array([length]))
        self._confirmed = GATE_MARGIN * magnitude if scores.argmax() == gate.label else 0.0
        return scores

    def _run_network(self, x: Array, lengths: Array) -> Array:
        return Softmax()(self._net(x, lengths))


def window_means(windows: Array, lengths: Array) -> Array:
    """The mean (windows, columns) of each window's first `lengths` frames."""
    counted = np.arange(windows.shape[1]) < lengths[:, None]
    sums = np.einsum("wfc,wf->wc", windows, counted.astype(np.float32))
    return sums / np.maximum(lengths, 1)[:, None].astype(np.float32)
