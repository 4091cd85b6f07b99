"""Energies and autocovariances of blocks of samples, such as a radio's I + jQ."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nnlite.arrays import Array
from nnlite.errors import NnliteError, check_int

from .kernels import compiled
from .signals import as_rows, as_samples

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def _blocks(owner: str, samples: ArrayLike, length: int) -> Array:
    """Whole blocks as rows of reals: (blocks, length), or (blocks, 2 length) of re, im pairs."""
    check_int(owner, "length", length, 1, 2**40)
    z = np.asarray(samples)
    if z.ndim != 1:
        raise NnliteError(f"{owner}: samples must have shape (samples,); got {z.shape}")
    count = len(z) // length
    if z.dtype.kind != "c":
        return as_samples(owner, z)[: count * length].reshape(count, length)
    z = np.ascontiguousarray(z, np.complex64 if z.itemsize == 8 else np.complex128)
    pairs, _ = as_rows(owner, "samples", z[:, None].view(z.real.dtype))
    return pairs[: count * length].reshape(count, 2 * length)


def block_energy(samples: ArrayLike, length: int) -> Array:
    """G = mean |y|^2 of each whole block of `length` real or complex samples: (blocks,).

    Integers are scaled to ±1. Samples after the last whole block are left out.
    """
    rows = _blocks("block_energy", samples, length)
    return compiled(rows.dtype).measure_frames("energy", rows, 0) / length


def block_autocovariance(samples: ArrayLike, length: int, lags: int) -> Array:
    """Complex samples (samples,) to R (blocks, lags + 1), complex, for each whole block.

    R[k] = mean_t y[(t + k) mod length] conj(y[t]), where y is the block less its mean. R[0] is
    the power. As the block wraps round, a DC offset of any size drops out exactly.
    """
    owner = "block_autocovariance"
    if not np.iscomplexobj(samples):
        raise NnliteError(f"{owner}: samples must be complex; pass i + 1j * q")
    rows = _blocks(owner, samples, length)
    pairs = compiled(rows.dtype).autocovariance(rows, check_int(owner, "lags", lags, 0, length - 1))
    return pairs.view(np.result_type(pairs.dtype, np.complex64))
