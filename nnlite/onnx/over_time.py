"""Reading the nodes that work along time. Each function gives its outputs' places."""

import math

import numpy as np

from ..arrays import Array
from ..pointwise import ReLU, Sigmoid
from ..pooling import MaxPool1d
from ..recurrent import GRU, LSTM
from ..window import Window
from .folding import conv_layer, scaling
from .gates import DIRECTION_SUFFIXES, ONNX_GATES, TORCH_GATES, reorder
from .node import Node
from .per_step import dense
from .places import WRONG_AXIS, Chain, Tracker, Unsupported

TWO_AXES = "it slides along two axes, and nnlite reads only windows along time"
RESETS_BEFORE = "it resets before the recurrent product; in Keras, train with reset_after=True"


class Sliding:
    """A Conv or a pooling node, on (batch, channels, time), as a chain and a Window.

    tf2onnx adds a further axis of size 1 beside time, so that the node is two-dimensional. It may
    write a dilation d as d times as many sequences, each with every d-th step of a true one.
    """

    def __init__(self, tracker: Tracker, node: Node, kernel: list[int]) -> None:
        places, settings = node.signal(), node.attributes
        self._axes = axes = places.ndim - 2
        pads = settings.get("pads", [0] * 2 * axes)
        used = [
            i for i in range(axes) if max(places.shape[2 + i], kernel[i]) > 1 or any(pads[i::axes])
        ]
        if len(used) > 1:
            raise Unsupported(TWO_AXES)
        self._axis = axis = max(used, default=0)
        batch, channels = tracker.locate(places)[0].shape[0], places.shape[1]
        self._phases = phases = len(places) // batch
        if len(places) % batch or (phases > 1 and any(pads)):
            raise Unsupported(WRONG_AXIS)
        interleaved = places.reshape(phases, batch, channels, -1).transpose(1, 3, 0, 2)
        sequences = interleaved.reshape(batch, -1, channels)
        self.chain, left, right = tracker.padded(*tracker.sequence(sequences))
        stride = settings.get("strides", [1] * axes)[axis]
        dilation = settings.get("dilations", [1] * axes)[axis] * phases
        window = Window(kernel[axis], stride, dilation, *pads[axis::axes])
        own = _own_padding(node, window, sequences.shape[1], tracker.fixed_time)
        self.pads_itself = bool(own.left or own.right)
        self.window = own._replace(left=left + own.left, right=right + own.right)
        self.steps = self.window.steps(self.chain.time)
        # PyTorch writes its adaptive pooling of a fixed length as a window that covers it all.
        covers_all = self.window == Window(self.chain.time, stride)
        self.is_global = tracker.fixed_time and covers_all

    def output(self, places: Array) -> list[Array]:
        """Places (batch, steps, channels) in the node's layout."""
        batch, _, channels = places.shape
        apart = places.reshape(batch, -1, self._phases, channels).transpose(2, 0, 3, 1)
        shape = [1] * self._axes
        shape[self._axis] = apart.shape[-1]
        return [apart.reshape(-1, channels, *shape)]


def _own_padding(node: Node, window: Window, time: int, fixed_time: bool) -> Window:
    """The window with the padding that `auto_pad` and `ceil_mode` stand for."""
    mode = node.attributes.get("auto_pad", "NOTSET")
    lengths = [time] if fixed_time else range(time, time + window.stride)
    if mode.startswith("SAME"):  # enough for ceil(length / stride) steps, half at each end
        totals = [max(0, window.reach - 1 - (length - 1) % window.stride) for length in lengths]
        half = math.floor if mode == "SAME_UPPER" else math.ceil
        left, *others = {half(total / 2) for total in totals}
        if others:
            raise Unsupported(
                "with this stride, padding 'same' shifts with the sequence's length; export with "
                "a fixed length, or with padding 'causal' or 'valid'"
            )
        return window._replace(left=left, right=max(totals) - left)
    if node.attributes.get("ceil_mode"):  # a last window may hang over the end
        spare = window.left + window.right - window.reach
        overhang = max(-(length + spare) % window.stride for length in lengths)
        return window._replace(right=min(window.right + overhang, window.reach - 1))
    return window


def conv(tracker: Tracker, node: Node) -> list[Array]:
    places, weight = node.signal(), node.constant(1)
    bias = node.constant(2, np.zeros(len(weight)))
    kernel = list(weight.shape[2:])
    weight = _ungrouped(weight.reshape(*weight.shape[:2], -1), node.attributes.get("group", 1))
    if math.prod(kernel) == 1 and not tracker.locate(places)[0].is_sequence:  # after pooling
        output = dense(tracker, np.moveaxis(places, 1, -1), weight[:, :, 0], bias)
        return [np.moveaxis(output, -1, 1)]
    sliding = Sliding(tracker, node, kernel)
    if weight.shape[1] != sliding.chain.width:
        raise Unsupported(f"its weights do not fit {sliding.chain.width} channels")
    layer = conv_layer(weight, bias, sliding.window, tracker.dtype)
    chain = tracker.extend(sliding.chain, layer, time=sliding.steps, width=len(weight))
    return sliding.output(chain.places())


def _ungrouped(weight: Array, groups: int) -> Array:
    """A grouped convolution's weights as a full one's, with zeros between the groups."""
    _, inputs, size = weight.shape
    outputs = len(weight) // groups
    full = np.zeros((groups, outputs, groups, inputs, size))
    for group, part in enumerate(np.split(weight, groups)):
        full[group, :, group] = part
    return full.reshape(groups * outputs, groups * inputs, size)


def average_pool(tracker: Tracker, node: Node) -> list[Array]:
    """A moving average is a convolution of each channel alone, with equal weights."""
    settings = node.attributes
    sliding = Sliding(tracker, node, settings["kernel_shape"])
    chain, window = sliding.chain, sliding.window
    if sliding.is_global:
        return sliding.output(tracker.pool(chain).places()[:, :, : chain.width])
    counts_padding = settings.get("count_include_pad") and not settings.get("ceil_mode")
    if sliding.pads_itself and not counts_padding:
        raise Unsupported("it averages fewer steps at the ends; pool without padding")
    weight = np.repeat(np.eye(chain.width)[:, :, None], window.size, axis=2) / window.size
    layer = conv_layer(weight, np.zeros(chain.width), window, tracker.dtype)
    return sliding.output(tracker.extend(chain, layer, time=sliding.steps).places())


def max_pool(tracker: Tracker, node: Node) -> list[Array]:
    sliding = Sliding(tracker, node, node.attributes["kernel_shape"])
    chain, window = sliding.chain, sliding.window
    if window.dilation > 1:
        raise Unsupported("it has a dilation")
    if sliding.is_global:
        return sliding.output(tracker.pool(chain).places()[:, :, chain.width :])
    if sliding.pads_itself and not _is_never_negative(chain):  # else zeros change no maximum
        raise Unsupported("it has padding, which nnlite can give it only straight after a ReLU")
    layer = MaxPool1d(window.size, window.stride, zero_padding=(window.left, window.right))
    return sliding.output(tracker.extend(chain, layer, time=sliding.steps).places())


def _is_never_negative(chain: Chain) -> bool:
    return bool(chain.steps) and isinstance(chain.steps[-1], ReLU | Sigmoid)


def reduce(tracker: Tracker, node: Node) -> list[Array]:
    """The mean, the sum or the maximum over time: a half of TimePool."""
    places = node.signal()
    if node.operator.startswith("Global"):
        axes = tuple(range(2, places.ndim))
    else:
        axes = tuple(int(axis) for axis in node.setting("axes", 1, range(places.ndim)))
    shape = places.min(axis=axes, keepdims=bool(node.attributes.get("keepdims", 1))).shape
    columns = np.moveaxis(places, axes, range(-len(axes), 0)).reshape(math.prod(shape), -1)
    if columns.shape[1] == 1:
        return [places.reshape(shape)]
    chain, b, t, f = tracker.locate(columns)
    if not ((b == b[:, :1]).all() and (f == f[:, :1]).all() and (t == t[0]).all()):
        raise Unsupported(WRONG_AXIS)
    chain = tracker.unpadded(chain, t[0])
    pooled, b, f = tracker.pool(chain), b[:, 0], f[:, 0]
    if "Max" in node.operator:
        f = f + chain.width
    elif node.operator == "ReduceSum":
        if not tracker.fixed_time:
            raise Unsupported("it sums sequences of any length; take their mean")
        times = scaling(np.full(pooled.width, chain.time), np.zeros(pooled.width))
        pooled = tracker.extend(pooled, times)
    return [pooled.places()[b, 0, f].reshape(shape)]


def check_recurrent(node: Node) -> None:
    """Refuse the kinds of LSTM and GRU that nnlite's are not, by their attributes alone."""
    settings = node.attributes
    usual = ["sigmoid", "tanh", "tanh"] if node.operator == "LSTM" else ["sigmoid", "tanh"]
    activations = [name.lower() for name in settings.get("activations", usual)]
    if activations not in (usual, 2 * usual):
        raise Unsupported(f"its activations are {', '.join(activations)}, not {', '.join(usual)}")
    if "clip" in settings or settings.get("input_forget"):
        raise Unsupported("it clips or couples its gates")
    if node.operator == "GRU" and not settings.get("linear_before_reset"):
        raise Unsupported(RESETS_BEFORE)


def recurrent(tracker: Tracker, node: Node) -> list[Array]:
    """From (T, B, I) to the output (T, directions, B, H) and the last states (directions, B, H)."""
    places, batch_first = node.signal(), node.attributes.get("layout")
    chain, frames = tracker.sequence(places if batch_first else places.swapaxes(0, 1))
    _check_optional_inputs(node, len(frames))
    direction = node.attributes.get("direction", "forward")
    # Keras runs a layer backward by reversing its input.
    reads_reversed = direction == "forward" and frames[0] > frames[-1] >= 0
    if reads_reversed:
        direction, frames = "reverse", frames[::-1]
    chain = tracker.unpadded(chain, frames)
    layer = _recurrent_layer(tracker, node, direction, chain.width)
    chain = tracker.extend(chain, layer, width=layer.output_size)
    chain.backward_only = direction == "reverse"
    y = chain.places().reshape(*chain.shape[:2], layer.directions, -1).transpose(1, 2, 0, 3)
    h = np.concatenate([y[-1, :1], y[0, 1:]])
    if chain.backward_only:
        y, h = y[:, 1:], h[1:]
    if reads_reversed:
        y = y[::-1]
    cell = tracker.new((layer,), (len(h), h.shape[1], h.shape[2]), is_sequence=False)
    cell.unreadable = "it takes an LSTM's cell state, and nnlite passes on only the output"
    if batch_first:
        return [y.transpose(2, 0, 1, 3), h.swapaxes(0, 1), cell.places().swapaxes(0, 1)]
    return [y, h, cell.places()]


def _check_optional_inputs(node: Node, time: int) -> None:
    lengths, h, c, peepholes = [node.constant(index, 0) for index in range(4, 8)]
    if node.constant(4) is not None and np.any(lengths != time):
        raise Unsupported("it has fixed lengths for its sequences")
    if np.any(h) or np.any(c):
        raise Unsupported("its initial state is not zero")
    if np.any(peepholes):
        raise Unsupported("it has peepholes")


def _recurrent_layer(tracker: Tracker, node: Node, direction: str, inputs: int) -> LSTM | GRU:
    """A layer that runs only backward becomes a two-way layer with an empty forward half."""
    W, R = node.constant(1), node.constant(2)
    biases = node.constant(3, np.zeros((len(W), 2 * W.shape[1])))
    if W.shape[2] != inputs:
        raise Unsupported(f"its weights do not fit {inputs} features")
    kind = LSTM if node.operator == "LSTM" else GRU
    layer = kind(inputs, R.shape[2], 1, direction != "forward", tracker.dtype, seed=None)
    weights = layer.state_dict()
    old, new = ONNX_GATES[node.operator], TORCH_GATES[node.operator]
    suffixes = DIRECTION_SUFFIXES[layer.directions - len(W) : layer.directions]
    for i, suffix in enumerate(suffixes):
        bias_ih, bias_hh = np.split(biases[i], 2)
        tensors = {"weight_ih": W[i], "weight_hh": R[i], "bias_ih": bias_ih, "bias_hh": bias_hh}
        for name, tensor in tensors.items():
            weights[f"{name}_l0{suffix}"] = reorder(tensor, old, new)
    layer.load_state_dict(weights)
    return layer
