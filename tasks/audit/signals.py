"""Checks of the DSP chain and of the goodness-of-fit statistics."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import dsp
from nnlite.arrays import Array
from nnlite.reference import dsp as plain
from nnlite.reference import goodness, iq

from .check import REFERENCE, Check, error, normal, sizes

if TYPE_CHECKING:
    from numpy.random import Generator

Arguments = Callable[["Generator"], tuple[Any, ...]]


def _signal(rng: Generator) -> Array:
    return normal(rng, 600 + sizes(rng, 4000)[0])


def _frames(rng: Generator) -> Array:
    count, length = sizes(rng, 37, 63)
    return normal(rng, count, length + 1)


def _iq(rng: Generator) -> Array:
    return (normal(rng, 700, 2) + 0.25).view(np.complex128)[:, 0]


def _fft(rng: Generator) -> tuple[Any, ...]:
    return _frames(rng), 2 ** int(rng.integers(6, 10))


def _mel(rng: Generator) -> tuple[Any, ...]:
    return rng.uniform(2000, 16_000), 512, sizes(rng, 26)[0]


def _filtered(rng: Generator) -> tuple[Any, ...]:
    return normal(rng, sizes(rng, 37)[0], 257) ** 2, plain.mel_filterbank(*_mel(rng))


def _rows(rng: Generator) -> tuple[Any, ...]:
    count, n = sizes(rng, 37, 40)
    return normal(rng, count, n + 7) * 2, *[(0.25, 1.5), (None, None)][rng.integers(2)]


def _channels(rng: Generator) -> tuple[Any, ...]:
    spare, channels, hop = sizes(rng, 400, 7, 40)
    length = 2 ** int(rng.integers(3, 8))
    return normal(rng, length + spare, channels) + 0.5, length, hop, 0.01


def _mfcc(x: Array) -> Array:
    return dsp.mfcc(x, 16_000, dtype=x.dtype)


def _floor(power: Array) -> Array:
    return dsp.NoiseFloor(RATES).push(power)


RATES = dsp.FloorRates(span=7)

# The paper, its equation, the function's name in dsp, its reference, and how to draw arguments.
STAGES: list[tuple[str, str, str, Callable[..., Any], Arguments]] = [
    ("machine", "eq. 1", "zero_crossing_rate", plain.zero_crossing_rate, lambda r: (_frames(r),)),
    ("machine", "eq. 2", "threshold_zero_crossing_rate", plain.threshold_zero_crossing_rate,
     lambda r: (_frames(r), 0.5)),
    ("machine", "eq. 3", "short_time_energy", plain.short_time_energy, lambda r: (_frames(r),)),
    ("machine", "eq. 4", "short_time_magnitude", plain.short_time_magnitude,
     lambda r: (_frames(r),)),
    ("machine; vad", "eq. 5", "preemphasis", plain.preemphasis, lambda r: (_signal(r), 0.97)),
    ("machine; vad", "framing", "frame", plain.frame, lambda r: (_signal(r), 400, *sizes(r, 400))),
    ("machine; vad", "eq. 6", "hamming", plain.hamming, lambda r: (1 + sizes(r, 500)[0],)),
    ("machine; vad", "eq. 7, 10, 11", "mel_filterbank", plain.mel_filterbank, _mel),
    ("machine; vad", "eq. 8", "rfft", plain.dft, _fft),
    ("machine; vad", "eq. 9", "power_spectrum", plain.power_spectrum, _fft),
    ("machine; vad", "eq. 12, the sum", "apply_filterbank", lambda P, H: P @ H.T, _filtered),
    ("machine; vad", "eq. 12, the log", "log", plain.log, lambda r: (_frames(r) ** 8,)),
    ("machine; vad", "eq. 13", "dct", plain.dct, lambda r: (normal(r, 19, 26), *sizes(r, 26))),
    ("machine; vad", "eq. 14", "deltas", plain.deltas, lambda r: (_frames(r), *sizes(r, 4))),
    ("vad", "section 2.3", "mfcc", lambda x: plain.mfcc(x, 16_000, 400, 160),
     lambda r: (_signal(r),)),
    ("none", "noise floor", "NoiseFloor", lambda M: plain.noise_floor(M, *RATES),
     lambda r: (_frames(r) ** 2,)),
    ("none", "sensor bands", "sensor_features", plain.sensor_features, _channels),
    ("spectrum", "eq. 2", "block_energy", iq.block_energy, lambda r: (_iq(r), *sizes(r, 99))),
    ("none", "mean and variance", "block_moments", iq.block_moments,
     lambda r: (_iq(r), 1 + sizes(r, 99)[0])),
    ("none", "limiter", "clip_impulses", iq.clip_impulses,
     lambda r: (_iq(r), 1 + sizes(r, 600)[0])),
    ("none", "autocovariance", "block_autocovariance", iq.block_autocovariance,
     lambda r: (_iq(r), 20 + sizes(r, 99)[0], *sizes(r, 4))),
    ("spectrum", "eq. 6", "kolmogorov_smirnov", goodness.kolmogorov_smirnov, _rows),
    ("spectrum", "eq. 9", "cramer_von_mises", goodness.cramer_von_mises, _rows),
    ("spectrum", "eq. 16", "anderson_darling", goodness.anderson_darling, _rows),
]  # fmt: skip


def _measure(name: str, reference: Any, arguments: Arguments, rng: Generator, dtype: str) -> float:
    first, *rest = arguments(rng)
    function = {"mfcc": _mfcc, "NoiseFloor": _floor}.get(name) or getattr(dsp, name)
    given = first
    if isinstance(first, np.ndarray):
        given = first.astype(np.result_type(dtype, 1j) if np.iscomplexobj(first) else dtype)
    return error((np.asarray(function(given, *rest)), reference(first, *rest)))


def checks() -> Iterator[Check]:
    """Each function of `nnlite.dsp` against its definition."""
    for paper, equation, name, reference, arguments in STAGES:
        measure = partial(_measure, name, reference, arguments)
        yield Check(paper, equation, f"dsp.{name}", REFERENCE, measure)
