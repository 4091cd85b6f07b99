"""From captures to occupied intervals."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from ..parallel import each_file
from .channel import Channel
from .data import Capture, Source, sources
from .model import Model
from .overview import Overview
from .watch import Watch

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.figure import Figure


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
        self.capture, self.pf = capture, model.pf if pf is None else pf
        if (band or model.channel) and model.rate and capture.rate not in (None, model.rate):
            raise NnliteError(
                f"{capture.name}: its rate is {capture.rate:.0f} Hz, and the model knows channels "
                f"at {model.rate:.0f} Hz; train again for this rate"
            )
        if band:
            channel = Channel.of(band, capture.known_rate(), capture.centre)
            model = model.for_channel(channel, pf)
        self.model, self.threshold = model, model.threshold(pf)
        self.overview = Overview() if plot else None
        self.found: list[tuple[int, int]] = []
        self.count = self.occupied = 0

    def _verdicts(self, watch: Watch) -> Iterator[tuple[Array, int]]:
        """Which of the next decisions are occupied, and how many samples they stand for.

        Samples after the last whole decision are judged together with those just before them.
        """
        size, last = self.model.samples, np.zeros(0, np.complex64)
        for block in self.capture.blocks(size):
            z = block if len(block) % size == 0 else np.concatenate([last, block])
            if len(z) < size:
                continue
            measured = self.model.measure(block)
            if len(block) % size:
                measured = np.concatenate([measured, self.model.measure(z[-size:])])
            scores, last = self.model.judge(measured), z[-size:]
            watch.push(measured, scores > self.threshold)
            if self.overview:
                self.overview.push(block, scores)
            yield scores > self.threshold, len(block)

    def spans(self) -> Iterator[tuple[int, int]]:
        """Each occupied (first, end) sample, as soon as it has ended and the noise is checked."""
        watch, live = Watch(self.model, self.capture, self.pf), self.capture.live
        edges: list[int] = []  # starts and ends in turn, not yet given out
        for occupied, length in self._verdicts(watch):
            changes = np.flatnonzero(np.diff(occupied, prepend=len(edges) % 2))
            edges += (self.count + changes * self.model.samples).tolist()
            self.count += length
            if watch.room <= 0 or (live and len(edges) > 1):
                watch.check()
                yield from self._give(edges)
        watch.check(last=True)
        edges += [self.count] * (len(edges) % 2)
        yield from self._give(edges)

    def _give(self, edges: list[int]) -> list[tuple[int, int]]:
        spans = list(zip(edges[::2], edges[1::2], strict=False))
        del edges[: 2 * len(spans)]
        self.found += spans
        self.occupied += sum(end - first for first, end in spans)
        return spans

    @property
    def duty_cycle(self) -> float:
        """The occupied share of the samples read."""
        return self.occupied / max(self.count, 1)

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
        """The intervals over a spectrogram, and the scores. The scan needs `plot=True`."""
        from .figures import scans

        return scans([self])

    def __repr__(self) -> str:
        count = len(self.found)
        length = (
            f"{self.seconds(self.count):.6g} s" if self.capture.rate else f"{self.count} samples"
        )
        return (
            f"{self.capture.name}: {count} occupied interval{'s' * (count != 1)} in {length}; "
            f"duty cycle {self.duty_cycle:.2%} at Pf {self.pf:g}"
        )


def _scan(
    model: Model, format: str | None, rate: float | None, options: dict[str, Any], source: Any
) -> Scan:
    scan = Scan(model, Capture(source, format, rate), **options)
    scan.seconds(0)  # an unknown rate is refused before the work
    for _ in scan.spans():
        pass
    return scan


def predict(
    model: Model,
    inputs: Source | Iterable[Source],
    *,
    pf: float | None = None,
    band: tuple[float, float] | None = None,
    format: str | None = None,
    rate: float | None = None,
    plot: bool = False,
    executor: Executor | None = None,
    failures: list[NnliteError] | None = None,
) -> list[Scan]:
    """A finished `Scan`, with `intervals` in seconds and `duty_cycle`, for each capture in turn.

    inputs: files, folders or complex arrays (samples,). format, rate: as for `Capture`.
    pf: in place of the model's own. band: (low, high) in Hz, to sense one channel.
    plot: keep what `Scan.plot` needs. failures: a list that takes the errors of single files.
    A capture whose noise is not the model's is refused, with a request for calibration.
    """
    model.threshold(pf)
    work = partial(_scan, model, format, rate, {"pf": pf, "band": band, "plot": plot})
    items: list[Any] = sources(inputs)
    return [scan for _, scan in each_file(work, items, failures, executor)]
