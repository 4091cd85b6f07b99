"""The layers that treat each row alone. Kernels: kernels/dense.pxi and kernels/pointwise.pxi.

`w` is the layer's weights in the order of its `state_dict()`. Each layer returns y, and
`backward(dy) -> (dx, dw)`.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Array

Backward = Callable[[Array], tuple[Array, list[Array]]]


def sigmoid(x: Array) -> Array:
    """1 / (1 + e^-x), written so that it cannot overflow."""
    return np.exp(-np.logaddexp(0, -x))


def linear(x: Array, w: Sequence[Array]) -> tuple[Array, Backward]:
    """y = x W' + b, for x (rows, inputs)."""
    W, b = w

    def backward(dy: Array) -> tuple[Array, list[Array]]:
        dx = dy @ W
        dW = dy.T @ x
        db = dy.sum(axis=0)
        return dx, [dW, db]

    return x @ W.T + b, backward


def relu(x: Array, w: Sequence[Array] = ()) -> tuple[Array, Backward]:
    """y = max(0, x)."""
    return np.maximum(0, x), lambda dy: (np.where(x > 0, dy, 0), [])


def logistic(x: Array, w: Sequence[Array] = ()) -> tuple[Array, Backward]:
    """y = sigmoid(x)."""
    y = sigmoid(x)
    return y, lambda dy: (dy * y * (1 - y), [])


def tanh(x: Array, w: Sequence[Array] = ()) -> tuple[Array, Backward]:
    """y = tanh(x)."""
    y = np.tanh(x)
    return y, lambda dy: (dy * (1 - y * y), [])


def softmax(z: Array, w: Sequence[Array] = ()) -> tuple[Array, Backward]:
    """p = e^z / sum(e^z), along each row of z (rows, classes)."""
    p = np.exp(z - np.logaddexp.reduce(z, axis=1, keepdims=True))
    return p, lambda dp: (p * (dp - (p * dp).sum(axis=1, keepdims=True)), [])


def standardize(x: Array, w: Sequence[Array]) -> tuple[Array, Backward]:
    """y = (x - mean) / std; the statistics are not trained."""
    mean, std = w
    return (x - mean) / std, lambda dy: (dy / std, [])


def dropout(x: Array, kept: Array, rate: float) -> tuple[Array, Backward]:
    """y = x kept / (1 - rate), where each of `kept` is 1 with probability 1 - rate."""
    return x * kept / (1 - rate), lambda dy: (dy * kept / (1 - rate), [])
