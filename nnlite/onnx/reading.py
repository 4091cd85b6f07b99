"""An ONNX file as a Sequential: load it, find its input's layout, read it, and check the result."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx.reference import ReferenceEvaluator

from ..arrays import Array
from ..errors import NnliteError
from ..files import PathLike
from ..recurrent import Recurrent
from ..sequential import LastStep, Sequential
from .folding import fold
from .node import Signal
from .places import WRONG_AXIS, Tracker, Unsupported
from .walk import FLOATS, SIGNS_OF_NONSENSE, STANDARD_DOMAINS, Walk

#: The orders that an input's axes may have: batch, time, features, and axes of size 1.
LAYOUTS = ("btf", "bft", "tbf", "bf", "tf", "ft", "bt", "btf1", "b1tf", "bf1t", "bft1", "b1ft")
#: A graph is tried with two batch sizes, and lengths that leave this many steps at its end.
TRIALS = ((3, 16), (2, 27))
MAX_VALUES = 2**24  # in the input of a trial
TOLERANCE = 1e-3  # of the largest output; a wrong reading is out by far more than rounding is


class Reading(NamedTuple):
    """A graph, read for inputs of one size and layout."""

    walk: Walk
    layout: str
    shape: tuple[int, int, int]  # (batch, time, features)
    net: Sequential | None = None
    output: Array | None = None  # where each value of the graph's output is in the network's


def read(path: PathLike) -> Sequential:
    try:
        model = _load(path)
        readings = _read_any_layout(model)
        net = readings[0].net
        assert net is not None
        for reading in readings:
            _check(model, net, reading)
        return net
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
            f"this is not an ONNX model, or it is damaged ({str(error).splitlines()[0]}). Export "
            "it again, and keep any file of its weights in the same folder"
        ) from None


def _the_input(graph: onnx.GraphProto) -> onnx.ValueInfoProto:
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]
    if len(inputs) != 1:
        raise Unsupported(
            f"the graph has the inputs {[value.name for value in inputs]}, and nnlite reads graphs "
            "with one. Export it without lengths or states; nnlite's streams keep the state"
        )
    return inputs[0]


def _read_any_layout(model: onnx.ModelProto) -> list[Reading]:
    """A reading for each trial, in the first layout in which the graph makes sense."""
    tensor = _the_input(model.graph).type.tensor_type
    sizes = [max(0, dim.dim_value) for dim in tensor.shape.dim]  # 0 for one that may vary
    failures = []
    for layout in LAYOUTS:
        size_of = dict(zip(layout, sizes, strict=False))
        if len(layout) != len(sizes) or size_of.get("f") == 0 or size_of.get("1", 1) != 1:
            continue
        readings = []
        for trial in TRIALS:
            readings.append(_read_trial(model, layout, size_of, *trial))
            if readings[-1].walk.faults:
                failures.append(readings[-1].walk)
                break
        else:
            return readings
    if not failures:
        raise Unsupported(
            f"the input has the shape {[size or 'any' for size in sizes]}; nnlite reads (batch, "
            "time, features) in any order, or (batch, features), with a fixed number of features"
        )
    furthest = max(failures, key=lambda walk: walk.nodes_read)
    raise Unsupported("\n  ".join(["nnlite cannot read these nodes:", *furthest.faults]))


def _read_trial(
    model: onnx.ModelProto, layout: str, size_of: dict[str, int], batch: int, steps: int
) -> Reading:
    """`size_of` has the size of each axis of the layout; `batch` and `steps` fill in the zeros."""
    graph_input = _the_input(model.graph)
    time = size_of.get("t", 1) or _frames_for(model.graph, steps)
    shape = (size_of.get("b", 1) or batch, time, size_of.get("f", 1))
    if np.prod(shape, dtype=float) > MAX_VALUES:
        raise Unsupported(f"an input of {shape} is too large to try; export with a batch of 1")
    number_type = graph_input.type.tensor_type.elem_type
    dtype = np.dtype("float64" if number_type == onnx.TensorProto.DOUBLE else "float32")
    tracker = Tracker(dtype, fixed_time=size_of.get("t") != 0)
    places = tracker.new((), shape, is_sequence="t" in layout).places()
    opset = max(
        (entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS),
        default=1,
    )
    walk = Walk(tracker, opset, {graph_input.name: Signal(_in_layout(places, layout))})
    if number_type not in FLOATS:
        walk.faults.append(f"input {graph_input.name!r}: it is not float32 or float64")
    with np.errstate(all="ignore"):  # weights that are not finite are refused as they are loaded
        walk.run(model.graph)
    if not walk.faults:
        first, *others = model.graph.output
        for output in others:
            if not _is_state(tracker, walk.values[output.name]):
                walk.faults.append(f"output {output.name!r}: a chain has only one output")
        try:
            return Reading(walk, layout, shape, *_network(tracker, walk.values[first.name]))
        except (Unsupported, NnliteError) as error:
            walk.faults.append(f"output {first.name!r}: {error}")
    return Reading(walk, layout, shape)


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


def _check(model: onnx.ModelProto, net: Sequential, reading: Reading) -> None:
    """Compare the network with onnx's own evaluator, on random input."""
    x = np.random.default_rng(0).standard_normal(reading.shape).astype(reading.walk.tracker.dtype)
    feeds = {_the_input(model.graph).name: _in_layout(x, reading.layout)}
    try:
        with np.errstate(all="ignore"):  # its sigmoid overflows on the way to the right answer
            expected = np.ravel(ReferenceEvaluator(model).run(None, feeds)[0])
        found = net(x if "t" in reading.layout else x[:, 0]).take(reading.output).ravel()
        error = np.abs(found - expected).max()
    except SIGNS_OF_NONSENSE as cause:
        raise Unsupported(
            f"the result cannot be checked against onnx's reference evaluator ({cause})"
        ) from None
    if not error <= TOLERANCE * np.abs(expected).max():
        raise Unsupported(
            f"the layers that nnlite read differ from onnx's reference evaluator by {error:.2g} on "
            f"sequences of {reading.shape[1]} steps. If the graph depends on their length, export "
            "it with a fixed one"
        )
