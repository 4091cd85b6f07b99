"""Samples as they arrive, to one float channel at the rate that a model wants."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import FLOAT32, Array
from nnlite.dsp.signals import as_samples, full_scale
from nnlite.errors import check_int, check_real

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

BLOCK = 1 << 17  # samples, over all channels, that are handled at a time
#: Float recorders go somewhat past full scale, which is 1. Past this, samples were never scaled.
MAX_PEAK = 32
#: A channel that correlates with the strongest by less than this is inverted. Until ENOUGH samples
#: have come, a low rumble may do that by chance, so only MIRRORED counts.
OPPOSED, MIRRORED, ENOUGH = -0.2, -0.95, 8000
STRIDE = 13  # every so many samples are enough to measure that


def check_rate(owner: str, rate: float) -> float:
    """A sample rate in Hz, within the range that is supported."""
    return check_real(owner, "the sample rate in Hz", rate, 1000, 768_000)


class Mixer:
    """Turns a signal's chunks into one float32 channel: `channel`, counted from 1, or the mean.

    A microphone that is wired the other way round would cancel the others in a mean. So a channel
    is inverted first if it has been opposed to the strongest so far.
    """

    def __init__(self, owner: str, channel: int | None = None) -> None:
        self.owner, self.channel = owner, channel
        self.seen = 0  #: samples of each channel
        self._covariance = np.zeros((0, 0))

    def push(self, samples: ArrayLike) -> Array:
        """(samples,) or (samples, channels), floats within ±1 or integer PCM, to (samples,)."""
        array = full_scale(self.owner, samples)
        if array.ndim == 2 and 0 < len(array) <= 8 and array.shape[1] > 64:
            raise NnliteError(
                f"{self.owner}: samples must be (samples, channels); transpose {array.shape}"
            )
        channels = array.shape[1] if array.ndim == 2 else 1
        if self.channel is not None:
            check_int(self.owner, "`channel=`", self.channel, 1, channels)
        if array.ndim == 2 and (self.channel or channels == 1):
            array = array[:, (self.channel or 1) - 1]
        elif array.ndim == 2 and channels:
            array = self._mean(array)
        mixed = as_samples(self.owner, array, FLOAT32, self.seen)
        if len(mixed) and np.asarray(samples).dtype.kind == "f":
            self._check_scale(mixed)
        self.seen += len(mixed)
        return mixed

    def _mean(self, array: Array) -> Array:
        total = array[:, 0].copy()
        with np.errstate(all="ignore"):  # a sample that is not finite is named afterwards
            for channel, inverted in zip(array.T[1:], self._inverted(array)[1:], strict=True):
                if inverted:
                    total -= channel
                else:
                    total += channel
            total /= array.shape[1]
        return total

    def _inverted(self, array: Array) -> Array:
        """Whether to invert each channel, (channels,). The first never is."""
        channels = array.shape[1]
        if len(self._covariance) != channels:
            self._covariance = np.zeros((channels, channels))
        if len(array):
            some = np.array(array[::STRIDE].T, np.float64, order="C")  # (channels, samples)
            some -= some.mean(axis=1, keepdims=True)
            own = np.einsum("in,jn->ij", some, some)
            if len(array) >= ENOUGH and (abs(_correlations(own)) > -MIRRORED).all():
                self._covariance[:] = 0  # no doubt is left, even if the wiring has just changed
            self._covariance += own
        limit = OPPOSED if self.seen + len(array) >= ENOUGH else MIRRORED
        opposed = _correlations(self._covariance) < limit
        return opposed != opposed[0]

    def _check_scale(self, samples: Array) -> None:
        peak = max(samples.max(), -samples.min())
        if peak > MAX_PEAK or (peak > 2 and len(samples) > 100 and not (samples % 1).any()):
            raise NnliteError(
                f"{self.owner}: its samples reach {peak:g}, far beyond full scale, which is 1 for "
                "floats; if they are 16-bit values, divide them by 32768"
            )


def _correlations(covariance: Array) -> Array:
    """Each channel's correlation with the strongest, (channels,); NaN for a silent one."""
    power = covariance.diagonal()
    return covariance[power.argmax()] / np.sqrt(power * power.max())


class Resampler:
    """Filtered resampling of one channel, in chunks. Times stay on the original clock."""

    def __init__(self, rate: float, target: float) -> None:
        self._stream = None
        if check_rate("audio", rate) != target:
            import soxr

            self._stream = soxr.ResampleStream(rate, target, 1)
        self._offset: Any = None

    def push(self, samples: Array, last: bool = False) -> Array:
        """Float32 samples (samples,) at the source's rate to those now ready at the target's."""
        if self._stream is None:
            return samples
        # The filter takes the signal to be zero before its start, where a DC offset would ring.
        if self._offset is None and len(samples):
            self._offset = samples[0]
        offset = self._offset or np.float32(0)
        return self._stream.resample_chunk(samples - offset, last) + offset


def resampled(blocks: Iterable[Array], rate: float, target: float) -> Iterator[Array]:
    """Blocks at `rate` Hz as blocks at `target` Hz."""
    resampler = Resampler(rate, target)
    yield from map(resampler.push, blocks)
    yield resampler.push(np.empty(0, np.float32), True)
