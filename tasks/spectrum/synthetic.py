"""Synthetic captures, for the demo, the docs and the tests."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from nnlite.arrays import Array
from nnlite.files import PathLike, atomic

from ..files.labels import audacity_line
from ..files.outputs import write_text
from .simulator import Receiver, carrier, transmit

RATE = 1_000_000
#: Coloured noise that drifts, with a DC offset and a spur, as from a cheap 8-bit receiver.
RECEIVER = Receiver(uncertainty=0.5, colour=0.2, spurs=((0.0, -3.0), (0.31, -18.0)))
KINDS = ("am", "bpsk", "qpsk", "8psk", "16qam", "64qam")
SNRS = (6, -9, 0, -7, 3, -5, 10, -3)


def synthesize(folder: PathLike, seed: int = 0) -> tuple[Path, Path]:
    """Write two synthetic 8-bit captures at 1 MS/s into `folder`, and return their paths.

    noise_1000k.cu8 is 4 s of a receiver's noise. bursts_1000k.cu8 is 0.5 s with eight bursts at
    true SNRs of -9 to 10 dB, and bursts_1000k.txt has their times.
    """
    rng = np.random.default_rng(seed)
    noise, bursts = Path(folder, "noise_1000k.cu8"), Path(folder, "bursts_1000k.cu8")
    _write_cu8(noise, RECEIVER.noise(rng, 80, 50_000).ravel())
    z, lines = RECEIVER.noise(rng, 10, 50_000).ravel(), []
    for i, snr in enumerate(SNRS):
        first, length = rng.integers(8_000, 25_000, 2).tolist()
        first += 60_000 * i
        modulation = KINDS[i % len(KINDS)]
        signal = transmit(rng, 1, length, modulation, sps=8)
        signal *= carrier(rng.uniform(-0.35, 0.35, 1), rng.random(1), length)
        z[first : first + length] += 10 ** (snr / 20) * signal[0]
        lines.append(audacity_line(first / RATE, (first + length) / RATE, f"{modulation} {snr} dB"))
    _write_cu8(bursts, z)
    write_text(bursts.with_suffix(".txt"), "\n".join(lines) + "\n")
    return noise, bursts


def _write_cu8(path: Path, z: Array) -> None:
    with atomic(path) as file:
        file.write(np.clip(np.round(127.5 + 8 * z.view(np.float32)), 0, 255).astype(np.uint8).data)
