"""Scorers that give each frame its probabilities, from a network that runs along the signal."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np

from nnlite import Layer, Sigmoid, Softmax
from nnlite.arrays import Array
from nnlite.errors import check_int

from ..metrics import runs
from .parts import FrontEnd, Pipeline, Push, Scorer, Timing

#: A two-way network takes a long signal in chunks of this many steps, each with this much context
#: on either side, so that memory stays bounded.
CHUNK, CONTEXT = 1500, 150
SIGMOID, SOFTMAX = Sigmoid(), Softmax()


@dataclass(frozen=True)
class FrameScorer(Scorer):
    """A causal network, which gives a logit for each class and each frame of a step.

    Those logits are about the frames `delay` earlier, so the network hears that far ahead. If the
    classes are `exclusive`, a last logit stands for the background, and they share a softmax.
    """

    delay: int = 0
    exclusive: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        check_int("the scorer", "delay", self.delay, 0, 1000)

    def timing(self, front: FrontEnd) -> Timing:
        return front.timing

    def outputs(self, pipeline: Pipeline, classes: int) -> int:
        return pipeline.stride * self.logits(classes)

    def logits(self, classes: int) -> int:
        """How many the network gives for each frame."""
        return classes + 1 if self.exclusive else classes

    def open(self, pipeline: Pipeline, net: Layer, classes: int) -> Push:
        open_stretch = partial(self._open_stretch, pipeline, net, classes)
        push_stretch = open_stretch()
        if not pipeline.front.reads_sensors:
            return push_stretch

        def push(frames: Array, last: bool) -> Array:
            """A gap in a sensor log holds no event, and after it the network starts anew."""
            nonlocal push_stretch
            scores, done = [], 0
            for first, end in runs(np.isnan(frames[:, 0])).tolist():
                scores.append(push_stretch(frames[done:first], True))
                scores.append(np.zeros((end - first, classes), np.float32))
                push_stretch, done = open_stretch(), end
            return np.concatenate([*scores, push_stretch(frames[done:], last)])

        return push

    def _open_stretch(self, pipeline: Pipeline, net: Layer, classes: int) -> Push:
        push_network = self._open_network(pipeline, net)
        activation = SOFTMAX if self.exclusive else SIGMOID
        padding = self.delay + pipeline.stride - 1
        latest = np.empty((0, 0), np.float32)  # the latest frame
        frames_in, next_frame = 0, -self.delay  # the next logit is about `next_frame`

        def push(frames: Array, last: bool) -> Array:
            nonlocal latest, frames_in, next_frame
            frames_in += len(frames)
            if not frames_in:
                return np.empty((0, classes), np.float32)
            if len(frames):
                latest = frames[-1:]
            if last:  # the last frame stands in for the future that the network waits for
                frames = np.concatenate([frames, latest.repeat(padding, axis=0)])
            logits = push_network(frames, last).reshape(-1, self.logits(classes))
            wanted = slice(max(0, -next_frame), frames_in - next_frame)
            next_frame += len(logits)
            return activation(logits[wanted])[:, :classes]

        return push

    def _open_network(self, pipeline: Pipeline, net: Layer) -> Push:
        """From frames to the network's outputs, a row for each step."""
        push_inputs, stream = pipeline.open_inputs(), net.stream()
        return lambda frames, last: stream.push(push_inputs(frames, last))


@dataclass(frozen=True)
class TwoWayScorer(FrameScorer):
    """A bidirectional network. It hears the band powers at each of the `gains`, and its logits
    are averaged."""

    gains: tuple[float, ...] = (1.0,)

    causal: ClassVar[bool] = False

    def _open_network(self, pipeline: Pipeline, net: Layer) -> Push:
        push_inputs = pipeline.open_inputs()
        gains = np.array(self.gains, np.float32)[:, None, None]
        held: Array | None = None  # (gains, steps, ...): context, then the steps without logits
        context = 0

        def push(frames: Array, last: bool) -> Array:
            nonlocal held, context
            steps = push_inputs(gains * frames, last)
            if held is not None:
                steps = np.concatenate([held, steps], axis=1)
            logits = [np.empty(0, np.float32)]
            waiting = 0 if last else CHUNK + CONTEXT
            while steps.shape[1] - context > waiting:
                end = context + CHUNK
                outputs = net(steps[:, : end + CONTEXT])
                logits.append(outputs[:, context:end].mean(axis=0).ravel())
                steps, context = steps[:, end - CONTEXT :], CONTEXT
            held = steps
            return np.concatenate(logits)

        return push
