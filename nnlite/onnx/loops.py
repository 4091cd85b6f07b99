"""Keras 3's GRU, which tf2onnx writes as a Loop over the cell's arithmetic, as a GRU node."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from .node import Node
from .over_time import RESETS_BEFORE
from .places import Unsupported

ARITHMETIC = {"Gather": 1, "MatMul": 2, "Sigmoid": 2, "Tanh": 1, "Mul": 3, "Sub": 1}
#: Besides that a cell only adds, splits its gates and counts the steps.
OTHER_NODES = {"Add", "Split", "Slice", "Squeeze", "Identity", "Cast", "Less", "And"}


class GruLoop:
    """The parts of a Loop's body that hold a GRU's input, state and weights.

    This only recognises the cell by its nodes. The final check against the reference evaluator,
    which runs the loop itself, shows whether they are wired as a GRU's.
    """

    def __init__(self, body: onnx.GraphProto) -> None:
        self._nodes = body.node
        counts = Counter(node.op_type for node in body.node if node.op_type not in OTHER_NODES)
        if counts == ARITHMETIC | {"MatMul": 3}:
            raise Unsupported(RESETS_BEFORE)
        if counts != ARITHMETIC:
            raise Unsupported("it is a loop other than that of Keras's GRU")
        (step,) = self._find("Gather")
        self._from_input, self._from_state = self._find("MatMul")
        if self._from_input.input[0] != step.output[0]:
            self._from_input, self._from_state = self._from_state, self._from_input
        self.sequence, self.state = step.input[0], self._from_state.input[0]  # their names

    def _find(self, operator: str) -> list[onnx.NodeProto]:
        return [node for node in self._nodes if node.op_type == operator]

    def as_node(self, x: Any, initial_state: Any, constants: Mapping[str, Any], opset: int) -> Node:
        """`constants` has the values of the body's tensors. Keras's gates are in ONNX's order."""
        products = (self._from_input, self._from_state)
        W, R = [constants[product.input[1]].T for product in products]
        biases = np.zeros((2, len(W)))
        for bias, product in zip(biases, products, strict=True):
            for add in self._find("Add"):
                if add.input[0] == product.output[0]:
                    bias += constants[add.input[1]]
        inputs = [x, W[None], R[None], biases.reshape(1, -1), None, initial_state]
        return Node(onnx.helper.make_node("GRU", [], [], linear_before_reset=1), inputs, opset)
