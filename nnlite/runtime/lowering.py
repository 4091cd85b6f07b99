"""A network as the list of operations that the C runtime carries out at each time step."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..convolution import Conv1d, FrequencyConv
from ..dense import Linear
from ..errors import NnliteError
from ..layer import Layer
from ..pointwise import Dropout, ReLU, Sigmoid, Softmax, Standardize, Tanh
from ..pooling import FrequencyPool, MaxPool1d, TimePool
from ..recurrent import GRU, LSTM, Recurrent
from ..sequential import Flatten, LastStep, Sequential
from ..window import Window

Shape = tuple[int, ...]

MAX_WEIGHTS = 5_000_000
MAX_VALUES = 5_000_000  # that one operation reads or remembers

WITHOUT_CONSTANTS: dict[type[Layer], str] = {
    ReLU: "relu",
    Sigmoid: "sigmoid",
    Tanh: "tanh",
    Softmax: "softmax",
    FrequencyPool: "pool",
    TimePool: "time_pool",
}
WITHOUT_WORK = (Dropout, LastStep, Flatten)
LOWERED = (
    *WITHOUT_CONSTANTS,
    *WITHOUT_WORK,
    *(Linear, FrequencyConv, Conv1d, MaxPool1d, LSTM, GRU, Standardize),
)


class Matrix(NamedTuple):
    """y = weights x + bias, with weights (rows, columns) and bias (rows,)."""

    weights: Array
    bias: Array


class Scaler(NamedTuple):
    """y = (x - mean) / std, each (features,)."""

    mean: Array
    std: Array


@dataclass(frozen=True)
class Operation:
    """What the C function nnl_run_KIND does to `count` rows of `width` values.

    "dense" multiplies each row by a matrix; its rows start `stride` values apart, so in a
    convolution they overlap. "history" keeps the frames that a `window` sees. "lstm" and "gru"
    have two matrices, W_ih and W_hh. The `stride` of a "time_pool" is its span, or 0.
    """

    kind: str
    count: int
    width: int
    stride: int = 0
    matrices: tuple[Matrix, ...] = ()
    scaler: Scaler | None = None
    window: Window | None = None


@dataclass(frozen=True)
class Program:
    """The operations that turn one step of `input_shape` into one of `output_shape`."""

    operations: tuple[Operation, ...]
    input_shape: Shape
    output_shape: Shape

    @cached_property
    def inputs(self) -> int:
        return math.prod(self.input_shape)

    @cached_property
    def outputs(self) -> int:
        return math.prod(self.output_shape)

    @cached_property
    def multiply_adds(self) -> int:
        """In the matrix products of a step at which every operation runs."""
        return sum(op.count * m.weights.size for op in self.operations for m in op.matrices)


def leaves(net: Layer) -> list[tuple[str, Layer]]:
    """The layers in the order that they run, each with its place in the network."""
    return net.steps() if type(net) is Sequential else [("0", net)]


def needs_whole_sequence(layer: Layer) -> bool:
    """Whether the layer cannot give an output until the sequence has ended."""
    if isinstance(layer, Recurrent | LastStep):
        return bool(layer.bidirectional)
    return isinstance(layer, Flatten) and layer.axes is None


def obstacles(net: Layer, streaming: bool = True) -> list[str]:
    """Every reason why the C runtime cannot run the network, if `streaming` a step at a time."""
    reasons = []
    for place, layer in leaves(net):
        if type(layer) not in LOWERED:
            reasons.append(f"layer {place}, {layer.name}, has no C version")
        elif isinstance(layer, Conv1d) and layer.window.left >= layer.window.reach:
            reasons.append(f"layer {place}, Conv1d, starts with steps that see only padding")
        elif streaming and isinstance(layer, Recurrent) and layer.bidirectional:
            reasons.append(f"layer {place} is a bidirectional {layer.name}, which needs the future")
        elif streaming and isinstance(layer, Flatten) and layer.axes is None:
            reasons.append(f"layer {place}, Flatten, needs all the steps at once")
        elif not all(np.isfinite(array).all() for array in layer.state_dict().values()):
            reasons.append(f"layer {place}, {layer.name}, has weights that are not finite")
        elif isinstance(layer, Standardize) and not layer.std.all():
            reasons.append(f"layer {place}, Standardize, divides by zero")
    if net.num_params > MAX_WEIGHTS:
        reasons.append(f"it has {net.num_params:,} weights, and {MAX_WEIGHTS:,} is the most")
    return reasons


def input_shape(net: Layer) -> Shape | None:
    """The shape of one step's input, if it is a vector whose size a layer settles."""
    layers = [layer for _, layer in leaves(net)]
    if any(isinstance(layer, FrequencyConv | FrequencyPool | Flatten) for layer in layers):
        return None
    for layer in layers:
        if isinstance(layer, TimePool):
            return None
        for name in ("input_size", "in_features", "in_channels", "features"):
            if hasattr(layer, name):
                return (getattr(layer, name),)
    return None


def lower(net: Layer, shape: Shape) -> Program:
    """The network's operations for input steps of `shape`."""
    reasons = obstacles(net)
    if reasons:
        raise NnliteError(f"the network cannot run a step at a time in C: {'; '.join(reasons)}")
    operations: list[Operation] = []
    before = tuple(shape)
    for place, layer in leaves(net):
        _check_size(place, layer, before)
        # The layer's own stream checks the shape, and tells the next one.
        after = layer.stream().push(np.zeros((1, *before), np.float32)).shape[1:]
        operations += _operations(layer, before, after)
        before = after
    return Program(tuple(operations), tuple(shape), before)


def _check_size(place: str, layer: Layer, shape: Shape) -> None:
    owner = f"layer {place}, {layer.name},"
    if not shape or min(shape) < 1:
        raise NnliteError(f"{owner} needs steps with at least one value; got the shape {shape}")
    frames = layer.window.reach if isinstance(layer, FrequencyConv | Conv1d | MaxPool1d) else 1
    if frames * math.prod(shape) > MAX_VALUES:
        raise NnliteError(f"{owner} would hold over {MAX_VALUES:,} values; make it smaller")
    if isinstance(layer, FrequencyConv | FrequencyPool) and len(shape) != 2:
        raise NnliteError(f"{owner} needs steps of (bands, channels); got the shape {shape}")


def _operations(layer: Layer, before: Shape, after: Shape) -> list[Operation]:
    count, width = math.prod(before[:-1]), before[-1]
    if isinstance(layer, WITHOUT_WORK):
        return []
    if isinstance(layer, Linear):
        return [Operation("dense", count, width, width, (_matrix(layer, layer.params["weight"]),))]
    if isinstance(layer, FrequencyConv):
        return _convolution(layer, count, math.prod(after[:-1]), layer.stride)
    if isinstance(layer, Conv1d):
        return _convolution(layer, bands=1, positions=1, band_stride=1)
    if isinstance(layer, MaxPool1d):
        history = Operation("history", 1, width, window=layer.window)
        return [history, Operation("maximum", layer.window.size, width)]
    if isinstance(layer, TimePool):
        return [Operation("time_pool", count, width, stride=layer.span or 0)]
    if isinstance(layer, Recurrent):
        return [recurrent_operation(layer, f"l{level}") for level in range(layer.num_layers)]
    if isinstance(layer, Standardize):
        scaler = Scaler(layer.mean.copy(), layer.std.copy())
        return [Operation("standardize", count, width, scaler=scaler)]
    if isinstance(layer, Softmax) and layer.classes:
        return [Operation("softmax", count * width // layer.classes, layer.classes)]
    return [Operation(WITHOUT_CONSTANTS[type(layer)], count, width)]


def _matrix(layer: Layer, weights: Array) -> Matrix:
    bias = layer.params.get("bias", np.zeros(len(weights)))
    return Matrix(weights.copy(), bias.copy())


def _convolution(
    layer: FrequencyConv | Conv1d, bands: int, positions: int, band_stride: int
) -> list[Operation]:
    """The history gives (bands, frames, channels), so each position's patch is one run of it."""
    window, channels = layer.window, layer.in_channels
    weights = layer.params["weight"].reshape(layer.out_channels, channels, window.size, -1)
    patches = weights.transpose(0, 3, 2, 1).reshape(layer.out_channels, -1)
    stride = min(band_stride, bands) * window.size * channels
    dense = Operation("dense", positions, patches.shape[1], stride, (_matrix(layer, patches),))
    if window == Window(1):
        return [dense]
    return [Operation("history", bands, channels, window=window), dense]


def recurrent_operation(layer: Recurrent, cell: str) -> Operation:
    """One level and direction of a layer, named as in its weights: "l0", or "l1_reverse"."""
    weights = layer.state_dict()
    from_input = Matrix(weights[f"weight_ih_{cell}"], weights[f"bias_ih_{cell}"])
    from_state = Matrix(weights[f"weight_hh_{cell}"], weights[f"bias_hh_{cell}"])
    inputs = from_input.weights.shape[1]
    return Operation(layer.name.lower(), 1, inputs, matrices=(from_input, from_state))
