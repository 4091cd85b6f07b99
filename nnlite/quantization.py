"""A network in the integer arithmetic of its 8-bit export, for floats in and out."""

from __future__ import annotations

import copy
from collections.abc import Callable
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Array, sequence_lengths
from .convolution import Conv1d, FrequencyConv
from .errors import NnliteError
from .layer import Layer
from .pooling import FrequencyPool, MaxPool1d, TimePool
from .recurrent import Recurrent
from .runtime.host import OWNER, Compiled, FloatStream, IntegerStream, finite_floats
from .runtime.lowering import (
    Program,
    Shape,
    input_shape,
    leaves,
    lower,
    needs_whole_sequence,
    obstacles,
    recurrent_operation,
)
from .sequential import Flatten, LastStep, Sequential

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Section = Callable[[Array, Any], Array]  # called as a layer is, with x and lengths


def quantize(net: Layer) -> Quantized:
    """The network with 8-bit weights and integer arithmetic. It needs no calibration data.

    The result gives, bit for bit, the answers of `nnlite export --int8` on any chip.
    """
    return Quantized(net)


class Quantized:
    """What `quantize` returns. It keeps the weights that the network had at that time."""

    def __init__(self, net: Layer) -> None:
        if not isinstance(net, Layer):
            raise NnliteError(
                f"{OWNER}: net must be a layer or a Sequential, such as a model's `.net`; "
                f"got {type(net).__name__}"
            )
        reasons = obstacles(net, streaming=False)
        if reasons:
            raise NnliteError(f"{OWNER}: cannot run the network in integers: {'; '.join(reasons)}")
        self._net = copy.deepcopy(net)
        self._whole = _Causal(self._net)
        self._sections: list[tuple[Layer, Section]] = []
        layers = [layer for _, layer in leaves(self._net)]
        for whole, group in groupby(layers, needs_whole_sequence):
            if whole:
                self._sections += [(layer, _whole_sequence_section(layer)) for layer in group]
            else:
                section = Sequential(*group)
                self._sections.append((section, _Causal(section)))

    def __call__(self, x: ArrayLike, lengths: Any = None) -> Array:
        """As the network's own call, in float32. Steps past a sequence's length are arbitrary."""
        y = finite_floats("x", x)
        for layer, section in self._sections:
            y = section(y, lengths)
            if lengths is not None:
                lengths = layer.output_lengths(lengths)
        return y

    def stream(self) -> FloatStream:
        """Open a stream, which takes one sequence in chunks of (time, features)."""
        return FloatStream(self._streamable().compiled)

    def integer_stream(self) -> IntegerStream:
        """Open a stream that takes and gives integers, as the export's integer step does."""
        return IntegerStream(self._streamable().compiled)

    def c_handles(self, shape: Shape | None = None) -> tuple[int, int, int, int, int]:
        """For C code that runs the network on steps of `shape`, while this object lives: the
        addresses of nnl_step and the nnl_network, and the lengths of memory, work and narrow."""
        return self._whole.compiled(shape or input_shape(self._net) or ()).network.c_handles()

    def _streamable(self) -> _Causal:
        reasons = obstacles(self._net)
        if reasons:
            raise NnliteError(
                f"{OWNER}: the network cannot stream: {'; '.join(reasons)}. "
                "Call it on the whole sequence"
            )
        return self._whole

    def __reduce__(self) -> tuple[Any, ...]:
        return Quantized, (self._net,)

    def __repr__(self) -> str:
        return f"quantize({self._net!r})"


class _Causal:
    """Layers that run a step at a time, as one program."""

    def __init__(self, net: Layer) -> None:
        self._net = net
        self._layers = [layer for _, layer in leaves(net)]
        self._compiled: dict[Shape, Compiled] = {}

    def compiled(self, shape: Shape) -> Compiled:
        if shape not in self._compiled:
            self._compiled[shape] = Compiled(lower(self._net, shape))
        return self._compiled[shape]

    def __call__(self, x: Array, lengths: Any) -> Array:
        if not any(map(_works_along_time, self._layers)):
            return self._each_step(x)
        if x.ndim < 3:
            raise NnliteError(f"{OWNER}: x must be (batch, time, features); got {x.shape}")
        batch, time = x.shape[:2]
        compiled = self.compiled(x.shape[2:])
        program = compiled.program
        frames = x.reshape(batch, time, program.inputs)
        y, counts = compiled.sequences(frames, sequence_lengths(OWNER, lengths, batch, time))
        y = y.reshape(batch, y.shape[1], *program.output_shape)
        for i, layer in enumerate(self._layers):
            if isinstance(layer, LastStep | TimePool):
                return self._last_steps(y, counts, program.input_shape, i + 1)
        return y

    def _each_step(self, x: Array) -> Array:
        axes = _step_axes(self._layers)
        compiled = self.compiled(x.shape[-axes:])
        rows = x.reshape(1, -1, compiled.program.inputs)
        y, _ = compiled.sequences(rows, np.array([rows.shape[1]]))
        return y.reshape(*x.shape[:-axes], *compiled.program.output_shape)

    def _last_steps(self, y: Array, counts: Array, shape: Shape, head: int) -> Array:
        """Each sequence's last step. For an empty one, the layers from `head` on get zeros."""
        last = np.zeros((len(y), *y.shape[2:]), np.float32)
        some = counts > 0
        last[some] = y[some, counts[some] - 1]
        if not some.all() and head < len(self._layers):
            summary = lower(Sequential(*self._layers[:head]), shape).output_shape
            zeros = np.zeros((1, *summary), np.float32)
            last[~some] = _Causal(Sequential(*self._layers[head:]))(zeros, None)
        return last


def _works_along_time(layer: Layer) -> bool:
    if isinstance(layer, FrequencyConv):
        return layer.frames > 1
    return isinstance(layer, Recurrent | Conv1d | MaxPool1d | TimePool | LastStep)


def _step_axes(layers: list[Layer]) -> int:
    """How many of the input's last axes make one step, for layers that treat each step alone."""
    axes = 1
    for layer in reversed(layers):
        if isinstance(layer, FrequencyConv):
            axes = max(axes, 2)
        elif isinstance(layer, FrequencyPool):
            axes += 1
        elif isinstance(layer, Flatten) and layer.axes is not None:
            axes += layer.axes - 1
    return axes


def _whole_sequence_section(layer: Layer) -> Section:
    """Flatten and LastStep only move values, so they serve as they are."""
    return _Bidirectional(layer) if isinstance(layer, Recurrent) else layer


class _Bidirectional:
    """Each level is a forward cell, and a second cell that runs over the reversed sequences."""

    def __init__(self, layer: Recurrent) -> None:
        self._layer = layer
        self._levels = [
            (self._cell(f"l{level}"), self._cell(f"l{level}_reverse"))
            for level in range(layer.num_layers)
        ]

    def _cell(self, name: str) -> Compiled:
        operation = recurrent_operation(self._layer, name)
        return Compiled(Program((operation,), (operation.width,), (self._layer.hidden_size,)))

    def __call__(self, x: Array, lengths: Any) -> Array:
        if x.ndim != 3 or x.shape[2] != self._layer.input_size:
            raise NnliteError(
                f"{self._layer.name}: x must have shape (batch, time, {self._layer.input_size}); "
                f"got {x.shape}"
            )
        batch, time, _ = x.shape
        lengths = sequence_lengths(OWNER, lengths, batch, time)
        steps, ends = np.arange(time), lengths[:, None]
        mirror = np.arange(batch)[:, None], np.where(steps < ends, ends - 1 - steps, steps)
        for forward, backward in self._levels:
            ahead, _ = forward.sequences(x, lengths)
            behind, _ = backward.sequences(np.ascontiguousarray(x[mirror]), lengths)
            x = np.concatenate([ahead, behind[mirror]], axis=2)
        return x
