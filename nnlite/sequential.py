"""Chaining layers, and the two that turn a sequence into one vector."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import kernels
from .arrays import Array, floats, sequence_lengths, sequences, shaped
from .convolution import Convolution
from .dense import Linear
from .errors import NnliteError, check_bool, check_int, check_type
from .layer import Backward, Layer, Stream, redraw_equal_weights
from .recurrent import Recurrent

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import ArrayLike


class Sequential(Layer):
    """Layers applied in turn; each gets the second argument (lengths, or a graph) too.

    Weights are named as in PyTorch: "0.weight_ih_l0", "2.bias". Indexing gives the layers.
    If two new layers have the same seed and sizes, the later one's weights are drawn again.
    """

    can_skip_dx = True

    def __init__(self, *layers: Layer) -> None:
        if not layers:
            raise NnliteError("Sequential: give it one or more layers as arguments")
        for i, layer in enumerate(layers):
            check_type("Sequential", f"argument {i + 1}", layer, Layer, "a layer, such as ReLU()")
        super().__init__()
        self.layers = layers
        trainable = self.trainable()
        if trainable:
            self.dtype = trainable[0].dtype
        # Layers before the first with weights need no backward pass, unless dx is wanted.
        with_weights = [i for i, layer in enumerate(layers) if layer.trainable()]
        self._first_with_weights = min(with_weights, default=len(layers))
        redraw_equal_weights(self)
        _follow_directions(self, None)

    def children(self) -> Mapping[str, Layer]:
        return {str(i): layer for i, layer in enumerate(self.layers)}

    def config(self) -> dict[str, Any]:
        return {"layers": list(self.layers)}

    def steps(self) -> list[tuple[str, Layer]]:
        """The layers in the order that they run, with nested Sequentials opened: (place, layer)."""
        steps: list[tuple[str, Layer]] = []
        for i, layer in enumerate(self.layers):
            if type(layer) is Sequential:
                steps += [(f"{i}.{place}", inner) for place, inner in layer.steps()]
            else:
                steps.append((str(i), layer))
        return steps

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
        backwards: list[Backward] = []
        for layer in self.layers:
            y, layer_backward = layer.forward(y, lengths, rng=rng)
            backwards.append(layer_backward)
            if lengths is not None:
                lengths = layer.output_lengths(lengths)

        def backward(dy: ArrayLike, need_dx: bool = True) -> Any:
            first = 0 if need_dx else self._first_with_weights
            for i in reversed(range(first, len(backwards))):
                if i == first and not need_dx and self.layers[i].can_skip_dx:
                    backwards[i](dy, False)
                else:
                    dy = backwards[i](dy)
            return dy if need_dx else None

        return y, backward

    def output_lengths(self, lengths: Any) -> Any:
        for layer in self.layers:
            lengths = layer.output_lengths(lengths)
        return lengths

    def stream(self) -> Stream:
        return _Chain([layer.stream() for layer in self.layers])


class _Chain(Stream):
    """Streams that feed one another."""

    def __init__(self, streams: list[Stream]) -> None:
        super().__init__(*[stream.push for stream in streams])
        self._streams = streams

    def finish(self, frames: ArrayLike) -> Array:
        y: Any = frames
        for stream in self._streams:
            y = stream.finish(y)
        return y


def _follow_directions(layer: Layer, two_way: int | None) -> int | None:
    """Tell each LastStep in `layer` whether its input has a forward and a backward half.

    `two_way` is the width of the layer's input if it has such halves, 0 if it has not, and None
    if no layer has settled that yet. Returns the same for the layer's output.
    """
    if isinstance(layer, Recurrent):
        return layer.output_size if layer.bidirectional else 0
    if isinstance(layer, Linear | Convolution):  # these mix the halves
        return 0
    if isinstance(layer, LastStep):
        if two_way is not None:
            layer._follow(two_way)
        return 0
    after_children = two_way
    for child in layer.children().values():
        after_children = _follow_directions(child, after_children)
    holds_recurrent = any(isinstance(inner, Recurrent) for _, inner in layer.walk())
    if isinstance(layer, Sequential) or holds_recurrent:
        return after_children
    return two_way  # any other layer is taken to keep the halves, if it keeps the width


class LastStep(Layer):
    """(batch, time, features) to (batch, features): each sequence's final state, PyTorch's h_n.

    If `bidirectional`, the second half of the features is taken from the first step, where the
    backward direction ends. With `width`, that holds only for an input of so many features.
    A Sequential sets both from the last LSTM or GRU before this layer, unless a Linear or a
    convolution has mixed the halves since.

    An empty sequence gives zeros. In a stream every step is the last so far, so all pass through.
    """

    def __init__(self, bidirectional: bool | None = None, *, width: int | None = None) -> None:
        super().__init__()
        self._automatic = bidirectional is None
        if bidirectional is not None:
            bidirectional = check_bool(self.name, "bidirectional", bidirectional)
        self.bidirectional = bidirectional
        self.width = None if width is None else check_int(self.name, "width", width)

    def _follow(self, two_way: int) -> None:
        if not self._automatic:
            return
        if self.bidirectional is not None and two_way != (self.width or 0):
            raise NnliteError(
                "LastStep: this one already follows a layer with other directions or another "
                "width; give each network a LastStep() of its own"
            )
        self.bidirectional = two_way > 0
        self.width = two_way or None

    def config(self) -> dict[str, Any]:
        if self.width is None:
            return {"bidirectional": self.bidirectional}
        return {"bidirectional": self.bidirectional, "width": self.width}

    def stream(self) -> Stream:
        return Stream(lambda frames: floats(self.name, "frames", frames))

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        x = sequences(self.name, x)
        (batch, time, width), dtype = x.shape, x.dtype
        rows: Any = slice(None)  # the sequences that are not empty
        last: Any = -1  # and their last steps
        if lengths is not None or time == 0:
            steps = sequence_lengths(self.name, lengths, batch, time)
            rows = np.flatnonzero(steps)
            last = steps[rows] - 1
        places = [(last, slice(None))]  # (step, columns)
        if self.bidirectional and self.width in (None, width):
            half = width // 2
            places = [(last, slice(half)), (np.zeros_like(last), slice(half, None))]
        y = np.zeros((batch, width), dtype)
        for step, columns in places:
            y[rows, columns] = x[rows, step, columns]

        def backward(dy: ArrayLike) -> Array:
            dy = shaped(self.name, "dy", dy, (batch, width), dtype)
            dx = kernels.engine(dtype).empty((batch, time, width))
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
        shape = x.shape
        kept = 1 if self.axes is None else x.ndim - self.axes
        if not 0 < kept < x.ndim:
            raise NnliteError(f"Flatten: x has too few axes to join and keep the first: {shape}")
        y = x.reshape(*shape[:kept], math.prod(shape[kept:]))
        return y, lambda dy: shaped(self.name, "dy", dy, y.shape, y.dtype).reshape(shape)
