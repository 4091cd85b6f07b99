"""A program on this computer, run by the wheel's compiled copy of nnl_integer.h."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from .. import kernels, threads
from ..arrays import Array, check_finite, floats, integers
from ..errors import NnliteError
from ..layer import Stream
from .lowering import Program, Shape
from .tables import integer_tables

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from ..kernels.integer import Runner

OWNER = "quantize"
FLOAT32 = np.dtype(np.float32)
INT32 = np.iinfo(np.int32)
LARGEST_EXPONENT = 200


class Compiled:
    """A program with its weights rounded, and arranged for this processor."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._kernels = kernels.integer()
        tables = integer_tables(program, self._kernels.BLOCK_ROWS)
        self.network = self._kernels.Network(tables)
        numbers = [i for i, op in enumerate(tables.operations) if op.window]
        windows = [op.window for op in program.operations if op.window]
        self._windows = list(zip(numbers, windows, strict=True))
        #: How many more steps than frames a sequence can give, by the padding after its end.
        self.padding = sum(window.right for window in windows)

    def runner(self) -> Runner:
        """The state of a new sequence."""
        return self._kernels.Runner(self.network)

    def finish(self, runner: Runner, frames: int, y: Array) -> int:
        """Ends a sequence of `frames` frames with its padding. Returns the rows of y filled."""
        filled = 0
        for number, window in self._windows:
            if frames > 0:
                filled += runner.push_zeros(number, window.right, y[filled:])
            frames = window.steps(frames)
        return filled

    def sequences(self, x: Array, lengths: Array) -> tuple[Array, Array]:
        """x (batch, time, inputs) to y (batch, steps, outputs), which is zero past each sequence's
        end, and each sequence's count of steps (batch,)."""
        batch, time, _ = x.shape
        y = kernels.engine(x.dtype).empty((batch, time + self.padding, self.program.outputs))
        counts = np.zeros(batch, np.intp)
        parts = threads.parts_for(batch, batch * time * self.program.multiply_adds)

        def run(part: int) -> None:
            mine, together = range(part, batch, parts), self._kernels.TOGETHER
            runners = [self.runner() for _ in mine[:together]]
            for first in range(0, len(mine), together):
                group = mine[first : first + together]
                frames, outputs = [x[i, : lengths[i]] for i in group], [y[i] for i in group]
                filled = self._kernels.push_together(runners[: len(group)], frames, outputs)
                for runner, i, count in zip(runners, group, filled, strict=False):
                    counts[i] = count + self.finish(runner, lengths[i], y[i, count:])
                    y[i, counts[i] :] = 0
                    runner.reset()

        threads.each(run, range(parts))
        for _, window in self._windows:
            time = window.steps(time)
        return y[:, :time], counts


def finite_floats(name: str, x: ArrayLike) -> Array:
    """x as float32, which must be finite, as integers have no NaN."""
    if isinstance(x, np.ndarray) and x.dtype == FLOAT32:
        array = floats(OWNER, name, x, FLOAT32)
    else:
        with np.errstate(over="ignore"):  # what overflows is refused below
            array = floats(OWNER, name, x, FLOAT32)
    check_finite(OWNER, name, array)
    return array


class _Sequence:
    """The state of one sequence. Its first frames tell the shape of a step."""

    def __init__(self, compile_for: Callable[[Shape], Compiled]) -> None:
        self._compile_for = compile_for
        self.reset()

    def reset(self) -> None:
        """Begin a new sequence."""
        self._state: tuple[Compiled, Runner] | None = None
        self._frames = 0

    def _begin(self, frames: Array) -> tuple[Compiled, Runner]:
        if self._state is None:
            compiled = self._compile_for(frames.shape[1:])
            self._state = compiled, compiled.runner()
        shape = self._state[0].program.input_shape
        if frames.shape[1:] != shape:
            raise NnliteError(
                f"{OWNER}: each frame must have the first one's shape, {shape}; "
                f"got {frames.shape[1:]}"
            )
        self._frames += len(frames)
        return self._state


class FloatStream(_Sequence, Stream):
    """A stream of floats, with the bits of the C function nnl_step_float."""

    def push(self, frames: ArrayLike) -> Array:
        return self._push(frames, last=False)

    def finish(self, frames: ArrayLike) -> Array:
        return self._push(frames, last=True)

    def _push(self, frames: ArrayLike, last: bool) -> Array:
        x = finite_floats("frames", frames)
        compiled, runner = self._begin(x)
        program = compiled.program
        rows = len(x) + compiled.padding if last else len(x)
        y = np.empty((rows, program.outputs), np.float32)
        filled = runner.push_floats(x.reshape(len(x), program.inputs), y)
        if last:
            filled += compiled.finish(runner, self._frames, y[filled:])
        return y[:filled].reshape(filled, *program.output_shape)


class IntegerStream(_Sequence):
    """A stream of integers, with the bits of the C function nnl_step."""

    def push(self, values: ArrayLike, exponent: ArrayLike) -> tuple[Array, Array]:
        """The frames values * 2^exponent, to their outputs in the same form.

        `values` is (time, features). `exponent` is one number, or one for each frame.
        Returns values (steps, outputs) and exponents (steps,), both int32.
        """
        x = integers(OWNER, "values", values, INT32.min, INT32.max).astype(np.int32)
        exponents = integers(OWNER, "exponent", exponent, -LARGEST_EXPONENT, LARGEST_EXPONENT)
        if exponents.shape not in ((), x.shape[:1]):
            raise NnliteError(
                f"{OWNER}: exponent must be one number, or one for each frame; "
                f"got the shape {exponents.shape} for values of {x.shape}"
            )
        compiled, runner = self._begin(x)
        program, steps = compiled.program, len(x)
        y, y_exponents = np.empty((steps, program.outputs), np.int32), np.empty(steps, np.int32)
        x_exponents = np.full(steps, exponents, np.int32)
        filled = runner.push_integers(x.reshape(steps, program.inputs), x_exponents, y, y_exponents)
        return y[:filled].reshape(filled, *program.output_shape), y_exponents[:filled]
