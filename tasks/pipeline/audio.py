"""The front ends for sound."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from nnlite import dsp
from nnlite.arrays import Array
from nnlite.errors import check_choice, check_real

from ..files.samples import check_rate
from .parts import FrontEnd, Push

#: The columns of `Measured`: two measures, and then from BANDS on the inner front end's.
MAGNITUDE, CROSSINGS, BANDS = 0, 1, 2
#: A frame whose magnitude is below this, a thirtieth of a 16-bit step, is digital silence.
SILENCE = 1e-6
SILENT_POWER = 1e-12  # so is one with no band above this


@dataclass(frozen=True)
class Mel(FrontEnd):
    """The power in each mel band."""

    rate: float
    preset: dsp.Preset

    def __post_init__(self) -> None:
        check_rate("the front end", self.rate)

    @property
    def length(self) -> int:
        return self.preset.samples(self.rate)[0]

    @property
    def hop(self) -> int:
        return self.preset.samples(self.rate)[1]

    @property
    def columns(self) -> int:
        return self.preset.n_filters

    def has_signal(self, frames: Array) -> Array:
        return frames.max(axis=-1) >= SILENT_POWER

    def _stream(self) -> dsp.MelStream:
        return dsp.MelStream(self.rate, preset=self.preset)

    def open(self) -> Push:
        stream = self._stream()
        return lambda samples, last: stream.flush(samples) if last else stream.push(samples)


@dataclass(frozen=True)
class Cepstrum(Mel):
    """The MFCCs, and then each order of their deltas."""

    @property
    def columns(self) -> int:
        energies = 0 if self.preset.energy == "none" else 1
        return (self.preset.n_coefficients + energies) * (1 + self.preset.deltas)

    def has_signal(self, frames: Array) -> Array:
        return FrontEnd.has_signal(self, frames)  # coefficients do not show silence

    def _stream(self) -> dsp.MelStream:
        return dsp.MFCCStream(self.rate, preset=self.preset)


@dataclass(frozen=True)
class Measured(FrontEnd):
    """Each frame's mean magnitude and threshold zero crossings, before the `inner` columns.

    Both are measured about the frame's mean, as an offset is no sound. `threshold` is in full
    scales.
    """

    inner: Mel
    threshold: float = 0.0

    def __post_init__(self) -> None:
        check_real("the front end", "threshold", self.threshold)
        check_choice("the front end", "edges", self.inner.preset.edges, ["drop"])

    @property
    def rate(self) -> float:
        return self.inner.rate

    @property
    def length(self) -> int:
        return self.inner.length

    @property
    def hop(self) -> int:
        return self.inner.hop

    @property
    def columns(self) -> int:
        return BANDS + self.inner.columns

    def has_signal(self, frames: Array) -> Array:
        return frames[..., MAGNITUDE] >= SILENCE

    def open(self) -> Push:
        push_inner, length, hop = self.inner.open(), self.length, self.hop
        held = np.empty(0, np.float32)  # the samples from the first frame that has no row yet

        def push(samples: Array, last: bool) -> Array:
            nonlocal held
            bands = push_inner(samples, last)
            held = np.concatenate([held, samples])
            measures = dsp.magnitude_and_crossings(held, length, hop, self.threshold)
            held = held[len(bands) * hop :]
            return np.hstack([measures[: len(bands)], bands])

        return push
