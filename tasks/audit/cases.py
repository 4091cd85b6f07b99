"""For each layer, a random case: the layer, an input, and the equations that it must follow."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

import nnlite
from nnlite import Layer
from nnlite.arrays import Array
from nnlite.reference import convolution, feedforward, graph, pooling, recurrent
from nnlite.reference.feedforward import Backward

from .check import normal, sizes

#: (x, the weights in the order of `state_dict()`) -> (y, backward)
Equations = Callable[[Array, list[Array]], tuple[Array, Backward]]

DROPOUT_SEED = 0


class Case(NamedTuple):
    """`context` is the layer's second argument: lengths, a graph or None."""

    layer: Layer
    x: Array
    context: Any
    equations: Equations


def _for_each_sequence(equations: Equations, lengths: Array) -> Equations:
    """Equations for one sequence, applied to a padded batch. An empty sequence gives zeros."""

    def for_batch(x: Array, w: list[Array]) -> tuple[Array, Backward]:
        longest, _ = equations(x[0], w)
        y = np.zeros((len(x), *longest.shape))
        backwards = {}
        for b in np.flatnonzero(lengths):
            output, backward = equations(x[b, : lengths[b]], w)
            y[b, : len(output)] = output
            backwards[b] = (len(output), backward)

        def batch_backward(dy: Array) -> tuple[Array, list[Array]]:
            dx, dw = np.zeros_like(x), [np.zeros_like(weight) for weight in w]
            for b, (steps, backward) in backwards.items():
                dx[b, : lengths[b]], parts = backward(dy[b, :steps])
                for total, part in zip(dw, parts, strict=True):
                    total += part
            return dx, dw

        return y, batch_backward

    return for_batch


def _ragged(layer: Layer, equations: Equations, rng: Generator, *shape: int) -> Case:
    """A batch (batch, time, ...) of this shape, whose sequences have any lengths."""
    batch, time = shape[:2]
    lengths = rng.integers(0, time + 1, batch)
    return Case(layer, normal(rng, *shape), lengths, _for_each_sequence(equations, lengths))


def recurrent_layer(kind: Any, cell: Equations, rng: Generator, dtype: str) -> Case:
    """An LSTM or a GRU: stacked or not, in one direction or both."""
    batch, time, inputs, hidden, depth, directions = sizes(rng, 9, 14, 21, 37, 2, 2)
    layer = kind(inputs, hidden, depth, directions == 2, dtype, int(rng.integers(1000)))
    level = recurrent.bidirectional(cell) if layer.bidirectional else cell
    return _ragged(layer, recurrent.stacked(level, depth), rng, batch, time, inputs)


def rgcn(rng: Generator, dtype: str) -> Case:
    nodes, edges, relations, inputs, outputs = sizes(rng, 20, 60, 5, 21, 37)
    source, target = rng.integers(nodes, size=(2, edges))
    links = nnlite.Graph(source, target, rng.integers(relations, size=edges), num_nodes=nodes)
    layer = nnlite.RGCN(inputs, outputs, num_relations=relations, dtype=dtype)
    layer.load_state_dict({**layer.params, "bias": normal(rng, outputs)})  # it starts at zero

    def equations(x: Array, w: list[Array]) -> tuple[Array, Backward]:
        weights = dict(zip(layer.params, w, strict=True))

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            dx, dw = graph.rgcn_backward(weights, x, links, dy)
            return dx, list(dw.values())

        return graph.rgcn(weights, x, links), backward

    return Case(layer, normal(rng, nodes, inputs), links, equations)


def linear(rng: Generator, dtype: str) -> Case:
    rows, inputs, outputs = sizes(rng, 120, 70, 140)
    layer = nnlite.Linear(inputs, outputs, dtype=dtype)
    return Case(layer, normal(rng, rows, inputs), None, feedforward.linear)


def conv1d(rng: Generator, dtype: str) -> Case:
    batch, time, inputs, outputs, size, stride, dilation = sizes(rng, 4, 120, 21, 37, 4, 3, 2)
    padding = (int(rng.integers(5)), int(rng.integers(5)))
    layer = nnlite.Conv1d(inputs, outputs, size, stride, padding, dilation, dtype=dtype)
    equations = partial(convolution.conv1d, stride=stride, dilation=dilation, padding=padding)
    return _ragged(layer, equations, rng, batch, time, inputs)


def frequency_conv(rng: Generator, dtype: str) -> Case:
    batch, time, bands, inputs, outputs, width, stride, frames = sizes(
        rng, 3, 60, 9, 5, 37, 4, 3, 3
    )
    layer = nnlite.FrequencyConv(inputs, outputs, width, stride, dtype, frames=frames)
    equations = partial(convolution.frequency_conv, stride=stride)
    return _ragged(layer, equations, rng, batch, time, bands + width - 1, inputs)


def frequency_pool(rng: Generator, dtype: str) -> Case:
    frames, bands, channels = sizes(rng, 37, 21, 37)
    each_frame = _for_each_sequence(pooling.mean_and_max, np.full(frames, bands))
    return Case(nnlite.FrequencyPool(), normal(rng, frames, bands, channels), None, each_frame)


def time_pool(rng: Generator, dtype: str) -> Case:
    *shape, span = sizes(rng, 9, 21, 37, 30)
    return _ragged(nnlite.TimePool(span), partial(pooling.pool_in_parts, span=span), rng, *shape)


def max_pool(rng: Generator, dtype: str) -> Case:
    size, stride = sizes(rng, 4, 4)
    padding = (int(rng.integers(size)), int(rng.integers(size)))
    layer = nnlite.MaxPool1d(size, stride, zero_padding=padding)
    equations = partial(pooling.max_pool, size=size, stride=stride, padding=padding)
    return _ragged(layer, equations, rng, *sizes(rng, 5, 21, 9))


def standardize(rng: Generator, dtype: str) -> Case:
    rows, width = sizes(rng, 20, 37)
    layer = nnlite.Standardize(width, dtype).fit(3 * normal(rng, 9, width) + 1)
    return Case(layer, normal(rng, rows, width), None, feedforward.standardize)


def dropout(rng: Generator, dtype: str) -> Case:
    layer, x = nnlite.Dropout(0.3), normal(rng, *sizes(rng, 20, 37))
    masked_ones, _ = layer.forward(np.ones_like(x), rng=np.random.default_rng(DROPOUT_SEED))
    return Case(layer, x, None, lambda x, w: feedforward.dropout(x, masked_ones != 0, layer.rate))


def activation(kind: type[Layer], equations: Equations, rng: Generator, dtype: str) -> Case:
    return Case(kind(), 3 * normal(rng, *sizes(rng, 37, 21)), None, equations)
