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

LEAST_POWER = 1e-30  # so that digital silence has a finite log


@dataclass(frozen=True)
class PeakLog(Stage):
    """Band powers P (..., bands) to two channels (..., bands, 2) that no gain changes.

    With `peak` the highest ln P of any band so far, a band's level is L = max(ln P, peak - depth).
    Its running average a begins at L, and closes the share `follow` of its gap to L at each step.
    The first channel, (L - peak + depth / 2) / 4, is the spectrum. The second, (L - a) / 2, is
    how it changes, which does not depend on the microphone either.
    """

    depth: float = 12.0  #: in natural logs of power; 52 dB
    follow: float = 0.125

    def __post_init__(self) -> None:
        check_real("PeakLog", "depth", self.depth, 1, 30)
        check_real("PeakLog", "follow", self.follow, 0, 1)

    @property
    def top(self) -> float:
        """The first channel's value at the peak."""
        return self.depth / 2 / 4

    def open(self) -> Push:
        highest: Array = np.array(-np.inf, np.float32)
        average: Array | None = None

        def push(power: Array, last: bool) -> Array:
            nonlocal highest, average
            channels = np.empty((*power.shape, 2), np.float32)
            if not power.shape[-2]:
                return channels
            logs = np.log(np.maximum(power, LEAST_POWER))
            loudest = np.maximum(logs.max(axis=-1, keepdims=True), highest)
            peak = np.maximum.accumulate(loudest, axis=-2)
            highest = peak[..., -1:, :]
            levels = np.maximum(logs, peak - self.depth)
            channels[..., 0] = (levels - (peak - self.depth / 2)) / 4
            if average is None:
                average = levels[..., 0, :].copy()
            for level in np.moveaxis(levels, -2, 0):
                level -= average
                average += self.follow * level
            channels[..., 1] = levels * ((1 - self.follow) / 2)  # the gap that each step left
            return channels

        return push


def trimmed(front: FrontEnd, frames: Array) -> Array:
    """The frames (frames, columns) of a whole clip that a `ClipScorer` judges it by."""
    frames = _without_gaps(frames)
    heard = np.flatnonzero(front.has_signal(frames))
    return frames[heard[0] : heard[-1] + 1] if len(heard) else frames[:0]


def _without_gaps(frames: Array) -> Array:
    return frames[~np.isnan(frames[:, 0])]


@dataclass(frozen=True)
class ClipScorer(Scorer):
    """One row of probabilities when the clip ends, from a causal network that pools over time.

    Digital silence at either end does not count, so a clip may be padded with zeros. Nor do the
    gaps in a sensor log. A clip that has no other frames scores NaN.
    """

    def timing(self, front: FrontEnd) -> Timing:
        return front.timing

    def open(self, pipeline: Pipeline, net: Layer, classes: int) -> Push:
        push_inputs, stream = pipeline.open_inputs(), net.stream()
        latest: Array | None = None  # the network's logits (1, classes) for the clip so far
        answer: Array | None = None  # what they were at the last frame with a signal

        def run(frames: Array) -> None:
            nonlocal latest
            logits = stream.push(push_inputs(frames, False))
            if len(logits):
                latest = logits[-1:]

        def push(frames: Array, last: bool) -> Array:
            nonlocal answer
            frames = _without_gaps(frames)
            heard = np.flatnonzero(pipeline.front.has_signal(frames))
            if len(heard):
                first, end = heard[0] if latest is None else 0, heard[-1] + 1
                run(frames[first:end])
                answer, frames = latest, frames[end:]
            if not last:
                if latest is not None and len(frames):  # a pause, if a signal follows it
                    run(frames)
                return np.empty((0, classes), np.float32)
            if answer is None:
                return np.full((1, classes), np.nan, np.float32)
            return Softmax()(answer)

        return push


@dataclass(frozen=True)
class Likeliest(Decoder):
    """One span over the whole clip, of its likeliest class; `unknown` if its scores are NaN."""

    def label(self, p: Array, classes: Sequence[str]) -> str:
        """The label of a clip with the probabilities p (classes,)."""
        return UNKNOWN if np.isnan(p[0]) else classes[int(p.argmax())]

    def open(self, timing: Timing, classes: Sequence[str]) -> Callable[[Array, bool], list[Span]]:
        return lambda scores, last: [Span(0.0, math.inf, self.label(p, classes)) for p in scores]
