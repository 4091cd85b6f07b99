"""The paper's recipe: simulated sequences of block energies, and an LSTM trained on them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nnlite import LSTM, History, LastStep, Linear, Sequential, Standardize, dsp, fit
from nnlite.arrays import Array

from . import sneg
from .simulator import transmit

if TYPE_CHECKING:
    from numpy.random import Generator

SEQUENCES, EPOCHS = 4000, 6


class Setting(NamedTuple):
    """One network's task. `snr` is true, in dB; `uncertainty` is of the noise power, in dB."""

    snr: float
    modulation: str = "am"
    n: int = sneg.N
    against_noise: bool = False  #: NEG-LSTM
    steps: tuple[int, int] = sneg.STEPS
    uncertainty: float = 0.0

    def energies(self, rng: Generator, count: int, occupied: bool) -> Array:
        """Block energies (count, most steps * n), in units of the nominal noise power.

        Given the signal's own energy in a block, the energy with noise has a non-central
        chi-square law. Drawing from it is exact, and spares 15 billion samples a network.
        """
        shape, freedom = (count, self.steps[1] * self.n), 2 * sneg.BLOCK
        noise = 10 ** (rng.uniform(-1, 1, (count, 1)) * self.uncertainty / 10)
        if not occupied:
            return noise / freedom * rng.chisquare(freedom, shape)
        signal = dsp.block_energy(transmit(rng, 1, 1 << 20, self.modulation)[0], sneg.BLOCK)
        blocks = rng.integers(len(signal), size=(count, 1)) + np.arange(shape[1])
        power = 10 ** (self.snr / 10) * signal.take(blocks, mode="wrap")
        return noise / freedom * rng.noncentral_chisquare(freedom, freedom * power / noise)

    def features(self, energies: Array) -> Array:
        """`sneg.features` against this setting's law."""
        return sneg.features(energies, None if self.against_noise else self.snr, self.n)

    def sequences(self, rng: Generator, count: int, occupied: bool) -> tuple[Array, Array]:
        """Features (count, most steps, 4), and a random length for each."""
        x = self.features(self.energies(rng, count, occupied))
        return x, rng.integers(self.steps[0], self.steps[1] + 1, count)


def network(seed: int) -> Sequential:
    """LSTM(64) and the two logits of a softmax, on standardised features."""
    scaler = Standardize(sneg.WIDTH)
    return Sequential(scaler, LSTM(sneg.WIDTH, 64, seed=seed), LastStep(), Linear(64, 2, seed=seed))


def learn(
    net: Sequential,
    setting: Setting,
    count: int,
    rng: Generator,
    progress: bool | None = False,
    epochs: int = EPOCHS,
) -> History:
    """Train `network()` on `count` sequences, half of each class."""
    halves = [setting.sequences(rng, count // 2, occupied) for occupied in (False, True)]
    x, lengths = map(np.concatenate, zip(*halves, strict=True))
    scaler = net[0]
    assert isinstance(scaler, Standardize)
    scaler.fit(x)
    return fit(
        net, [row[:length] for row, length in zip(x, lengths, strict=True)],
        np.repeat([0, 1], count // 2), epochs, 32, seed=int(rng.integers(2**31)),
        lr=0.005, schedule="linear", clip=1.0, progress=progress,
    )  # fmt: skip
