"""LSTM and GRU layers: stacking, directions, ragged batches and streams around the kernels."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from . import kernels, threads
from .arrays import Array, check_finite, floats, sequence_lengths, shaped
from .errors import NnliteError, check_bool, check_int, check_real
from .initial import uniform
from .layer import Backward, Layer, Stream
from .pointwise import Dropout

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import ArrayLike, DTypeLike

    from .kernels.engine import Cell, Stepper, Sweep

    # For each stacked layer: each thread's sweeps, and the backward pass of the dropout before it.
    Tape = list[tuple[list[list[Sweep]], Backward | None]]

TENSORS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class Recurrent(Layer):
    """What LSTM and GRU share. Input is (batch, time, input_size); output is (batch, time,
    hidden_size), or twice as wide, forward then backward, if `bidirectional`.

    `dropout` acts between stacked layers. `seed=None` leaves the weights zero, for loading.
    """

    gates: ClassVar[int]
    can_skip_dx = True

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bidirectional: bool = False,
        dtype: DTypeLike = "float32",
        seed: int | None = 0,
        *,
        dropout: float = 0.0,
    ) -> None:
        owner = type(self).__name__
        self.input_size = check_int(owner, "input_size", input_size)
        self.hidden_size = H = check_int(owner, "hidden_size", hidden_size)
        self.num_layers = check_int(owner, "num_layers", num_layers, 1, 100)
        self.bidirectional = check_bool(owner, "bidirectional", bidirectional)
        self.dropout = check_real(owner, "dropout", dropout, 0, 1, "[)")
        self.directions = 2 if bidirectional else 1
        self.output_size = self.directions * H
        self._names: list[list[str]] = []  # of each cell's tensors, layer by layer
        shapes: dict[str, tuple[int, ...]] = {}
        for depth in range(num_layers):
            inputs, rows = self.output_size if depth else self.input_size, self.gates * H
            for suffix in ("", "_reverse")[: self.directions]:
                self._names.append([f"{tensor}_l{depth}{suffix}" for tensor in TENSORS])
                sizes = [(rows, inputs), (rows, H), (rows,), (rows,)]
                shapes.update(zip(self._names[-1], sizes, strict=True))
        super().__init__(uniform(owner, shapes, H, seed), dtype)

    def config(self) -> dict[str, Any]:
        names = ("input_size", "hidden_size", "num_layers", "bidirectional", "dropout")
        return {name: getattr(self, name) for name in names} | {"dtype": self.dtype.name}

    def __call__(self, x: ArrayLike, lengths: Any = None) -> Array:
        return self._sweep(self._input(x), lengths, None, False, None)[0]

    def run(
        self, x: ArrayLike, lengths: ArrayLike | None = None, state: Any = None
    ) -> tuple[Array, Any]:
        """Return the output, which is zero past each length, and the state at each one's end.

        A state is (h, c) for the LSTM and h for the GRU, each (layers * directions, batch,
        hidden_size). None is zeros.
        """
        x = self._input(x)
        y, _ = self._sweep(x, lengths, last := self._states(state, len(x)), False, None)
        return y, (last[:, 0], last[:, 1]) if self.gates == 4 else last[:, 0]

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None, state: Any = None
    ) -> tuple[Array, Backward]:
        """As for every layer. An initial `state`, as in `run`, counts as a constant."""
        x = self._input(x)
        states = None if state is None else self._states(state, len(x))
        y, tape = self._sweep(x, lengths, states, True, rng)
        return y, partial(self._backward, tape, y.shape)

    def _backward(
        self, tape: Tape, shape: tuple[int, ...], dy: ArrayLike, need_dx: bool = True
    ) -> Array | None:
        gradient: Any = shaped(self.name, "dy", dy, shape, self.dtype)
        for depth, (parts, undo_dropout) in reversed(list(enumerate(tape))):
            gradient = self._backward_layer(depth, parts, gradient, need_dx or depth > 0)
            if undo_dropout:
                gradient = undo_dropout(gradient)
        return gradient

    def stream(self) -> Stream:
        if self.bidirectional:
            raise NnliteError(
                f"a bidirectional {self.name} needs the whole sequence, so it cannot stream; "
                "call it on the whole sequence, or train a one-way model"
            )
        steppers = map(kernels.engine(self.dtype).Stepper, self._cells(False))
        return _RecurrentStream(self, list(steppers))

    def _cells(self, training: bool) -> list[Cell]:
        def pack(training: bool) -> list[Cell]:
            cell, p = kernels.engine(self.dtype).Cell, self._params
            return [cell(p[a], p[b], p[c], p[d], training) for a, b, c, d in self._names]

        return self._pack(training, pack)

    def _input(self, x: ArrayLike) -> Array:
        array = floats(self.name, "x", x, self.dtype)
        if array.ndim != 3 or array.shape[2] != self.input_size:
            raise NnliteError(
                f"{self.name}: x must have shape (batch, time, {self.input_size}); "
                f"got {array.shape}"
            )
        return array

    def _states(self, state: Any, batch: int) -> Array:
        """A state as the kernel has it: (cells, h and c, batch, hidden)."""
        shape = (len(self._names), batch, self.hidden_size)
        both = np.zeros((shape[0], 2, *shape[1:]), self.dtype)
        if state is not None:
            if self.gates == 4 and not (isinstance(state, tuple | list) and len(state) == 2):
                raise NnliteError(f"{self.name}: state must be a pair (h, c), each {shape}")
            for i, part in enumerate(state if self.gates == 4 else [state]):
                both[:, i] = shaped(self.name, f"the state's {'hc'[i]}", part, shape, self.dtype)
        return both

    def _sweep(
        self, x: Array, lengths: Any, states: Array | None, taped: bool, rng: Generator | None
    ) -> tuple[Array, Tape]:
        """Run all the cells. `states`, if any, go from the initial ones to the last in place."""
        B, T, _ = x.shape
        steps = None if lengths is None else sequence_lengths(self.name, lengths, B, T)
        engine, cells = kernels.engine(self.dtype), self._cells(taped)
        count = threads.parts_for(B, B * T * self._weights.size // self.num_layers)
        order = None if steps is None else (-steps).argsort(kind="stable")
        tape: Tape = []
        for first in range(0, len(cells), self.directions):
            undo_dropout = None
            if first and self.dropout:
                x, undo_dropout = Dropout(self.dropout).forward(x, rng=rng)
            y = engine.empty((B, T, self.output_size))

            def run(part: int, x: Array = x, y: Array = y, first: int = first) -> list[Sweep]:
                sweeps = []
                for k in range(first, first + self.directions):
                    sweeps.append(
                        engine.Sweep(cells[k], B, T, steps, order, part, count, k > first)
                    )
                    sweeps[-1].forward(x, y, None if states is None else states[k], taped)
                return sweeps

            tape.append((threads.each(run, range(count)), undo_dropout))
            x = y
        return x, tape

    def _backward_layer(
        self, depth: int, parts: list[list[Sweep]], dy: Array, need_dx: bool
    ) -> Array | None:
        dx = None
        if need_dx:
            width = self.output_size if depth else self.input_size
            dx = kernels.engine(self.dtype).empty((*dy.shape[:2], width))
            dx.fill(0)

        def run(sweeps: list[Sweep]) -> None:
            for sweep in sweeps:
                sweep.backward(dy, dx)

        threads.each(run, parts)
        for sweeps in parts:  # in a fixed order, so that the sums are repeatable
            for direction, sweep in enumerate(sweeps):
                names = self._names[depth * self.directions + direction]
                sweep.add_gradients(*[self._grads[name] for name in names])
        return dx


class LSTM(Recurrent):
    """Long short-term memory, with PyTorch's weights: gates in the order i, f, g, o.

    Input is (batch, time, input_size) and output (batch, time, hidden_size), twice as wide if
    `bidirectional`. The equations are in `nnlite.reference.recurrent`.
    """

    gates = 4


class GRU(Recurrent):
    """Gated recurrent unit, with PyTorch's weights: gates in the order r, z, n, and the reset
    gate applied after the recurrent product.

    Input is (batch, time, input_size) and output (batch, time, hidden_size), twice as wide if
    `bidirectional`. The equations are in `nnlite.reference.recurrent`.
    """

    gates = 3
    conventions: ClassVar = {"reset_gate": "after the recurrent product"}


class _RecurrentStream(Stream):
    def __init__(self, layer: Recurrent, steppers: list[Stepper]) -> None:
        self._steppers = steppers
        self._name, self._dtype, self._inputs = layer.name, layer.dtype, layer.input_size

    def push(self, frames: ArrayLike) -> Array:
        y = floats(self._name, "frames", frames, self._dtype)
        if y.ndim != 2 or y.shape[1] != self._inputs:
            raise NnliteError(
                f"{self._name}: frames must have shape (time, {self._inputs}); got {y.shape}"
            )
        for stepper in self._steppers:
            out = stepper.push(y)
            if out is None:  # one NaN would stay in the state for ever
                check_finite(self._name, "frames", y)
            y = out  # type: ignore[assignment]
        return y
