"""Features of slow signals with several channels, such as an accelerometer's."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nnlite.arrays import Array
from nnlite.errors import NnliteError, check_int, check_real

from .kernels import compiled
from .signals import as_rows
from .tables import hann

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

MAX_CHANNELS = 32
FLOOR = 1e-6  # of a variance or a power, for channels whose spread is about 1


def sensor_band_edges(length: int) -> Array:
    """Half octaves of the DFT of `length` samples: band b has the bins from edges[b] up to
    edges[b + 1]. They begin 1, 2, 3, 4, 6, 8, 11, and the last band takes in the highest bin."""
    check_int("sensor_features", "length", length, 8, 4096)
    if length & (length - 1):
        raise NnliteError(f"sensor_features: length must be a power of two; got {length}")
    half_octaves = np.arange(2 * np.log2(length // 2))
    starts = sorted(set(np.round(2 ** (half_octaves / 2)).astype(int).tolist()))
    return np.array([*starts, length // 2 + 1])


def sensor_band_filters(length: int) -> Array:
    """The weights (bands, bins) that turn |DFT|^2 of `length` samples into the bands' powers."""
    edges, bins = sensor_band_edges(length)[:, None], np.arange(length // 2 + 1)
    return np.where((edges[:-1] <= bins) & (bins < edges[1:]), 1 / length**2, 0)


def sensor_features(samples: ArrayLike, length: int, hop: int, floor: float = FLOOR) -> Array:
    """Samples (samples, channels) to a row (frames, columns) for each whole frame.

    A frame is `length` samples, a power of two, and begins `hop` samples after the one before.
    With d a channel less its mean, and the variance v = mean(d^2) + floor, a row holds:

    - every channel's mean, then ln v, then max(d) / sqrt(v), then min(d) / sqrt(v);
    - for each band of `sensor_band_edges`, every channel's ln(power + floor) in a Hann window;
    - for each pair of channels i < j, the correlation mean(d_i d_j) / sqrt(v_i v_j).
    """
    owner = "sensor_features"
    x, leading = as_rows(owner, "samples", samples)
    if len(leading) != 1 or x.shape[1] > MAX_CHANNELS:
        raise NnliteError(
            f"{owner}: samples must be (samples, channels), with at most {MAX_CHANNELS} "
            f"channels; got {np.shape(samples)}"
        )
    bands = sensor_band_filters(length)
    kernels = compiled(x.dtype)
    return kernels.sensor_features(
        x,
        check_int(owner, "hop", hop, 1, 2**24),
        hann(length).astype(x.dtype),
        kernels.FFT(length),
        kernels.Filters(bands.astype(x.dtype)),
        check_real(owner, "floor", floor, 1e-18),
    )
