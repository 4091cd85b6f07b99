"""SNEG-LSTM's input: how far each n block energies lie from the law that a signal would give."""

from __future__ import annotations

import numpy as np

from nnlite import Layer, dsp
from nnlite.arrays import Array

BLOCK = 256  #: complex samples a block; their energy has the law of 512 real ones
N = 28  #: block energies a step
STEPS = (50, 100)  #: the fewest and the most steps of a sequence
WIDTH = 4


def energy_law(signal: float, noise: float, block: int = BLOCK) -> tuple[float, float]:
    """Eq. 3: the mean and the spread of a block's energy, given the two powers."""
    return signal + noise, (signal + noise) / block**0.5


def features(energies: Array, snr: float | None, n: int = N) -> Array:
    """Block energies (sequences, steps * n), in units of the noise power, to (sequences, steps, 4).

    A step is (A^2, the mean energy, the critical value at 5%, the p-value). A^2 is the distance
    to the law of a signal at the true `snr` in dB plus noise; for None, of noise alone (NEG-LSTM).
    """
    rows = energies.reshape(len(energies), energies.shape[1] // n, n)
    A2 = dsp.anderson_darling(rows, *energy_law(0 if snr is None else 10 ** (snr / 10), 1))
    columns = (
        A2,
        rows.mean(axis=2),
        np.full_like(A2, dsp.critical_value(0.05, n)),
        dsp.p_value(A2, n),
    )
    return np.stack(columns, axis=2, dtype=np.float32)


def scores(net: Layer, x: Array, lengths: Array | None = None) -> Array:
    """The log-odds of "occupied" that the two-way softmax gives each sequence: (sequences,)."""
    parts = [slice(start, start + 512) for start in range(0, len(x) or 1, 512)]
    logits = np.concatenate([net(x[p], None if lengths is None else lengths[p]) for p in parts])
    return logits[:, 1] - logits[:, 0]
