"""The fully connected layer."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from . import kernels, threads
from .arrays import Array, floats, shaped
from .errors import NnliteError, check_bool, check_int
from .initial import uniform
from .layer import Backward, Layer, Stream

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import ArrayLike, DTypeLike

    from .kernels.engine import Dense


class Linear(Layer):
    """y = x W' + b, from (..., in_features) to (..., out_features).

    The weights are PyTorch's: `weight` (out_features, in_features) and `bias` (out_features,).
    """

    per_step = True
    can_skip_dx = True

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
        if check_bool("Linear", "bias", bias):
            shapes["bias"] = (out_features,)
        super().__init__(uniform("Linear", shapes, in_features, seed), dtype)

    def config(self) -> dict[str, Any]:
        return {
            "in_features": self.in_features,
            "out_features": self.out_features,
            "bias": "bias" in self._shapes,
            "dtype": self.dtype.name,
        }

    def __call__(self, x: ArrayLike, lengths: Any = None) -> Array:
        return self._apply(self._input(x), self._pack(False, self._kernel))

    def stream(self) -> Stream:
        dense = self._pack(False, self._kernel)  # never changes, whatever happens to the layer
        return Stream(lambda frames: self._apply(self._input(frames), dense))

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        inputs = self._input(x)
        dense = self._pack(True, self._kernel)
        y = self._apply(inputs, dense)
        y_shape = y.shape

        def backward(dy: ArrayLike, need_dx: bool = True) -> Array | None:
            dy = shaped(self.name, "dy", dy, y_shape, self.dtype)
            dx = kernels.engine(self.dtype).empty(inputs.shape) if need_dx else None
            parts = self._parts(inputs)
            run = partial(dense.backward, inputs, dy, dx, parts)
            for dw, db in threads.each(run, range(parts)):
                self._grads["weight"] += dw
                if "bias" in self._grads:
                    self._grads["bias"] += db
            return dx

        return y, backward

    def _input(self, x: ArrayLike) -> Array:
        array = floats(self.name, "x", x, self.dtype)
        if array.shape[-1:] != (self.in_features,):
            raise NnliteError(
                f"Linear: x must have shape (..., {self.in_features}); got {array.shape}"
            )
        return array

    def _kernel(self, training: bool) -> Dense:
        weight, bias = self._params["weight"], self._params.get("bias")
        return kernels.engine(self.dtype).Dense(weight, bias, training)

    def _parts(self, x: Array) -> int:
        """How many threads share the rows of x."""
        return threads.parts_for(x.size // self.in_features, x.size * self.out_features)

    def _apply(self, x: Array, dense: Dense) -> Array:
        y = kernels.engine(self.dtype).empty((*x.shape[:-1], self.out_features))
        parts = self._parts(x)
        threads.each(partial(dense.forward, x, y, parts), range(parts))
        return y
