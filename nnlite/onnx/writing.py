"""A network as an ONNX graph: a few nodes for each layer."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .. import __version__
from ..arrays import Array
from ..convolution import Conv1d, FrequencyConv
from ..dense import Linear
from ..errors import NnliteError, wrong_argument
from ..files import PathLike, atomic
from ..layer import Layer
from ..pointwise import Dropout, ReLU, Sigmoid, Softmax, Standardize, Tanh
from ..pooling import FrequencyPool, MaxPool1d, TimePool
from ..recurrent import GRU, LSTM, Recurrent
from ..sequential import Flatten, LastStep, Sequential
from .gates import DIRECTION_SUFFIXES, ONNX_GATES, TORCH_GATES, reorder

OPSET, IR_VERSION = 17, 8  # of ONNX 1.12, which runtimes and converters read widely
SAME_SIZE, THE_REST = 0, -1  # in the shape of a Reshape
TIME_AXIS, BAND_AXIS = 1, -2

Shape = tuple[int | str, ...]


class Writer:
    """Collects nodes and weights. `rank` and `width`, the size of the last axis if it is known,
    describe the output of the layers written so far."""

    def __init__(self, shape: Shape) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.rank = len(shape)
        self.width = shape[-1] if isinstance(shape[-1], int) else None

    def node(self, operator: str, *inputs: str | Array | list[int], **attributes: Any) -> str:
        """Add a node, and return its output's name. Inputs are names, weights or integers."""
        name = f"{operator}_{len(self.nodes)}"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def _constant(self, value: Array | list[int]) -> str:
        name = f"constant_{len(self.constants)}"
        array = np.asarray(value, np.int64 if isinstance(value, list) else np.float32)
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def expect(self, layer: Layer, rank: int | None = None, width: int | None = None) -> None:
        """Raise unless the layer's input has this many axes, and this many features."""
        if rank not in (None, self.rank):
            raise NnliteError(
                f"to_onnx: {layer!r} needs an input of {rank} axes, and gets {self.rank}; "
                "check the layers before it, and `input_shape=`"
            )
        if width is not None and self.width not in (None, width):
            raise NnliteError(f"to_onnx: {layer!r} needs {width} features, and gets {self.width}")


def linear(writer: Writer, layer: Linear, x: str) -> str:
    writer.expect(layer, width=layer.in_features)
    writer.width = layer.out_features
    y = writer.node("MatMul", x, layer.params["weight"].T)
    if "bias" in layer.params:
        y = writer.node("Add", y, layer.params["bias"])
    return y


def standardize(writer: Writer, layer: Standardize, x: str) -> str:
    writer.expect(layer, width=layer.features)
    return writer.node("Div", writer.node("Sub", x, layer.mean), layer.std)


def conv1d(writer: Writer, layer: Conv1d, x: str) -> str:
    writer.expect(layer, rank=3, width=layer.in_channels)
    writer.width, window = layer.out_channels, layer.window
    y = writer.node(
        "Conv",
        writer.node("Transpose", x, perm=[0, 2, 1]),
        *layer.params.values(),
        kernel_shape=[window.size],
        strides=[window.stride],
        dilations=[window.dilation],
        pads=[window.left, window.right],
    )
    return writer.node("Transpose", y, perm=[0, 2, 1])


def frequency_conv(writer: Writer, layer: FrequencyConv, x: str) -> str:
    writer.expect(layer, rank=4, width=layer.in_channels)
    writer.width, patch = layer.out_channels, [layer.frames, layer.width]
    y = writer.node(
        "Conv",
        writer.node("Transpose", x, perm=[0, 3, 1, 2]),
        layer.params["weight"].reshape(layer.out_channels, layer.in_channels, *patch),
        layer.params["bias"],
        kernel_shape=patch,
        strides=[1, layer.stride],
        pads=[layer.frames - 1, 0, 0, 0],
    )
    return writer.node("Transpose", y, perm=[0, 2, 3, 1])


def max_pool(writer: Writer, layer: MaxPool1d, x: str) -> str:
    writer.expect(layer, rank=3)
    x = writer.node("Transpose", x, perm=[0, 2, 1])
    if layer.window.left or layer.window.right:
        x = writer.node("Pad", x, [0, 0, layer.window.left, 0, 0, layer.window.right])
    y = writer.node("MaxPool", x, kernel_shape=[layer.kernel_size], strides=[layer.stride])
    return writer.node("Transpose", y, perm=[0, 2, 1])


def mean_and_max(writer: Writer, layer: TimePool | FrequencyPool, x: str) -> str:
    axis = BAND_AXIS
    if isinstance(layer, TimePool):
        writer.expect(layer, rank=3)
        axis = TIME_AXIS
    writer.rank -= 1
    if writer.width is not None:
        writer.width *= 2
    mean = writer.node("ReduceMean", x, axes=[axis], keepdims=0)
    if isinstance(layer, TimePool) and layer.span:
        top = _mean_of_maxima(writer, x, layer.span)
    else:
        top = writer.node("ReduceMax", x, axes=[axis], keepdims=0)
    return writer.node("Concat", mean, top, axis=-1)


def _mean_of_maxima(writer: Writer, x: str, span: int) -> str:
    """Each step of x (batch, time, features) takes the maximum of its part; then their mean."""
    padded = writer.node("Pad", x, [0, 0, 0, 0, span - 1, 0], mode="edge")
    by_feature = writer.node("Transpose", padded, perm=[0, 2, 1])
    maxima = writer.node("MaxPool", by_feature, kernel_shape=[span], strides=[span])
    repeated = writer.node("Tile", writer.node("Unsqueeze", maxima, [3]), [1, 1, 1, span])
    steps = writer.node("Reshape", repeated, [SAME_SIZE, SAME_SIZE, THE_REST])
    time = writer.node("Shape", x, start=TIME_AXIS, end=TIME_AXIS + 1)
    kept = writer.node("Slice", steps, [0], time, [2])
    return writer.node("ReduceMean", kept, axes=[2], keepdims=0)


def recurrent(writer: Writer, layer: Recurrent, x: str) -> str:
    """ONNX has a node for each stacked layer, from (T, B, I) to (T, directions, B, H)."""
    writer.expect(layer, rank=3, width=layer.input_size)
    writer.width = layer.output_size
    attributes: dict[str, Any] = {"hidden_size": layer.hidden_size}
    if layer.bidirectional:
        attributes["direction"] = "bidirectional"
    if isinstance(layer, GRU):
        attributes["linear_before_reset"] = 1
    y = writer.node("Transpose", x, perm=[1, 0, 2])
    for depth in range(layer.num_layers):
        W = _each_direction(layer, f"weight_ih_l{depth}")
        R = _each_direction(layer, f"weight_hh_l{depth}")
        biases = [_each_direction(layer, f"bias_{side}_l{depth}") for side in ("ih", "hh")]
        y = writer.node(layer.name, y, W, R, np.hstack(biases), **attributes)
        y = writer.node("Transpose", y, perm=[0, 2, 1, 3])
        y = writer.node("Reshape", y, [SAME_SIZE, SAME_SIZE, layer.output_size])
    return writer.node("Transpose", y, perm=[1, 0, 2])


def _each_direction(layer: Recurrent, name: str) -> Array:
    """A tensor for each direction, stacked, with the gates in ONNX's order."""
    tensors = [layer.params[name + suffix] for suffix in DIRECTION_SUFFIXES[: layer.directions]]
    old, new = TORCH_GATES[layer.name], ONNX_GATES[layer.name]
    return np.stack([reorder(tensor, old, new) for tensor in tensors])


def last_step(writer: Writer, layer: LastStep, x: str) -> str:
    writer.expect(layer, rank=3)
    writer.rank = 2
    y = writer.node("Gather", x, [-1], axis=TIME_AXIS)
    if layer.bidirectional:
        if writer.width is None:
            raise NnliteError("to_onnx: LastStep needs its input's width; give `input_shape=`")
        if layer.width in (None, writer.width):
            half = writer.width // 2
            first = writer.node("Gather", x, [0], axis=TIME_AXIS)
            forward = writer.node("Slice", y, [0], [half], [-1])
            backward = writer.node("Slice", first, [half], [writer.width], [-1])
            y = writer.node("Concat", forward, backward, axis=-1)
    return writer.node("Squeeze", y, [TIME_AXIS])


def flatten(writer: Writer, layer: Flatten, x: str) -> str:
    kept = 1 if layer.axes is None else writer.rank - layer.axes
    if not 0 < kept < writer.rank:
        raise NnliteError(f"to_onnx: {layer!r} gets only {writer.rank} axes; give `input_shape=`")
    if kept + 1 < writer.rank:
        writer.rank, writer.width = kept + 1, None
    return writer.node("Reshape", x, [SAME_SIZE] * kept + [THE_REST])


def _softmax(writer: Writer, layer: Softmax, x: str) -> str:
    if layer.classes is None:
        return writer.node("Softmax", x, axis=-1)
    y = writer.node("Softmax", writer.node("Reshape", x, [THE_REST, layer.classes]), axis=-1)
    return writer.node("Reshape", y, writer.node("Shape", x))


LAYERS: dict[type[Layer], Callable[[Writer, Any, str], str]] = {
    Linear: linear,
    Standardize: standardize,
    Conv1d: conv1d,
    FrequencyConv: frequency_conv,
    MaxPool1d: max_pool,
    TimePool: mean_and_max,
    FrequencyPool: mean_and_max,
    LSTM: recurrent,
    GRU: recurrent,
    LastStep: last_step,
    Flatten: flatten,
    ReLU: lambda writer, layer, x: writer.node("Relu", x),
    Sigmoid: lambda writer, layer, x: writer.node("Sigmoid", x),
    Tanh: lambda writer, layer, x: writer.node("Tanh", x),
    Softmax: _softmax,
    Dropout: lambda writer, layer, x: writer.node("Identity", x),
}


def write(net: Layer, path: PathLike, input_shape: Shape | None) -> None:
    layers = [layer for _, layer in net.walk() if type(layer) is not Sequential]
    foreign = sorted({layer.name for layer in layers if type(layer) not in LAYERS})
    if foreign:
        raise NnliteError(
            f"to_onnx: {', '.join(foreign)} cannot be written as ONNX. These layers can: "
            f"{', '.join(kind.__name__ for kind in LAYERS)}"
        )
    shape = _input_shape(layers) if input_shape is None else _checked_shape(input_shape)
    writer, y = Writer(shape), "x"
    for layer in layers:
        y = LAYERS[type(layer)](writer, layer, y)
    writer.nodes[-1].output[0] = "y"
    output_shape = [shape[0], *[None] * (writer.rank - 2), writer.width]
    graph = helper.make_graph(
        writer.nodes,
        "nnlite",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, output_shape)],
        writer.constants,
    )
    model = helper.make_model(
        graph,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="nnlite",
        producer_version=__version__,
    )
    with atomic(path) as file:
        file.write(model.SerializeToString())


def _input_shape(layers: list[Layer]) -> Shape:
    """Sequences of whatever frames the layers take."""
    frame: list[int | str] = ["features"]
    for layer in layers:
        if isinstance(layer, FrequencyConv | FrequencyPool):
            frame = ["bands", "channels"]
        if isinstance(layer, Flatten) and layer.axes == 2 and layer is layers[0]:
            frame = ["bands", "channels"]
    for layer in layers:
        if isinstance(layer, Flatten | TimePool | FrequencyPool):
            break  # what comes next says little about the input's width
        config = layer.config()
        names = config.keys() & {"features", "in_features", "in_channels", "input_size"}
        if names:
            frame[-1] = config[names.pop()]
            break
    return ("batch", "time", *frame)


def _checked_shape(shape: Any) -> Shape:
    if isinstance(shape, tuple | list) and len(shape) >= 2:
        sizes = [size for size in shape if not isinstance(size, str)]
        if all(isinstance(size, int) and size > 0 for size in sizes):
            return tuple(shape)
    expected = "two or more sizes or names, such as ('batch', 20)"
    raise wrong_argument("to_onnx", "input_shape", expected, shape)
