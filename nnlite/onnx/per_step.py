"""Reading the nodes that treat each step alone. Each function gives its outputs' places."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Array
from ..pointwise import ReLU, Sigmoid, Softmax, Tanh
from .folding import Affine, Step, linear_layer, scaling
from .node import Node, Signal
from .places import Tracker, Unsupported

ACTIVATIONS = {"Relu": ReLU, "Sigmoid": Sigmoid, "Tanh": Tanh}


def dense(tracker: Tracker, places: Array, weight: Array, bias: Array) -> Array:
    """A Linear on the last axis; the weight is (outputs, inputs)."""
    chain, rows = tracker.rows(places)
    if weight.ndim != 2 or weight.shape[1] != chain.width:
        raise Unsupported(f"its weights do not fit {chain.width} features")
    layer = linear_layer(weight, bias, tracker.dtype)
    return tracker.extend(chain, layer, width=len(weight)).places()[rows]


def matmul(tracker: Tracker, node: Node) -> list[Array]:
    places, weight = node.signal(), node.constant(1).T
    return [dense(tracker, places, weight, np.zeros(len(weight)))]


def gemm(tracker: Tracker, node: Node) -> list[Array]:
    """y = alpha x W + beta b, where x and W may be stored transposed."""
    places, weight, settings = node.signal(), node.constant(1), node.attributes
    if settings.get("transA"):
        places = places.T
    if not settings.get("transB"):
        weight = weight.T
    bias = np.broadcast_to(node.constant(2, 0.0), (1, len(weight)))[0]
    alpha, beta = settings.get("alpha", 1), settings.get("beta", 1)
    return [dense(tracker, places, alpha * weight, beta * bias)]


def _elementwise(
    tracker: Tracker, places: Array, constants: list[Any], steps: Callable[..., list[Step]]
) -> list[Array]:
    """A function of each value and of `constants`, which may differ from feature to feature.

    `steps` gets each constant as (features,), and gives the steps that compute the function.
    """
    places, *constants = np.broadcast_arrays(places, *constants)
    axis = tracker.feature_axis(places)
    shape = places.shape
    if axis is None:  # there is one feature
        places, *constants = [array[..., None] for array in (places, *constants)]
        axis = -1
    chain, rows = tracker.rows(np.moveaxis(places, axis, -1))
    vectors = []
    for constant in constants:
        table = np.moveaxis(constant, axis, -1).reshape(-1, chain.width).astype(float)
        if (table != table[0]).any():
            raise Unsupported("its constant differs from step to step")
        vectors.append(table[0])
    output = tracker.extend(chain, *steps(*vectors)).places()[rows]
    return [np.moveaxis(output, -1, axis).reshape(shape)]


def activation(tracker: Tracker, node: Node) -> list[Array]:
    return _elementwise(tracker, node.signal(), [], lambda: [ACTIVATIONS[node.operator]()])


def arithmetic(tracker: Tracker, node: Node) -> list[Array]:
    """Add, Sub, Mul or Div, of a signal and a constant."""
    signal, constant = node.inputs
    constant_is_first = isinstance(constant, Signal)
    if constant_is_first:
        constant, signal = node.inputs
    if node.operator == "Add":
        scale, shift = 1, constant
    elif node.operator == "Mul":
        scale, shift = constant, 0
    elif node.operator == "Sub":
        scale, shift = (-1, constant) if constant_is_first else (1, -constant)
    elif constant_is_first:
        raise Unsupported("it divides by a signal")
    else:
        scale, shift = 1 / constant, 0
    return _scale(tracker, signal.places, scale, shift)


def _scale(tracker: Tracker, places: Array, scale: Any, shift: Any) -> list[Array]:
    return _elementwise(tracker, places, [scale, shift], lambda *both: [scaling(*both)])


def batch_norm(tracker: Tracker, node: Node) -> list[Array]:
    """y = gamma (x - mean) / sqrt(variance + epsilon) + beta, along axis 1."""
    places = node.signal()
    along_channels = (-1, *[1] * (places.ndim - 2))
    gamma, beta, mean, variance = [array.reshape(along_channels) for array in node.inputs[1:]]
    scale = gamma / np.sqrt(variance.astype(float) + node.attributes.get("epsilon", 1e-5))
    return _scale(tracker, places, scale, beta - mean * scale)


def _two_relus(first: Affine, second: Affine, weight: Array, shift: Array) -> list[Step]:
    """y = relu(first x) + weight relu(second x) + shift: a line with up to two bends."""
    both = Affine(
        sparse.vstack([first.matrix, second.matrix], format="csr"),
        np.concatenate([first.shift, second.shift]),
    )
    total = sparse.hstack([sparse.eye_array(len(weight)), sparse.diags_array(weight)], format="csr")
    return [both, ReLU(), Affine(total, shift)]


def leaky_relu(tracker: Tracker, node: Node) -> list[Array]:
    """LeakyRelu and PRelu: y = relu(x) - slope relu(-x)."""

    def steps(slope: Array) -> list[Step]:
        ones, zeros = np.ones_like(slope), np.zeros_like(slope)
        return _two_relus(scaling(ones, zeros), scaling(-ones, zeros), -slope, zeros)

    return _elementwise(tracker, node.signal(), [node.setting("alpha", 1, 0.01)], steps)


def _at_least(low: Array) -> list[Step]:
    """y = relu(x - low) + low."""
    ones = np.ones_like(low)
    return [scaling(ones, -low), ReLU(), scaling(ones, low)]


def _between(low: Array, high: Array) -> list[Step]:
    """y = relu(x - low) - relu(x - high) + low."""
    ones = np.ones_like(low)
    return _two_relus(scaling(ones, -low), scaling(ones, -high), -ones, low)


def clip(tracker: Tracker, node: Node) -> list[Array]:
    """Clip, which is also how ReLU6 is written."""
    places, low, high = node.signal(), node.setting("min", 1, None), node.setting("max", 2, None)
    if low is None:
        raise Unsupported("it has no lower limit")
    if high is None:
        return _elementwise(tracker, places, [low], _at_least)
    return _elementwise(tracker, places, [low, high], _between)


def hard_sigmoid(tracker: Tracker, node: Node) -> list[Array]:
    """y = alpha x + beta, clipped to 0..1."""
    alpha, beta = node.attributes.get("alpha", 0.2), node.attributes.get("beta", 0.5)
    (line,) = _scale(tracker, node.signal(), alpha, beta)
    return _elementwise(tracker, line, [0, 1], _between)


def softmax(tracker: Tracker, node: Node) -> list[Array]:
    places = node.signal()
    shape = places.shape
    if node.opset < 13:  # then it took the axis together with all later ones
        axis = -1
        places = places.reshape(math.prod(shape[: node.attributes.get("axis", 1)]), -1)
    else:
        axis = node.attributes.get("axis", -1)
    chain, rows = tracker.rows(np.moveaxis(places, axis, -1))
    output = tracker.extend(chain, Softmax()).places()[rows]
    return [np.moveaxis(output, -1, axis).reshape(shape)]
