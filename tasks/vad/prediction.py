"""The events in recordings or in a live input."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from nnlite import NnliteError
from nnlite.files import PathLike

from .. import progress
from ..files.audio import Recording
from ..files.clips import cut_clips
from ..files.finding import Inputs
from ..files.labels import audacity_line
from ..files.outputs import check_output
from ..files.sources import Signal
from ..files.text import one_line
from ..pipeline.prediction import SpanPredictions
from ..report import Row
from .model import Model, with_segmenter_options

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Found(SpanPredictions):
    """A record for each event: file, start and end in seconds, label, and with `start` its time.

    With `per`, a record for each hour or day: period, events, event_seconds, recorded_seconds,
    and if the model has several classes, CLASS_events for each.
    """

    model: Model

    def __init__(self, model: Model, inputs: Inputs | Signal, **options: Any) -> None:
        super().__init__(model, inputs, **options)
        self.columns = ["file", "start", "end", "label"]
        if self.clock.per:
            self.columns = ["period", "events", "event_seconds", "recorded_seconds"]
            self.columns += self._class_counts(Counter())
        elif options.get("start"):
            self.columns.append("time")

    def records(self) -> Iterator[Row]:
        """Each event, or with `per` each period."""
        return self._periods() if self.clock.per else self._events()

    def _events(self) -> Iterator[Row]:
        for detection, event in self.spans():
            time = detection.time(event.start) if "time" in self.columns else {}
            yield {"file": str(detection.source.path), **event._asdict(), **time}

    def _periods(self) -> Iterator[Row]:
        self.wait()
        for period in self.clock.periods():
            yield {
                "period": period.name,
                "events": period.events.total(),
                "event_seconds": round(sum(period.seconds.values(), 0.0), 3),
                "recorded_seconds": round(period.recorded, 3),
                **self._class_counts(period.events),
            }

    def _class_counts(self, events: Counter[str]) -> dict[str, int]:
        classes = self.model.classes
        return {f"{name}_events": events[name] for name in classes if len(classes) > 1}

    def lines(self) -> Iterator[str]:
        """Audacity's three columns; the file follows if there are several."""
        if self.clock.per:
            yield from super().lines()
            return
        for detection, event in self.spans():
            line = audacity_line(*event)
            if len(self.clock.order) > 1:
                line += f"\t{one_line(str(detection.source.path))}"
            yield line

    def plot(self) -> Figure:
        """The first recording's waveform, spectrogram, probability and events."""
        from .figures import detection

        if self.live:
            raise NnliteError("a plot needs a file; record to one first")
        return detection(self.model, self.detections[0].source, self.detections[0].spans)

    def cut_clips(self, folder: PathLike) -> None:
        """Write each event into `folder` as a WAV file; several classes get a folder each."""
        if self.live or not all(isinstance(each.source, Recording) for each in self.detections):
            raise NnliteError("`clips=` needs audio files; record to one first")
        for name, subfolder in _subfolders(self.model.classes).items():
            for detection in self.detections:
                stretches = [event[:2] for event in detection.spans if event.label == name]
                cut_clips(cast(Recording, detection.source), Path(folder, subfolder), stretches)


def _subfolders(classes: Sequence[str]) -> dict[str, str]:
    """A name for each class that any file system takes, and that differs in more than case."""
    if len(classes) == 1:
        return {classes[0]: ""}
    names: dict[str, str] = {}
    for label in classes:
        name = re.sub(r"[^\w +-]", "_", label)[:60].strip()
        while name.casefold() in ["", *map(str.casefold, names.values())]:
            name += "_"
        names[label] = name
    return names


def predict(
    model: Model,
    inputs: Inputs | Signal,
    *,
    clips: PathLike | None = None,
    int8: bool = False,
    **options: Any,
) -> Found:
    """The events in recordings, logs or folders, or with "-" in raw PCM on standard input.

    clips: a folder into which each event is cut as a WAV file, by class if there are several.
    int8: answer as the integer export will on a chip.
    options: those of `Model.with_segmenter`, and of `SpanPredictions`: start, per, timezone,
        channel, rate, format, channels, failures and executor.
    """
    model, options = with_segmenter_options(model, options)
    if clips:
        check_output(clips, "folder")
    found = Found(model.quantized(int8), inputs, **options)
    if clips:
        found.cut_clips(clips)
    if not found.live:
        progress.say(progress.counted(len(list(found.spans())), "event"))
    return found
