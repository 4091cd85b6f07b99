"""A signal model: a network in its pipeline, for arrays, for files and for live streams."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from nnlite import Layer, NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_bool

from ..files.labels import Span
from ..files.signals import Reader
from ..files.sources import Source
from ..model import TaskModel
from .parts import Pipeline, Push

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

TRIAL_STEPS = 4


class SignalModel(TaskModel):
    """Its settings hold `classes`, and the `pipeline` as `Pipeline.settings` gives it."""

    int8 = False  #: whether it computes as its integer export does; see `quantized`

    def __init__(
        self, net: Layer, settings: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
    ) -> None:
        super().__init__(net, settings, arrays)
        self.classes = [str(name) for name in settings["classes"]]
        self.pipeline = Pipeline.from_settings(settings["pipeline"])
        #: The sample rate in Hz. A signal at another rate is resampled.
        self.rate = self.pipeline.front.rate
        self.timing = self.pipeline.timing
        self._check_network()

    def _check_network(self) -> None:
        pipeline = self.pipeline
        frames = np.ones((1, TRIAL_STEPS * pipeline.stride, pipeline.front.columns), np.float32)
        outputs = self.net(pipeline.network_input(frames)).shape[-1]
        if outputs != pipeline.scorer.outputs(pipeline, len(self.classes)):
            raise NnliteError("its network does not give one score for each class; retrain it")

    def describe(self) -> dict[str, Any]:
        """What `nnlite info` shows."""
        parts = self.pipeline.front, *self.pipeline.inputs, self.pipeline.scorer
        stages = [type(part).__name__ for part in (*parts, self.pipeline.decoder)]
        return super().describe() | {"rate": self.rate, "stages": stages}

    def with_settings(self, **settings: Any) -> Self:
        """The same network with some other settings."""
        return type(self)(self.net, self.settings | settings, self.arrays).quantized(self.int8)

    def with_parts(self, **parts: Any) -> Self:
        """The same network with another `front`, `inputs`, `scorer` or `decoder`."""
        return self.with_settings(pipeline=dataclasses.replace(self.pipeline, **parts).settings())

    def quantized(self, int8: bool = True) -> Self:
        """The model that gives, bit for bit, the answers of `export(model, int8=True)` on a chip.

        It runs that same C, on samples rounded to 16 bits. Without `int8`, this is the model as
        it is, so a function can hand its own argument on.
        """
        check_bool(self.task, "int8", int8)
        if self.int8 or not int8:
            return self
        from .lowering import in_integers  # few commands need it

        model = in_integers(self)
        model.int8 = True
        return model

    def reader(
        self, channel: int | None = None, rate: float | None = None, encoding: str | None = None
    ) -> Reader:
        """What finds and opens the kind of files that this model takes."""
        return Reader(self.pipeline.front.reads_sensors, channel, rate, self.rate, encoding)

    def open_scorer(self) -> Push:
        """Begin a signal, from frames to probabilities (rows, classes)."""
        return self.pipeline.scorer.open(self.pipeline, self.net, len(self.classes))

    def score_blocks(self, source: Source) -> Iterator[Array]:
        """A source's probabilities (rows, classes), a block at a time."""
        self.check_source(source)
        push = self.open_scorer()
        for frames, last in self.pipeline.front.blocks(source):
            yield push(frames, last)

    def class_scores(self, samples: ArrayLike, rate: float) -> tuple[Array, Array]:
        """The centre of each frame or window in seconds (rows,), and its probabilities
        (rows, classes).

        `samples` is (samples,) or (samples, channels) at `rate` Hz: floats within ±1, or PCM.
        A sensor model takes its channels in their own units and in order, with NaN in a gap.
        """
        scores = np.concatenate(list(self.score_blocks(self.pipeline.front.signal(samples, rate))))
        return self.timing.centres(np.arange(len(scores))), scores

    def spans(self, source: Source, stream: SpanStream | None = None) -> Iterator[Span]:
        """A source's spans, each as soon as it has ended, in bounded memory.

        Give a new `stream` at the model's rate to look at its scorer afterwards.
        """
        self.check_source(source)
        stream = stream or SpanStream(self, self.rate)
        for frames, last in self.pipeline.front.blocks(source):
            yield from stream.decode(frames, source.seconds if last else None)

    def spans_in(self, samples: ArrayLike, rate: float) -> list[Span]:
        """The spans of samples in memory; the arguments are as for `class_scores`."""
        return list(self.spans(self.pipeline.front.signal(samples, rate)))

    def stream(self, rate: float) -> SpanStream:
        """Open a stream of samples at `rate` Hz. It gives the spans of the whole signal."""
        self.check_causal()
        return SpanStream(self, rate)

    def check_causal(self) -> None:
        """Refuse to follow a live signal with a model that cannot."""
        if not self.pipeline.scorer.causal:
            raise NnliteError(
                "a bidirectional model looks far ahead, so it cannot follow a stream; "
                "give it a file, or train without `bidirectional=True`"
            )

    def check_source(self, source: Source) -> None:
        """Refuse a source that the model cannot judge. By default it judges any."""


class SpanStream:
    """Samples in, spans out, in any chunking. Streams share no state."""

    def __init__(self, model: SignalModel, rate: float) -> None:
        self._model, self._rate = model, rate
        self._begin()

    def _begin(self) -> None:
        model = self._model
        self._samples = 0
        self._front = model.pipeline.front.open_at(self._rate)
        self.scorer = model.open_scorer()
        self._decoder = model.pipeline.decoder.open(model.timing, model.classes)

    def push(self, samples: ArrayLike) -> list[Span]:
        """The spans that have ended by the end of these samples, in seconds from the start."""
        return self.decode(self._frames(samples, False))

    def flush(self, samples: ArrayLike = ()) -> list[Span]:
        """End the signal, after any last samples, closing an open span. The stream starts anew."""
        spans = self.decode(self._frames(samples, True), self._samples / self._rate)
        self._begin()
        return spans

    def _frames(self, samples: ArrayLike, last: bool) -> Array:
        frames = self._front(samples, last)
        self._samples += np.shape(samples)[0]
        return frames

    def decode(self, frames: Array, seconds: float | None = None) -> list[Span]:
        """The spans that end with these frames. With the last frames, give the signal's length."""
        last = seconds is not None
        spans = self._decoder(self.scorer(frames, last), last)
        if seconds is None:
            return spans
        end = round(seconds, 6)
        return [span._replace(end=min(span.end, end)) for span in spans if span.start < end]
