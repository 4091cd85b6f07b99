"""The front ends and stages for a radio's complex samples.

Frequencies are in units of the sample rate: a capture is never resampled. A spread is a standard
deviation.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from nnlite import NnliteError, dsp
from nnlite.arrays import Array
from nnlite.errors import check_int, check_real

from ..files.iq import CHUNK, complex_samples
from .parts import FrontEnd, Push, Stage

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

LAGS = 8
#: The columns of a frame: the block's power about its mean, that mean as (I, Q), and the real and
#: imaginary parts of its normalised autocorrelation at lags 1 to LAGS in turn.
POWER, MEAN, CORRELATION = 0, slice(1, 3), slice(3, None)
#: The columns of the features.
LEVEL, RISE, SHAPE = 0, 1, slice(2, None)
FEATURES = 2 + 2 * LAGS
TINY = 1e-30  #: a block of no more power than this is silent
MAX_SPREADS = 12.0  #: scaled features are clipped here
MIN_BINS = 8  #: of a channel
#: A chi-square of 16 degrees of freedom exceeds this once in a million times, and so does the
#: squared length of the noise's scaled shape.
CHI2_16 = 58.3
DB = math.log(10) / 10  #: one decibel, in the natural log of power


@dataclass(frozen=True)
class Blocks(FrontEnd):
    """A front end that makes one frame of each `block` samples. Column 0 is the power.

    With the usual `rate` of 1, times count samples.
    """

    block: int
    rate: float = field(default=1.0, kw_only=True)

    def __post_init__(self) -> None:
        check_int("the front end", "block", self.block, LAGS + 1, 1 << 20)
        check_real("the front end", "rate", self.rate, ends="()")

    @property
    def length(self) -> int:
        return self.block

    @property
    def hop(self) -> int:
        return self.block

    @property
    def columns(self) -> int:
        return 3 + 2 * LAGS

    def has_signal(self, frames: Array) -> Array:
        return frames[..., POWER] > TINY

    def open(self) -> Push:
        held = np.empty(0, np.complex64)  # the samples that do not yet fill a block

        def push(samples: Array, last: bool) -> Array:
            nonlocal held
            if len(held):
                samples = np.concatenate([held, samples])
            held = samples[len(samples) // self.block * self.block :].copy()
            step = max(1, CHUNK // self.block) * self.block
            starts = range(0, max(len(samples), 1), step)
            return np.concatenate([self.apply(samples[start : start + step]) for start in starts])

        return push

    def open_at(self, rate: float) -> Callable[[ArrayLike, bool], Array]:
        push = self.open()
        return lambda samples, last: push(complex_samples(samples), last)


@dataclass(frozen=True)
class Lags(Blocks):
    """The whole band. The autocorrelation is taken after `dsp.clip_impulses` with this `limit`,
    or for None of the samples as they are. The power and the mean are never clipped."""

    limit: float | None = 1.5

    def apply(self, samples: Array) -> Array:
        mean, power = dsp.block_moments(samples, self.block)
        if self.limit is not None:
            samples = dsp.clip_impulses(samples, self.block, self.limit)
        return _frames(power, mean, dsp.block_autocovariance(samples, self.block, LAGS))


@dataclass(frozen=True)
class ChannelLags(Blocks):
    """One channel: the bins from `low` to `high` (within ±0.5), as if they were the whole band.

    Where the noise's level is unknown, `relative` divides by the lower quartile of all the bins.
    Nothing is clipped, as that would spread a strong neighbour into the channel.
    """

    low: float
    high: float
    relative: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_real("the channel", "low", self.low, -0.51, self.high, "[)")
        check_real("the channel", "high", self.high, self.low, 0.51)
        if self.width < MIN_BINS:
            needed = 4 * math.ceil((MIN_BINS + 1) / (self.high - self.low))
            raise NnliteError(
                f"`band=` is too narrow for this model; widen it, or train with `samples={needed}`"
            )

    @property
    def bins(self) -> slice:
        """Which bins of `spectra` lie inside."""
        edges = np.round(np.array([self.low, self.high]) * self.block) + self.block // 2
        return slice(*edges.clip(0, self.block).astype(int).tolist())

    @property
    def width(self) -> int:
        """How many bins lie inside."""
        return self.bins.stop - self.bins.start

    @property
    def mean_gain(self) -> float:
        """A block's mean times this is a 0 Hz carrier's amplitude in the channel's own units."""
        if self.relative or not self.low < 0 < self.high:
            return 0.0
        return math.sqrt(self.block / self.width)

    def apply(self, samples: Array) -> Array:
        mean, _ = dsp.block_moments(samples, self.block)
        frames = self.from_spectra(spectra(samples, self.block))
        frames[:, MEAN] = self.mean_gain * np.column_stack([mean.real, mean.imag])
        return frames

    def from_spectra(self, power: Array) -> Array:
        """`spectra` (blocks, block) to frames, each with a mean of 0."""
        inside = power[:, self.bins]
        if self.relative:
            rank = self.block // 4
            inside = inside / (np.partition(power, rank)[:, rank, None] + TINY)
        # The autocovariance is the inverse Fourier transform of the power spectrum.
        frequencies = (np.arange(self.width) + 0.5) / self.width - 0.5
        waves = np.exp(2j * np.pi * np.outer(frequencies, np.arange(LAGS + 1))) / self.width
        pairs = waves.astype(np.complex64).view(np.float32).T.copy()
        R = np.einsum("bk,lk->bl", inside.astype(np.float32), pairs, order="C").view(np.complex64)
        return _frames(R[:, 0].real, np.zeros(len(R)), R)


def _frames(power: Array, mean: Array, R: Array) -> Array:
    correlation = R[:, 1:].view(R.real.dtype) / (R[:, :1].real + TINY)
    columns = [power[:, None], mean.real[:, None], mean.imag[:, None], correlation]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def spectra(samples: Array, block: int) -> Array:
    """The power in each bin of each block, less its mean and under a Hann window, from the lowest
    frequency to the highest: (blocks, block). White noise of power 1 gives 1 in each."""
    from scipy import fft

    blocks = samples[: len(samples) // block * block].reshape(-1, block)
    window = np.sin(np.pi * np.arange(block, dtype=np.float32) / block) ** 2
    window /= np.linalg.norm(window)
    X = fft.fft((blocks - blocks.mean(axis=1, keepdims=True)) * window, overwrite_x=True)
    return fft.fftshift(X.real**2 + X.imag**2, axes=1)


@dataclass(frozen=True)
class LagFeatures(Stage):
    """A decision's frames (..., steps, columns) to its features (..., steps, FEATURES).

    The level is the log of the power, the rise is the level less the step before's, and the shape
    is the autocorrelation. Only the level depends on the gain.

    A block's mean is usually the receiver's DC `offset`, (I, Q). Where it departs from that by more
    than `least` times the block's power, it is a carrier at 0 Hz, and joins the power and the
    autocorrelation. If either is None, every mean is taken for an offset.
    """

    offset: tuple[float, ...] | None = None
    least: float | None = None

    def apply(self, frames: Array) -> Array:
        power, shape = frames[..., POWER, None], frames[..., CORRELATION]
        if self.offset is not None and self.least is not None:
            carrier = _distance(frames, self.offset)[..., None]
            carrier = np.where((carrier > self.least * power) & (power > TINY), carrier, 0)
            power = power + carrier
            share = carrier / (power + TINY)
            shape = (1 - share) * shape
            shape[..., ::2] += share  # a constant's autocorrelation is 1 at every lag
        level = np.log(power + TINY)
        rise = np.diff(level, axis=-2, prepend=level[..., :1, :])
        return np.concatenate([level, rise, shape], axis=-1, dtype=np.float32)

    def with_offset_of(self, frames: Array) -> LagFeatures:
        """This stage with the DC offset that a capture's frames (..., columns) show.

        That is the mean of its quiet blocks. Where a keyed carrier gives those two means, it is
        the one nearer to the present offset, or to 0. An offset that has hardly moved is kept.
        """
        if self.least is None or not np.any(frames[..., POWER] > TINY):
            return self
        frames = frames[frames[..., POWER] > TINY]
        lowest_tenth = np.sort(frames[:, POWER])[len(frames) // 10]
        quiet = frames[frames[:, POWER] <= 4 * lowest_tenth]
        reach = self.least * quiet[:, POWER].mean()  # a mean within this squared distance is alike
        expected = self.offset or (0.0, 0.0)
        near = quiet[
            np.argsort(_distance(quiet, expected))[len(quiet) // 20]
        ]  # past any stray ones
        centre = quiet[_distance(quiet, near[MEAN]) <= reach].mean(axis=0, dtype=float)
        if self.offset and _distance(centre, expected) <= reach / 16:
            return self
        return LagFeatures(tuple(centre[MEAN].tolist()), self.least)


def _distance(frames: Array, offset: tuple[float, ...] | Array) -> Array:
    """|mean - offset|^2 of each frame."""
    i, q = np.moveaxis(frames[..., MEAN] - np.asarray(offset, np.float32), -1, 0)
    return i * i + q * q


@dataclass(frozen=True)
class Scaler(Stage):
    """Features in spreads of the noise: (feature - centre) * scale, clipped at ±MAX_SPREADS.

    The level's centre is a ceiling, above the noise and its drift: only what exceeds it counts.
    """

    centre: tuple[float, ...]
    scale: tuple[float, ...]

    def __post_init__(self) -> None:
        for value in (*self.centre, *self.scale):
            check_real("the scaler", "each value", value, -math.inf)

    def apply(self, features: Array) -> Array:
        x = (features - np.array(self.centre, np.float32)) * np.array(self.scale, np.float32)
        x[..., LEVEL] = np.maximum(x[..., LEVEL], 0)
        return np.clip(x, -MAX_SPREADS, MAX_SPREADS)
