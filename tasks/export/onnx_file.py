"""A model's network as an ONNX file."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from nnlite import Layer, to_onnx
from nnlite.files import PathLike
from nnlite.runtime.lowering import Shape

from ..files.outputs import check_output
from ..model import TaskModel
from ..pipeline.lowering import Lowerable
from ..report import Report, fields


def is_onnx(path: PathLike) -> bool:
    """Whether the name is that of an ONNX file."""
    return Path(path).suffix.lower() == ".onnx"


def write_onnx(model: TaskModel | Layer, path: PathLike, shape: Shape | None = None) -> Report:
    """Write the network, whose input steps have this `shape`. A task's features are not in it."""
    check_output(path, "export")
    net = model if isinstance(model, Layer) else model.net
    if isinstance(model, Lowerable):
        pipeline = model.pipeline
        frames = np.ones((pipeline.stride, pipeline.front.columns), np.float32)
        shape = pipeline.network_input(frames).shape[1:]
    to_onnx(net, path, ("batch", "time", *shape) if shape else None)
    facts = {"file": str(path), "parameters": net.num_params}
    text = fields(facts)
    if isinstance(model, TaskModel):
        text += "\n\nThe file holds the network alone. It takes features, and gives logits."
    return Report(facts, text)
