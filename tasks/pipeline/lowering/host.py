"""A model's integer C at work on this computer, in place of its parts' own Python."""

from __future__ import annotations

import copy
import dataclasses
import math
from array import array
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from nnlite import NnliteError, quantize
from nnlite.arrays import Array
from nnlite.dsp.runtime import _parts
from nnlite.dsp.runtime.tables import Packed

from ...files.labels import Span
from ..parts import Part, Pipeline, Push, Timing
from ..window_scorer import WindowScorer
from .pieces import LOG_ZERO, ONE, Columns, Piece
from .plan import Buffers, Lowerable, Plan, lower_model

AnyPart = TypeVar("AnyPart", bound=Part)
Model = TypeVar("Model", bound=Lowerable)
ENDLESS = 2**62  # samples; the length of a signal that has not ended
RECORDER = Piece("recorder", None, Columns.plain(0))  # keeps the rows that it gets


def in_integers(model: Model) -> Model:
    """A copy of the model whose pipeline runs the C of its integer export."""
    try:
        plan = lower_model(model, int8=True)
    except NnliteError as error:
        raise NnliteError(f"`int8=True` needs a model that a chip can run: {error}") from None
    model = copy.copy(model)
    model.pipeline = integer_pipeline(plan)
    return model


def integer_pipeline(plan: Plan) -> Pipeline:
    """The plan's pipeline, in which `open` runs the C for the front end, scorer and decoder."""
    chip, pipeline = Chip(plan), plan.target.pipeline
    scorer = _opened_by(pipeline.scorer, chip.open_scorer)
    if plan.scorer[-1].gives_log_odds:
        vars(scorer)["probabilities"] = _logistic
    return dataclasses.replace(
        pipeline,
        front=_opened_by(pipeline.front, chip.open_front),
        scorer=scorer,
        decoder=_opened_by(pipeline.decoder, chip.open_decoder),
    )


def _opened_by(part: AnyPart, open_in_c: Callable[..., Any]) -> AnyPart:
    """A copy that keeps its class and its fields, so that it serves wherever the part does."""
    part = copy.copy(part)
    vars(part)["open"] = open_in_c
    return part


def _logistic(scores: Array) -> Array:
    """Log-odds as the probabilities that the chip gives; 0 where there is no score."""
    values = np.round(np.nan_to_num(scores, nan=LOG_ZERO, neginf=LOG_ZERO) * ONE).astype(np.int32)
    _parts.logistic(values.ravel())
    return (values / ONE).astype(np.float32)


class Chip:
    """A plan in integers, packed for the wheel's copy of the runtime, in three sections.

    Between the sections the rows are Python's floats, which hold the integers without loss.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._network = quantize(plan.net)  # which owns what the addresses point to
        step, network, *lengths = self._network.c_handles(plan.program.input_shape)
        symbols = _parts.addresses() | {"nnl_step": step, "&network": network}

        def pack(*pieces: Piece) -> tuple[Packed, int]:
            tables, memory_bytes = plan.tables(pieces, Buffers(*lengths))
            return Packed(tables, symbols), memory_bytes

        self._front = pack(*plan.front, RECORDER)
        self._scorer = pack(*plan.scorer, RECORDER)
        self._decoder = pack(*plan.decoder)

    def __reduce__(self) -> tuple[Any, ...]:
        return Chip, (self.plan,)

    def open_front(self) -> Push:
        """As `FrontEnd.open`."""
        samples_as, frames_as = self.plan.samples, self.plan.front[-1].columns
        run = _parts.Run(*self._front, samples_as.channels, frames_as.count)
        return lambda samples, last: _rows(run.take(samples_as.to_pcm(samples), last), frames_as)

    def open_scorer(self, *_: Any) -> ChipScoring:
        """As `Scorer.open`."""
        frames_as, scores_as = self.plan.front[-1].columns, self.plan.scorer[-1].columns
        run = _parts.Run(*self._scorer, frames_as.count, scores_as.count)
        scorer = self.plan.target.pipeline.scorer
        if isinstance(scorer, WindowScorer) and scorer.novelty:
            return ChipAnomalyScoring(run, frames_as, scores_as, scorer.window)
        return ChipScoring(run, frames_as, scores_as)

    def open_decoder(
        self, timing: Timing, classes: Sequence[str]
    ) -> Callable[[Array, bool], list[Span]]:
        """As `Decoder.open`."""
        scores_as, rate = self.plan.scorer[-1].columns, self.plan.target.pipeline.front.rate
        labels = [*classes, *self.plan.decoder[-1].labels]
        run = _parts.Run(*self._decoder, scores_as.count, 0)
        run.set_length(ENDLESS)

        def seconds(sample: int) -> float:
            return math.inf if sample == ENDLESS else round(sample / rate, 6)

        def push(scores: Array, last: bool) -> list[Span]:
            found = np.frombuffer(run.push(_integers(scores, scores_as), last), np.int64)
            return [
                Span(seconds(start), seconds(end), labels[label])
                for start, end, label in found.reshape(-1, 3).tolist()
            ]

        return push


class ChipScoring:
    """A scorer's C on one signal: frames to float32 scores, which are NaN where it gives none."""

    def __init__(self, run: _parts.Run, frames_as: Columns, scores_as: Columns) -> None:
        self._run, self._frames_as, self._scores_as = run, frames_as, scores_as

    @property
    def status(self) -> int:
        """0, or the number of one of the scorer's `Piece.statuses`, from 1."""
        return self._run.status

    def __call__(self, frames: Array, last: bool = False) -> Array:
        scores = self._run.push(_integers(frames, self._frames_as), last)
        return _rows(scores, self._scores_as).astype(np.float32)


class ChipAnomalyScoring(ChipScoring):
    """It goes a window at a time, to gather each one's `anomaly` score from the C."""

    def __init__(
        self, run: _parts.Run, frames_as: Columns, scores_as: Columns, window: int
    ) -> None:
        super().__init__(run, frames_as, scores_as)
        self._window, self.anomaly = window, array("f")

    def __call__(self, frames: Array, last: bool = False) -> Array:
        starts = range(0, len(frames), self._window)
        scores = [self._window_or_less(frames[i : i + self._window], False) for i in starts]
        return np.concatenate([*scores, self._window_or_less(frames[:0], last)])

    def _window_or_less(self, frames: Array, last: bool) -> Array:
        scores = super().__call__(frames, last)
        if len(scores):
            self.anomaly.append(math.nan if np.isnan(scores[0, 0]) else self._run.anomaly / ONE)
        return scores


def _rows(recorded: bytes, columns: Columns) -> Array:
    """The recorder's rows as Python's. Where the C passed on no row, they are NaN."""
    integers = np.frombuffer(recorded, np.int32).reshape(-1, columns.count)
    rows = columns.to_python(integers)
    rows[integers[:, 0] == _parts.ABSENT] = np.nan
    return rows


def _integers(rows: Array, columns: Columns) -> Array:
    """The inverse of `_rows`."""
    absent = ~np.isfinite(rows[:, 0])
    if absent.any():
        rows = np.where(absent[:, None], 0, rows)
    integers = columns.to_integers(rows)
    integers[absent, 0] = _parts.ABSENT
    return integers
