"""An ONNX file as a Sequential: load it, find its input's layout, read it, and check the result."""

from __future__ import annotations

import os
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from ..arrays import FLOAT32, FLOAT64, Array
from ..errors import NnliteError
from ..files import PathLike
from ..recurrent import Recurrent
from ..sequential import LastStep, Sequential
from .evaluator import run_model
from .folding import fold
from .node import Signal
from .places import WRONG_AXIS, Tracker, Unsupported
from .walk import FLOATS, SIGNS_OF_NONSENSE, STANDARD_DOMAINS, Lost, Walk

#: The orders that an input's axes may have: batch, time, features, and axes of size 1.
LAYOUTS = ("btf", "bft", "tbf", "bf", "tf", "ft", "bt", "btf1", "b1tf", "bf1t", "bft1")
BATCH, STEPS = 2, 6  # of the first trial, if the graph leaves them open; steps after all windows
FURTHER_TRIALS = 7  # at other lengths, since a graph may compute its padding from the length
MAX_VALUES = 2**24  # in the input of a trial
TOLERANCE = 1e-3  # of the largest output; a wrong reading is out by far more than rounding is


class Reading(NamedTuple):
    """A graph, read for inputs of one size and layout."""

    net: Sequential
    layout: str
    shape: tuple[int, int, int]  # (batch, time, features)
    output: Array  # where each value of the graph's output is in the network's
    tracker: Tracker

    def sample(self) -> Array:
        return np.random.default_rng(0).standard_normal(self.shape).astype(self.tracker.dtype)


class Refusal(Unsupported):
    """All that is in the way of reading a graph, and how many nodes could be read."""

    def __init__(self, faults: list[str], nodes_read: int = 0) -> None:
        lines = [f"\n  {fault}." for fault in faults]
        super().__init__("nnlite cannot read these parts of the graph:" + "".join(lines))
        self.nodes_read = nodes_read


def read(path: PathLike) -> Sequential:
    try:
        model = _load(path)
        with np.errstate(all="ignore"):  # the evaluator's sigmoid overflows, harmlessly
            reading = _read_any_layout(model)
            _check_against_reference(model, reading)
            if not reading.tracker.fixed_time:
                _check_other_lengths(model, reading)
        return reading.net
    except Unsupported as error:
        raise NnliteError(f"{path}: {error}") from None


def _load(path: PathLike) -> onnx.ModelProto:
    """The model with its external data, which onnx reads only from inside the model's folder."""
    try:
        model = onnx.load(os.fspath(path), format="protobuf")
        onnx.checker.check_model(model)
        if model.graph.sparse_initializer:
            raise Unsupported("nnlite reads no sparse tensors")
        return onnx.inliner.inline_local_functions(model) if model.functions else model
    except OSError as error:
        raise Unsupported(f"{error.strerror}; give the path of an ONNX file") from None
    except (DecodeError, onnx.checker.ValidationError, *SIGNS_OF_NONSENSE) as error:
        raise Unsupported(
            f"this is not an ONNX model, or it is damaged ({shorten(str(error), 300)}). Export "
            "it again, and keep any file of its weights in the same folder"
        ) from None


def _inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    weights = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in weights]


def _opset(model: onnx.ModelProto) -> int:
    versions = [entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS]
    return max(versions, default=1)


def _refusal_of_input(model: onnx.ModelProto, fault: str) -> Refusal:
    """The input's fault, and those of the nodes that show without following any value."""
    unknown = {value.name: Lost(is_signal=True) for value in _inputs(model)}
    walk = Walk(Tracker(FLOAT32, fixed_time=False), _opset(model), dict(unknown))
    walk.run(model.graph)
    return Refusal([f"input {', '.join(map(repr, unknown))}: {fault}", *walk.faults])


def _read_any_layout(model: onnx.ModelProto) -> Reading:
    """The reading in the first layout in which the graph makes sense."""
    if len(_inputs(model)) != 1:
        raise _refusal_of_input(
            model,
            "a chain has one input. Export it without lengths or states; a stream keeps those",
        )
    tensor = _inputs(model)[0].type.tensor_type
    if tensor.elem_type not in FLOATS:
        raise _refusal_of_input(model, "it is not float32 or float64")
    sizes = [max(0, dim.dim_value) for dim in tensor.shape.dim]  # 0 for one that may vary
    failures = []
    for layout in LAYOUTS:
        size_of = dict(zip(layout, sizes, strict=False))
        if len(layout) != len(sizes) or size_of.get("f") == 0 or size_of.get("1", 1) != 1:
            continue
        time = size_of.get("t", 1) or _frames_for(model.graph, STEPS)
        shape = (size_of.get("b", 1) or BATCH, time, size_of.get("f", 1))
        try:
            return _read_as(model, layout, shape, fixed_time=size_of.get("t") != 0)
        except Refusal as refusal:
            failures.append(refusal)
    if not failures:
        raise _refusal_of_input(
            model,
            f"its shape is {[size or 'any' for size in sizes]}; nnlite reads (batch, time, "
            "features) in any order, or (batch, features), with a fixed number of features",
        )
    raise max(failures, key=lambda refusal: refusal.nodes_read)


def _read_as(
    model: onnx.ModelProto, layout: str, shape: tuple[int, int, int], fixed_time: bool
) -> Reading:
    (graph_input,) = _inputs(model)
    if np.prod(shape, dtype=float) > MAX_VALUES:
        raise Unsupported(f"an input of {shape} is too large to try; export with a batch of 1")
    number_type = graph_input.type.tensor_type.elem_type
    dtype = FLOAT64 if number_type == onnx.TensorProto.DOUBLE else FLOAT32
    tracker = Tracker(dtype, fixed_time)
    places = tracker.new((), shape, is_sequence="t" in layout).places()
    walk = Walk(tracker, _opset(model), {graph_input.name: Signal(_in_layout(places, layout))})
    walk.run(model.graph)
    if not walk.faults:
        first, *others = model.graph.output
        for output in others:
            if not _is_state(tracker, walk.values[output.name]):
                walk.faults.append(f"output {output.name!r}: a chain has only one output")
        try:
            net, order = _network(tracker, walk.values[first.name])
        except (Unsupported, NnliteError) as error:
            walk.faults.append(f"output {first.name!r}: {error}")
    if walk.faults:
        raise Refusal(walk.faults, walk.nodes_read)
    return Reading(net, layout, shape, order, tracker)


def _frames_for(graph: onnx.GraphProto, steps: int) -> int:
    """A length that leaves at least so many steps after all the graph's windows."""
    weight_shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    for node in reversed(graph.node):
        if node.op_type in ("Conv", "MaxPool", "AveragePool"):
            sizes = {attribute.name: max(attribute.ints, default=1) for attribute in node.attribute}
            kernel = 1
            if node.op_type == "Conv":
                kernel = max(weight_shapes.get(node.input[1], [])[2:], default=1)
            reach = sizes.get("kernel_shape", kernel) * sizes.get("dilations", 1)
            steps = steps * sizes.get("strides", 1) + reach
    return steps


def _in_layout(x: Array, layout: str) -> Array:
    """x (batch, time, features) with its axes in the layout's order."""
    order = layout.replace("1", "")
    arranged = np.einsum(f"btf->{order}", x)  # an axis that is left out has size 1
    return np.expand_dims(arranged, layout.index("1")) if "1" in layout else arranged


def _is_state(tracker: Tracker, value: Any) -> bool:
    """Whether a further output is only a recurrent layer's, as PyTorch returns h_n and c_n."""
    if not isinstance(value, Signal):
        return False
    chains = tracker.chains_of(value.places)
    return all(chain.steps and isinstance(chain.steps[-1], Recurrent) for chain in chains)


def _network(tracker: Tracker, output: Any) -> tuple[Sequential, Array]:
    """The layers that give this output, and where each of its values is in theirs."""
    if not isinstance(output, Signal):
        raise Unsupported("it does not depend on the input")
    places, axis = output.places, tracker.feature_axis(output.places)
    if axis is None:  # there is one feature
        places, axis = places[..., None], -1
    chain, (b, t) = tracker.rows(np.moveaxis(places, axis, -1))
    frames = t[b == 0]
    sequences = np.arange(chain.shape[0])
    in_order = np.array_equal(b[t == t.flat[0]], sequences)
    if not (in_order and all(np.array_equal(t[b == i], frames) for i in sequences)):
        raise Unsupported(WRONG_AXIS)
    chain = tracker.unpadded(chain, frames)
    if chain.is_sequence and chain.time == 1 and output.places.ndim < 3:
        chain = tracker.summarise(chain, LastStep(False), chain.width)
    layers = fold(chain.steps, tracker.dtype)
    if not layers:
        raise Unsupported("no layer comes before it")
    indices = (chain.places() - chain.first)[b, t - frames[0]]
    return Sequential(*layers), np.moveaxis(indices, -1, axis)


def _check_against_reference(model: onnx.ModelProto, reading: Reading) -> None:
    """Compare the network with onnx's own evaluator, on random input."""
    x = reading.sample()
    try:
        expected = run_model(model, {_inputs(model)[0].name: _in_layout(x, reading.layout)})
    except SIGNS_OF_NONSENSE as cause:
        raise Unsupported(f"onnx's reference evaluator cannot run it ({cause})") from None
    y = reading.net(x if "t" in reading.layout else x[:, 0])
    if not _agree(y.take(reading.output).ravel(), expected.ravel()):
        raise Unsupported(
            "the layers that nnlite read differ from onnx's reference evaluator, so the graph "
            "does something that nnlite does not see. Load its weights with load_state_dict"
        )


def _check_other_lengths(model: onnx.ModelProto, reading: Reading) -> None:
    """A graph for sequences of any length must give the same network for each."""
    batch, time, features = reading.shape
    for length in np.random.default_rng(0).integers(time + 1, 3 * time, FURTHER_TRIALS):
        other = _read_as(model, reading.layout, (batch, int(length), features), fixed_time=False)
        x = other.sample()
        if not _agree(reading.net(x), other.net(x)):
            raise Unsupported(
                "its padding or its weights change with the sequence's length; export it with a "
                "fixed length"
            )


def _agree(found: Array, expected: Array) -> bool:
    if found.shape != expected.shape:
        return False
    return bool(np.abs(found - expected).max() <= TOLERANCE * np.abs(expected).max())
