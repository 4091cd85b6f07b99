"""Energies, moments and autocovariances of blocks of samples, such as a radio's I + jQ."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nnlite.arrays import Array
from nnlite.errors import NnliteError, check_int, check_real

from .kernels import compiled
from .signals import as_rows, as_samples

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

HEAD = 256  #: the samples of a block from which `clip_impulses` takes its bound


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


def block_moments(samples: ArrayLike, length: int) -> tuple[Array, Array]:
    """Each whole block's complex mean, and its variance mean |y - mean|^2: both (blocks,)."""
    rows = _complex_blocks("block_moments", samples, length)
    moments = compiled(rows.dtype).mean_and_variance(rows)
    return moments[:, 0] + 1j * moments[:, 1], moments[:, 2]


def clip_impulses(samples: ArrayLike, length: int, limit: float = 1.5, head: int = HEAD) -> Array:
    """Complex samples with their impulses cut off, for each whole block: (blocks * length,).

    A block loses the mean of its first `head` samples. Then I and Q are each clipped at `limit`
    times the mean absolute deviation of those samples, so a stream need store no others. A few
    large samples no longer swamp an autocovariance, and Gaussian noise loses about 0.2 dB.
    """
    owner = "clip_impulses"
    rows = _complex_blocks(owner, samples, length)
    head = min(check_int(owner, "head", head), length)
    limit = check_real(owner, "limit", limit, 0, 1e6, "(]")
    return _as_complex(compiled(rows.dtype).clip_impulses(rows, head, limit)).ravel()


def block_autocovariance(samples: ArrayLike, length: int, lags: int) -> Array:
    """Complex samples (samples,) to R (blocks, lags + 1), complex, for each whole block.

    R[k] = mean_t y[(t + k) mod length] conj(y[t]), where y is the block less its mean. R[0] is
    the power. As the block wraps round, a DC offset of any size drops out exactly.
    """
    owner = "block_autocovariance"
    rows = _complex_blocks(owner, samples, length)
    lags = check_int(owner, "lags", lags, 0, length - 1)
    return _as_complex(compiled(rows.dtype).autocovariance(rows, lags))


def _complex_blocks(owner: str, samples: ArrayLike, length: int) -> Array:
    if not np.iscomplexobj(samples):
        raise NnliteError(f"{owner}: samples must be complex; pass i + 1j * q")
    return _blocks(owner, samples, length)


def _as_complex(pairs: Array) -> Array:
    return pairs.view(np.result_type(pairs.dtype, np.complex64))
