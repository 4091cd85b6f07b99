"""Noticing that a radio's noise is not the one that its detector was calibrated on.

A threshold holds its false-alarm probability only on that noise. More gain looks like a signal that
fills the band, and another receiver's colour looks like a weak one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nnlite.arrays import Array

from .radio import CHI2_16, CORRELATION, DB, LAGS, MAX_SPREADS, POWER, SHAPE, TINY, Scaler

LEVEL_RANGE = 5 * DB  #: how far from its first level an uncalibrated model's noise may move
MEMORY = 8192  #: decisions; the check then halves its counts, and so forgets


@dataclass(frozen=True)
class NoiseCheck:
    """What the calibration's noise allows.

    low, high: its level lies between them. For None, the first noise sets them.
    patience: so many decisions in a row outside those bounds are a change of gain.
    tolerance: of the squared distance, in spreads, of the vacant decisions' mean shape from 0.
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
    """A `NoiseCheck` on one signal, whose decisions have `steps` frames of lags."""

    def __init__(self, check: NoiseCheck, scaler: Scaler, steps: int) -> None:
        self.check, self.scaler, self.steps = check, scaler, steps
        self.bounds = check.bounds
        self.decisions = 0  #: so far, with the silent ones
        self.seen = self.vacant = 0  #: of those that it remembers
        self.total = np.zeros(2 * LAGS)  #: the sum of the vacant ones' shapes
        self.run = 0  #: the decisions at another level since the last one of the usual noise
        self.change = Change(0, 0.0)  #: of that run
        self.first_change: Change | None = None  #: of the first run that outlasted the patience

    def push(self, windows: Array, occupied: Array) -> None:
        """Take frames (decisions, steps, columns), and the verdicts on them (decisions,)."""
        whole = np.flatnonzero(np.all(windows[..., POWER] > TINY, axis=1))
        shape = np.einsum("dsk->dk", windows)[whole, CORRELATION] / self.steps
        shape = (shape - self.scaler.centre[SHAPE]) * self.scaler.scale[SHAPE]
        shape = shape.clip(-MAX_SPREADS, MAX_SPREADS)
        noise_like = self.steps * np.einsum("dk,dk->d", shape, shape) < CHI2_16
        levels = np.log(windows[whole, :, POWER]).mean(axis=1)
        numbers = self.decisions + whole
        for each in zip(numbers.tolist(), levels.tolist(), noise_like.tolist(), strict=True):
            self._follow_level(*each)
        self._count(shape, ~occupied[whole])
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
        while len(vacant):
            room = MEMORY - self.seen
            self.seen += len(vacant[:room])
            self.vacant += int(vacant[:room].sum())
            self.total += shape[:room][vacant[:room]].sum(axis=0)
            if self.seen == MEMORY:
                self.seen, self.vacant, self.total = MEMORY // 2, self.vacant // 2, self.total / 2
            shape, vacant = shape[room:], vacant[room:]

    @property
    def other_gain(self) -> bool:
        """Whether the level has been another for long."""
        return self.run > 0 and self.run >= min(self.check.patience, self.seen / 4)

    @property
    def other_noise(self) -> bool:
        """Whether some is occupied, and what is vacant is rare or has not the noise's shape."""
        if not self.seen or self.vacant > 0.95 * self.seen:
            return False
        if self.vacant <= 0.02 * self.seen:
            return True
        distance = self.steps * np.sum((self.total / self.vacant) ** 2)
        return bool(distance > self.check.tolerance + CHI2_16 / self.vacant)
