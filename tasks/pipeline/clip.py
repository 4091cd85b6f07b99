"""The parts that give a whole clip one label, while holding only a step of it at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nnlite import Layer, Softmax
from nnlite.arrays import Array
from nnlite.errors import check_real

from ..files.labels import Span
from .parts import Decoder, FrontEnd, Pipeline, Push, Scorer, Stage, Timing
from .timeline import UNKNOWN

LEAST_PEAK = 1e-20  # so that digital silence has a finite log


@dataclass(frozen=True)
class PeakLog(Stage):
    """Band powers P (..., bands) to two channels (..., bands, 2) that no gain changes.

    With `peak` the highest mean of the bands so far, L = ln(P + floor peak) is a band's level, and
    a its running average, which closes the share `follow` of its gap to L at each step. The first
    channel, (L - ln peak) / 4 + 1, is the spectrum. The second, (L - a) / 2, is how it changes,
    which does not depend on the microphone either.
    """

    floor: float = 1e-6
    follow: float = 0.1

    def __post_init__(self) -> None:
        check_real("PeakLog", "floor", self.floor, 1e-12, 1)
        check_real("PeakLog", "follow", self.follow, 0, 1)

    def open(self) -> Push:
        highest: Array = np.array(LEAST_PEAK, np.float32)
        average: Array | None = None

        def push(power: Array, last: bool) -> Array:
            nonlocal highest, average
            if not power.shape[-2]:
                return np.empty((*power.shape, 2), np.float32)
            loudness = np.maximum(power.mean(axis=-1, keepdims=True), highest)
            peak = np.maximum.accumulate(loudness, axis=-2)
            highest = peak[..., -1:, :]
            levels = np.log(power + np.float32(self.floor) * peak)
            if average is None:
                average = levels[..., 0, :].copy()
            averages = np.empty_like(levels)
            for step in range(levels.shape[-2]):
                average += np.float32(self.follow) * (levels[..., step, :] - average)
                averages[..., step, :] = average
            return np.stack([(levels - np.log(peak)) / 4 + 1, (levels - averages) / 2], axis=-1)

        return push


@dataclass(frozen=True)
class ClipScorer(Scorer):
    """One row of probabilities when the clip ends, from a causal network that pools over time.

    Frames without a signal are left out, so padding with zeros changes nothing. A clip that has
    no other frames scores NaN. One of less than a step repeats its last frame to fill one.
    """

    def timing(self, front: FrontEnd) -> Timing:
        return front.timing

    def open(self, pipeline: Pipeline, net: Layer, classes: int) -> Push:
        push_inputs, stream = pipeline.open_inputs(), net.stream()
        logits: Array | None = None  # for the clip so far
        latest = np.empty((0, pipeline.front.columns), np.float32)  # frame with a signal

        def run(frames: Array) -> None:
            nonlocal logits
            steps = push_inputs(frames, False)
            if len(steps):
                logits = stream.push(steps)[-1:]

        def push(frames: Array, last: bool) -> Array:
            nonlocal latest
            frames = frames[pipeline.front.has_signal(frames)]
            if len(frames):
                latest = frames[-1:]
                run(frames)
            if not last:
                return np.empty((0, classes), np.float32)
            while logits is None and len(latest):
                run(latest)
            if logits is None:
                return np.full((1, classes), np.nan, np.float32)
            return Softmax()(logits)

        return push


@dataclass(frozen=True)
class Likeliest(Decoder):
    """One span over the whole clip, of its likeliest class; `unknown` if its scores are NaN."""

    def open(self, timing: Timing, classes: Sequence[str]) -> Callable[[Array, bool], list[Span]]:
        def push(scores: Array, last: bool) -> list[Span]:
            return [
                Span(0.0, math.inf, UNKNOWN if np.isnan(p[0]) else classes[p.argmax()])
                for p in scores
            ]

        return push
