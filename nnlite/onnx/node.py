"""One node of a graph, with what is known of its inputs."""

from __future__ import annotations

from typing import Any, NamedTuple

import onnx

from ..arrays import Array
from .places import Unsupported


class Signal(NamedTuple):
    """A tensor that depends on the graph's input, as an array of places."""

    places: Array


class Node:
    """An input is a Signal, an array if it is a constant, or None if it is left out."""

    def __init__(self, proto: onnx.NodeProto, inputs: list[Any], opset: int) -> None:
        self.proto, self.operator = proto, proto.op_type
        self.inputs, self.opset = inputs, opset
        self.attributes = {
            attribute.name: _text(onnx.helper.get_attribute_value(attribute))
            for attribute in proto.attribute
        }

    def signal(self) -> Array:
        """The places of the first input, which must be the one that is not a constant."""
        first = self.inputs[0]
        if not isinstance(first, Signal):
            raise Unsupported("its weights, state or settings depend on the input")
        return first.places

    def constant(self, index: int, default: Any = None) -> Any:
        if index >= len(self.inputs) or self.inputs[index] is None:
            return default
        return self.inputs[index]

    def setting(self, name: str, index: int, default: Any) -> Any:
        """What older opsets give as an attribute, and newer ones as an input."""
        return self.attributes.get(name, self.constant(index, default))


def _text(value: Any) -> Any:
    if isinstance(value, list):
        return [_text(item) for item in value]
    return value.decode(errors="replace") if isinstance(value, bytes) else value
