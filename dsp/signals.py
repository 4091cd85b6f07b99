"""Checking samples and frames, and counting frames."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite.arrays import Array, floats, numbers
from nnlite.errors import NnliteError

from .kernels import compiled

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

EDGES = ("pad", "drop", "always", "center")


def full_scale(owner: str, samples: ArrayLike) -> Array:
    """Integer PCM of 8 to 32 bits scaled to ±1; floats as they are."""
    array = numbers(owner, "samples", samples)
    if array.dtype.kind == "f" or array.size == 0:
        return array
    if array.dtype.itemsize > 4 or array.dtype.kind == "b":
        raise NnliteError(
            f"{owner}: samples of type {array.dtype} have no known full scale; "
            "give floats within ±1, or int16 or int32"
        )
    half = 2.0 ** (8 * array.dtype.itemsize - 1)
    scaled: Array = np.multiply(array, 1 / half, dtype=np.float32)
    return scaled - 1 if array.dtype.kind == "u" else scaled


def as_samples(
    owner: str, samples: ArrayLike, dtype: np.dtype[Any] | None = None, offset: int = 0
) -> Array:
    """One channel of finite floats. `offset` is how many samples of the stream came before."""
    x = floats(owner, "samples", full_scale(owner, samples), dtype)
    if x.ndim != 1:
        raise NnliteError(
            f"{owner}: samples must be one channel, of shape (samples,); got {x.shape}. "
            "Mix channels with samples.mean(axis=1)"
        )
    bad = compiled(x.dtype).first_nonfinite(x)
    if bad >= 0:
        raise NnliteError(f"{owner}: sample {offset + bad} is {x[bad]}; remove or fill it in")
    return x


def as_rows(owner: str, name: str, values: ArrayLike) -> tuple[Array, tuple[int, ...]]:
    """An array (..., width) as finite rows (count, width), with its leading shape."""
    x = floats(owner, name, values)
    if x.ndim == 0 or x.shape[-1] == 0:
        raise NnliteError(f"{owner}: {name} must have shape (..., values); got {x.shape}")
    bad = compiled(x.dtype).first_nonfinite(x)
    if bad >= 0:
        index = ", ".join(map(str, np.unravel_index(bad, x.shape)))
        raise NnliteError(
            f"{owner}: {name} has {x.flat[bad]} at index {index}; remove or fill it in"
        )
    return x.reshape(-1, x.shape[-1]), x.shape[:-1]


def first_sample(length: int, edges: str) -> int:
    """Where frame 0 begins."""
    return -(length // 2) if edges == "center" else 0


def frame_count(samples: int, length: int, hop: int, edges: str) -> int:
    """How many frames a whole signal gives; see `frame` for the edges."""
    if samples == 0:
        return 0
    spare = samples - 2 * first_sample(length, edges) - length  # after the first frame
    if spare < 0:
        return 1 if edges == "always" else 0
    if edges in ("pad", "always"):
        spare += hop - 1  # zeros complete the last frame
    return 1 + spare // hop
