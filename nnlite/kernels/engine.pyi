"""What every compiled variant of engine.pxi offers."""

from collections.abc import Callable
from typing import Any, Protocol

from ..arrays import Array

class Cell:
    def __init__(
        self, kind: str, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array, training: bool
    ): ...

class Sweep:
    def __init__(
        self,
        cell: Cell,
        B: int,
        T: int,
        lengths: Array | None,
        order: Array | None,
        part: int,
        parts: int,
        reverse: bool,
    ): ...
    def forward(self, x: Array, y: Array, state: Array | None, taped: bool) -> None: ...
    def backward(self, dy: Array, dx: Array | None) -> None: ...
    def add_gradients(self, dw_ih: Array, dw_hh: Array, db_ih: Array, db_hh: Array) -> None: ...
    def watch(self) -> None: ...
    def inspect(self) -> dict[str, Any]: ...

class Stepper:
    def __init__(self, cell: Cell, convert: Callable[[Any], Array]): ...
    def push(self, frames: Any) -> Array: ...

class Dense:
    def __init__(self, weight: Array, bias: Array | None, training: bool): ...
    def forward(self, x: Array, y: Array, parts: int, part: int) -> None: ...
    def backward(
        self, x: Array, dy: Array, dx: Array | None, parts: int, part: int
    ) -> tuple[Array, Array]: ...

class Convolution:
    def __init__(self, dense: Dense, taps: int, stride: int, dilation: int, shift: int): ...
    def forward(
        self, x: Array, y: Array, lengths: Array, left: int, right: int, part: int, parts: int
    ) -> None: ...
    def backward(
        self,
        x: Array,
        dy: Array,
        dx: Array | None,
        lengths: Array,
        left: int,
        right: int,
        part: int,
        parts: int,
    ) -> tuple[Array, Array]: ...

class Relations:
    def __init__(self, weights: Array, training: bool): ...
    def forward(
        self, groups: tuple[Array, ...], x: Array, y: Array, low: int, high: int
    ) -> None: ...
    def backward(
        self,
        groups: tuple[Array, ...],
        x: Array,
        dy: Array,
        dw: Array,
        dx: Array | None,
        low: int,
        high: int,
    ) -> None: ...

class Vector(Protocol):
    def empty(self, shape: tuple[int, ...]) -> Array: ...
    def first_nonfinite(self, x: Array) -> int: ...

class Engine(Vector, Protocol):
    Cell: type[Cell]
    Sweep: type[Sweep]
    Stepper: type[Stepper]
    Dense: type[Dense]
    Convolution: type[Convolution]
    Relations: type[Relations]
    def activate(self, name: str, x: Array) -> Array: ...
    def activate_backward(self, name: str, y: Array, dy: Array) -> Array: ...
    def dropout(self, x: Array, rate: float, seed: int) -> Array: ...
    def standardize(self, x: Array, mean: Array | None, std: Array) -> Array: ...
    def pool(self, x: Array, counts: Array | None) -> Array: ...
    def pool_backward(self, x: Array, counts: Array | None, y: Array, dy: Array) -> Array: ...
    def softmax(self, z: Array) -> Array: ...
    def softmax_backward(self, p: Array, dp: Array) -> Array: ...
    def cross_entropy(
        self, z: Array, labels: Array, class_weights: Array | None
    ) -> tuple[float, float, Array]: ...
    def binary_cross_entropy(
        self, z: Array, targets: Array, w0: float, w1: float
    ) -> tuple[float, float, Array]: ...
    def squared_error(self, y: Array, targets: Array) -> tuple[float, float, Array]: ...
    def sum_of_squares(self, x: Array) -> float: ...
    def adam_step(
        self,
        weights: Array,
        grads: Array,
        moments: Array,
        t: float,
        lr: float,
        beta1: float,
        beta2: float,
        eps: float,
        weight_decay: float,
        grad_scale: float,
    ) -> None: ...
