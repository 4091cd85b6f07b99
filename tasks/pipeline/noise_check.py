"""Noticing that a radio's noise is not the one that its detector was calibrated on.

A threshold holds its false-alarm probability only on that noise. More gain looks like a signal that
fills the band, and noise with another spectrum looks like a weak one.

A decision is the verdict, occupied or vacant, on a few frames. Its level is their mean log power,
and its shape their mean autocorrelation, in standard deviations of the calibration's noise. That
noise has a shape near 0, whatever its level. `dsp/runtime/nnl_noise_check.h` is the same in C.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nnlite.arrays import Array

from .radio import CHI2_16, CORRELATION, DB, LAGS, MAX_SPREADS, POWER, SHAPE, TINY, Scaler

LEVEL_RANGE = 5 * DB  #: how far from its first level an uncalibrated model's noise may move
MEMORY = 8192  #: decisions; the check then halves its counts, and so forgets
#: With a greater share of vacant decisions the noise fits, and with a lesser none of it does.
MOSTLY_VACANT, HARDLY_VACANT = 0.95, 0.02


@dataclass(frozen=True)
class NoiseCheck:
    """What the calibration's noise allows.

    low, high: its level lies between them. For None, the first noise sets them.
    patience: so many decisions in a row outside those bounds are a change of gain.
    tolerance: the squared length that the vacant decisions' mean shape may have, beyond chance.
    """

    low: float | None
    high: float | None
    patience: int
    tolerance: float

    @property
    def bounds(self) -> tuple[float, float] | None:
        """(low, high), if they are known."""
        return None if self.low is None or self.high is None else (self.low, self.high)


class Change(NamedTuple):
    """The noise has had this `level` since that `decision`."""

    decision: int
    level: float


class NoiseChecking:
    """A `NoiseCheck` on one signal, whose decisions have `steps` frames each."""

    def __init__(self, check: NoiseCheck, scaler: Scaler, steps: int) -> None:
        self.check, self.scaler, self.steps = check, scaler, steps
        self.bounds = check.bounds
        self.decisions = 0  #: so far, with the silent ones
        self.seen = self.vacant = (
            0  #: the decisions that it remembers, and the vacant ones of those
        )
        self.shape_sum = np.zeros(2 * LAGS)  #: of the vacant ones
        self.run = 0  #: the decisions at another level since the last one of the usual noise
        self.change = Change(0, 0.0)  #: of that run
        self.first_change: Change | None = None  #: of the first run that outlasted the patience

    def push(self, windows: Array, occupied: Array) -> None:
        """Take frames (decisions, steps, columns), and the verdicts on them (decisions,)."""
        with_signal = np.flatnonzero(np.all(windows[..., POWER] > TINY, axis=1))
        sums = np.einsum("dsc->dc", windows)  # over the steps; quicker here than sum()
        shape = sums[with_signal, CORRELATION] / self.steps
        shape = (shape - self.scaler.centre[SHAPE]) * self.scaler.scale[SHAPE]
        shape = shape.clip(-MAX_SPREADS, MAX_SPREADS)
        squared_lengths = np.einsum("dc,dc->d", shape, shape)
        noise_like = self.steps * squared_lengths < CHI2_16  # a mean has 1 / steps of the variance
        levels = np.log(windows[with_signal, :, POWER]).mean(axis=1)
        numbers = self.decisions + with_signal
        for each in zip(numbers.tolist(), levels.tolist(), noise_like.tolist(), strict=True):
            self._follow_level(*each)
        self._count(shape, ~occupied[with_signal])
        self.decisions += len(windows)

    def _follow_level(self, decision: int, level: float, noise_like: bool) -> None:
        """A signal can explain a higher level if it changes the shape, but never a lower one."""
        if not self.bounds:
            if noise_like:
                self.bounds = level - LEVEL_RANGE, level + LEVEL_RANGE
        elif level < self.bounds[0] or (noise_like and level > self.bounds[1]):
            self.change = Change(self.change.decision if self.run else decision, level)
            self.run += 1
            if self.run == self.check.patience and not self.first_change:
                self.first_change = self.change
        elif noise_like:
            self.run = 0

    def _count(self, shape: Array, vacant: Array) -> None:
        """Remember decisions, in parts that end where the memory is full."""
        while len(vacant):
            room = MEMORY - self.seen
            self.seen += len(vacant[:room])
            self.vacant += int(vacant[:room].sum())
            self.shape_sum += shape[:room][vacant[:room]].sum(axis=0)
            if self.seen == MEMORY:
                self.seen //= 2
                self.vacant //= 2
                self.shape_sum /= 2
            shape, vacant = shape[room:], vacant[room:]

    @property
    def other_gain(self) -> bool:
        """Whether the level has been out of bounds for `patience`, or a quarter of those seen."""
        return self.run > 0 and self.run >= min(self.check.patience, self.seen / 4)

    @property
    def other_noise(self) -> bool:
        """Whether hardly any decision is vacant, or the vacant ones lack the noise's shape."""
        if not self.seen or self.vacant > MOSTLY_VACANT * self.seen:
            return False
        if self.vacant <= HARDLY_VACANT * self.seen:
            return True
        distance = self.steps * np.sum((self.shape_sum / self.vacant) ** 2)
        return bool(distance > self.check.tolerance + CHI2_16 / self.vacant)
