"""One pass of a model over a capture."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from ..files.iq import Capture
from ..progress import counted
from .diagnosis import Diagnosis
from .model import Model
from .overview import Overview

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BATCH = 8192  #: decisions of a file that are scored at a time


class Scan:
    """One pass of a model over a capture. `spans()` runs it, in bounded memory.

    Afterwards `found` holds the occupied (first, end) samples, `count` how many samples were
    read, and `duty_cycle` the occupied share of them. `band` is (low, high) in Hz.
    """

    def __init__(
        self,
        model: Model,
        capture: Capture,
        pf: float | None = None,
        band: tuple[float, float] | None = None,
        plot: bool = False,
    ) -> None:
        self.capture, self.model = capture, model.with_pf(pf).for_capture(capture, band)
        self.pf, self.threshold = self.model.pf, self.model.threshold()
        self.overview = Overview() if plot else None
        self.found: list[tuple[int, int]] = []
        self.count = 0
        self.silent = 0  #: decisions of nothing but constant samples

    def _frames(self) -> Iterator[tuple[Array, bool]]:
        """Batches of whole decisions' frames, each with whether it is the last.

        Samples after the last whole decision are judged together with those just before them.
        A chip, and so a model in integers, gives them the verdict of that last decision.
        """
        front, size = self.model.pipeline.front, self.model.samples
        batch = size if self.capture.live else BATCH * size
        push = front.open()
        parts = [np.empty((0, front.columns), np.float32)]
        previous, given = np.empty(0, np.complex64), 0
        for block in self.capture.blocks(size):
            self.count += len(block)
            if self.overview:
                self.overview.add_samples(block)
            parts.append(push(block[: len(block) // size * size], False))
            if len(block) % size and self.count > size and not self.model.int8:
                parts.append(push(np.concatenate([previous, block])[-size:], False))
            previous = block[-size:]
            if self.count - given >= batch:
                yield np.concatenate(parts), False
                parts, given = parts[:1], self.count
        yield np.concatenate(parts), True

    def spans(self) -> Iterator[tuple[int, int]]:
        """Each occupied (first, end) sample, as soon as it has ended."""
        model, diagnosis = self.model, Diagnosis(self.model, self.capture)
        score = model.open_scorer()
        decode = model.pipeline.decoder.open(model.timing, model.classes)
        for frames, last in self._frames():
            scores = score(frames, last)
            diagnosis.push(frames, scores[:, 0], last)
            self.silent = diagnosis.silent
            if self.overview:
                self.overview.scores.push(scores[:, 0])
            for span in decode(scores, last):
                self.found.append((round(span.start), round(min(span.end, self.count))))
                yield self.found[-1]

    @property
    def duty_cycle(self) -> float:
        """The occupied share of the samples read."""
        return sum(end - first for first, end in self.found) / max(self.count, 1)

    def seconds(self, sample: int) -> float:
        """The time of a sample."""
        return sample / self.capture.known_rate()

    def record(self, span: tuple[int, int]) -> dict[str, Any]:
        """An interval as file, start and end in seconds, and label."""
        start, end = map(self.seconds, span)
        return {"file": self.capture.name, "start": start, "end": end, "label": "occupied"}

    @property
    def intervals(self) -> list[tuple[float, float]]:
        """The occupied (start, end) in seconds."""
        return [(self.seconds(first), self.seconds(end)) for first, end in self.found]

    def plot(self) -> Figure:
        """The intervals over a spectrogram, and the scores."""
        from .figures import scans

        return scans([self])

    def again_with_overview(self) -> Overview:
        """What the plot needs, from a second pass over the capture."""
        if self.capture.count is None:
            raise NnliteError(f"{self.capture.name}: to draw a stream, predict with `plot=True`")
        again = Scan(self.model, self.capture)
        again.overview = self.overview = Overview()
        list(again.spans())
        return self.overview

    def __repr__(self) -> str:
        length = f"{self.count} samples"
        if self.capture.rate:
            length = f"{self.seconds(self.count):.6g} s"
        text = (
            f"{self.capture.name}: {counted(len(self.found), 'occupied interval')} in {length}; "
            f"duty cycle {self.duty_cycle:.2%} at Pf {self.pf:g}"
        )
        if self.silent:
            text += f"; no signal for {self.silent * self.model.samples / self.count:.2%} of it"
        return text
