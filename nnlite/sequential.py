"""Chaining layers, and the two that turn a sequence into one vector."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import kernels
from .arrays import Array, floats, sequence_lengths, shaped
from .errors import NnliteError, check_int
from .layer import Backward, Layer, Stream
from .pointwise import Activation, Dropout, Standardize
from .recurrent import Recurrent

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import ArrayLike


class Sequential(Layer):
    """Layers applied in turn; each gets the second argument (lengths, or a graph) too.

    Weights are named as in PyTorch: "0.weight_ih_l0", "2.bias". Indexing gives the layers.
    """

    can_skip_dx = True

    def __init__(self, *layers: Layer) -> None:
        if not layers or not all(isinstance(layer, Layer) for layer in layers):
            raise NnliteError(f"Sequential: give it one or more layers as arguments; got {layers}")
        super().__init__()
        self.layers = layers
        self.dtype = next((layer.dtype for layer in self.trainable()), self.dtype)
        two_way = None
        for _, layer in self.walk():
            if isinstance(layer, Recurrent):
                two_way = layer.bidirectional
            elif isinstance(layer, LastStep) and layer.bidirectional is None:
                layer.bidirectional = two_way
            elif not isinstance(layer, Sequential | Activation | Dropout | Standardize):
                two_way = False  # the layer mixes the two directions' columns
        # Layers before the first with weights need no backward pass, unless dx is wanted.
        self._first = next((i for i, layer in enumerate(layers) if layer.trainable()), len(layers))

    def children(self) -> Mapping[str, Layer]:
        return {str(i): layer for i, layer in enumerate(self.layers)}

    def config(self) -> dict[str, Any]:
        return {"layers": list(self.layers)}

    def steps(self) -> list[tuple[str, Layer]]:
        """The layers in the order that they run, with nested Sequentials opened: (place, layer)."""
        return [
            (f"{i}.{place}".rstrip("."), leaf)
            for i, layer in enumerate(self.layers)
            for place, leaf in (layer.steps() if type(layer) is Sequential else [("", layer)])
        ]

    def __getitem__(self, index: int) -> Layer:
        return self.layers[index]

    def __len__(self) -> int:
        return len(self.layers)

    def __repr__(self) -> str:
        lines = [f"  {line}" for layer in self.layers for line in f"{layer!r},".splitlines()]
        return "\n".join(["Sequential(", *lines, ")"])

    def __call__(self, x: ArrayLike, lengths: Any = None) -> Array:
        y: Any = x
        for layer in self.layers:
            y = layer(y, lengths)
            if lengths is not None:
                lengths = layer.output_lengths(lengths)
        return y

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        y: Any = x
        steps: list[Backward] = []
        for layer in self.layers:
            y, step = layer.forward(y, lengths, rng=rng)
            steps.append(step)
            if lengths is not None:
                lengths = layer.output_lengths(lengths)

        def backward(dy: ArrayLike, need_dx: bool = True) -> Any:
            first = 0 if need_dx else self._first
            for i in range(len(steps) - 1, first - 1, -1):
                skip = i == first and not need_dx and self.layers[i].can_skip_dx
                dy = steps[i](dy, False) if skip else steps[i](dy)
            return dy if need_dx else None

        return y, backward

    def output_lengths(self, lengths: Any) -> Any:
        for layer in self.layers:
            lengths = layer.output_lengths(lengths)
        return lengths

    def stream(self) -> Stream:
        return _Chain([layer.stream() for layer in self.layers])


class _Chain(Stream):
    def __init__(self, streams: list[Stream]) -> None:
        super().__init__(*[stream.push for stream in streams])
        self._streams = streams

    def finish(self, frames: ArrayLike) -> Array:
        y: Any = frames
        for stream in self._streams:
            y = stream.finish(y)
        return y


class LastStep(Layer):
    """(batch, time, features) to (batch, features): each sequence's final state, PyTorch's h_n.

    After a bidirectional layer, the backward half is taken from the first step, where it ends.
    A Sequential sets `bidirectional` from the layer before. An empty sequence gives zeros.
    In a stream every step is the last so far, so all pass through.
    """

    def __init__(self, bidirectional: bool | None = None) -> None:
        super().__init__()
        self.bidirectional = bidirectional

    def config(self) -> dict[str, Any]:
        return {"bidirectional": self.bidirectional}

    def stream(self) -> Stream:
        return Stream(np.asarray)

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        x = floats(self.name, "x", x)
        if x.ndim != 3:
            raise NnliteError(f"LastStep: x must be (batch, time, features); got {x.shape}")
        (B, T, width), dtype = x.shape, x.dtype
        rows: Any = slice(None)
        last: Any = -1
        if lengths is not None or T == 0:
            steps = sequence_lengths(self.name, lengths, B, T)
            rows = np.flatnonzero(steps)
            last = steps[rows] - 1
        half = width // 2 if self.bidirectional else width
        places = [(last, slice(half))] + [(last * 0, slice(half, None))] * (half < width)
        y = np.zeros((B, width), dtype)
        for step, columns in places:
            y[rows, columns] = x[rows, step, columns]

        def backward(dy: ArrayLike) -> Array:
            dy = shaped(self.name, "dy", dy, (B, width), dtype)
            dx = kernels.engine(dtype).empty((B, T, width))
            dx.fill(0)
            for step, columns in places:
                dx[rows, step, columns] = dy[rows, columns]
            return dx

        return y, backward


class Flatten(Layer):
    """Joins the last `axes` axes into one; by default all but the first, the batch.

    So (batch, time, features) gives every step's output side by side, for a fixed length, and
    with axes=2, (batch, time, bands, channels) gives a vector for each step and can stream.
    """

    def __init__(self, axes: int | None = None) -> None:
        super().__init__()
        self.axes = None if axes is None else check_int("Flatten", "axes", axes)

    def config(self) -> dict[str, Any]:
        return {"axes": self.axes}

    def stream(self) -> Stream:
        if self.axes is None:
            raise NnliteError("Flatten joins all the steps, so it cannot stream; use LastStep")
        return Stream(self)

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        x = floats(self.name, "x", x)
        shape, kept = x.shape, 1 if self.axes is None else x.ndim - self.axes
        if not 0 < kept < x.ndim:
            raise NnliteError(f"Flatten: x has too few axes to join and keep the first: {shape}")
        y = x.reshape(*shape[:kept], math.prod(shape[kept:]))
        return y, lambda dy: shaped(self.name, "dy", dy, y.shape, y.dtype).reshape(shape)
