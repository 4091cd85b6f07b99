"""Moments of blocks of complex samples in plain NumPy. Each takes samples of shape (samples,)."""

import numpy as np

from ..arrays import Array


def _blocks(samples: Array, length: int) -> Array:
    return samples[: len(samples) // length * length].reshape(-1, length)


def block_energy(samples: Array, length: int) -> Array:
    """G = mean |y|^2 of each whole block, the SNEG-LSTM paper's eq. 2: (blocks,)."""
    return np.mean(np.abs(_blocks(samples, length)) ** 2, axis=1)


def block_moments(samples: Array, length: int) -> tuple[Array, Array]:
    """Each whole block's mean, and its variance mean |y - mean|^2: both (blocks,)."""
    y = _blocks(samples, length)
    return y.mean(axis=1), y.var(axis=1)


def clip_impulses(samples: Array, length: int, limit: float = 1.5, head: int = 256) -> Array:
    """Each block less the mean of its head, with I and Q clipped at `limit` times the head's mean
    absolute deviation: (blocks * length,)."""
    y = _blocks(samples, length)
    y = y - y[:, :head].mean(axis=1, keepdims=True)
    deviation = (np.abs(y.real) + np.abs(y.imag)) / 2
    bound = limit * deviation[:, :head].mean(axis=1, keepdims=True)
    return np.ravel(np.clip(y.real, -bound, bound) + 1j * np.clip(y.imag, -bound, bound))


def block_autocovariance(samples: Array, length: int, lags: int) -> Array:
    """R[k] = mean_t y[(t + k) mod length] conj(y[t]), y being a block less its mean:
    (blocks, lags + 1)."""
    y = _blocks(samples, length)
    y = y - y.mean(axis=1, keepdims=True)
    return np.stack([np.mean(np.roll(y, -k, 1) * y.conj(), 1) for k in range(lags + 1)], axis=1)
