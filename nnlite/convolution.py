"""Convolutions along time and along frequency. Equations: `nnlite.reference.convolution`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from . import kernels, threads
from .arrays import Array, floats, is_lengths, sequence_lengths, shaped
from .errors import NnliteError, check_bool, check_int
from .initial import uniform
from .layer import Backward, Layer, Stream
from .window import LARGEST, Window, WindowStream

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import ArrayLike, DTypeLike

    from .kernels.engine import Convolution as Kernel

Padding = int | str | tuple[int, int]


class Convolution(Layer):
    """What Conv1d and FrequencyConv share: a filter of frames by bands, slid over both.

    Here the input is always (batch, time, bands, in_channels). Conv1d has one band.
    """

    can_skip_dx = True

    in_channels: int
    out_channels: int
    window: Window  #: the filter's frames, and how it slides along time
    _width = 1  # the filter's bands
    _band_stride = 1

    def _sequences(self, x: Array, lengths: Any) -> tuple[Array, Array]:
        """A checked input as (batch, time, bands, in_channels), and its lengths."""
        raise NotImplementedError

    def _output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The output's shape for an input's."""
        raise NotImplementedError

    def __call__(self, x: ArrayLike, lengths: Any = None) -> Array:
        x = floats(self.name, "x", x, self.dtype)
        y = self._slide(self._pack(False, self._kernel), self.window, *self._sequences(x, lengths))
        return y.reshape(self._output_shape(x.shape))

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        x = floats(self.name, "x", x, self.dtype)
        sequences, x_lengths = self._sequences(x, lengths)
        kernel = self._pack(True, self._kernel)
        y = self._slide(kernel, self.window, sequences, x_lengths)
        x_shape, y_shape, kernel_shape = x.shape, self._output_shape(x.shape), y.shape

        def backward(dy: ArrayLike, need_dx: bool = True) -> Array | None:
            dy = shaped(self.name, "dy", dy, y_shape, self.dtype).reshape(kernel_shape)
            dx = kernels.engine(self.dtype).empty(x_shape) if need_dx else None
            self._slide_backward(kernel, sequences, x_lengths, dy, dx)
            return dx

        return y.reshape(y_shape), backward

    def _kernel(self, training: bool) -> Kernel:
        engine, window = kernels.engine(self.dtype), self.window
        # A patch of the input is ordered (frames, bands, channels), so the weights must be too.
        weight = self._params["weight"].reshape(self.out_channels, self.in_channels, -1)
        rows = np.ascontiguousarray(weight.transpose(0, 2, 1)).reshape(self.out_channels, -1)
        dense = engine.Dense(rows, self._params.get("bias"), training)
        shift = self._band_stride * self.in_channels
        return engine.Convolution(dense, window.size, window.stride, window.dilation, shift)

    def _positions(self, bands: int) -> int:
        return (bands - self._width) // self._band_stride + 1

    def _slide(self, kernel: Kernel, window: Window, x: Array, lengths: Array) -> Array:
        """x (batch, time, bands, in_channels) to (batch, steps, positions, out_channels)."""
        batch, time, bands, channels = x.shape
        patches = (batch, window.steps(time), self._positions(bands))
        y = kernels.engine(self.dtype).empty((*patches, self.out_channels))
        frames = x.reshape(batch, time, bands * channels)
        parts = threads.parts_for(math.prod(patches), math.prod(patches) * self._weights.size)

        def run(part: int) -> None:
            kernel.forward(frames, y, lengths, window.left, window.right, part, parts)

        threads.each(run, range(parts))
        return y

    def _slide_backward(
        self, kernel: Kernel, x: Array, lengths: Array, dy: Array, dx: Array | None
    ) -> None:
        batch, time, bands, channels = x.shape
        frames, window = x.reshape(batch, time, bands * channels), self.window
        parts = threads.parts_for(batch, math.prod(dy.shape[:3]) * self._weights.size)

        def run(part: int) -> tuple[Array, Array]:
            return kernel.backward(frames, dy, dx, lengths, window.left, window.right, part, parts)

        total = self._grads["weight"].reshape(self.out_channels, channels, -1)
        for dw, db in threads.each(run, range(parts)):
            total += dw.reshape(self.out_channels, -1, channels).transpose(0, 2, 1)
            if "bias" in self._grads:
                self._grads["bias"] += db


class Conv1d(Convolution):
    """A convolution along time, from (batch, time, in_channels) to (batch, steps, out_channels).

    The arguments and weights are those of PyTorch's Conv1d, whose input has time last: `weight`
    is (out_channels, in_channels, kernel_size).

    `padding` is the frames of zeros at each end, or a pair (before, after), "valid" for none,
    "same", or "causal". With "causal" all the padding comes first, so a step sees no later frame.

    With a stride, or less padding than "same", sequences get shorter; see `output_lengths`.
    A stream gives each step as soon as its last frame has come.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        padding: Padding = 0,
        dilation: int = 1,
        *,
        bias: bool = True,
        dtype: DTypeLike = "float32",
        seed: int | None = 0,
    ) -> None:
        owner = "Conv1d"
        self.in_channels = check_int(owner, "in_channels", in_channels)
        self.out_channels = check_int(owner, "out_channels", out_channels)
        self.kernel_size = check_int(owner, "kernel_size", kernel_size)
        self.stride = check_int(owner, "stride", stride, 1, LARGEST)
        self.dilation = check_int(owner, "dilation", dilation, 1, LARGEST)
        left, right = _padding_frames(padding, Window(self.kernel_size, self.stride, self.dilation))
        self.padding = (left, right) if isinstance(padding, tuple | list) else padding
        self.window = Window(self.kernel_size, self.stride, self.dilation, left, right)
        shapes: dict[str, tuple[int, ...]] = {"weight": (out_channels, in_channels, kernel_size)}
        if check_bool(owner, "bias", bias):
            shapes["bias"] = (out_channels,)
        super().__init__(uniform(owner, shapes, self.in_channels * self.kernel_size, seed), dtype)

    def config(self) -> dict[str, Any]:
        names = ("in_channels", "out_channels", "kernel_size", "stride", "padding", "dilation")
        sizes = {name: getattr(self, name) for name in names}
        return sizes | {"bias": "bias" in self._shapes, "dtype": self.dtype.name}

    def output_lengths(self, lengths: Any) -> Any:
        return self.window.output_lengths(self.name, lengths)

    def stream(self) -> Stream:
        kernel = self._pack(False, self._kernel)
        unpadded = self.window._replace(left=0, right=0)

        def convert(frames: ArrayLike) -> Array:
            array = floats(self.name, "frames", frames, self.dtype)
            if array.ndim != 2 or array.shape[1] != self.in_channels:
                raise NnliteError(
                    f"Conv1d: frames must have shape (time, {self.in_channels}); got {array.shape}"
                )
            return array

        def slide(frames: Array) -> Array:
            return self._slide(kernel, unpadded, *self._sequences(frames[None], None))[0, :, 0]

        return WindowStream(self.name, self.window, convert, slide)

    def _sequences(self, x: Array, lengths: Any) -> tuple[Array, Array]:
        if x.ndim != 3 or x.shape[2] != self.in_channels:
            raise NnliteError(
                f"Conv1d: x must have shape (batch, time, {self.in_channels}), with the channels "
                f"last; got {x.shape}"
            )
        return x[:, :, None], sequence_lengths(self.name, lengths, *x.shape[:2])

    def _output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape[0], self.window.steps(shape[1]), self.out_channels


def _padding_frames(padding: Any, window: Window) -> tuple[int, int]:
    """The frames of zeros before and after a sequence."""
    if isinstance(padding, tuple | list) and len(padding) == 2:
        left, right = padding
    elif not isinstance(padding, str):
        left = right = padding
    elif padding == "valid":
        left = right = 0
    elif padding == "causal":
        left, right = window.reach - 1, 0
    elif padding == "same" and window.stride == 1:
        left, right = (window.reach - 1) // 2, window.reach // 2
    else:
        raise NnliteError(
            "Conv1d: padding must be a number of frames, a pair of them, 'causal', 'valid' or, "
            f"with a stride of 1, 'same'; got {padding!r}"
        )
    return (
        check_int("Conv1d", "padding", left, 0, LARGEST),
        check_int("Conv1d", "padding", right, 0, LARGEST),
    )


class FrequencyConv(Convolution):
    """A convolution along the bands of each frame, without padding; it keeps every time step.

    From (..., bands, in_channels) to (..., (bands - width) // stride + 1, out_channels).
    `weight` is (out_channels, in_channels, width), as in PyTorch's Conv1d.

    With `frames` above 1 it sees that many frames: the present one and those just before it, which
    are zeros at the start. The input must then be (batch, time, bands, in_channels), and `weight`
    is (out_channels, in_channels, frames, width), oldest frame first, as in PyTorch's Conv2d.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        width: int,
        stride: int = 1,
        dtype: DTypeLike = "float32",
        seed: int | None = 0,
        *,
        frames: int = 1,
    ) -> None:
        owner = "FrequencyConv"
        self.in_channels = check_int(owner, "in_channels", in_channels)
        self.out_channels = check_int(owner, "out_channels", out_channels)
        self.width = self._width = check_int(owner, "width", width)
        self.stride = self._band_stride = check_int(owner, "stride", stride, 1, LARGEST)
        self.frames = check_int(owner, "frames", frames, 1, LARGEST)
        self.window = Window(self.frames, left=self.frames - 1)
        patch = (self.width,) if self.frames == 1 else (self.frames, self.width)
        shapes = {"weight": (out_channels, in_channels, *patch), "bias": (out_channels,)}
        super().__init__(uniform(owner, shapes, self.in_channels * math.prod(patch), seed), dtype)

    def config(self) -> dict[str, Any]:
        names = ("in_channels", "out_channels", "width", "stride", "frames")
        return {name: getattr(self, name) for name in names} | {"dtype": self.dtype.name}

    def stream(self) -> Stream:
        kernel = self._pack(False, self._kernel)
        unpadded = Window(self.frames)

        def convert(frames: ArrayLike) -> Array:
            array = floats(self.name, "frames", frames, self.dtype)
            if array.ndim != 3:
                raise NnliteError(
                    f"FrequencyConv: frames must have shape (time, bands, {self.in_channels}); "
                    f"got {array.shape}. For a convolution along time, use Conv1d"
                )
            self._check_bands(array)
            return array

        def slide(frames: Array) -> Array:
            return self._slide(kernel, unpadded, *self._sequences(frames[None], None))[0]

        if self.frames == 1:
            return Stream(convert, slide)
        return WindowStream(self.name, self.window, convert, slide)

    def _check_bands(self, x: Array) -> None:
        if x.ndim < 2 or x.shape[-1] != self.in_channels or x.shape[-2] < self.width:
            raise NnliteError(
                f"FrequencyConv: x must have shape (..., bands, {self.in_channels}) with at least "
                f"{self.width} bands; got {x.shape}"
            )

    def _sequences(self, x: Array, lengths: Any) -> tuple[Array, Array]:
        self._check_bands(x)
        ragged = is_lengths(lengths)
        if x.ndim == 4:
            return x, sequence_lengths(self.name, lengths if ragged else None, *x.shape[:2])
        if self.frames > 1 or (ragged and x.ndim == 3):
            raise NnliteError(
                f"FrequencyConv: sequences must have shape (batch, time, bands, "
                f"{self.in_channels}); got {x.shape}. For a convolution along time, use Conv1d"
            )
        one_sequence = x.reshape(1, -1, *x.shape[-2:])  # each frame is treated alone
        return one_sequence, sequence_lengths(self.name, None, *one_sequence.shape[:2])

    def _output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*shape[:-2], self._positions(shape[-2]), self.out_channels)
