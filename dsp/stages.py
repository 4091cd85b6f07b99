"""The stages of the MFCC chain and the time-domain measures, one function each.

They compute in float64 when given float64, and otherwise in float32.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nnlite.arrays import Array, floats
from nnlite.errors import NnliteError, check_bool, check_choice, check_int, check_real

from .kernels import compiled
from .signals import EDGES, as_rows, as_samples, first_sample, frame_count
from .tables import dct_matrix, fft_size

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def preemphasis(samples: ArrayLike, coefficient: float = 0.97) -> Array:
    """y[n] = x[n] - coefficient x[n - 1], with y[0] = x[0]; (samples,) in and out."""
    x = as_samples("preemphasis", samples)
    coefficient = check_real("preemphasis", "coefficient", coefficient, 0, 1)
    return compiled(x.dtype).preemphasis(x, coefficient)


def frame(samples: ArrayLike, length: int, hop: int, *, edges: str = "pad") -> Array:
    """Cut (samples,) into a read-only (frames, length); `length` and `hop` count samples.

    `edges` is "pad" (zeros complete the last frame), "drop" (whole frames only), "always" (as
    "pad", but a signal shorter than a frame gives one too) or "center" (frame t is centred on
    sample t * hop, with zeros outside the signal).
    """
    x = as_samples("frame", samples)
    check_int("frame", "length", length, 1, 2**24)
    check_int("frame", "hop", hop, 1, 2**24)
    check_choice("frame", "edges", edges, EDGES)
    count = frame_count(len(x), length, hop, edges)
    start = first_sample(length, edges)
    end = start + max(count - 1, 0) * hop + length
    if start < 0 or end > len(x):
        x = np.pad(x, (-start, max(0, end - len(x))))
    return np.lib.stride_tricks.sliding_window_view(x, length)[::hop][:count]


def rfft(frames: ArrayLike, n_fft: int | None = None) -> Array:
    """The DFT of real frames (..., length): complex (..., n_fft // 2 + 1).

    `n_fft` is by default the smallest power of two that holds a frame. Zeros fill the rest.
    """
    rows, leading = as_rows("rfft", "frames", frames)
    fft = compiled(rows.dtype).FFT(fft_size("rfft", rows.shape[1], n_fft))
    spectra = fft.apply(rows, power=False).view(np.result_type(rows.dtype, np.complex64))
    return spectra.reshape(*leading, spectra.shape[1])


def power_spectrum(frames: ArrayLike, n_fft: int | None = None) -> Array:
    """|DFT|^2 / n_fft of real frames (..., length): (..., n_fft // 2 + 1). See `rfft`."""
    rows, leading = as_rows("power_spectrum", "frames", frames)
    n_fft = fft_size("power_spectrum", rows.shape[1], n_fft)
    power = compiled(rows.dtype).FFT(n_fft).apply(rows, power=True) / n_fft
    return power.reshape(*leading, power.shape[1])


def apply_filterbank(power: ArrayLike, filters: ArrayLike) -> Array:
    """Weighted sums of power (..., bins) by filters (bands, bins): (..., bands)."""
    rows, leading = as_rows("apply_filterbank", "power", power)
    matrix = floats("apply_filterbank", "filters", filters, rows.dtype)
    if matrix.shape[1:] != rows.shape[1:]:
        raise NnliteError(
            f"apply_filterbank: filters must be (bands, {rows.shape[1]}); got {matrix.shape}"
        )
    return compiled(rows.dtype).Filters(matrix).apply(rows).reshape(*leading, len(matrix))


def log(power: ArrayLike, floor: float = 1e-10) -> Array:
    """ln(max(power, floor)), of the same shape. The floor is fixed, so frames stay independent."""
    rows, leading = as_rows("log", "power", power)
    logs = compiled(rows.dtype).logarithm(rows, check_real("log", "floor", floor, 1e-37))
    return logs.reshape(*leading, rows.shape[1])


def dct(values: ArrayLike, count: int | None = None, *, orthonormal: bool = False) -> Array:
    """The first `count` coefficients of the DCT-II, from c0: (..., M) to (..., count).

    c_i = sum_m x_m cos(pi i (m + 1/2) / M), scaled to keep the norm if `orthonormal`.
    """
    rows, leading = as_rows("dct", "values", values)
    M = check_int("dct", "the length of a row", rows.shape[1], 1, 4096)
    check_bool("dct", "orthonormal", orthonormal)
    matrix = dct_matrix(M, M if count is None else count, orthonormal)
    return apply_filterbank(rows, matrix).reshape(*leading, len(matrix))


def deltas(features: ArrayLike, width: int = 2) -> Array:
    """The slope per frame of each column of (frames, columns), by regression over ±width frames.

    d[t] = sum n (c[t + n] - c[t - n]) / (2 sum n^2), n = 1..width; the edge frames repeat.
    """
    rows, leading = as_rows("deltas", "features", features)
    if len(leading) != 1:
        raise NnliteError(f"deltas: features must be (frames, columns); got {np.shape(features)}")
    columns = rows.shape[1]
    both = np.hstack([rows, rows])  # the kernel overwrites the second half
    compiled(rows.dtype).fill_deltas(both, columns, check_int("deltas", "width", width, 1, 100))
    return both[:, columns:].copy()


def _measure(owner: str, name: str, frames: ArrayLike, threshold: float = 0.0) -> Array:
    rows, leading = as_rows(owner, "frames", frames)
    return compiled(rows.dtype).measure_frames(name, rows, threshold).reshape(leading)


def short_time_energy(frames: ArrayLike) -> Array:
    """The sum of squares of each frame: (..., length) to (...)."""
    return _measure("short_time_energy", "energy", frames)


def short_time_magnitude(frames: ArrayLike) -> Array:
    """The mean absolute value of each frame: (..., length) to (...)."""
    return _measure("short_time_magnitude", "magnitude", frames)


def zero_crossing_rate(frames: ArrayLike) -> Array:
    """How often each frame changes sign, with zero counted as positive: (..., length) to (...)."""
    return _measure("zero_crossing_rate", "crossings", frames)


def threshold_zero_crossing_rate(frames: ArrayLike, threshold: float) -> Array:
    """How often each frame crosses +threshold or -threshold: (..., length) to (...).

    Noise that stays inside ±threshold counts nothing.
    """
    owner = "threshold_zero_crossing_rate"
    return _measure(owner, "threshold crossings", frames, check_real(owner, "threshold", threshold))


def magnitude_and_crossings(samples: ArrayLike, length: int, hop: int, threshold: float) -> Array:
    """`short_time_magnitude` and `threshold_zero_crossing_rate` of each whole frame, once its mean
    is taken away: (samples,) to (frames, 2). `length` and `hop` are in samples."""
    owner = "magnitude_and_crossings"
    x = as_samples(owner, samples)
    check_int(owner, "length", length, 1, 2**24)
    check_int(owner, "hop", hop, 1, 2**24)
    check_real(owner, "threshold", threshold)
    count = frame_count(len(x), length, hop, "drop")
    if not count:
        return np.empty((0, 2), x.dtype)
    used = x[: (count - 1) * hop + length]
    return compiled(x.dtype).centred_measures(used, count, length, hop, threshold)
