"""Checks of the layers, the losses and Adam."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

import nnlite
from nnlite.arrays import Array
from nnlite.gradients import compare
from nnlite.reference import adam, feedforward, losses, recurrent

from . import cases
from .check import DIFFERENCES, REFERENCE, Check, error, normal, sizes

MakeCase = Callable[[Generator, str], cases.Case]


def _against_reference(make: MakeCase, rng: Generator, dtype: str) -> float:
    layer, x, context, equations = make(rng, dtype)
    weights = [w.astype(np.float64) for w in layer.state_dict().values()]
    dropout_rng = np.random.default_rng(cases.DROPOUT_SEED)
    y, backward = layer.forward(x.astype(dtype), context, rng=dropout_rng)
    expected_y, expected_backward = equations(x, weights)
    dy = normal(rng, *y.shape)
    dx = backward(dy)
    expected_dx, expected_dw = expected_backward(dy)
    dw_pairs = zip(layer.grads.values(), expected_dw, strict=True)
    return error((y, expected_y), (dx, expected_dx), *dw_pairs)


def _against_differences(make: MakeCase, rng: Generator, dtype: str) -> float:
    layer, x, context, _ = make(rng, dtype)
    try:
        return nnlite.gradcheck(layer, x, context, samples=12, seed=int(rng.integers(1000)))
    except nnlite.GradientError as failure:
        return failure.error


def _loss_case(name: str, rng: Generator) -> tuple[Array, tuple[Array, ...]]:
    """A model's output, and the loss's further arguments."""
    rows, classes = sizes(rng, 40, 21)
    classes += 1
    z = 2 * normal(rng, rows, classes)
    class_weights = np.abs(normal(rng, classes)) + 0.25
    if name == "cross_entropy":
        return z, (rng.integers(classes, size=rows), class_weights)
    if name == "binary_cross_entropy":
        return z, (rng.integers(5, size=z.shape) / 4, class_weights[:2])
    return z, (normal(rng, *z.shape),)


def _loss_against_reference(name: str, rng: Generator, dtype: str) -> float:
    z, rest = _loss_case(name, rng)
    got = getattr(nnlite, name)(z.astype(dtype), *rest)
    value, gradient = getattr(losses, name)(z, *rest)
    # Times the weights' sum, the gradient does not shrink with the number of rows.
    return error((got.value, value), (got.gradient * got.weight, gradient * got.weight))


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
    start = layer.params["weight"].astype(np.float64)
    gradients = normal(rng, 6, outputs, inputs)
    options: dict[str, Any] = {
        "lr": 0.05,
        "weight_decay": 0.1,
        "norm_penalty": penalty,
        "clip": np.sqrt(start.size),  # about the gradients' norm, so that some are clipped
    }
    optimiser = nnlite.Adam(layer, **options)
    for gradient in gradients:
        layer.grads["weight"] += gradient
        optimiser.step()
    return error((layer.params["weight"] - start, adam.adam(start, gradients, **options) - start))


# The paper, its equation, the layer's name, and how to make a case.
LAYERS: list[tuple[str, str, str, MakeCase]] = [
    ("all five", "LSTM cell", "LSTM", partial(cases.recurrent_layer, nnlite.LSTM, recurrent.lstm)),
    (
        "machine; emotion",
        "GRU cell",
        "GRU",
        partial(cases.recurrent_layer, nnlite.GRU, recurrent.gru),
    ),
    ("emotion", "eq. 1-3", "RGCN", cases.rgcn),
    ("emotion", "eq. 4-5", "Linear", cases.linear),
    ("emotion", "eq. 4", "ReLU", partial(cases.activation, nnlite.ReLU, feedforward.relu)),
    (
        "emotion",
        "eq. 5-6",
        "Softmax",
        partial(cases.activation, nnlite.Softmax, feedforward.softmax),
    ),
    ("vad", "fig. 5", "Sigmoid", partial(cases.activation, nnlite.Sigmoid, feedforward.logistic)),
    ("bodyshape; emotion", "dropout", "Dropout", cases.dropout),
    ("none", "tanh", "Tanh", partial(cases.activation, nnlite.Tanh, feedforward.tanh)),
    ("none", "(x - mean) / std", "Standardize", cases.standardize),
    ("none", "convolution", "Conv1d", cases.conv1d),
    ("none", "convolution", "FrequencyConv", cases.frequency_conv),
    ("none", "mean and max", "FrequencyPool", cases.frequency_pool),
    ("none", "mean and max", "TimePool", cases.time_pool),
    ("none", "max of a window", "MaxPool1d", cases.max_pool),
]
LOSSES = [
    ("emotion", "eq. 7", "cross_entropy"),
    ("vad", "loss per frame", "binary_cross_entropy"),
    ("none", "(y - t)^2", "squared_error"),
]


def checks() -> Iterator[Check]:
    """Each layer and loss against its equations, forward and backward, and by differences."""
    for paper, equation, name, make in LAYERS:
        row = partial(Check, paper, equation, f"nnlite.{name}")
        yield row(REFERENCE, partial(_against_reference, make))
        yield row(DIFFERENCES, partial(_against_differences, make))
    for paper, equation, name in LOSSES:
        row = partial(Check, paper, equation, f"nnlite.{name}")
        yield row(REFERENCE, partial(_loss_against_reference, name))
        yield row(DIFFERENCES, partial(_loss_against_differences, name))
    yield Check("bodyshape; emotion", "Adam", "nnlite.Adam", REFERENCE, partial(_adam, 0))
    yield Check("emotion", "eq. 7, the norm", "nnlite.Adam", REFERENCE, partial(_adam, 0.5))
