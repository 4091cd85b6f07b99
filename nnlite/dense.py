"""Layers that multiply by a weight matrix: Linear, and the convolution along frequency."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import kernels, threads
from .arrays import Array, floats, shaped
from .errors import NnliteError, check_int
from .layer import Backward, Layer, Stream, uniform

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import ArrayLike, DTypeLike

    from .kernels.engine import Dense


class _Dense(Layer):
    """Runs the Dense kernel on rows; a subclass says what a row is."""

    per_step = True
    can_skip_dx = True
    _step = 1  # how far the weights slide along a row
    _axes = 1  # how many of the input's last axes make a row

    def _output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        raise NotImplementedError

    def _kernel(self, training: bool) -> Dense:
        weight = self._params["weight"]
        if weight.ndim == 3:  # (out, in, width) to (out, width * in), the order within a row
            weight = np.ascontiguousarray(weight.transpose(0, 2, 1)).reshape(len(weight), -1)
        bias = self._params.get("bias")
        return kernels.engine(self.dtype).Dense(weight, bias, self._step, training)

    def _apply(self, x: Array, dense: Dense) -> tuple[Array, Array, list[slice]]:
        y = kernels.engine(self.dtype).empty(self._output_shape(x.shape))
        rows, out = self._rows(x), self._rows(y)
        n = threads.parts_for(len(rows), y.size * self._weights.size // y.shape[-1])
        parts = [slice(len(rows) * i // n, len(rows) * (i + 1) // n) for i in range(n)]
        threads.each(lambda part: dense.forward(rows[part], out[part]), parts)
        return y, rows, parts

    def _rows(self, x: Array) -> Array:
        return x.reshape(-1, x.shape[-1] if self._axes == 1 else x.shape[-1] * x.shape[-2])

    def __call__(self, x: ArrayLike, lengths: Any = None) -> Array:
        return self._apply(floats(self.name, "x", x, self.dtype), self._pack(False, self._kernel))[
            0
        ]

    def stream(self) -> Stream:
        dense = self._pack(False, self._kernel)  # never changes, whatever happens to the layer
        return Stream(lambda x: self._apply(floats(self.name, "frames", x, self.dtype), dense)[0])

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        x, dense = floats(self.name, "x", x, self.dtype), self._pack(True, self._kernel)
        y, rows, parts = self._apply(x, dense)
        x_shape, y_shape = x.shape, y.shape

        def backward(dy: ArrayLike, need_dx: bool = True) -> Array | None:
            d = self._rows(shaped(self.name, "dy", dy, y_shape, self.dtype))
            dx = kernels.engine(self.dtype).empty(rows.shape) if need_dx else None

            def run(part: slice) -> tuple[Array, Array]:
                return dense.backward(rows[part], d[part], None if dx is None else dx[part])

            for dw, db in threads.each(run, parts):
                total = self._grads["weight"]
                if total.ndim == 3:
                    dw = dw.reshape(len(dw), -1, total.shape[1]).transpose(0, 2, 1)
                total += dw
                if "bias" in self._grads:
                    self._grads["bias"] += db
            return None if dx is None else dx.reshape(x_shape)

        return y, backward


class Linear(_Dense):
    """y = x W' + b, from (..., in_features) to (..., out_features)."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        dtype: DTypeLike = "float32",
        seed: int | None = 0,
    ) -> None:
        self.in_features = check_int("Linear", "in_features", in_features)
        self.out_features = check_int("Linear", "out_features", out_features)
        shapes: dict[str, tuple[int, ...]] = {"weight": (out_features, in_features)}
        if bias:
            shapes["bias"] = (out_features,)
        super().__init__(uniform("Linear", shapes, in_features, seed), dtype)

    def config(self) -> dict[str, Any]:
        sizes = {"in_features": self.in_features, "out_features": self.out_features}
        return sizes | {"bias": "bias" in self._shapes, "dtype": self.dtype.name}

    def _output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        if shape[-1:] != (self.in_features,):
            raise NnliteError(f"Linear: x must have shape (..., {self.in_features}); got {shape}")
        return (*shape[:-1], self.out_features)


class FrequencyConv(_Dense):
    """A convolution along the bands of each frame, without padding; time is untouched.

    From (..., bands, in_channels) to (..., (bands - width) // stride + 1, out_channels).
    The weights are those of PyTorch's Conv1d.
    """

    _axes = 2

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        width: int,
        stride: int = 1,
        dtype: DTypeLike = "float32",
        seed: int | None = 0,
    ) -> None:
        owner = "FrequencyConv"
        self.in_channels = check_int(owner, "in_channels", in_channels)
        self.out_channels = check_int(owner, "out_channels", out_channels)
        self.width = check_int(owner, "width", width)
        self.stride = check_int(owner, "stride", stride, 1, 10**6)
        self._step = self.stride * self.in_channels
        shapes = {"weight": (out_channels, in_channels, width), "bias": (out_channels,)}
        super().__init__(uniform(owner, shapes, in_channels * width, seed), dtype)

    def config(self) -> dict[str, Any]:
        names = ("in_channels", "out_channels", "width", "stride")
        return {name: getattr(self, name) for name in names} | {"dtype": self.dtype.name}

    def _output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        if len(shape) < 2 or shape[-1] != self.in_channels or shape[-2] < self.width:
            raise NnliteError(
                f"FrequencyConv: x must have shape (..., bands, {self.in_channels}) with at least "
                f"{self.width} bands; got {shape}"
            )
        return (*shape[:-2], (shape[-2] - self.width) // self.stride + 1, self.out_channels)
