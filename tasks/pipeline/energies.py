"""The parts of an energy detector: block energies, and their distance from an expected law."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from nnlite import dsp
from nnlite.arrays import Array
from nnlite.errors import check_int, check_real

from .parts import Stage
from .radio import Blocks


def energy_law(signal: float, noise: float, block: int) -> tuple[float, float]:
    """The mean and the spread of a block's energy, given the two powers (SNEG-LSTM's eq. 3)."""
    return signal + noise, (signal + noise) / block**0.5


@dataclass(frozen=True)
class Energies(Blocks):
    """Each block's mean |y|^2."""

    @property
    def columns(self) -> int:
        return 1

    def apply(self, samples: Array) -> Array:
        return dsp.block_energy(samples, self.block)[:, None]


@dataclass(frozen=True)
class GoodnessOfFit(Stage):
    """Every `n` energies, in units of the `noise` power, to four values: A^2, their mean, the
    critical value at 5% and the p-value.

    A^2 is their Anderson-Darling distance from the law of noise plus a `signal`, whose power is in
    those units too. `block` is the front end's.
    """

    n: int
    block: int
    signal: float
    noise: float = 1.0

    def __post_init__(self) -> None:
        check_int("GoodnessOfFit", "n", self.n, 5, 10_000)
        check_real("GoodnessOfFit", "noise", self.noise, ends="()")

    @property
    def stride(self) -> int:
        return self.n

    def apply(self, energies: Array) -> Array:
        *batch, count, _ = energies.shape
        rows = energies.reshape(*batch, count // self.n, self.n) / self.noise
        A2 = dsp.anderson_darling(rows, *energy_law(self.signal, 1, self.block))
        critical = np.full_like(A2, dsp.critical_value(0.05, self.n))
        columns = [A2, rows.mean(axis=-1), critical, dsp.p_value(A2, self.n)]
        return np.stack(columns, axis=-1, dtype=np.float32)
