"""The losses: each gives the weighted mean, and its gradient. Kernels: kernels/losses.pxi."""

import numpy as np

from ..arrays import Array
from .feedforward import sigmoid, softmax


def cross_entropy(z: Array, labels: Array, class_weights: Array) -> tuple[float, Array]:
    """-ln softmax(z)[label], for z (rows, classes); the gradient is softmax(z) - onehot(label)."""
    p, onehot = softmax(z)[0], np.eye(z.shape[1])[labels]
    w = class_weights[labels] / class_weights[labels].sum()
    return -w @ np.log((p * onehot).sum(axis=1)), w[:, None] * (p - onehot)


def binary_cross_entropy(z: Array, t: Array, class_weights: Array) -> tuple[float, Array]:
    """-t ln p - (1 - t) ln(1 - p) with p = sigmoid(z); the gradient is p - t."""
    p = sigmoid(z)
    w = class_weights[0] * (1 - t) + class_weights[1] * t
    w = w / w.sum()
    return -(w * (t * np.log(p) + (1 - t) * np.log(1 - p))).sum(), w * (p - t)


def squared_error(y: Array, t: Array) -> tuple[float, Array]:
    """(y - t)^2; the gradient is 2 (y - t)."""
    return ((y - t) ** 2).mean(), 2 * (y - t) / y.size
