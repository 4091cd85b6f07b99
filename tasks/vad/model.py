"""A trained detector: from samples to a probability per frame, and on to events."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import Layer, NnliteError, Sigmoid, dsp
from nnlite.arrays import Array
from nnlite.errors import check_int

from ..files.labels import Span
from ..files.samples import BLOCK, Mixer, Resampler, check_rate
from ..files.sources import Signal, Source
from ..model import TaskModel
from .segmenter import Frames, Segmenter, Segmenting

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# A bidirectional network takes a long recording in windows of this many steps, each with this
# much context on either side, so that memory stays bounded.
WINDOW, CONTEXT = 1500, 150
# It also hears everything twice, at these factors of power, and its two logits are averaged.
GAINS = np.array([1, 0.01], np.float32)[:, None, None]
SIGMOID = Sigmoid()


class Model(TaskModel):
    """An endpoint detector. Its settings:

    rate: Hz; other audio is resampled. preset: a `dsp.Preset`. label: what events are called.
    floor: `dsp.FloorRates`; the network then takes `dsp.NoiseFloor` of the mel powers, averaged
        over `step` frames. With None it takes MFCCs.
    step: frames per network step; the network gives a logit for each.
    delay: how many frames later a frame's logit comes. segmenter: a `Segmenting`.
    """

    task = "vad"

    def __init__(
        self, net: Layer, settings: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
    ) -> None:
        super().__init__(net, settings, arrays)
        self.rate, self.label = check_rate("vad", settings["rate"]), str(settings["label"])
        self.preset = dsp.Preset(**settings["preset"])
        self.floor = dsp.FloorRates(**settings["floor"]) if settings["floor"] else None
        self.step = check_int("vad", "step", settings["step"], 1, 100)
        self.delay = check_int("vad", "delay", settings["delay"], 0, 1000)
        self.segmenter = Segmenting(**settings["segmenter"])
        self.causal = not any(getattr(layer, "bidirectional", False) for _, layer in net.walk())
        length, hop = self.preset.samples(self.rate)
        self.hop, self._centre = hop / self.rate, length / 2 / self.rate  # seconds

    def with_segmenter(self, **options: float) -> Model:
        """The same model with other values for on, off, min_event, min_gap or pad."""
        if "on" in options:  # keep the hysteresis in proportion
            options.setdefault("off", options["on"] * (self.segmenter.off / self.segmenter.on))
        segmenter = dataclasses.asdict(dataclasses.replace(self.segmenter, **options))
        return Model(self.net, self.settings | {"segmenter": segmenter})

    def front_end(self) -> dsp.MelStream:
        """A stream from samples at the model's rate to mel powers or MFCCs, a row per frame."""
        return (dsp.MelStream if self.floor else dsp.MFCCStream)(self.rate, preset=self.preset)

    def times(self, frames: ArrayLike) -> Array:
        """The centres, in seconds, of the frames with these numbers."""
        return np.asarray(frames) * self.hop + self._centre

    def frames(self, spans: Array) -> Array:
        """Spans (count, 2) in seconds as ranges of the frames whose centres they hold."""
        return np.ceil((spans - self._centre) / self.hop - 1e-6).clip(0).astype(np.intp)

    def scores(self, samples: ArrayLike, rate: float) -> tuple[Array, Array]:
        """Frame centres in seconds and the probability of an event at each, both (frames,).

        `samples` is (samples,) or (samples, channels) at `rate` Hz: floats within ±1, or PCM.
        """
        p = np.concatenate(list(self.score_blocks(Signal(samples, rate))))
        return self.times(np.arange(len(p))), p

    def score_blocks(self, source: Source) -> Iterator[Array]:
        """The probabilities of a source's frames, a block at a time."""
        front, scorer = self.front_end(), Scorer(self)
        for block in source.blocks(self.rate):
            yield scorer.push(front.push(block))
        yield scorer.push(front.flush(), True)

    def detect(self, samples: ArrayLike, rate: float) -> list[Span]:
        """The events, each (start, end, label) in seconds. Arguments are as for `scores`."""
        stream, x = EventStream(self, rate), Mixer("vad").push(samples)
        *blocks, last = [x[start : start + BLOCK] for start in range(0, len(x) or 1, BLOCK)]
        events = [event for block in blocks for event in stream._advance(block, False)]
        return events + stream._advance(last, True)

    def events(self, source: Source) -> Iterator[Span]:
        """A source's events, each as soon as it has ended."""
        stream = EventStream(self, self.rate)
        for block in source.blocks(self.rate):
            yield from stream.push(block)
        yield from stream.flush()

    def stream(self, rate: float) -> EventStream:
        """Open a stream of samples at `rate` Hz; it gives the events that `detect` would."""
        if not self.causal:
            raise NnliteError(
                "a bidirectional model looks far ahead, so it cannot follow a stream; "
                "give it a file, or train without --bidirectional"
            )
        return EventStream(self, rate)


class Scorer:
    """The front end's rows to probabilities, in any chunking."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._floor = dsp.NoiseFloor(model.floor) if model.floor else None
        self._stream = model.net.stream() if model.causal else None
        self._rows: Array | None = None  # the last row, then those that do not yet fill a step
        self._steps: Array | None = None  # context, then the steps that wait for a window
        self._context = self._seen = 0
        self._next = -model.delay  # the frame that the next logit is about

    def push(self, rows: Array, last: bool = False) -> Array:
        """The probabilities (frames,) that the next rows (frames, columns) settle."""
        step, self._seen = self._model.step, self._seen + len(rows)
        if not self._seen:
            return np.empty(0, np.float32)
        rows = np.concatenate([rows[:1] if self._rows is None else self._rows, rows])
        if last:  # the last frame stands in for the future that the delay waits for
            rows = np.concatenate([rows, rows[-1:].repeat(self._model.delay + step - 1, 0)])
        used = (len(rows) - 1) // step * step
        x, self._rows = step_means(rows[1 : used + 1], step), rows[used:]
        if self._floor:
            x = self._floor.push(x if self._stream else GAINS * x)
        logits = (self._stream.push(x) if self._stream else self._windows(x, last)).ravel()
        first, self._next = self._next, self._next + len(logits)
        return SIGMOID(logits[max(0, -first) : self._seen - first])

    def _windows(self, x: Array, last: bool) -> Array:
        steps = x if self._steps is None else np.concatenate([self._steps, x], axis=1)
        logits = [np.empty((0, self._model.step), np.float32)]
        while steps.shape[1] - self._context > (0 if last else WINDOW + CONTEXT):
            end = self._context + WINDOW
            both = self._model.net(steps[:, : end + CONTEXT])
            logits.append(both[:, self._context : end].mean(axis=0))
            steps, self._context = steps[:, end - CONTEXT :], CONTEXT
        self._steps = steps
        return np.concatenate(logits)


def step_means(rows: Array, step: int) -> Array:
    """The mean of each `step` consecutive rows."""
    return sum((rows[i::step] for i in range(1, step)), rows[::step]) / np.float32(step)


class EventStream:
    """Samples in, events out. Streams share no state."""

    def __init__(self, model: Model, rate: float) -> None:
        self._model, self._rate, self._seen = model, rate, 0
        self._resampler = Resampler(rate, model.rate)
        self._front, self._scorer = model.front_end(), Scorer(model)
        self._segmenter = Segmenter(model.segmenter, model.hop)

    def push(self, samples: ArrayLike) -> list[Span]:
        """The events that have ended by the end of these samples, in seconds from the start."""
        return self._advance(Mixer("vad").push(samples), False)

    def flush(self) -> list[Span]:
        """End the signal, closing an event that lasts to the end. The stream starts anew."""
        events = self._advance(np.empty(0, np.float32), True)
        EventStream.__init__(self, self._model, self._rate)
        return events

    def _advance(self, x: Array, last: bool) -> list[Span]:
        self._seen += len(x)
        x = self._resampler.push(x, last)
        p = self._scorer.push(self._front.flush(x) if last else self._front.push(x), last)
        return [self._span(event) for event in self._segmenter.push(p, last)]

    def _span(self, event: Frames) -> Span:
        start, end = self._model.times([event[0] - 0.5, event[1] - 0.5]).tolist()
        end = min(end, self._seen / self._rate)
        return Span(round(start, 6) if event[0] else 0.0, round(end, 6), self._model.label)
