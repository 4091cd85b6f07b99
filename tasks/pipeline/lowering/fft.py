"""The tables of nnl_fft.h and nnl_frames.h, for any front end that takes a spectrum."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from nnlite.arrays import Array
from nnlite.dsp.runtime.tables import FLOAT_PAIR, Struct

from .pieces import ONE, Target, require

GROUP = 4  # NNL_GROUP
SMALLEST_FFT, LARGEST_FFT = 32, 1 << 15
BEFORE = 2  # NNL_BEFORE


class Fft(NamedTuple):
    """An nnl_fft, whose powers are those of the DFT times `gain`. It needs `scratch` values."""

    struct: Struct
    gain: float
    scratch: int
    instructions: float


def pairs(target: Target, low: Array, high: Array) -> Array:
    """A table of nnl_pair. Integer factors must lie within ±0.5."""
    if target.int8:
        low_half, high_half = (np.round(half * ONE).astype(np.int32) for half in (low, high))
        return high_half * ONE + low_half % ONE
    table = np.empty(len(low), FLOAT_PAIR)
    table["low"], table["high"] = low, high
    return table


def _roots(target: Target, turns: Array) -> Array:
    """exp(-2 pi i turns), at a quarter of its size."""
    return pairs(target, np.cos(2 * np.pi * turns) / 4, -np.sin(2 * np.pi * turns) / 4)


def _bit_reversed(count: int) -> Array:
    order = np.zeros(1, np.intp)
    while len(order) < count:
        order = np.concatenate([2 * order, 2 * order + 1])
    return order


def lower_fft(target: Target, n_fft: int) -> Fft:
    """The tables for the power spectrum of `n_fft` real samples."""
    require(
        SMALLEST_FFT <= n_fft <= LARGEST_FFT and n_fft.bit_count() == 1,
        f"its FFT has {n_fft} points, and the C needs a power of two from {SMALLEST_FFT} "
        f"to {LARGEST_FFT}",
    )
    points = size = n_fft // 2
    passes = []
    halve_first = round(math.log2(points)) % 2
    if halve_first:
        passes.append(np.arange(size // 2) / size)
        size //= 2
    while size > 4:
        j = np.arange(size // 4).reshape(-1, 1, GROUP)
        passes.append((j * np.array([[2], [1], [3]]) / size).ravel())
        size //= 4
    k, places = np.arange(points // 2), 2 * _bit_reversed(points).astype(np.uint16)
    struct = Struct(
        "nnl_fft",
        points=points,
        halve_first=halve_first,
        pass_roots=_roots(target, np.concatenate(passes)),
        real_roots=_roots(target, k / n_fft + 1 / 4),
        places=np.hstack([places[k].reshape(-1, GROUP), places[-k].reshape(-1, GROUP)]),
    )
    gain = (1 / 2 / 4 ** len(passes)) ** 2
    return Fft(struct, gain, n_fft + points + 1, points * (12 * len(passes) + 29))


def lower_framing(target: Target, length: int, hop: int, channels: int = 1) -> tuple[Struct, int]:
    """An nnl_framing for frames of `length` samples, and the bytes of its state and buffer."""
    require(hop <= length, "its frames leave gaps between them")
    struct = Struct("nnl_framing", length=length * channels, hop=hop * channels, channels=channels)
    buffer = BEFORE + 8 * math.ceil(length * channels / 8)
    return struct, 8 + buffer * target.sample_bytes
