"""Losses. Each takes the model's output and the targets, and returns a `Loss`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from . import kernels
from .arrays import Array, floats, integers, numbers, shaped
from .errors import NnliteError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Loss(NamedTuple):
    """The weighted mean loss, its gradient (shaped like the output), and the weights' sum."""

    value: float
    gradient: Array
    weight: float


def _mean(result: tuple[float, float, Array], shape: tuple[int, ...]) -> Loss:
    total, weight, gradient = result
    return Loss(total / weight if weight else 0.0, gradient.reshape(shape), weight)


def _weights(owner: str, class_weights: ArrayLike, classes: int, like: Array) -> Array:
    weights = shaped(owner, "class_weights", class_weights, (classes,), like.dtype)
    if not 0 <= weights.min() <= weights.max() < float("inf"):
        raise NnliteError(f"{owner}: class_weights must be finite and not negative; got {weights}")
    return weights


def _targets(owner: str, targets: ArrayLike, output: Array) -> Array:
    """Targets shaped like the output; a last axis of one may be left out. Never broadcast."""
    array = numbers(owner, "targets", targets)
    if output.shape == (*array.shape, 1):
        array = array[..., None]
    return shaped(owner, "targets", array, output.shape, output.dtype)


def cross_entropy(
    logits: ArrayLike, labels: ArrayLike, class_weights: ArrayLike | None = None
) -> Loss:
    """Softmax with cross-entropy, of logits (..., classes) and labels (...) from 0.

    A label of -1 is ignored. `class_weights` is (classes,).
    """
    owner = "cross_entropy"
    z = floats(owner, "logits", logits)
    classes = z.shape[-1] if z.ndim else 0
    if classes < 2:
        raise NnliteError(
            f"{owner}: logits must have shape (..., classes) with at least 2 classes; got "
            f"{z.shape}. For one output, use the loss 'bce' or 'mse'"
        )
    index = integers(owner, "labels", labels, -1, classes - 1)
    if index.shape != z.shape[:-1]:
        message = f"{owner}: labels must have shape {z.shape[:-1]}; got {index.shape}"
        if index.ndim + 2 == z.ndim:
            message += ". For one label a sequence, add LastStep() or TimePool()"
        raise NnliteError(message)
    weights = None if class_weights is None else _weights(owner, class_weights, classes, z)
    result = kernels.engine(z.dtype).cross_entropy(z.reshape(-1, classes), index, weights)
    return _mean(result, z.shape)


def binary_cross_entropy(
    logits: ArrayLike, targets: ArrayLike, class_weights: ArrayLike | None = None
) -> Loss:
    """Sigmoid with cross-entropy, of logits and targets in 0..1 of the same shape.

    A NaN target is ignored. `class_weights` is (weight of 0, weight of 1).
    """
    owner = "binary_cross_entropy"
    z = floats(owner, "logits", logits)
    t = _targets(owner, targets, z)
    outside = (t < 0) | (t > 1)
    if outside.any():
        raise NnliteError(
            f"{owner}: targets must be in 0..1, or NaN to ignore; got {t[outside][0]}"
        )
    w0, w1 = (1, 1) if class_weights is None else _weights(owner, class_weights, 2, z)
    return _mean(kernels.engine(z.dtype).binary_cross_entropy(z, t, w0, w1), z.shape)


def squared_error(output: ArrayLike, targets: ArrayLike) -> Loss:
    """Mean squared error, of two arrays of the same shape. A NaN target is ignored."""
    y = floats("squared_error", "output", output)
    t = _targets("squared_error", targets, y)
    return _mean(kernels.engine(y.dtype).squared_error(y, t), y.shape)


LOSSES: dict[str, Callable[..., Loss]] = {
    "cross_entropy": cross_entropy,
    "bce": binary_cross_entropy,
    "mse": squared_error,
}
