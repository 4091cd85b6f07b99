"""Small linear maps, such as batch norm, and folding them into the layers beside them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Array
from ..convolution import Conv1d
from ..dense import Linear
from ..layer import Layer
from ..pointwise import Standardize
from ..recurrent import Recurrent
from ..window import Window


class Affine(NamedTuple):
    """y = matrix x + shift, for the features x of each step. The matrix is sparse."""

    matrix: Any
    shift: Array


Step = Layer | Affine


def scaling(scale: Array, shift: Array) -> Affine:
    """y = scale x + shift, feature by feature."""
    return Affine(sparse.diags_array(np.asarray(scale, float), format="csr"), shift)


def selection(columns: Array, width: int) -> Affine:
    """y = x[columns], for an x of `width` features."""
    return Affine(sparse.eye_array(width, format="csr")[columns], np.zeros(len(columns)))


def linear_layer(weight: Array, bias: Array, dtype: np.dtype[Any]) -> Linear:
    layer = Linear(weight.shape[1], weight.shape[0], dtype=dtype, seed=None)
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def conv_layer(weight: Array, bias: Array, window: Window, dtype: np.dtype[Any]) -> Conv1d:
    outputs, inputs, size = weight.shape
    padding = (window.left, window.right)
    layer = Conv1d(
        inputs, outputs, size, window.stride, padding, window.dilation, dtype=dtype, seed=None
    )
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def fold(steps: Sequence[Step], dtype: np.dtype[Any]) -> list[Layer]:
    """The steps as layers, with each Affine folded into a neighbour where that is exact."""
    layers: list[Layer] = []
    waiting: Affine | None = None
    for step in steps:
        if isinstance(step, Affine):
            if waiting is not None:
                waiting = Affine(
                    step.matrix @ waiting.matrix, step.matrix @ waiting.shift + step.shift
                )
            elif layers and isinstance(layers[-1], Linear | Conv1d):
                layers[-1] = _into_outputs(layers[-1], step)
            else:
                waiting = step
        elif waiting is None:
            layers.append(step)
        else:
            # The input's own scaling stays a layer: integer arithmetic needs inputs near 1.
            scales_input = not layers and _is_scaling(waiting)
            if _can_take(step, waiting) and not scales_input:
                layers.append(_into_inputs(step, waiting))
            else:
                layers += [_alone(waiting, dtype), step]
            waiting = None
    if waiting is not None:
        layers.append(_alone(waiting, dtype))
    return layers


def _into_outputs(layer: Linear | Conv1d, after: Affine) -> Layer:
    """A (W x + b) + s = (A W) x + (A b + s)."""
    weight = layer.params["weight"]
    rows = after.matrix @ weight.reshape(len(weight), -1)
    bias = after.matrix @ layer.params["bias"] + after.shift
    if isinstance(layer, Linear):
        return linear_layer(rows, bias, layer.dtype)
    return conv_layer(rows.reshape(-1, *weight.shape[1:]), bias, layer.window, layer.dtype)


def _can_take(layer: Layer, before: Affine) -> bool:
    if isinstance(layer, Conv1d):  # its padding is zeros, which get no shift
        return layer.window.left == layer.window.right == 0 or not before.shift.any()
    return isinstance(layer, Linear | Recurrent)


def _into_inputs(layer: Layer, before: Affine) -> Layer:
    """W (A x + s) + b = (W A) x + (W s + b)."""
    weights = layer.state_dict()
    if isinstance(layer, Recurrent):
        for name in [name for name in weights if name.startswith("weight_ih")]:
            weights[name.replace("weight", "bias")] += weights[name] @ before.shift
            weights[name] = weights[name] @ before.matrix
        config = layer.config() | {"input_size": before.matrix.shape[1]}
        folded = type(layer)(**config, seed=None)
        folded.load_state_dict(weights)
        return folded
    W, b = weights["weight"], weights["bias"]
    if isinstance(layer, Conv1d):
        taps = [W[:, :, k] @ before.matrix for k in range(layer.kernel_size)]
        bias = W.sum(axis=2) @ before.shift + b
        return conv_layer(np.stack(taps, axis=2), bias, layer.window, layer.dtype)
    return linear_layer(W @ before.matrix, W @ before.shift + b, layer.dtype)


def _is_scaling(affine: Affine) -> bool:
    """Whether it only multiplies each feature by a positive number, and shifts it."""
    rows, columns = affine.matrix.shape
    return rows == columns == affine.matrix.nnz and bool((affine.matrix.diagonal() > 0).all())


def _alone(affine: Affine, dtype: np.dtype[Any]) -> Layer:
    if not _is_scaling(affine):
        return linear_layer(affine.matrix.toarray(), affine.shift, dtype)
    scale = affine.matrix.diagonal()
    layer = Standardize(len(scale), dtype)
    layer.load_state_dict({"mean": -affine.shift / scale, "std": 1 / scale})
    return layer
