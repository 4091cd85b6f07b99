"""Sensor rows at uneven times to samples at an even rate, with NaN in the gaps."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

#: Rows that lie further apart than this many of their usual steps, and seconds, have a gap between.
GAP_STEPS, GAP_SECONDS = 5, 0.05
LONGEST_GAP = 10**8  # steps; 23 days at 50 Hz
BLOCK_ROWS = 1 << 14
#: A log up to this many times as fast as the rate wanted has too little to alias to need a filter.
UNFILTERED = 1.1
ON_TIME = 1e-3  # a row within this share of a step from a sample's time is that sample


def longest_step(rate: float) -> float:
    """The most seconds between two rows of a log at `rate` Hz that are not a gap."""
    return max(GAP_STEPS / rate, GAP_SECONDS)


def is_incomplete(rows: Array) -> Array:
    """Which of the rows (rows, channels) have a NaN: (rows,)."""
    return np.isnan(rows @ np.ones(rows.shape[1], rows.dtype))  # far quicker than `any`


class Regridder:
    """Resamples one log of about `rate` rows a second to exactly `target` Hz, in any chunking.

    A sample lies on the straight line between the rows before and after it. A row with a NaN
    counts as missing. A faster log is first made even at its own rate, and then filtered.
    """

    def __init__(self, owner: str, rate: float, target: float, channels: int) -> None:
        self._owner, self._longest = owner, longest_step(rate)
        self._filter = _Downsampler(rate, target, channels) if rate > UNFILTERED * target else None
        self._grid = rate if self._filter else target  # Hz
        self._given = 0  # samples of the grid
        self._times, self._values = np.empty(0), np.empty((0, channels), np.float32)  # the last row

    def push(self, times: Array, values: Array) -> Iterator[Array]:
        """Rows (rows, channels) at rising `times` (rows,), in seconds from the log's start, to
        blocks (samples, channels)."""
        missing = is_incomplete(values)
        if missing.any():
            times, values = times[~missing], values[~missing]
        times = np.concatenate([self._times, times])
        values = np.concatenate([self._values, values])
        if not len(times):
            return
        self._check_gaps(times)
        self._times, self._values = times[-1:], values[-1:]
        for moments in self._moments(math.floor(times[-1] * self._grid + ON_TIME) + 1):
            yield self._filtered(self._interpolate(times, values, moments))

    def flush(self, seconds: float) -> Iterator[Array]:
        """The remaining blocks of a log that lasts `seconds`."""
        channels = self._values.shape[1]
        for moments in self._moments(math.floor(seconds * self._grid + ON_TIME)):
            samples = np.full((len(moments), channels), np.nan, np.float32)
            if len(self._times) and seconds - self._times[0] <= self._longest:
                samples[:] = self._values
            yield self._filtered(samples)
        yield self._filtered(np.empty((0, channels), np.float32), last=True)

    def _check_gaps(self, times: Array) -> None:
        for i in np.flatnonzero(np.diff(times) * self._grid > LONGEST_GAP):
            raise NnliteError(
                f"{self._owner}: after {times[i]:.0f} s the time jumps by "
                f"{(times[i + 1] - times[i]) / 86_400:.0f} days; split the log there"
            )

    def _moments(self, count: int) -> Iterator[Array]:
        """The times of the samples that are still to give, up to `count` in all, in blocks."""
        while self._given < count:
            numbers = np.arange(self._given, min(count, self._given + BLOCK_ROWS))
            self._given += len(numbers)
            yield numbers / self._grid

    def _interpolate(self, times: Array, values: Array, moments: Array) -> Array:
        slack = ON_TIME / self._grid
        before = (np.searchsorted(times, moments + slack, "right") - 1).clip(0)
        samples, late = values.take(before, axis=0), moments - times[before]
        on_time = np.abs(late) <= slack
        if on_time.all():
            return samples
        after = np.minimum(before + 1, len(times) - 1)
        step = times[after] - times[before]
        share = (late / np.maximum(step, slack)).clip(0, 1).astype(np.float32)
        share[np.where(late < 0, -late, step) > self._longest] = np.nan
        share[on_time] = 0
        return samples + share[:, None] * (values.take(after, axis=0) - samples)

    def _filtered(self, samples: Array, last: bool = False) -> Array:
        return self._filter.push(samples, last) if self._filter else samples


class _Downsampler:
    """A low-pass filter and resampler that keeps gaps, by passing them as one more channel."""

    def __init__(self, rate: float, target: float, channels: int) -> None:
        import soxr

        self._stream = soxr.ResampleStream(rate, target, channels + 1)
        self._offset: Array | None = None

    def push(self, samples: Array, last: bool) -> Array:
        in_gap = np.isnan(samples[:, :1])
        # The filter takes the signal to be zero before its start and in gaps, where gravity or
        # any other offset would ring.
        if self._offset is None and not in_gap.all():
            self._offset = samples[in_gap.argmin()]
        offset = np.float32(0) if self._offset is None else self._offset
        both = np.hstack([np.nan_to_num(samples - offset), in_gap], dtype=np.float32)
        result = self._stream.resample_chunk(both, last)
        return np.where(result[:, -1:] > 0.1, np.float32("nan"), result[:, :-1] + offset)
