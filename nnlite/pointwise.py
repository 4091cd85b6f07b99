"""Layers without trained weights that treat each step alone. They keep their input's precision."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from . import kernels
from .arrays import Array, check_finite, floats, shaped
from .errors import NnliteError, check_int, check_real, check_type
from .initial import MAX_WEIGHTS
from .layer import Backward, Layer

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import ArrayLike, DTypeLike

ROUNDING = 1e-7  # of float32, relative; a feature that varies by less is constant


class Activation(Layer):
    """A function of each value alone; any shape."""

    per_step = True
    formula: ClassVar[str]

    def __init__(self) -> None:
        super().__init__()

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        x = floats(self.name, "x", x)
        engine = kernels.engine(x.dtype)
        y = engine.activate(self.formula, x)

        def backward(dy: ArrayLike) -> Array:
            dy = shaped(self.name, "dy", dy, y.shape, y.dtype)
            return engine.activate_backward(self.formula, y, dy)

        return y, backward


class ReLU(Activation):
    """max(0, x), on any shape."""

    formula = "relu"


class Sigmoid(Activation):
    """1 / (1 + e^-x), on any shape. For training, leave it out and use the loss "bce"."""

    formula = "sigmoid"


class Tanh(Activation):
    """The hyperbolic tangent, on any shape."""

    formula = "tanh"


class Softmax(Layer):
    """Logits (..., classes) to probabilities. For training, leave it out: the loss has it.

    Given a number of `classes`, the last axis may hold several sets of logits, end to end.
    """

    per_step = True

    def __init__(self, classes: int | None = None) -> None:
        super().__init__()
        self.classes = None if classes is None else check_int("Softmax", "classes", classes)

    def config(self) -> dict[str, Any]:
        return {"classes": self.classes} if self.classes else {}

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        x = floats(self.name, "x", x)
        if x.ndim == 0 or x.shape[-1] == 0 or x.shape[-1] % (self.classes or 1):
            raise NnliteError(f"Softmax: x must have shape (..., classes); got {x.shape}")
        engine, shape = kernels.engine(x.dtype), x.shape
        p = engine.softmax(x.reshape(-1, self.classes or shape[-1]))

        def backward(dy: ArrayLike) -> Array:
            dy = shaped(self.name, "dy", dy, shape, p.dtype)
            return engine.softmax_backward(p, dy).reshape(shape)

        return p.reshape(shape), backward


class Dropout(Layer):
    """Zeroes a share `rate` of the values and scales up the rest, on any shape.

    It acts only in `forward(x, rng=...)`, as in training; otherwise x passes through.
    """

    per_step = True

    def __init__(self, rate: float = 0.5) -> None:
        super().__init__()
        self.rate = check_real("Dropout", "rate", rate, 0, 1, "[)")

    def config(self) -> dict[str, Any]:
        return {"rate": self.rate}

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        x = floats(self.name, "x", x)
        shape, dtype = x.shape, x.dtype
        if rng is None or self.rate == 0:
            return x, lambda dy: shaped(self.name, "dy", dy, shape, dtype)
        check_type(self.name, "rng", rng, np.random.Generator, "a numpy.random.default_rng(seed)")
        engine = kernels.engine(dtype)
        mask_seed = int(rng.random() * 2**32)

        def backward(dy: ArrayLike) -> Array:
            return engine.dropout(shaped(self.name, "dy", dy, shape, dtype), self.rate, mask_seed)

        return engine.dropout(x, self.rate, mask_seed), backward


class Standardize(Layer):
    """(x - mean) / std on (..., features). The statistics are saved, and set by `fit` alone."""

    per_step = True

    def __init__(self, features: int, dtype: DTypeLike = "float32") -> None:
        super().__init__(dtype=dtype)
        self.features = check_int("Standardize", "features", features, 1, MAX_WEIGHTS)
        self.mean, self.std = np.zeros(features, self.dtype), np.ones(features, self.dtype)

    def fit(self, x: ArrayLike) -> Standardize:
        """Take each feature's mean and spread from training data (..., features). Returns self."""
        rows = self._checked(x).reshape(-1, self.features)
        if not len(rows):
            raise NnliteError("Standardize: x is empty; give it the training data")
        check_finite(self.name, "x", rows)
        self.mean[:] = rows.mean(axis=0, dtype=np.float64)
        spread = rows.std(axis=0, dtype=np.float64)
        varies = spread > ROUNDING * np.abs(self.mean)
        self.std[:] = np.where(varies, spread, 1)
        return self

    def _checked(self, x: ArrayLike) -> Array:
        array = floats(self.name, "x", x, self.dtype)
        if array.shape[-1:] != (self.features,):
            raise NnliteError(
                f"Standardize: x must have shape (..., {self.features}); got {array.shape}"
            )
        return array

    def _constants(self) -> Mapping[str, Array]:
        return {"mean": self.mean, "std": self.std}

    def config(self) -> dict[str, Any]:
        return {"features": self.features, "dtype": self.dtype.name}

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        engine = kernels.engine(self.dtype)
        y = engine.standardize(self._checked(x), self.mean, self.std)

        def backward(dy: ArrayLike) -> Array:
            return engine.standardize(shaped(self.name, "dy", dy, y.shape, y.dtype), None, self.std)

        return y, backward
