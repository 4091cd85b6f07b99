"""Checks of the DSP chain and of the goodness-of-fit statistics."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from nnlite import dsp
from nnlite.arrays import Array
from nnlite.reference import dsp as plain
from nnlite.reference import goodness, iq

from .check import REFERENCE, Check, error, normal, sizes

Arguments = Callable[[Generator], tuple[Any, ...]]


FLOOR_RATES = dsp.FloorRates(span=7)  # short, so that a random input has several spans


def _signal(rng: Generator) -> Array:
    return normal(rng, _size(rng, 601, 4600))


def _frames(rng: Generator) -> Array:
    return normal(rng, _size(rng, 1, 37), _size(rng, 2, 64))


def _iq(rng: Generator) -> Array:
    return (normal(rng, 700, 2) + 0.25).view(np.complex128)[:, 0]


def _size(rng: Generator, low: int, high: int) -> int:
    return int(rng.integers(low, high + 1))


def _fft(rng: Generator) -> tuple[Any, ...]:
    return _frames(rng), 2 ** _size(rng, 6, 9)


def _fft_of_any_size(rng: Generator) -> tuple[Any, ...]:
    return _frames(rng), _size(rng, 64, 600)


def _mel(rng: Generator) -> tuple[Any, ...]:
    return rng.uniform(2000, 16_000), 512, _size(rng, 1, 26)


def _power_and_filters(rng: Generator) -> tuple[Any, ...]:
    return normal(rng, _size(rng, 1, 37), 257) ** 2, plain.mel_filterbank(*_mel(rng))


def _rows_and_law(rng: Generator) -> tuple[Any, ...]:
    """Rows, and a mean and a spread that are either given or to be estimated."""
    rows = 2 * normal(rng, _size(rng, 1, 37), _size(rng, 8, 47))
    if rng.random() < 0.5:
        return rows, None, None
    return rows, 0.25, 1.5


def _channels(rng: Generator) -> tuple[Any, ...]:
    spare, channels, hop = sizes(rng, 400, 7, 40)
    length = 2 ** _size(rng, 3, 7)
    return normal(rng, length + spare, channels) + 0.5, length, hop, 0.01


# How to draw each function's arguments.
ARGUMENTS: dict[str, Arguments] = {
    "zero_crossing_rate": lambda rng: (_frames(rng),),
    "threshold_zero_crossing_rate": lambda rng: (_frames(rng), 0.5),
    "short_time_energy": lambda rng: (_frames(rng),),
    "short_time_magnitude": lambda rng: (_frames(rng),),
    "magnitude_and_crossings": lambda rng: (_signal(rng), 82, _size(rng, 1, 82), 0.5),
    "preemphasis": lambda rng: (_signal(rng), 0.97),
    "frame": lambda rng: (_signal(rng), 400, _size(rng, 1, 400)),
    "hamming": lambda rng: (_size(rng, 2, 500),),
    "mel_filterbank": _mel,
    "rfft": _fft,
    "power_spectrum": _fft,
    "rfft, mixed radix": _fft_of_any_size,
    "mfcc, n_fft=400": lambda rng: (_signal(rng),),
    "apply_filterbank": _power_and_filters,
    "log": lambda rng: (_frames(rng) ** 8,),
    "dct": lambda rng: (normal(rng, 19, 26), _size(rng, 1, 26)),
    "deltas": lambda rng: (_frames(rng), _size(rng, 1, 4)),
    "mfcc": lambda rng: (_signal(rng),),
    "NoiseFloor": lambda rng: (_frames(rng) ** 2,),
    "sensor_features": _channels,
    "block_energy": lambda rng: (_iq(rng), _size(rng, 1, 99)),
    "block_moments": lambda rng: (_iq(rng), _size(rng, 2, 100)),
    "clip_impulses": lambda rng: (_iq(rng), _size(rng, 2, 600)),
    "block_autocovariance": lambda rng: (_iq(rng), _size(rng, 21, 119), _size(rng, 1, 4)),
    "kolmogorov_smirnov": _rows_and_law,
    "cramer_von_mises": _rows_and_law,
    "anderson_darling": _rows_and_law,
}

# The paper, its equation, the function's name in dsp, and its reference.
STAGES: list[tuple[str, str, str, Callable[..., Any]]] = [
    ("machine", "eq. 1", "zero_crossing_rate", plain.zero_crossing_rate),
    ("machine", "eq. 2", "threshold_zero_crossing_rate", plain.threshold_zero_crossing_rate),
    ("machine", "eq. 3", "short_time_energy", plain.short_time_energy),
    ("machine", "eq. 4", "short_time_magnitude", plain.short_time_magnitude),
    ("machine", "eq. 2 and 4", "magnitude_and_crossings", plain.magnitude_and_crossings),
    ("machine; vad", "eq. 5", "preemphasis", plain.preemphasis),
    ("machine; vad", "framing", "frame", plain.frame),
    ("machine; vad", "eq. 6", "hamming", plain.hamming),
    ("machine; vad", "eq. 7, 10, 11", "mel_filterbank", plain.mel_filterbank),
    ("machine; vad", "eq. 8", "rfft", plain.dft),
    ("machine; vad", "eq. 9", "power_spectrum", plain.power_spectrum),
    ("machine; vad", "eq. 12, the sum", "apply_filterbank", lambda P, H: P @ H.T),
    ("machine; vad", "eq. 12, the log", "log", plain.log),
    ("machine; vad", "eq. 13", "dct", plain.dct),
    ("machine; vad", "eq. 14", "deltas", plain.deltas),
    ("vad", "section 2.3", "mfcc", lambda x: plain.mfcc(x, 16_000, 400, 160)),
    ("none", "any size", "rfft, mixed radix", plain.dft),
    ("none", "any size", "mfcc, n_fft=400", lambda x: plain.mfcc(x, 16_000, 400, 160, 400)),
    ("none", "noise floor", "NoiseFloor", lambda M: plain.noise_floor(M, *FLOOR_RATES)),
    ("none", "sensor bands", "sensor_features", plain.sensor_features),
    ("spectrum", "eq. 2", "block_energy", iq.block_energy),
    ("none", "mean and variance", "block_moments", iq.block_moments),
    ("none", "limiter", "clip_impulses", iq.clip_impulses),
    ("none", "autocovariance", "block_autocovariance", iq.block_autocovariance),
    ("spectrum", "eq. 6", "kolmogorov_smirnov", goodness.kolmogorov_smirnov),
    ("spectrum", "eq. 9", "cramer_von_mises", goodness.cramer_von_mises),
    ("spectrum", "eq. 16", "anderson_darling", goodness.anderson_darling),
]


def _compiled(name: str, first: Any, rest: list[Any], dtype: str) -> Array:
    """What `nnlite.dsp` gives, computing in `dtype`."""
    if np.iscomplexobj(first):
        first = first.astype(np.result_type(dtype, np.complex64))
    elif isinstance(first, np.ndarray):
        first = first.astype(dtype)
    if name == "mfcc":
        return dsp.mfcc(first, 16_000, dtype=dtype)
    if name == "mfcc, n_fft=400":
        return dsp.mfcc(first, 16_000, preset=dsp.Preset(n_fft=400), dtype=dtype)
    if name == "rfft, mixed radix":
        return dsp.rfft(first, *rest)
    if name == "NoiseFloor":
        return dsp.NoiseFloor(FLOOR_RATES).push(first)
    return np.asarray(getattr(dsp, name)(first, *rest))


def _measure(name: str, reference: Callable[..., Any], rng: Generator, dtype: str) -> float:
    first, *rest = ARGUMENTS[name](rng)
    return error((_compiled(name, first, rest, dtype), reference(first, *rest)))


def checks() -> Iterator[Check]:
    """Each function of `nnlite.dsp` against its definition."""
    for paper, equation, name, reference in STAGES:
        yield Check(paper, equation, f"dsp.{name}", REFERENCE, partial(_measure, name, reference))
