"""Turning what callers pass into the contiguous arrays that the kernels need."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import NnliteError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

Array = np.ndarray[Any, np.dtype[Any]]
FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")


def precision(owner: str, dtype: DTypeLike) -> np.dtype[Any]:
    """Check that `dtype` names float32 or float64, and return it."""
    for known in (FLOAT32, FLOAT64):
        if dtype is not None and known == dtype:
            return known
    raise NnliteError(f"{owner}: dtype must be 'float32' or 'float64'; got {dtype!r}")


def numbers(owner: str, name: str, value: ArrayLike) -> Array:
    """`value` as an array of real numbers, of whatever type it has."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise NnliteError(f"{owner}: {name} has rows of unequal length; pad them") from None
    if array.dtype.kind not in "fiub":
        raise NnliteError(f"{owner}: {name} must hold real numbers; got {array.dtype}")
    return array


def floats(owner: str, name: str, value: ArrayLike, dtype: np.dtype[Any] | None = None) -> Array:
    """`value`, contiguous and aligned, in `dtype`; by default float64 if it is, else float32."""
    array = numbers(owner, name, value)
    if dtype is None:
        dtype = FLOAT64 if array.dtype.char == "d" else FLOAT32
    if array.dtype is dtype and (flags := array.flags).c_contiguous and flags.aligned:
        return array
    return np.array(array, dtype, order="C")


def shaped(
    owner: str, name: str, value: ArrayLike, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> Array:
    """Like `floats`, for an array whose shape is known."""
    array = floats(owner, name, value, dtype)
    if array.shape != shape:
        raise NnliteError(f"{owner}: {name} must have shape {shape}; got {array.shape}")
    return array


def integers(owner: str, name: str, value: ArrayLike, low: int, high: int) -> Array:
    """`value` as a new array of indices, each in low..high inclusive."""
    array = numbers(owner, name, value)
    if array.size and not (low <= array.min() and array.max() <= high and _whole(array)):
        bad = np.argwhere(~((array >= low) & (array <= high) & (array == np.round(array))))[0]
        raise NnliteError(
            f"{owner}: {name} must be whole numbers from {low} to {high}; "
            f"got {array[tuple(bad)]} at index {', '.join(map(str, bad))}"
        )
    return np.array(array, np.intp, order="C")


def _whole(array: Array) -> bool:
    return array.dtype.kind != "f" or bool((array == np.round(array)).all())


def check_finite(owner: str, name: str, array: Array) -> None:
    """Raise, with its position, if `array` holds a NaN or an infinity."""
    if not (finite := np.isfinite(array)).all():
        bad = np.argwhere(~finite)[0]
        raise NnliteError(
            f"{owner}: {name} has {array[tuple(bad)]} at index {', '.join(map(str, bad))}; "
            "remove or fill in such values"
        )


def sequence_lengths(owner: str, lengths: ArrayLike | None, batch: int, steps: int) -> Array:
    """One length per sequence of a padded batch; None means that all are full."""
    if lengths is None:
        return np.full(batch, steps, np.intp)
    array = integers(owner, "lengths", lengths, 0, steps)
    if array.shape != (batch,):
        raise NnliteError(f"{owner}: lengths must have shape ({batch},); got {array.shape}")
    return array
