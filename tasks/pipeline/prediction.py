"""Applying a signal model to many files or to a live input, with times by the clock."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from nnlite import NnliteError

from ..files.clock import Clock, stamp
from ..files.finding import Inputs, as_paths
from ..files.labels import Span
from ..files.signals import Reader
from ..files.sources import LiveInput, Source, is_source
from ..parallel import each_file
from ..report import Predictions
from .model import SignalModel, SpanStream

if TYPE_CHECKING:
    from concurrent.futures import Executor

STANDARD_INPUT = Path("-")


def is_standard_input(inputs: Sequence[object]) -> bool:
    """Whether the inputs are "-", which must then be the only one."""
    if STANDARD_INPUT not in (item for item in inputs if isinstance(item, Path)):
        return False
    if len(inputs) > 1:
        raise NnliteError("-: standard input cannot be read together with files; give it alone")
    return True


@dataclass
class Detection:
    """What a model found in one source."""

    source: Source
    spans: list[Span] = field(default_factory=list)
    seconds: float = 0.0  #: the source's length
    skipped: float = 0.0  #: the seconds in which a `Gate` answered in place of the network
    anomaly: Sequence[float] = ()  #: each window's anomaly score, if the model gives one
    began: datetime | None = None  #: by the clock, if that is known

    @classmethod
    def of(cls, model: SignalModel, source: Source) -> Detection:
        """Run the model over the whole source."""
        detection = cls(source)
        list(detection.run(model))
        return detection

    def run(self, model: SignalModel) -> Iterator[Span]:
        """Fill it in, giving each span as it ends."""
        stream = SpanStream(model, model.rate)
        for span in model.spans(self.source, stream):
            self.spans.append(span)
            yield span
        self.seconds = round(self.source.seconds, 6)
        skipped_windows = getattr(stream.scorer, "skipped", 0)
        self.skipped = min(skipped_windows * model.timing.period, self.seconds)
        self.anomaly = getattr(stream.scorer, "anomaly", ())

    def time(self, seconds: float) -> dict[str, str]:
        """A record's `time`, for a moment in this source; nothing if the clock is not known."""
        return {"time": stamp(self.began, seconds)} if self.began else {}


def _detect(model: SignalModel, reader: Reader, path: Path) -> Detection:
    return Detection.of(model, reader.open(path))


class SpanPredictions(Predictions):
    """A signal model's spans in its inputs, a `Detection` for each.

    inputs: recordings or logs, folders of them, a `Signal`, or "-" for raw PCM on standard input.
    start, per, timezone: see `Clock`. channel: use only this one, counted from 1.
    rate, format, channels: of standard input; by default the model's rate, "s16" and 1.
    rate, encoding: of sensor logs; the rate is for those without a time column.
    failures: a list that takes the error of each unreadable file, so that the others go on.
    executor: any `concurrent.futures.Executor`, to run the files; by default, local threads.
    """

    def __init__(
        self,
        model: SignalModel,
        inputs: Inputs | Source,
        *,
        start: str | datetime | None = None,
        per: str | None = None,
        timezone: str | None = None,
        channel: int | None = None,
        rate: float | None = None,
        format: str = "s16",
        channels: int = 1,
        encoding: str | None = None,
        failures: list[NnliteError] | None = None,
        executor: Executor | None = None,
    ) -> None:
        self.model = model
        reader = model.reader(channel, rate, encoding)
        self.detections: list[Detection] = []
        self._arriving: Iterator[tuple[Detection, Span]] = iter(())
        paths = [inputs.path] if is_source(inputs) else as_paths(inputs)
        self.live = is_standard_input(paths)
        if self.live and reader.sensors:
            raise NnliteError(
                "a sensor model reads logs, not standard input; to follow live rows, push them "
                "into `model.stream(rate)` in Python"
            )
        if not (self.live or is_source(inputs)):
            paths = reader.find(paths)
        self.clock = Clock(paths, start, per, timezone)
        if self.live:
            model.check_causal()
            self._arriving = self._follow(LiveInput(rate, format, channels, channel))
        elif is_source(inputs):
            list(self._follow(inputs))
        else:
            detect = partial(_detect, model, reader)
            for path, detection in each_file(detect, self.clock.order, failures, executor):
                detection.began = self.clock.start_of(path)
                self.detections.append(detection)
                self.clock.add(path, detection.seconds, detection.spans)

    def _follow(self, source: Source) -> Iterator[tuple[Detection, Span]]:
        detection = Detection(source, began=self.clock.start_of(source.path))
        self.detections.append(detection)
        for span in detection.run(self.model):
            yield detection, span
        self.clock.add(source.path, detection.seconds, detection.spans)

    def spans(self) -> Iterator[tuple[Detection, Span]]:
        """Every span in order, with its source's detection. A live input's come as they end."""
        yield from [(each, span) for each in self.detections for span in each.spans]
        yield from self._arriving

    def wait(self) -> None:
        """Read a live input to its end."""
        for _ in self._arriving:
            pass
