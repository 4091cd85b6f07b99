"""The front end for sensor channels."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from nnlite import NnliteError, Standardize, dsp
from nnlite.arrays import Array
from nnlite.dsp.sensors import MAX_CHANNELS
from nnlite.errors import check_int, check_real

from ..files.regrid import Regridder, is_incomplete
from ..files.sensors import (
    SensorSignal,
    SensorSource,
    check_fast_enough,
    check_sensor_rate,
    common_channels,
    sensor_rows,
)
from .parts import FrontEnd, Push

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from ..files.sources import Source

FRAME_SAMPLES = (8, 256)  # the fewest and the most
HOPS_PER_FRAME = 4
#: Features are scaled as if they varied by at least this much. A sensor that never tilted in
#: training would otherwise make a slight tilt look enormous.
LEAST_SPREAD = 0.25


@dataclass(frozen=True)
class SensorBands(FrontEnd):
    """`dsp.sensor_features` of the named `channels`, each less its offset and over its scale.

    It takes samples (samples, channels). A frame that reaches into a gap, whose samples are NaN,
    is all NaN. A signal of less than a frame, but at least a hop, is repeated to fill one.
    """

    rate: float
    channels: tuple[str, ...]
    offsets: tuple[float, ...]
    scales: tuple[float, ...]
    frame_samples: int
    hop_samples: int

    reads_sensors: ClassVar[bool] = True

    def __post_init__(self) -> None:
        owner = "the front end"
        check_sensor_rate(owner, self.rate)
        check_int(owner, "the number of channels", len(self.channels), 1, MAX_CHANNELS)
        check_int(owner, "frame_samples", self.frame_samples, *FRAME_SAMPLES)
        check_int(owner, "hop_samples", self.hop_samples, 1, self.frame_samples)
        for _, offset, scale in zip(self.channels, self.offsets, self.scales, strict=True):
            check_real(owner, "each offset", offset, -math.inf)
            check_real(owner, "each scale", scale, ends="(]")

    @classmethod
    def fit(cls, logs: Sequence[SensorSource], rate: float | None, seconds: float) -> SensorBands:
        """The front end for these logs, with frames of about `seconds`, where the rate allows.

        The offsets and scales are the channels' means and standard deviations. The rate in Hz is
        by default the lowest among the logs.
        """
        channels = common_channels(logs)
        rate = rate or float(f"{min(log.rate for log in logs):.3g}")
        offsets, scales = _mean_and_spread(logs, channels, rate)
        return cls(rate, channels, offsets, scales, *_frame_and_hop(seconds * rate))

    def with_frames(self, seconds: float) -> SensorBands:
        """The same front end with frames of about `seconds`, where the rate allows."""
        length, hop = _frame_and_hop(seconds * self.rate)
        return dataclasses.replace(self, frame_samples=length, hop_samples=hop)

    @property
    def length(self) -> int:
        return self.frame_samples

    @property
    def hop(self) -> int:
        return self.hop_samples

    @property
    def columns(self) -> int:
        return self.apply(np.empty((0, len(self.channels)), np.float32)).shape[1]

    def has_signal(self, frames: Array) -> Array:
        return ~np.isnan(frames[..., 0])

    def standardizer(self, frames: Array) -> Standardize:
        """A network's first layer, fitted to frames (frames, columns) of the training data."""
        layer = Standardize(self.columns).fit(frames)
        np.maximum(frames.std(axis=0), LEAST_SPREAD, out=layer.std)
        return layer

    def signal(self, samples: ArrayLike, rate: float) -> Source:
        return SensorSignal(samples, rate, channels=self.channels)

    def open_at(self, rate: float) -> Callable[[ArrayLike, bool], Array]:
        count, push, seen = len(self.channels), self.open(), 0
        check_fast_enough("samples", check_sensor_rate("samples", rate), self.rate)
        regridder = Regridder("samples", rate, self.rate, count)

        def push_rows(samples: ArrayLike, last: bool) -> Array:
            nonlocal seen
            rows = sensor_rows("samples", samples, count)
            blocks = [rows[:0], *regridder.push((seen + np.arange(len(rows))) / rate, rows)]
            seen += len(rows)
            if last:
                blocks += regridder.flush(seen / rate)
            return push(np.concatenate(blocks), last)

        return push_rows

    def blocks(self, source: Source) -> Iterator[tuple[Array, bool]]:
        if not isinstance(source, SensorSource):
            raise NnliteError(
                f"{source.path}: this is sound, and the model reads the sensor channels "
                f"{', '.join(self.channels)}; give it a log of those"
            )
        push = self.open()
        for samples in source.blocks(self.rate, self.channels):
            yield push(samples, False), False
        yield push(np.empty((0, len(self.channels)), np.float32), True), True

    def open(self) -> Push:
        offsets, scales = np.array([self.offsets, self.scales], np.float32)
        held = np.empty((0, len(self.channels)), np.float32)  # from the first frame without a row
        seen = 0

        def push(samples: Array, last: bool) -> Array:
            nonlocal held, seen
            held = np.concatenate([held, (samples - offsets) / scales])
            seen += len(samples)
            if last and self.hop <= seen < self.length:
                held = held[np.arange(self.length) % seen]
            in_gap = is_incomplete(held)[:, None]
            rows = dsp.sensor_features(np.where(in_gap, 0, held), self.length, self.hop)
            gaps_before = np.append(0, np.cumsum(in_gap))
            starts = np.arange(len(rows)) * self.hop
            rows[gaps_before[starts + self.length] > gaps_before[starts]] = np.nan
            held = held[len(rows) * self.hop :]
            return rows

        return push


def logs_among(sources: Sequence[Source]) -> list[SensorSource]:
    """The sources if they are sensor logs, and none if they are sound. A mixture is refused."""
    logs = [source for source in sources if isinstance(source, SensorSource)]
    if 0 < len(logs) < len(sources):
        raise NnliteError("the data hold both sound and sensor logs; train on one kind")
    return logs


def _frame_and_hop(samples: float) -> tuple[int, int]:
    """In samples. A frame is the power of two that is nearest to `samples`."""
    length = int(np.clip(2 ** round(math.log2(samples)), *FRAME_SAMPLES))
    return length, length // HOPS_PER_FRAME


def _mean_and_spread(
    logs: Sequence[SensorSource], channels: Sequence[str], rate: float
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Each channel's mean and standard deviation over all the logs; 1 if it is constant."""
    counts, means, variances = [], [], []
    for log in logs:
        for block in log.blocks(rate, channels):
            samples = block[~np.isnan(block[:, 0])].astype(np.float64)
            if len(samples):
                counts.append(len(samples))
                means.append(samples.mean(axis=0))
                variances.append(samples.var(axis=0))
    mean = np.average(means, axis=0, weights=counts)
    spread = np.sqrt(np.average(variances + (means - mean) ** 2, axis=0, weights=counts))
    spread[spread <= 1e-7 * np.abs(mean)] = 1
    return tuple(mean.tolist()), tuple(spread.tolist())
