"""What a part of a pipeline lowers to, and the numbers that its C works with.

A `Piece` here is a piece of C. That of `labelled.py`, a piece of a recording, is another thing.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from nnlite import Layer, NnliteError
from nnlite.arrays import Array
from nnlite.dsp.runtime.tables import Struct

from ..parts import Part, Pipeline
from .samples import FULL_SCALE, SampleFormat

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

ONE = 1 << 16  #: NNL_ONE: what stands for 1 in an integer value
LOG_ZERO = -10_000.0  #: NNL_LOG_ZERO


@dataclass(frozen=True)
class Columns:
    """How the C holds a row. Each array has the shape of the row in Python.

    Where `logs` is true the C holds the log of Python's value, which is a power. Elsewhere it
    holds Python's value times `scale`, which is chosen to suit integers.
    """

    logs: Array
    scale: Array

    @classmethod
    def plain(cls, *shape: int) -> Columns:
        """Values that are the same in C as in Python."""
        return cls(np.zeros(shape, bool), np.ones(shape))

    @classmethod
    def powers(cls, count: int) -> Columns:
        """Powers, which the C holds as their logs."""
        return cls(np.ones(count, bool), np.ones(count))

    @property
    def count(self) -> int:
        """The values in a row."""
        return self.logs.size

    def to_python(self, rows: Array) -> Array:
        """Rows (count, columns) of integer values as Python's, in float64 so that none is lost."""
        values = rows * (1 / ONE / self.scale.ravel())
        return np.exp(values, out=values, where=self._where_logs)

    def to_integers(self, rows: Array) -> Array:
        """The inverse of `to_python`."""
        values = np.reshape(rows, (-1, self.count)) * self.scale.ravel()
        with np.errstate(divide="ignore"):
            np.log(values, out=values, where=self._where_logs)
        np.maximum(values, LOG_ZERO, out=values, where=self._where_logs)
        values *= ONE
        return np.rint(values, out=values).astype(np.int32)

    @property
    def _where_logs(self) -> Any:
        """For NumPy's `where`, which is much quicker with a plain True."""
        return True if self.logs.all() else self.logs.ravel()

    def __getitem__(self, chosen: Any) -> Columns:
        return Columns(self.logs[chosen], self.scale[chosen])

    def __add__(self, other: Columns) -> Columns:
        return Columns(np.append(self.logs, other.logs), np.append(self.scale, other.scale))


@dataclass(frozen=True)
class Piece:
    """One nnl_part. Its C is `nnl_NAME` in `nnl_NAME.h`, and it passes on rows of `columns`."""

    name: str
    settings: Struct | None
    columns: Columns
    #: The memory that it needs: bytes for its struct, and values of its own and of the scratch.
    state_bytes: int = 0
    values: int = 0
    scratch: int = 0
    #: For the estimates of cost, as built in integers for a Cortex-M4: the size of its code, and
    #: its instructions for each row that it takes (a front end: that it gives). Of those,
    #: `in_lanes` are in loops that use nnl_vector. `long_products` counts those of 64 bits.
    code_bytes: int = 300
    instructions: float = 100
    in_lanes: float = 0
    long_products: float = 0
    multiply_adds: float = 0
    #: How many rows it takes for each that it passes on.
    stride: int = 1
    #: For how many frames it holds a frame's score back.
    delay: float = 0
    #: Labels that a decoder gives beyond the model's classes.
    labels: tuple[str, ...] = ()
    #: What each status that it may report means, from status 1 on.
    statuses: tuple[str, ...] = ()
    #: What the user should hear when a model with this piece is exported.
    caution: str = ""
    #: A front end: the samples that it takes.
    samples: SampleFormat = SampleFormat()  # noqa: RUF009
    #: A scorer: the layers that it needs after the network.
    final_layers: tuple[Layer, ...] = ()
    #: A scorer: it passes log-odds on, and gives the listener their nnl_logistic.
    gives_log_odds: bool = False


@dataclass(frozen=True)
class Target:
    """What a part is lowered for: the kind of number, and the model that the part is in."""

    int8: bool
    pipeline: Pipeline
    classes: int

    def values(self, numbers: ArrayLike) -> Array:
        """Numbers as an array of nnl_value."""
        numbers = np.asarray(numbers, float)
        if not self.int8:
            return numbers.astype(np.float32)
        if not np.all(np.abs(numbers) < FULL_SCALE - 1):
            raise NnliteError(f"a constant of {np.abs(numbers).max():g} is too large for integers")
        return np.round(numbers * ONE).astype(np.int32)

    def value(self, number: float) -> Any:
        """A number as an nnl_value."""
        return self.values([number])[0]

    def threshold(self, number: float) -> Any:
        """The least nnl_value that is not below this number."""
        return self.value(math.ceil(float(np.float32(number)) * ONE) / ONE if self.int8 else number)

    @property
    def sample_bytes(self) -> int:
        """The size of an nnl_sample."""
        return 2 if self.int8 else 4


#: From a part, the target and the rows that come in, to one or more pieces.
Lowering = TypeVar("Lowering", bound=Callable[[Any, Target, Columns], list[Piece]])
LOWERINGS: dict[type[Part], Callable[[Any, Target, Columns], list[Piece]]] = {}


def lowers(kind: type[Part]) -> Callable[[Lowering], Lowering]:
    """Mark the function that lowers parts of exactly this class."""

    def register(function: Lowering) -> Lowering:
        LOWERINGS[kind] = function
        return function

    return register


def lower_part(part: Part, target: Target, columns: Columns) -> list[Piece]:
    """The pieces of a part that takes rows of `columns`."""
    return LOWERINGS[type(part)](part, target, columns)


def lower_inputs(target: Target, frames: Columns) -> tuple[list[Piece], Columns]:
    """The pieces of the input stages, and the rows that they give to the network."""
    pieces: list[Piece] = []
    columns = frames
    for stage in target.pipeline.inputs:
        pieces += lower_part(stage, target, columns)
        if pieces:  # a stage that changes nothing has none
            columns = pieces[-1].columns
    return pieces, columns


def require(condition: Any, reason: str) -> None:
    """Refuse a part whose settings the C cannot follow."""
    if not condition:
        raise NnliteError(reason)
