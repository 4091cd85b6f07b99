"""A radio simulator at complex baseband. Frequencies are in units of the sample rate."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from nnlite.arrays import Array
from nnlite.errors import check_choice, check_int, check_real

if TYPE_CHECKING:
    from numpy.random import Generator

MODULATIONS = ("am", "bpsk", "qpsk", "8psk", "16qam", "64qam", "fsk")
OFFSET = 0.01  #: how far from the centre a tuned signal lies at most
#: The paper's Table 1 implies a signal power of 0.25 and a noise power of 10^((0.25 - SNR) / 10).
PRINTED_ABOVE_TRUE_DB = float(0.25 - 10 * np.log10(0.25))


def true_snr(snr: float, scale: str) -> float:
    """An SNR in dB on the "true" scale or the paper's "printed" one, as a true SNR."""
    check_choice("spectrum", "snr_scale", scale, ("true", "printed"))
    snr = check_real("spectrum", "snr", snr, -100, 100)
    return snr - PRINTED_ABOVE_TRUE_DB if scale == "printed" else snr


def white(rng: Generator, *shape: int) -> Array:
    """Complex white Gaussian noise of power 1."""
    pairs = rng.standard_normal((*shape, 2), np.float32) * np.float32(0.5**0.5)
    return pairs.view(np.complex64)[..., 0]


def carrier(frequency: Array, phase: Array, samples: int) -> Array:
    """exp(2 pi i (frequency t + phase)) for each row: (rows,) to (rows, samples)."""
    # A product of coarse and fine steps takes far fewer exponentials than one a sample.
    coarse = np.exp(2j * np.pi * (np.outer(frequency, np.arange(0, samples, 64)) + phase[:, None]))
    fine = np.exp(2j * np.pi * np.outer(frequency, np.arange(64)))
    waves = coarse.astype(np.complex64)[:, :, None] * fine.astype(np.complex64)[:, None]
    return waves.reshape(len(frequency), -1)[:, :samples]


def _symbols(rng: Generator, modulation: str, shape: tuple[int, int]) -> Array:
    if modulation == "am":
        return rng.uniform(-0.8, 0.8, shape)  # the message, at a depth of 80%
    if modulation.endswith("psk"):
        order = {"bpsk": 2, "qpsk": 4, "8psk": 8}[modulation]
        return rng.choice(np.exp(2j * np.pi * np.arange(order) / order), shape)
    side = {"16qam": 4, "64qam": 8}[modulation]
    levels = np.arange(1 - side, side, 2)
    return rng.choice(np.add.outer(levels, 1j * levels).ravel(), shape)


def transmit(
    rng: Generator,
    count: int,
    samples: int,
    modulation: str = "qpsk",
    sps: int = 4,
    rolloff: float | None = 0.35,
) -> Array:
    """(count, samples) of a signal centred on 0 Hz, of power 1, at `sps` samples a symbol.

    Pulses are root-raised cosines with `rolloff`, or rectangles if that is None.
    """
    from scipy import fft

    check_choice("simulate", "modulation", modulation, MODULATIONS)
    check_int("simulate", "sps", sps, 1, 10_000)
    shape = count, math.ceil(samples / sps)
    if modulation == "fsk":  # two tones, a symbol rate apart, with a continuous phase
        steps = np.repeat(rng.choice([-np.pi, np.pi], shape) / sps, sps, axis=1)
        return np.exp(1j * np.cumsum(steps[:, :samples], axis=1)).astype(np.complex64)
    symbols = _symbols(rng, modulation, shape).astype(np.complex64)
    if rolloff is None or sps == 1:
        x = np.repeat(symbols, sps, axis=1)
    else:
        check_real("simulate", "rolloff", rolloff, 0, 1, "(]")
        f = np.abs(fft.fftfreq(symbols.shape[1] * sps)) * sps  # in units of the symbol rate
        response = sps * np.cos(np.pi / 2 * np.clip((f - 0.5) / rolloff + 0.5, 0, 1))
        x = fft.ifft(np.tile(fft.fft(symbols), sps) * response.astype(np.float32))
    x = x[:, :samples]
    if modulation == "am":
        x = x + 1  # the carrier
    return x / np.sqrt(np.mean(x.real**2 + x.imag**2, axis=1, keepdims=True))


@dataclass(frozen=True)
class Receiver:
    """What a receiver adds. By default: white Gaussian noise of a known power.

    uncertainty: each row's noise power is off by up to this many dB, uniformly.
    colour: 0 to 1; the share of the sample before that is mixed into the noise's next one.
    spurs: steady tones, each (frequency, dB above the noise). One at 0 is a DC offset.
    impulses: the share of the samples that are 20 dB stronger, on top of the nominal power.
    """

    uncertainty: float = 0.0
    colour: float = 0.0
    spurs: tuple[tuple[float, float], ...] = ()
    impulses: float = 0.0

    def __post_init__(self) -> None:
        check_real("Receiver", "uncertainty", self.uncertainty, 0, 20)
        check_real("Receiver", "colour", self.colour, 0, 1)
        check_real("Receiver", "impulses", self.impulses, 0, 1)

    def noise(self, rng: Generator, count: int, samples: int) -> Array:
        """(count, samples) of nominal power 1, spurs apart. Spurs run on from row to row."""
        z = white(rng, count, samples)
        if self.impulses:
            z[rng.random(z.shape) < self.impulses] *= 10
        if self.colour:
            z = (z + self.colour * np.roll(z, 1)) / (1 + self.colour**2) ** 0.5
        z *= 10 ** (rng.uniform(-1, 1, (count, 1)).astype(np.float32) * self.uncertainty / 20)
        for frequency, level in self.spurs:
            phase = frequency * samples * np.arange(count)
            z += 10 ** (level / 20) * carrier(np.full(count, frequency), phase, samples)
        return z


def simulate(
    count: int,
    samples: int,
    snr: float | None = None,
    *,
    modulation: str = "qpsk",
    sps: int = 4,
    rolloff: float | None = 0.35,
    offset: float = OFFSET,
    receiver: Receiver = Receiver(),
    snr_scale: str = "true",
    seed: int | Generator = 0,
) -> Array:
    """Synthetic received samples (count, samples), complex64, with noise of nominal power 1.

    snr: signal over nominal noise power across the whole band, in dB; None gives noise alone.
    snr_scale: "true", or "printed" for the paper's, which reads 6.27 dB higher.
    modulation: am, fsk, bpsk, qpsk, 8psk, 16qam or 64qam, at `sps` samples a symbol.
    rolloff: of the root-raised-cosine pulses; None makes them rectangular.
    offset: each row's carrier lies within ± this share of the sample rate from the centre.
    """
    rng = np.random.default_rng(seed)
    shape = check_int("simulate", "count", count), check_int("simulate", "samples", samples)
    z = receiver.noise(rng, *shape)
    if snr is not None:
        frequency = rng.uniform(-1, 1, count) * check_real("simulate", "offset", offset, 0, 0.5)
        signal = transmit(rng, *shape, modulation, sps, rolloff)
        signal *= carrier(frequency, rng.random(count), samples)
        z += np.float32(10 ** (true_snr(snr, snr_scale) / 20)) * signal
    return z
