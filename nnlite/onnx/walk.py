"""One pass through a graph's nodes: constants are computed, and signals become layers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from ..arrays import Array
from . import over_time, per_step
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
            for i, name in enumerate(proto.output):
                self.values[name] = outputs[min(i, len(outputs) - 1)]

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
            reason = f"it does not fit its inputs ({str(error).splitlines()[0][:200]})"
        name = node.proto.name or node.proto.output[0]
        self.faults.append(f"{node.operator} {name!r}: {reason}")
        return [Lost(_has_signal(node))]

    def _read(self, node: Node) -> list[Any]:
        if node.operator == "If":
            return self._branch(node)
        if not _has_signal(node):
            return self._evaluate(node, node.inputs)
        if node.operator in COMPUTING:
            return [Signal(places) for places in COMPUTING[node.operator](self.tracker, node)]
        if node.operator in MEASURING:
            return self._evaluate(node, [node.signal()])
        if node.operator in REARRANGING:
            return [Signal(places) for places in self._evaluate(node, self._as_places(node))]
        if node.operator == "Dropout" and node.constant(2, False):
            raise Unsupported("it is in training mode; call eval() before exporting")
        return [Signal(node.signal())]

    def _branch(self, node: Node) -> list[Any]:
        """PyTorch writes an If on a tensor's shape, to squeeze an axis that may have size 1."""
        if _has_signal(node):
            raise Unsupported("its condition depends on the input")
        branch = node.attributes["then_branch" if node.constant(0) else "else_branch"]
        self.run(branch)
        return [self.values[output.name] for output in branch.output]

    def _as_places(self, node: Node) -> list[Any]:
        """A rearranging node's inputs, with places for its values."""
        if node.operator == "Concat":
            return [_places_or_padding(value) for value in node.inputs]
        inputs = [node.signal(), *node.inputs[1:]]
        if node.operator == "Pad":
            if node.attributes.get("mode", "constant") != "constant" or node.setting("value", 2, 0):
                raise Unsupported("it pads with something other than zeros")
            if node.constant(2) is not None:
                inputs[2] = np.array(PADDING)
        if node.operator == "Slice" and not self.tracker.fixed_time:
            _check_bounds(node)
        return inputs

    def _evaluate(self, node: Node, inputs: list[Any]) -> list[Array]:
        evaluator = ReferenceEvaluator(node.proto, opsets={node.proto.domain: self.opset})
        feeds = dict(zip(node.proto.input, inputs, strict=True))
        return [np.asarray(output) for output in evaluator.run(None, feeds)]


def _has_signal(node: Node) -> bool:
    return any(
        isinstance(value, Signal) or (isinstance(value, Lost) and value.is_signal)
        for value in node.inputs
    )


def _check_attributes(node: Node) -> None:
    """The refusals that need no input's value, so that they are found after another fault too."""
    settings = node.attributes
    if node.proto.domain not in STANDARD_DOMAINS:
        raise Unsupported(f"it belongs to {node.proto.domain!r}, not to standard ONNX")
    if "body" in settings:
        raise Unsupported("nnlite reads no loops")
    if "sparse_value" in settings:
        raise Unsupported("nnlite reads no sparse tensors")
    if not _has_signal(node) or node.operator == "If":
        return
    if node.operator not in KNOWN:
        raise Unsupported("nnlite has no such layer")
    if node.operator in ("LSTM", "GRU"):
        over_time.check_recurrent(node)
    if settings.get("training_mode"):
        raise Unsupported("it is in training mode; call eval() before exporting")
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
