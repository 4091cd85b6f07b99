"""onnx's reference evaluator, with two of its nodes corrected to follow the standard."""

from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from onnx.reference.ops import op_loop

from ..arrays import Array
from .loops import GruLoop
from .node import Node


class BatchNormalization(OpRun):
    """Below opset 14, the evaluator's own mixes in the batch's statistics, as in training."""

    def _run(self, *inputs: Array, **attributes: Any) -> tuple[Array]:
        x, gamma, beta, mean, variance = inputs
        spread = np.sqrt(variance + attributes["epsilon"])
        y = gamma * (np.moveaxis(x, 1, -1) - mean) / spread + beta
        return (np.moveaxis(y, -1, 1).astype(x.dtype),)


class Loop(op_loop.Loop):
    """The evaluator's own joins the steps' outputs as (time * batch, hidden)."""

    op_domain = ""

    def _run(self, *inputs: Any, **attributes: Any) -> tuple[Array, ...]:
        *variables, steps = super()._run(*inputs, **attributes)  # type: ignore[no-untyped-call]
        body = self.onnx_node.attribute[0].g
        names = [variable.name for variable in body.input]
        state = inputs[names.index(GruLoop(body).state)]
        return (*variables, steps.reshape(-1, *state.shape))


def run_model(model: onnx.ModelProto, feeds: dict[str, Array]) -> Array:
    """The model's first output."""
    evaluator = ReferenceEvaluator(model, new_ops=[BatchNormalization, Loop])
    first, *_ = evaluator.run(None, feeds)
    return np.asarray(first)


def run_node(node: Node, inputs: list[Any]) -> list[Array]:
    """One node's outputs. Only in a graph does the evaluator heed the opset."""
    results = [onnx.ValueInfoProto(name=name) for name in node.proto.output]
    graph = onnx.helper.make_graph([node.proto], "one node", [], results)
    evaluator = ReferenceEvaluator(graph, opsets={node.proto.domain: node.opset})
    feeds = dict(zip(node.proto.input, inputs, strict=True))
    return [np.asarray(output) for output in evaluator.run(None, feeds)]
