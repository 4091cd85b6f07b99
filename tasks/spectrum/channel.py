"""Sensing one channel: its bins of each block's spectrum, taken as if they were the whole band."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from ..files.numerals import number
from .features import LAGS, TINY, step_count

MIN_BINS = 8
SCALES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}


def hertz(text: str) -> float:
    """A frequency or rate such as 250000, 2.4e6, 250k or 868.95MHz."""
    match = re.fullmatch(r"(.*?)\s*([kmg]?)(?:hz|sps|s/s)?", text.strip().lower(), re.DOTALL)
    if not match or (value := number(match[1])) is None or re.search(r",\d{3}$", match[1]):
        raise NnliteError(f"cannot read {text!r} as hertz; write it like 250000, 250k or 2.4M")
    return value * SCALES[match[2]]


def spectra(z: Array, length: int) -> Array:
    """The power in each bin of each block, less its mean and under a Hann window, from the lowest
    frequency to the highest: (blocks, length). White noise of power 1 gives 1 in each."""
    from scipy import fft

    blocks = z[: len(z) // length * length].reshape(-1, length)
    window = np.sin(np.pi * np.arange(length, dtype=np.float32) / length) ** 2
    window /= np.linalg.norm(window)
    X = fft.fft((blocks - blocks.mean(axis=1, keepdims=True)) * window, overwrite_x=True)
    return fft.fftshift(X.real**2 + X.imag**2, axes=1)


class Channel(NamedTuple):
    """A channel's edges, as offsets from the centre in units of the sample rate (±0.5)."""

    low: float
    high: float

    @staticmethod
    def of(band: tuple[float, float], rate: float, centre: float | None = None) -> Channel:
        """From (low, high) in Hz: radio frequencies round `centre`, or else offsets from it."""
        for origin in (centre or 0, 0):
            low, high = ((edge - origin) / rate for edge in band)
            if -0.5 - 1e-9 <= low < high <= 0.5 + 1e-9:
                return Channel(low, high)
        known = f", or {centre - rate / 2:.0f} to {centre + rate / 2:.0f} Hz" if centre else ""
        raise NnliteError(
            f"--band {band[0]:.0f}:{band[1]:.0f} must run upwards within the capture: "
            f"{-rate / 2:.0f} to {rate / 2:.0f} Hz from its centre{known}"
        )

    def bins(self, length: int) -> slice:
        """Which bins of `spectra` lie inside."""
        first, end = (min(max(round(edge * length) + length // 2, 0), length) for edge in self)
        if end - first < MIN_BINS:
            need = 4 * int(np.ceil((MIN_BINS + 1) / (self.high - self.low)))
            raise NnliteError(
                f"--band is too narrow for this model; widen it, or train with --samples {need}"
            )
        return slice(first, end)

    def moments(self, power: Array, samples: int, relative: bool) -> Array:
        """`spectra` to the channel's autocovariance, (decisions, steps, LAGS + 1).

        Where the noise's level is unknown, `relative` divides by the lower quartile of all bins.
        """
        inside = power[:, self.bins(power.shape[1])]
        if relative:
            rank = power.shape[1] // 4
            inside = inside / (np.partition(power, rank)[:, rank, None] + TINY)
        K = inside.shape[1]
        turns = np.outer((np.arange(K) + 0.5) / K - 0.5, np.arange(LAGS + 1))
        waves = (np.exp(2j * np.pi * turns) / K).astype(np.complex64).view(np.float32)
        R = np.einsum("bk,lk->bl", inside.astype(np.float32), waves.T.copy(), order="C")
        return R.view(np.complex64).reshape(-1, step_count(samples), LAGS + 1)
