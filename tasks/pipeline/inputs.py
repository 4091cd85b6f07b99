"""The stages between a front end's frames and the network."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from nnlite import dsp
from nnlite.arrays import Array
from nnlite.errors import check_int, check_real

from .parts import Push, Stage


@dataclass(frozen=True)
class Average(Stage):
    """The mean of every `frames` rows. Rows left over at the end are dropped."""

    frames: int

    def __post_init__(self) -> None:
        check_int("Average", "frames", self.frames, 1, 100)

    @property
    def stride(self) -> int:
        return self.frames

    def open(self) -> Push:
        held: Array | None = None  # the rows that do not yet fill a mean

        def push(rows: Array, last: bool) -> Array:
            nonlocal held
            if held is not None:
                rows = np.concatenate([held, rows], axis=-2)
            used = rows.shape[-2] // self.frames * self.frames
            held = rows[..., used:, :]
            total = rows[..., 0 : used : self.frames, :]
            for offset in range(1, self.frames):
                total = total + rows[..., offset : used : self.frames, :]
            return total / np.float32(self.frames)

        return push


@dataclass(frozen=True)
class NoiseFloor(Stage):
    """Band powers to each band's level, and its height above a running noise floor.

    From (..., bands) to (..., bands, 2); see `dsp.NoiseFloor`.
    """

    rates: dsp.FloorRates

    def open(self) -> Push:
        floor = dsp.NoiseFloor(self.rates)
        return lambda power, last: floor.push(power)


@dataclass(frozen=True)
class RelativeLog(Stage):
    """Band powers to their logs less the level, down to -`depth`, and then the level itself.

    The level is the mean log of the lower half of the bands. So a change of gain moves the last
    value alone, and an upper band that is missing moves no other. The bands begin at the column
    `first`, and those before it pass unchanged. A power counts as at least `floor`.
    """

    first: int = 0
    floor: float = 1e-10
    depth: float = 12.0  #: in natural logs of power; 52 dB

    def __post_init__(self) -> None:
        check_int("RelativeLog", "first", self.first, 0)
        check_real("RelativeLog", "depth", self.depth)

    def apply(self, rows: Array) -> Array:
        logs = dsp.log(rows[..., self.first :], self.floor)
        level = logs[..., : logs.shape[-1] // 2].mean(axis=-1, keepdims=True)
        shape = np.maximum(logs - level, -self.depth)
        return np.concatenate([rows[..., : self.first], shape, level], axis=-1)


@dataclass(frozen=True)
class Select(Stage):
    """The `columns` with these numbers."""

    columns: tuple[int, ...]

    def apply(self, rows: Array) -> Array:
        return rows.take(self.columns, axis=-1)
