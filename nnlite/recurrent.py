"""LSTM and GRU layers: stacking, directions, ragged batches and streams around the kernels."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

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

TENSORS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class Level(NamedTuple):
    """What the forward pass of one of the stacked layers leaves for its backward pass."""

    sweeps: list[list[Sweep]]  # by thread, then by direction; each holds its tape
    dropout_backward: Backward | None  # of the dropout before this layer


class Recurrent(Layer):
    """What LSTM and GRU share. Input is (batch, time, input_size); output is (batch, time,
    hidden_size), or twice as wide, forward then backward, if `bidirectional`.

    `dropout` acts between stacked layers. `seed=None` leaves the weights zero, for loading.
    """

    kind: ClassVar[str]  #: "LSTM" or "GRU", also in a subclass
    gates: ClassVar[int]  #: how many blocks of hidden_size rows each weight has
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
        # A cell is one direction of one layer. These are the names of each cell's TENSORS.
        self._names: list[list[str]] = []
        shapes: dict[str, tuple[int, ...]] = {}
        rows = self.gates * H
        for depth in range(num_layers):
            sizes = [(rows, self._inputs_at(depth)), (rows, H), (rows,), (rows,)]
            for suffix in ["", "_reverse"] if bidirectional else [""]:
                names = [f"{tensor}_l{depth}{suffix}" for tensor in TENSORS]
                self._names.append(names)
                shapes.update(zip(names, sizes, strict=True))
        super().__init__(uniform(owner, shapes, H, seed), dtype)

    def config(self) -> dict[str, Any]:
        names = ("input_size", "hidden_size", "num_layers", "bidirectional", "dropout")
        return {name: getattr(self, name) for name in names} | {"dtype": self.dtype.name}

    def __call__(self, x: ArrayLike, lengths: Any = None) -> Array:
        y, _ = self._sweep(self._input(x), lengths)
        return y

    def run(
        self, x: ArrayLike, lengths: ArrayLike | None = None, state: Any = None
    ) -> tuple[Array, Any]:
        """Return the output, which is zero past each length, and the state at each one's end.

        A state is (h, c) for the LSTM and h for the GRU, each (layers * directions, batch,
        hidden_size). None is zeros.
        """
        x = self._input(x)
        states = self._states(state, len(x))
        y, _ = self._sweep(x, lengths, states)
        h, c = states[:, 0], states[:, 1]
        if self.kind == "LSTM":
            return y, (h, c)
        return y, h

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None, state: Any = None
    ) -> tuple[Array, Backward]:
        """As for every layer. An initial `state`, as in `run`, counts as a constant."""
        x = self._input(x)
        states = None if state is None else self._states(state, len(x))
        y, levels = self._sweep(x, lengths, states, taped=True, rng=rng)
        return y, partial(self._backward, levels, y.shape)

    def stream(self) -> Stream:
        if self.bidirectional:
            raise NnliteError(
                f"a bidirectional {self.name} needs the whole sequence, so it cannot stream; "
                "call it on the whole sequence, or train a one-way model"
            )
        steppers = []
        for depth, cell in enumerate(self._pack(False, self._cells)):
            convert = partial(_finite_frames, self.name, self.dtype, self._inputs_at(depth))
            steppers.append(kernels.engine(self.dtype).Stepper(cell, convert))
        return _RecurrentStream(steppers)

    def _inputs_at(self, depth: int) -> int:
        """How many features one of the stacked layers takes."""
        return self.input_size if depth == 0 else self.output_size

    def _cells(self, training: bool) -> list[Cell]:
        """Pack each cell's weights."""
        engine, cells = kernels.engine(self.dtype), []
        for names in self._names:
            w_ih, w_hh, b_ih, b_hh = [self._params[name] for name in names]
            cells.append(engine.Cell(self.kind, w_ih, w_hh, b_ih, b_hh, training))
        return cells

    def _input(self, x: ArrayLike) -> Array:
        array = floats(self.name, "x", x, self.dtype)
        if array.ndim != 3 or array.shape[2] != self.input_size:
            raise NnliteError(
                f"{self.name}: x must have shape (batch, time, {self.input_size}); "
                f"got {array.shape}"
            )
        return array

    def _states(self, state: Any, batch: int) -> Array:
        """A state as the kernel has it: (cells, h and c, batch, hidden). A GRU's c stays zero."""
        shape = (len(self._names), batch, self.hidden_size)
        states = np.zeros((len(self._names), 2, batch, self.hidden_size), self.dtype)
        if state is None:
            return states
        h = state
        if self.kind == "LSTM":
            if not isinstance(state, tuple | list) or len(state) != 2:
                raise NnliteError(f"{self.name}: state must be a pair (h, c), each {shape}")
            h, c = state
            states[:, 1] = shaped(self.name, "the state's c", c, shape, self.dtype)
        states[:, 0] = shaped(self.name, "the state's h", h, shape, self.dtype)
        return states

    def _sweep(
        self,
        x: Array,
        lengths: Any,
        states: Array | None = None,
        *,
        taped: bool = False,
        rng: Generator | None = None,
    ) -> tuple[Array, list[Level]]:
        """Run all the cells. `states`, if any, go from the initial ones to the last in place."""
        B, T, _ = x.shape
        longest_first = None
        if lengths is not None:
            lengths = sequence_lengths(self.name, lengths, B, T)
            longest_first = (-lengths).argsort(kind="stable")
        engine, cells = kernels.engine(self.dtype), self._pack(taped, self._cells)
        parts = threads.parts_for(B, B * T * self._weights.size // self.num_layers)

        def run(depth: int, x: Array, y: Array, part: int) -> list[Sweep]:
            """One thread's sequences through one layer."""
            sweeps = []
            for direction in range(self.directions):
                k, reverse = depth * self.directions + direction, direction == 1
                sweep = engine.Sweep(cells[k], B, T, lengths, longest_first, part, parts, reverse)
                sweep.forward(x, y, None if states is None else states[k], taped)
                sweeps.append(sweep)
            return sweeps

        levels = []
        for depth in range(self.num_layers):
            dropout_backward = None
            if depth > 0 and self.dropout > 0:
                x, dropout_backward = Dropout(self.dropout).forward(x, rng=rng)
            y = engine.empty((B, T, self.output_size))
            sweeps = threads.each(partial(run, depth, x, y), range(parts))
            if taped:
                levels.append(Level(sweeps, dropout_backward))
            x = y
        return x, levels

    def _backward(
        self, levels: list[Level], shape: tuple[int, ...], dy: ArrayLike, need_dx: bool = True
    ) -> Array | None:
        gradient: Any = shaped(self.name, "dy", dy, shape, self.dtype)
        for depth in reversed(range(self.num_layers)):
            sweeps, dropout_backward = levels[depth]
            gradient = self._backward_layer(depth, sweeps, gradient, need_dx or depth > 0)
            if dropout_backward is not None:
                gradient = dropout_backward(gradient)
        return gradient

    def _backward_layer(
        self, depth: int, sweeps_by_thread: list[list[Sweep]], dy: Array, need_dx: bool
    ) -> Array | None:
        dx = None
        if need_dx:
            B, T, _ = dy.shape
            dx = kernels.engine(self.dtype).empty((B, T, self._inputs_at(depth)))
            dx.fill(0)

        def run(sweeps: list[Sweep]) -> None:
            for sweep in sweeps:
                sweep.backward(dy, dx)

        threads.each(run, sweeps_by_thread)
        for sweeps in sweeps_by_thread:  # in a fixed order, so that the sums are repeatable
            for direction, sweep in enumerate(sweeps):
                names = self._names[depth * self.directions + direction]
                sweep.add_gradients(*[self._grads[name] for name in names])
        return dx


class LSTM(Recurrent):
    """Long short-term memory, with PyTorch's weights: gates in the order i, f, g, o.

    Input is (batch, time, input_size) and output (batch, time, hidden_size), twice as wide if
    `bidirectional`, and zero past each length. `dropout` acts between stacked layers. The
    equations are in `nnlite.reference.recurrent`.
    """

    kind = "LSTM"
    gates = 4


class GRU(Recurrent):
    """Gated recurrent unit, with PyTorch's weights: gates in the order r, z, n, and the reset
    gate applied after the recurrent product.

    Input is (batch, time, input_size) and output (batch, time, hidden_size), twice as wide if
    `bidirectional`, and zero past each length. `dropout` acts between stacked layers. The
    equations are in `nnlite.reference.recurrent`.
    """

    kind = "GRU"
    gates = 3
    conventions: ClassVar = {"reset_gate": "after the recurrent product"}


class _RecurrentStream(Stream):
    def __init__(self, steppers: list[Stepper]) -> None:
        super().__init__(*[stepper.push for stepper in steppers])
        if len(steppers) == 1:  # a step is so short that one more Python call would show
            self.push = steppers[0].push  # type: ignore[method-assign]


def _finite_frames(owner: str, dtype: np.dtype[Any], width: int, frames: ArrayLike) -> Array:
    """A stream's input. One NaN would stay in the state for ever."""
    x = floats(owner, "frames", frames, dtype)
    if x.ndim != 2 or x.shape[1] != width:
        raise NnliteError(f"{owner}: frames must have shape (time, {width}); got {x.shape}")
    check_finite(owner, "frames", x)
    return x
