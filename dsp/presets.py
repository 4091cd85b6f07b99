"""Every convention of the MFCC chain as a named option, and the tables that follow from them."""

from __future__ import annotations

import dataclasses
import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nnlite.arrays import Array
from nnlite.errors import check_bool, check_choice, check_int, check_real, check_type

from .signals import EDGES
from .tables import MAX_FFT, WINDOWS, dct_matrix, fft_size, mel_filterbank


class Tables(NamedTuple):
    """A preset at one sample rate."""

    hop: int  # samples
    window: Array  # (samples in a frame,)
    filters: Array  # (bands, bins), on |DFT|^2; a last row of its own sums the energy, if used
    dct: Array  # (coefficients, bands), on the natural logs of the bands


@dataclasses.dataclass(frozen=True)
class Preset:
    """The options of `mfcc` and `mel_spectrogram`. The defaults are the pig-call paper's."""

    frame: float = 0.025  #: a frame's length, in `unit`
    hop: float = 0.010  #: from one frame to the next, in `unit`
    unit: str = "seconds"  #: or "samples"; seconds are rounded to whole samples
    edges: str = "pad"  #: see `frame`
    preemphasis: float = 0.97
    window: str = "hamming"  #: symmetric; or "hann", periodic; or "rectangular"
    n_fft: int | None = None  #: None: the smallest power of two, from 512, that holds a frame
    divide_by_n_fft: bool = True  #: power is |DFT|^2 / n_fft, not |DFT|^2
    n_filters: int = 26
    low: float = 0.0  #: Hz
    high: float | None = None  #: Hz; None: half the rate
    filter_style: str = "exact"  #: see `mel_filterbank`
    log_floor: float = 1e-10
    decibels: bool = False  #: 10 log10 in place of ln
    top_db: float | None = None  #: a floor this far below the whole signal's peak; cannot stream
    first_coefficient: int = 1
    n_coefficients: int = 12
    orthonormal: bool = False  #: see `dct`
    lifter: float = 0.0  #: L in the weight 1 + L / 2 sin(pi i / L); 0: none
    energy: str = "last"  #: where the log of the summed power goes; or "first", or "none"
    deltas: int = 2  #: how many orders of deltas follow
    delta_width: int = 2  #: see `deltas`

    def __post_init__(self) -> None:
        """Check each option's type. Their ranges depend on the rate, so `tables` checks those."""
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(field.default, bool):
                check_bool("Preset", field.name, value)
            elif isinstance(field.default, str):
                check_type("Preset", field.name, value, str, "text")
            elif value is not None or field.default is not None:
                check_type("Preset", field.name, value, Real, "a number")

    def replace(self, **options: Any) -> Preset:
        """A copy with some options changed."""
        for name in options:
            check_choice("Preset", "each option", name, vars(self))
        return dataclasses.replace(self, **options)

    def samples(self, rate: float) -> tuple[int, int]:
        """A frame's length and the hop, in samples, at `rate` Hz."""
        check_real("mfcc", "rate", rate, ends="(]")
        check_choice("mfcc", "unit", self.unit, ("seconds", "samples"))
        return self._in_samples("frame", self.frame, rate), self._in_samples("hop", self.hop, rate)

    def _in_samples(self, name: str, value: float, rate: float) -> int:
        samples = check_real("mfcc", name, value)
        if self.unit == "seconds":
            samples *= rate
        rounded = math.floor(samples + 0.5)
        return check_int("mfcc", f"{name}, in samples at {rate:g} Hz,", rounded, 1, MAX_FFT)

    def fft_size(self, rate: float) -> int:
        """`n_fft`, or the size that None stands for at `rate` Hz."""
        length, _ = self.samples(rate)
        return fft_size("mfcc", length, self.n_fft, least=512)

    def tables(self, rate: float, cepstral: bool = True) -> Tables:
        """Check the options and compute the constants for `rate` Hz; the DCT only if `cepstral`."""
        check_choice("mfcc", "edges", self.edges, EDGES)
        check_choice("mfcc", "window", self.window, WINDOWS)
        check_choice("mfcc", "energy", self.energy, ("last", "first", "none"))
        check_real("mfcc", "preemphasis", self.preemphasis, 0, 1)
        check_real("mfcc", "log_floor", self.log_floor, 1e-37)
        check_int("mfcc", "delta_width", self.delta_width, 1, 100)
        length, hop = self.samples(rate)
        n_fft = self.fft_size(rate)
        filters = mel_filterbank(
            rate, n_fft, self.n_filters, low=self.low, high=self.high, style=self.filter_style
        )
        dct = self._dct() if cepstral else np.empty((0, self.n_filters))
        if cepstral and self.energy != "none":
            filters = np.vstack([filters, np.ones(filters.shape[1])])
        scale = n_fft if self.divide_by_n_fft else 1
        return Tables(hop, WINDOWS[self.window](length), filters / scale, dct)

    def _dct(self) -> Array:
        first = check_int(
            "mfcc", "first_coefficient", self.first_coefficient, 0, self.n_filters - 1
        )
        count = check_int("mfcc", "n_coefficients", self.n_coefficients, 1, self.n_filters - first)
        dct = dct_matrix(self.n_filters, first + count, self.orthonormal)
        lifter = check_real("mfcc", "lifter", self.lifter)
        if lifter > 0:
            i = np.arange(len(dct))[:, None]
            dct *= 1 + lifter / 2 * np.sin(np.pi * i / lifter)
        dct = dct[first:]
        if self.energy != "none":  # one more band, which passes through unchanged
            dct = np.pad(dct, ((0, 0), (0, 1)))
            energy_row = np.zeros(self.n_filters + 1)
            energy_row[-1] = 1
            dct = np.insert(dct, 0 if self.energy == "first" else count, energy_row, axis=0)
        if self.decibels:
            dct *= 10 / math.log(10)
        return dct


PRESETS = {
    "paper": Preset(),
    # python_speech_features.mfcc(signal, rate) at its defaults, version 0.6
    "python_speech_features": Preset(
        edges="always",
        window="rectangular",
        filter_style="rounded",
        log_floor=2.0**-52,
        orthonormal=True,
        lifter=22,
        energy="first",
        deltas=0,
    ),
    # librosa.feature.mfcc(y=signal, sr=rate).T at its defaults, version 0.11
    "librosa": Preset(
        frame=2048,
        hop=512,
        unit="samples",
        edges="center",
        preemphasis=0,
        window="hann",
        divide_by_n_fft=False,
        n_filters=128,
        filter_style="slaney",
        decibels=True,
        top_db=80,
        first_coefficient=0,
        n_coefficients=20,
        orthonormal=True,
        energy="none",
        deltas=0,
    ),
}


def resolve(preset: str | Preset) -> Preset:
    """The preset that a name stands for."""
    if isinstance(preset, Preset):
        return preset
    check_choice("mfcc", "preset, unless it is a Preset,", preset, PRESETS)
    return PRESETS[preset]
