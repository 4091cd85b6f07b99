"""One pass through a graph's nodes: constants are computed, and signals become layers."""

from __future__ import annotations

from collections.abc import Callable
from textwrap import shorten
from typing import Any

import numpy as np
import onnx

from ..arrays import Array
from . import over_time, per_step
from .evaluator import run_node
from .loops import GruLoop
from .node import Node, Signal
from .places import PADDING, Tracker, Unsupported

#: Nodes that compute, and the function that turns each into layers.
COMPUTING: dict[str, Callable[[Tracker, Node], list[Array]]] = {
    "Conv": over_time.conv,
    "MaxPool": over_time.max_pool,
    "AveragePool": over_time.average_pool,
    "GlobalMaxPool": over_time.reduce,
    "GlobalAveragePool": over_time.reduce,
    "ReduceMax": over_time.reduce,
    "ReduceMean": over_time.reduce,
    "ReduceSum": over_time.reduce,
    "LSTM": over_time.recurrent,
    "GRU": over_time.recurrent,
    "MatMul": per_step.matmul,
    "Gemm": per_step.gemm,
    "Add": per_step.arithmetic,
    "Sub": per_step.arithmetic,
    "Mul": per_step.arithmetic,
    "Div": per_step.arithmetic,
    "BatchNormalization": per_step.batch_norm,
    "Relu": per_step.activation,
    "Sigmoid": per_step.activation,
    "Tanh": per_step.activation,
    "LeakyRelu": per_step.leaky_relu,
    "PRelu": per_step.leaky_relu,
    "Clip": per_step.clip,
    "HardSigmoid": per_step.hard_sigmoid,
    "Softmax": per_step.softmax,
}
#: Nodes that only move values, and so work on places as they do on numbers.
REARRANGING = {
    "Concat",
    "Expand",
    "Flatten",
    "Gather",
    "Pad",
    "Reshape",
    "ReverseSequence",
    "Slice",
    "Split",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
}
UNCHANGING = {"Identity", "Dropout", "Cast"}
MEASURING = {"Shape", "Size"}
KNOWN = COMPUTING.keys() | REARRANGING | UNCHANGING | MEASURING

STANDARD_DOMAINS = ("", "ai.onnx")
FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
TO_THE_END = 10**9  # exporters write a bound at least this large for a slice without one
NOT_ZEROS = "it pads with something other than zeros"
TRAINING = "it is in training mode; call eval() before exporting"

# What onnx's evaluator, NumPy and the layers raise on a node whose inputs make no sense.
SIGNS_OF_NONSENSE = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
)


class Lost:
    """A tensor that comes from a node that could not be read."""

    def __init__(self, is_signal: bool) -> None:
        self.is_signal = is_signal


class Walk:
    """`values` holds each tensor by name, and `faults` a line for each unsupported node."""

    def __init__(self, tracker: Tracker, opset: int, values: dict[str, Any]) -> None:
        self.tracker, self.opset, self.values = tracker, opset, values
        self.faults: list[str] = []
        self.nodes_read = 0

    def run(self, graph: onnx.GraphProto) -> None:
        for tensor in graph.initializer:
            self.values[tensor.name] = onnx.numpy_helper.to_array(tensor)
        for proto in _needed_nodes(graph):
            inputs = [self.values[name] if name else None for name in proto.input]
            node = Node(proto, inputs, self.opset)
            outputs = self._outputs(node)
            missing = Lost(_has_signal(node))  # such as the indices of a maximum
            self.values |= dict.fromkeys(proto.output, missing)
            self.values |= dict(zip(proto.output, outputs, strict=False))

    def _outputs(self, node: Node) -> list[Any]:
        try:
            _check_attributes(node)
            if any(isinstance(value, Lost) for value in node.inputs):
                return [Lost(_has_signal(node) and node.operator not in MEASURING)]
            outputs = self._read(node)
            self.nodes_read += 1
            return outputs
        except Unsupported as error:
            reason = str(error)
        except SIGNS_OF_NONSENSE as error:
            reason = f"it does not fit its inputs ({shorten(str(error), 200)})"
            if not self.tracker.fixed_time:
                reason += "; if the graph suits only one length, export it with that one fixed"
        name = node.proto.name or node.proto.output[0]
        self.faults.append(f"{node.operator} {name!r}: {reason}")
        return []

    def _read(self, node: Node) -> list[Any]:
        if node.operator == "If":
            return self._branch(node)
        if node.operator == "Loop":
            return self._loop(node)
        if not _has_signal(node):
            return run_node(node, node.inputs)
        if node.operator in COMPUTING:
            return [Signal(places) for places in COMPUTING[node.operator](self.tracker, node)]
        if node.operator in MEASURING:
            return run_node(node, [node.signal()])
        if node.operator in REARRANGING:
            return [Signal(places) for places in run_node(node, self._as_places(node))]
        if node.operator == "Dropout" and node.constant(2, False):
            raise Unsupported(TRAINING)
        return [Signal(node.signal())]

    def _branch(self, node: Node) -> list[Any]:
        """PyTorch writes an If on a tensor's shape, to squeeze an axis that may have size 1."""
        if _has_signal(node):
            raise Unsupported("its condition depends on the input")
        branch = node.attributes["then_branch" if node.constant(0) else "else_branch"]
        self.run(branch)
        return [self.values[output.name] for output in branch.output]

    def _loop(self, node: Node) -> list[Any]:
        """A Loop gives the last value of each variable, then the outputs of every step."""
        body = node.attributes["body"]
        loop = GruLoop(body)
        x = self.values[loop.sequence]
        if isinstance(x, Lost):
            return [x]
        names = [variable.name for variable in body.input]
        variables = dict(zip(names[2:], node.inputs[2:], strict=True))
        changing = dict.fromkeys([*names[:2], loop.sequence, loop.state], Lost(False))
        inside = Walk(self.tracker, self.opset, self.values | variables | changing)
        inside.run(body)
        gru = loop.as_node(x, variables[loop.state], inside.values, self.opset)
        y, h, _ = over_time.recurrent(self.tracker, gru)
        last = [Signal(h[0]) if name == loop.state else Lost(False) for name in variables]
        return [*last, Signal(y[:, 0])]

    def _as_places(self, node: Node) -> list[Any]:
        """A rearranging node's inputs, with places for its values."""
        if node.operator == "Concat":
            return [_places_or_padding(value) for value in node.inputs]
        inputs = [node.signal(), *node.inputs[1:]]
        if node.operator == "Pad":
            if node.setting("value", 2, 0):
                raise Unsupported(NOT_ZEROS)
            if node.constant(2) is not None:
                inputs[2] = np.array(PADDING)
        if node.operator == "Slice" and not self.tracker.fixed_time:
            _check_bounds(node)
        return inputs


def _is_signal(value: Any) -> bool:
    return isinstance(value, Signal) or (isinstance(value, Lost) and value.is_signal)


def _has_signal(node: Node) -> bool:
    # A loop's body reads the sequence, which is not among its inputs.
    return node.operator == "Loop" or any(map(_is_signal, node.inputs))


def _check_attributes(node: Node) -> None:
    """The refusals that need no input's value, so that they are found after another fault too."""
    settings = node.attributes
    if node.proto.domain not in STANDARD_DOMAINS:
        raise Unsupported(f"it belongs to {node.proto.domain!r}, not to standard ONNX")
    if node.operator == "Loop":
        GruLoop(settings["body"])
    elif "body" in settings:
        raise Unsupported("nnlite reads no loops")
    if "sparse_value" in settings:
        raise Unsupported("nnlite reads no sparse tensors")
    if not _has_signal(node) or node.operator in ("If", "Loop"):
        return
    if node.operator == "LogSoftmax":
        raise Unsupported("nnlite has no such layer; export the logits, or their Softmax")
    if node.operator not in KNOWN:
        raise Unsupported("nnlite has no such layer")
    signals = [value for value in node.inputs if _is_signal(value)]
    if len(signals) > 1 and node.operator != "Concat":
        raise Unsupported("it joins two branches, and nnlite reads only a chain")
    if node.operator == "Pad" and settings.get("mode", "constant") != "constant":
        raise Unsupported(NOT_ZEROS)
    if np.count_nonzero(np.greater(settings.get("kernel_shape", []), 1)) > 1:
        raise Unsupported(over_time.TWO_AXES)
    if node.operator in ("LSTM", "GRU"):
        over_time.check_recurrent(node)
    if settings.get("training_mode"):
        raise Unsupported(TRAINING)
    if node.operator == "Cast" and settings["to"] not in FLOATS:
        raise Unsupported("it rounds to another type than float32 or float64")


def _check_bounds(node: Node) -> None:
    """A slice such as x[:, :1000] does nothing to a short sequence, but cuts a long one."""
    starts, ends = node.setting("starts", 1, None), node.setting("ends", 2, None)
    axes = node.setting("axes", 3, range(len(starts)))
    for axis, *bounds in zip(axes, starts, ends, strict=True):
        if any(node.signal().shape[axis] + 1 < abs(int(bound)) < TO_THE_END for bound in bounds):
            raise Unsupported("it cuts sequences of any length to a fixed one")


def _places_or_padding(value: Any) -> Array:
    if isinstance(value, Signal):
        return value.places
    if value.any():
        raise Unsupported("it joins a signal and a constant other than zeros")
    return np.full(value.shape, PADDING)


def _needed_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The nodes that the graph's outputs depend on, in order."""
    needed = {output.name for output in graph.output}
    nodes = []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            nodes.append(node)
            needed |= _names_read(node)
    return nodes[::-1]


def _names_read(node: onnx.NodeProto) -> set[str]:
    """The names of a node's inputs, and of those of the nodes inside it."""
    names = set(node.input) - {""}
    for attribute in node.attribute:
        for inner in attribute.g.node:
            names |= _names_read(inner)
    return names
