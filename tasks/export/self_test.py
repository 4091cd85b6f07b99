"""An export's self-test: an input, and what Python gives for it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from nnlite import Layer, Standardize, quantize
from nnlite.arrays import Array
from nnlite.runtime.lowering import leaves
from nnlite.runtime.source import table

from ..pipeline.lowering import Lowerable, Plan, integer_pipeline
from .c_text import defines
from .code import Code

FLOAT_TOLERANCE = 1e-4
STEPS = 40  # of a network's input, beyond those that its windows need to fill
FRAMES, ROWS_OF_SCORES = 270, 2.7  # that a detector's input has at least,
MOST_VALUES = 43_200  # but for the frames, not with more values than this


class Answers(NamedTuple):
    """What the C must give."""

    scores: Array  #: (rows, classes)
    events: list[tuple[int, int, int]]  #: each one's start and end in samples, and its label


def probe(model: Any, code: Code) -> Array:
    """The input: random steps, or as 16-bit samples, noise with a sweep, a burst and silence."""
    rng = np.random.default_rng(0)
    if code.plan:
        return _signal(code.plan, rng)
    steps = STEPS
    for operation in reversed(code.program.operations):
        if operation.window:
            steps = max(steps, operation.window.reach + operation.window.stride * (steps // 4))
    x = rng.standard_normal((steps, *code.program.input_shape), np.float32)
    first = next((layer for _, layer in leaves(model)), None)
    return (x * first.std + first.mean).astype(np.float32) if isinstance(first, Standardize) else x


def _signal(plan: Plan, rng: np.random.Generator) -> Array:
    pipeline, channels = plan.target.pipeline, plan.samples.channels
    front = pipeline.front
    for_frames = min(FRAMES * front.hop, MOST_VALUES // channels)
    for_scores = ROWS_OF_SCORES * pipeline.timing.period * front.rate
    count = front.length + round(max(for_frames, for_scores)) + 7
    t = np.linspace(0, 1, count)[:, None]
    x = rng.standard_normal((count, channels)) * np.where(abs(t - 0.7) < 0.07, 0.1, 0.005)
    sweep = 0.2 * np.sin(0.1 * count * t * (1 + t))
    x += np.where(abs(t - 0.33) < 0.08, sweep, 0)
    return np.where(t < 0.95, 32767 * x, 0).astype(np.int16)


def answers(model: Any, code: Code, given: Array, int8: bool) -> Answers:
    """What the model makes of an input of the kind that `probe` gives, in integers if `int8`."""
    if code.plan:
        return _detect(model, code.plan, given, int8)
    net: Layer = model
    return Answers((quantize(net) if int8 else net).stream().finish(given), [])


def _detect(model: Lowerable, plan: Plan, pcm: Array, int8: bool) -> Answers:
    pipeline = integer_pipeline(plan) if int8 else plan.target.pipeline
    front = pipeline.front
    frames = front.open()(plan.samples.from_pcm(pcm), True)
    scores = pipeline.scorer.open(pipeline, model.net, len(model.classes))(frames, True)
    decode = pipeline.decoder.open(pipeline.timing, model.classes)
    # Row by row, so that the events of several classes come in the order in which they end.
    spans = [span for row in scores for span in decode(row[None], False)]
    events = []
    for span in spans + decode(scores[:0], True):
        start, end = (_sample(time, front.rate, len(pcm)) for time in (span.start, span.end))
        if start < end:
            events.append((start, end, plan.labels.index(span.label)))
    return Answers(np.nan_to_num(pipeline.scorer.probabilities(scores)), events)


def _sample(seconds: float, rate: float, samples: int) -> int:
    """The sample at that time. A frame's edge may lie half way to the next."""
    return int(min(seconds * rate + 0.25, samples))


def check_data(code: Code, given: Array, expected: Answers) -> str:
    """The text of check_data.h."""
    parts = [
        defines({"TOLERANCE": 0.0 if code.int8 else FLOAT_TOLERANCE}),
        table("input", given),
        table("expected", expected.scores.astype(np.float32)),
    ]
    if code.plan:
        parts.append(table("events", np.array([*expected.events, (-1, -1, -1)], np.int32)))
    return "\n\n".join(parts) + "\n"
