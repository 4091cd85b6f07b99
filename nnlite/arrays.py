"""Turning what callers pass into the contiguous arrays that the kernels need."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import NnliteError, wrong_argument

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

Array = np.ndarray[Any, np.dtype[Any]]
FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")


def precision(owner: str, dtype: DTypeLike) -> np.dtype[Any]:
    """Check that `dtype` names float32 or float64, and return it."""
    try:
        named = None if dtype is None else np.dtype(dtype)
    except (TypeError, ValueError):
        named = None
    for known in (FLOAT32, FLOAT64):
        if named is not None and named == known:
            return known
    raise wrong_argument(owner, "dtype", "'float32' or 'float64'", dtype)


def numbers(owner: str, name: str, value: ArrayLike) -> Array:
    """`value` as an array of real numbers, of whatever type it has."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise NnliteError(f"{owner}: {name} has rows of unequal length; pad them") from None
    if array.dtype.kind not in "fiub":
        found = array.dtype if array.ndim else type(value).__name__
        raise NnliteError(f"{owner}: {name} must hold real numbers; got {found}")
    return array


def floats(owner: str, name: str, value: ArrayLike, dtype: np.dtype[Any] | None = None) -> Array:
    """`value`, contiguous and aligned, in `dtype`; by default float64 if it is, else float32."""
    array = numbers(owner, name, value)
    if dtype is None:
        dtype = FLOAT64 if array.dtype.char == "d" else FLOAT32
    flags = array.flags
    if array.dtype is dtype and flags.c_contiguous and flags.aligned:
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
    if array.size and not (_within(array, low, high) and _whole(array)):
        allowed = (array >= low) & (array <= high) & (array == np.round(array))
        raise NnliteError(
            f"{owner}: {name} must be whole numbers from {low} to {high}; "
            f"got {_first(array, ~allowed)}"
        )
    return np.array(array, np.intp, order="C")


def _within(array: Array, low: int, high: int) -> bool:
    # On a batch's few labels, argmin takes a fraction of the time of min.
    return bool(low <= array.item(array.argmin()) and array.item(array.argmax()) <= high)


def _whole(array: Array) -> bool:
    return array.dtype.kind != "f" or bool((array == np.round(array)).all())


def _first(array: Array, wrong: Array) -> str:
    """The first wrong value and its place, for a message."""
    if array.ndim == 0:
        return str(array)
    index = np.argwhere(wrong)[0]
    return f"{array[tuple(index)]} at index {', '.join(map(str, index))}"


def check_finite(owner: str, name: str, array: Array) -> None:
    """Raise, with its position, if `array` holds a NaN or an infinity."""
    finite = np.isfinite(array)
    if not finite.all():
        raise NnliteError(
            f"{owner}: {name} has {_first(array, ~finite)}; remove or fill in such values"
        )


def sequences(owner: str, x: ArrayLike) -> Array:
    """Like `floats`, for a batch (batch, time, features)."""
    array = floats(owner, "x", x)
    if array.ndim != 3:
        raise NnliteError(f"{owner}: x must have shape (batch, time, features); got {array.shape}")
    return array


def is_lengths(second_argument: Any) -> bool:
    """Whether a layer's second argument gives lengths; it may also be None, or a Graph."""
    return isinstance(second_argument, np.ndarray | list | tuple)


def sequence_lengths(owner: str, lengths: ArrayLike | None, batch: int, steps: int) -> Array:
    """One length per sequence of a padded batch; None means that all are full."""
    if lengths is None:
        return np.full(batch, steps, np.intp)
    array = integers(owner, "lengths", lengths, 0, steps)
    if array.shape != (batch,):
        raise NnliteError(f"{owner}: lengths must have shape ({batch},); got {array.shape}")
    return array
