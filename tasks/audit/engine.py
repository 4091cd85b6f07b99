"""Checks of the layers, the losses and Adam."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import nnlite
from nnlite import Layer
from nnlite.arrays import Array
from nnlite.gradients import compare
from nnlite.reference import adam, feedforward, graph, losses, recurrent

from .check import DIFFERENCES, REFERENCE, Check, error, normal, sizes

if TYPE_CHECKING:
    from numpy.random import Generator


class Case(NamedTuple):
    """A layer, its input, and its equations: (x, weights) -> (y, backward)."""

    layer: Layer
    x: Array
    context: Any
    equations: Callable[[Array, list[Array]], Any]


def _recurrent(kind: Any, cell: Any, rng: Generator, dtype: str) -> Case:
    """Stacked or not, one way or both, on a ragged batch."""
    B, T, inputs, hidden, depth, ways = sizes(rng, 9, 14, 21, 37, 2, 2)
    layer = kind(inputs, hidden, depth, ways == 2, dtype, int(rng.integers(1000)))
    lengths = rng.integers(0, T + 1, B)

    def equations(x: Array, w: list[Array]) -> Any:
        y, tapes = np.zeros((B, T, ways * hidden)), []
        for b, length in enumerate(lengths):
            h, tape = x[b, :length], []
            for level in range(depth):
                at = [4 * (level * ways + way) for way in range(ways)]
                runs = [cell(h[:: 1 - 2 * way], w[i : i + 4]) for way, i in enumerate(at)]
                h = np.hstack([out[:: 1 - 2 * way] for way, (out, _) in enumerate(runs)])
                tape.append([(i, back) for i, (_, back) in zip(at, runs, strict=True)])
            y[b, :length] = h
            tapes.append(tape)

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            dx, dw = np.zeros_like(x), [np.zeros_like(each) for each in w]
            for b, length in enumerate(lengths):
                dh = dy[b, :length]
                for level in reversed(tapes[b]):
                    halves, dh = np.split(dh, ways, axis=1), np.zeros(1)
                    for way, (i, back) in enumerate(level):
                        below, parts = back(halves[way][:: 1 - 2 * way])
                        dh = dh + below[:: 1 - 2 * way]
                        for k, part in enumerate(parts):
                            dw[i + k] += part
                dx[b, :length] = dh
            return dx, dw

        return y, backward

    return Case(layer, normal(rng, B, T, inputs), lengths, equations)


def _rgcn(rng: Generator, dtype: str) -> Case:
    nodes, edges, relations, inputs, outputs = sizes(rng, 20, 60, 5, 21, 37)
    source, target = rng.integers(nodes, size=(2, edges))
    links = nnlite.Graph(source, target, rng.integers(relations, size=edges), num_nodes=nodes)
    layer = nnlite.RGCN(inputs, outputs, num_relations=relations, dtype=dtype)

    def equations(x: Array, w: list[Array]) -> Any:
        weights = dict(zip(layer.params, w, strict=True))

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            dx, dw = graph.rgcn_backward(weights, x, links, dy)
            return dx, list(dw.values())

        return graph.rgcn(weights, x, links), backward

    return Case(layer, normal(rng, nodes, inputs), links, equations)


def _linear(rng: Generator, dtype: str) -> Case:
    rows, inputs, outputs = sizes(rng, 120, 70, 140)
    layer = nnlite.Linear(inputs, outputs, dtype=dtype)
    return Case(layer, normal(rng, rows, inputs), None, feedforward.linear)


def _conv(rng: Generator, dtype: str) -> Case:
    rows, spare, inputs, outputs, width, stride = sizes(rng, 60, 9, 5, 37, 4, 3)
    layer = nnlite.FrequencyConv(inputs, outputs, width, stride, dtype)
    equations = partial(feedforward.frequency_conv, stride=stride)
    return Case(layer, normal(rng, rows, width + spare - 1, inputs), None, equations)


def _standardize(rng: Generator, dtype: str) -> Case:
    rows, width = sizes(rng, 20, 37)
    layer = nnlite.Standardize(width, dtype).fit(3 * normal(rng, 9, width) + 1)
    return Case(layer, normal(rng, rows, width), None, feedforward.standardize)


def _dropout(rng: Generator, dtype: str) -> Case:
    layer, x = nnlite.Dropout(0.3), normal(rng, *sizes(rng, 20, 37))
    kept = layer.forward(np.ones_like(x), rng=np.random.default_rng(0))[0] != 0
    return Case(layer, x, None, lambda x, w: feedforward.dropout(x, kept, 0.3))


def _weightless(kind: Any, equations: Any, axes: int, rng: Generator, dtype: str) -> Case:
    return Case(kind(), 3 * normal(rng, *sizes(rng, 37, 21, 37)[:axes]), None, equations)


def _against_reference(make: Any, rng: Generator, dtype: str) -> float:
    layer, x, context, equations = make(rng, dtype)
    weights = [w.astype(np.float64) for w in layer.state_dict().values()]
    y, backward = layer.forward(x.astype(dtype), context, rng=np.random.default_rng(0))
    expected, expected_backward = equations(x, weights)
    dy = normal(rng, *y.shape)
    dx, (expected_dx, dw) = backward(dy), expected_backward(dy)
    return error((y, expected), (dx, expected_dx), *zip(layer.grads.values(), dw, strict=True))


def _against_differences(make: Any, rng: Generator, dtype: str) -> float:
    layer, x, context, _ = make(rng, dtype)
    try:
        return nnlite.gradcheck(layer, x, context, samples=12, seed=int(rng.integers(1000)))
    except nnlite.GradientError as failure:
        return failure.error


def _loss_case(name: str, rng: Generator) -> tuple[Array, tuple[Array, ...]]:
    rows, width = sizes(rng, 40, 21)
    z, weights = 2 * normal(rng, rows, width + 1), np.abs(normal(rng, width + 1)) + 0.25
    return z, {
        "cross_entropy": (rng.integers(width + 1, size=rows), weights),
        "binary_cross_entropy": (rng.integers(5, size=z.shape) / 4, weights[:2]),
        "squared_error": (normal(rng, *z.shape),),
    }[name]


def _loss_against_reference(name: str, rng: Generator, dtype: str) -> float:
    z, rest = _loss_case(name, rng)
    got, expected = getattr(nnlite, name)(z.astype(dtype), *rest), getattr(losses, name)(z, *rest)
    return error((got.value, expected[0]), (got.gradient * got.weight, expected[1] * got.weight))


def _loss_against_differences(name: str, rng: Generator, dtype: str) -> float:
    z, rest = _loss_case(name, rng)
    loss = partial(getattr(nnlite, name), z, *rest)
    try:
        return compare(name, lambda: loss().value, z, loss().gradient, 1e-6, 20, rng)
    except nnlite.GradientError as failure:
        return failure.error


def _adam(penalty: float, rng: Generator, dtype: str) -> float:
    """The change in the weights over some steps, with decay and clipping."""
    inputs, outputs = sizes(rng, 21, 37)
    layer = nnlite.Linear(inputs, outputs, bias=False, dtype=dtype)
    start, gradients = layer.params["weight"].astype(np.float64), normal(rng, 6, outputs, inputs)
    options: dict[str, Any] = {"lr": 0.05, "weight_decay": 0.1, "norm_penalty": penalty}
    options["clip"] = np.sqrt(start.size)
    optimiser = nnlite.Adam(layer, **options)
    for gradient in gradients:
        layer.grads["weight"] += gradient
        optimiser.step()
    return error((layer.params["weight"] - start, adam.adam(start, gradients, **options) - start))


LAYERS = [
    ("all five", "LSTM cell", "LSTM", partial(_recurrent, nnlite.LSTM, recurrent.lstm)),
    ("machine; emotion", "GRU cell", "GRU", partial(_recurrent, nnlite.GRU, recurrent.gru)),
    ("emotion", "eq. 1-3", "RGCN", _rgcn),
    ("emotion", "eq. 4-5", "Linear", _linear),
    ("emotion", "eq. 4", "ReLU", partial(_weightless, nnlite.ReLU, feedforward.relu, 2)),
    ("emotion", "eq. 5-6", "Softmax", partial(_weightless, nnlite.Softmax, feedforward.softmax, 2)),
    ("vad", "fig. 5", "Sigmoid", partial(_weightless, nnlite.Sigmoid, feedforward.logistic, 2)),
    ("bodyshape; emotion", "dropout", "Dropout", _dropout),
    ("none", "tanh", "Tanh", partial(_weightless, nnlite.Tanh, feedforward.tanh, 2)),
    ("none", "(x - mean) / std", "Standardize", _standardize),
    ("none", "convolution", "FrequencyConv", _conv),
    ("none", "mean and max", "FrequencyPool",
     partial(_weightless, nnlite.FrequencyPool, feedforward.frequency_pool, 3)),
]  # fmt: skip
LOSSES = [
    ("emotion", "eq. 7", "cross_entropy"),
    ("vad", "loss per frame", "binary_cross_entropy"),
    ("none", "(y - t)^2", "squared_error"),
]


def checks() -> Iterator[Check]:
    """Each layer and loss against its equations, forward and backward, and by differences."""
    for paper, equation, name, make in LAYERS:
        for against, how in ((REFERENCE, _against_reference), (DIFFERENCES, _against_differences)):
            yield Check(paper, equation, f"nnlite.{name}", against, partial(how, make))
    for paper, equation, name in LOSSES:
        for against, loss in (
            (REFERENCE, _loss_against_reference),
            (DIFFERENCES, _loss_against_differences),
        ):
            yield Check(paper, equation, f"nnlite.{name}", against, partial(loss, name))
    yield Check("bodyshape; emotion", "Adam", "nnlite.Adam", REFERENCE, partial(_adam, 0))
    yield Check("emotion", "eq. 7, the norm", "nnlite.Adam", REFERENCE, partial(_adam, 0.5))
