"""Layers that summarise bands or time steps. They have no weights, and keep their input's
precision. Equations: `nnlite.reference.pooling`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from . import kernels
from .arrays import Array, floats, is_lengths, sequence_lengths, sequences, shaped
from .errors import NnliteError, check_int, wrong_argument
from .layer import Backward, Layer, Stream
from .window import LARGEST, Window, WindowStream

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import ArrayLike

LONGEST_SPAN = 30_000  # steps; it must fit a 16-bit int in the C runtime


class FrequencyPool(Layer):
    """(..., bands, channels) to (..., 2 * channels): the means over the bands, then the maxima."""

    per_step = True

    def __init__(self) -> None:
        super().__init__()

    def stream(self) -> Stream:
        def push(frames: ArrayLike) -> Array:
            x = floats(self.name, "frames", frames)
            if x.ndim < 3:
                raise NnliteError(
                    f"FrequencyPool: frames must have shape (time, bands, channels); got "
                    f"{x.shape}. To pool over time, use TimePool"
                )
            return self(x)

        return Stream(push)

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        x = floats(self.name, "x", x)
        if x.ndim < 2 or 0 in x.shape[-2:]:
            raise NnliteError(f"FrequencyPool: x must be (..., bands, channels); got {x.shape}")
        if x.ndim == 3 and is_lengths(lengths):
            raise NnliteError(
                f"FrequencyPool: sequences must have shape (batch, time, bands, channels); got "
                f"{x.shape}. To pool over time, use TimePool"
            )
        engine, x_shape = kernels.engine(x.dtype), x.shape
        frames = x.reshape(-1, *x_shape[-2:])
        y = engine.pool(frames, None).reshape(*x_shape[:-2], 2 * x_shape[-1])

        def backward(dy: ArrayLike) -> Array:
            dy = shaped(self.name, "dy", dy, y.shape, y.dtype)
            return engine.pool_backward(frames, None, y, dy).reshape(x_shape)

        return y, backward


class TimePool(Layer):
    """(batch, time, features) to (batch, 2 * features): each sequence's means, then its maxima.

    A maximum grows with the length, so a network that was trained on short crops misjudges a long
    sequence. With `span`, a sequence is pooled in parts of that many steps, and the result is the
    mean of the parts' results, each weighted by its steps.

    Steps past a sequence's length do not count, and an empty sequence gives zeros. A stream
    gives a row for each frame: the result for all the frames so far.
    """

    def __init__(self, span: int | None = None) -> None:
        super().__init__()
        self.span = None if span is None else check_int(self.name, "span", span, 1, LONGEST_SPAN)

    def config(self) -> dict[str, Any]:
        return {"span": self.span} if self.span else {}

    def stream(self) -> Stream:
        return Stream((_RunningParts(self.span) if self.span else _RunningPool()).push)

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        batch = sequences(self.name, x)
        counts = sequence_lengths(self.name, lengths, *batch.shape[:2])
        if self.span and self.span < batch.shape[1]:
            return self._in_parts(batch, counts, self.span)
        engine = kernels.engine(batch.dtype)
        y = engine.pool(batch, counts)

        def backward(dy: ArrayLike) -> Array:
            dy = shaped(self.name, "dy", dy, y.shape, y.dtype)
            return engine.pool_backward(batch, counts, y, dy)

        return y, backward

    def _in_parts(self, x: Array, lengths: Array, span: int) -> tuple[Array, Backward]:
        (batch, time, width), parts = x.shape, math.ceil(x.shape[1] / span)
        steps = np.clip(lengths[:, None] - span * np.arange(parts), 0, span)  # (batch, parts)
        shares = (steps / np.maximum(lengths, 1)[:, None]).astype(x.dtype)[..., None]
        padded = np.pad(x, ((0, 0), (0, parts * span - time), (0, 0)))
        pooled, pool_backward = self.forward(
            padded.reshape(batch * parts, span, width), steps.ravel()
        )
        y = (shares * pooled.reshape(batch, parts, 2 * width)).sum(axis=1)

        def backward(dy: ArrayLike) -> Array:
            dpooled = shares * shaped(self.name, "dy", dy, y.shape, y.dtype)[:, None]
            dpadded = pool_backward(dpooled.reshape(pooled.shape)).reshape(padded.shape)
            return np.ascontiguousarray(dpadded[:, :time])

        return y, backward


class _RunningPool:
    """TimePool's stream. It adds the frames in the kernel's order, and so gives the same bits."""

    def __init__(self) -> None:
        self.count = 0
        self.total: Array | None = None  # (1, features), once there has been a frame
        self.top: Array | None = None

    def push(self, frames: ArrayLike) -> Array:
        x = _frames("TimePool", frames)
        if len(x) == 0:
            return np.hstack([x, x])
        if self.total is None or self.top is None:
            self.total, self.top = np.zeros_like(x[:1]), x[:1]
        if x.shape[1] != self.total.shape[1]:
            raise NnliteError(
                f"TimePool: frames must have shape (time, {self.total.shape[1]}); got {x.shape}"
            )
        totals = np.cumsum(np.vstack([self.total, x]), axis=0)[1:]
        tops = np.maximum.accumulate(np.vstack([self.top, x]))[1:]
        counts = self.count + np.arange(1, len(x) + 1)
        self.count, self.total, self.top = counts[-1], totals[-1:].copy(), tops[-1:].copy()
        return np.hstack([totals / counts[:, None].astype(x.dtype), tops])


class _RunningParts:
    """The stream of a TimePool with a span."""

    def __init__(self, span: int) -> None:
        self.span, self.part = span, _RunningPool()
        self.finished = 0  # the steps of the parts before this one
        self.total: Array | float = 0.0  # the sum of their results, each times its steps

    def push(self, frames: ArrayLike) -> Array:
        x = _frames("TimePool", frames)
        rows = []
        for chunk in np.split(x, range(self.span - self.part.count, len(x), self.span)):
            steps = self.part.count + np.arange(1, len(chunk) + 1)[:, None]
            totals: Array = steps * self.part.push(chunk)
            if np.ndim(self.total) and np.shape(self.total) != totals.shape[1:]:
                raise NnliteError(f"TimePool: the frames changed their shape, to {x.shape}")
            totals = totals + self.total
            rows.append(totals / (self.finished + steps))
            if self.part.count == self.span:
                self.finished += self.span
                self.total, self.part = totals[-1], _RunningPool()
        return np.concatenate(rows, dtype=x.dtype)


class MaxPool1d(Layer):
    """The maximum of each feature over windows of `kernel_size` steps, as in PyTorch.

    From (batch, time, features) to (batch, (time - kernel_size) // stride + 1, features).
    By default the stride is `kernel_size`, so that the windows do not overlap.

    `zero_padding` is the frames of zeros (before, after) each sequence. After a ReLU they change
    no maximum, and so act as PyTorch's padding does.
    """

    def __init__(
        self, kernel_size: int, stride: int | None = None, *, zero_padding: tuple[int, int] = (0, 0)
    ) -> None:
        super().__init__()
        self.kernel_size = check_int(self.name, "kernel_size", kernel_size, 1, LARGEST)
        self.stride = self.kernel_size
        if stride is not None:
            self.stride = check_int(self.name, "stride", stride, 1, LARGEST)
        if not (isinstance(zero_padding, tuple | list) and len(zero_padding) == 2):
            raise wrong_argument(self.name, "zero_padding", "a pair (before, after)", zero_padding)
        left, right = [
            check_int(self.name, "zero_padding", frames, 0, self.kernel_size - 1)
            for frames in zero_padding
        ]
        self.window = Window(self.kernel_size, self.stride, 1, left, right)

    def config(self) -> dict[str, Any]:
        padding = (self.window.left, self.window.right)
        return {"kernel_size": self.kernel_size, "stride": self.stride, "zero_padding": padding}

    def output_lengths(self, lengths: Any) -> Any:
        return self.window.output_lengths(self.name, lengths)

    def stream(self) -> Stream:
        unpadded = MaxPool1d(self.kernel_size, self.stride)
        return WindowStream(
            self.name,
            self.window,
            convert=lambda frames: _frames(self.name, frames),
            slide=lambda frames: unpadded(frames[None])[0],
        )

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        batch = sequences(self.name, x)
        count, time, _ = batch.shape
        x_lengths = sequence_lengths(self.name, lengths, count, time)
        steps, left, right = self.window.steps(time), self.window.left, self.window.right
        past_x_end = np.arange(time) >= x_lengths[:, None]
        if left or right:
            batch = np.where(past_x_end[:, :, None], 0, batch)
            batch = np.pad(batch, ((0, 0), (left, right), (0, 0)))
        # For each place in the window, the frames that are there at each step.
        taps = [slice(k, k + steps * self.stride, self.stride) for k in range(self.kernel_size)]
        y = batch[:, taps[0]].copy()
        for tap in taps[1:]:
            np.maximum(y, batch[:, tap], out=y)
        past_end = np.arange(steps) >= self.output_lengths(x_lengths)[:, None]
        y[past_end] = 0

        def backward(dy: ArrayLike) -> Array:
            unclaimed = shaped(self.name, "dy", dy, y.shape, y.dtype).copy()
            unclaimed[past_end] = 0
            dx = np.zeros_like(batch)
            for tap in taps:  # the first frame at the maximum gets its gradient
                mask = batch[:, tap] == y
                claimed = unclaimed * mask
                dx[:, tap] += claimed
                unclaimed -= claimed
            dx = dx[:, left : left + time]
            dx[past_x_end] = 0
            return dx

        return y, backward


def _frames(owner: str, frames: ArrayLike) -> Array:
    array = floats(owner, "frames", frames)
    if array.ndim != 2:
        raise NnliteError(f"{owner}: frames must have shape (time, features); got {array.shape}")
    return array
