"""A synthetic barn: grunts and squeals over a fan, with the odd clank that is no call."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from nnlite.arrays import Array
from nnlite.errors import check_int, check_real

from ..files.labels import Span
from .data import Example

RATE = 16_000


def _filtered(x: Array, gain: Array, at: Array) -> Array:
    """x with its spectrum multiplied by `gain`, given at the frequencies `at`, and RMS 1."""
    size = 1 << (len(x) - 1).bit_length()
    spectrum = np.fft.rfft(x, size) * np.interp(np.fft.rfftfreq(size, 1 / RATE), at, gain)
    y = np.fft.irfft(spectrum, size)[: len(x)]
    return y / y.std()


def call(rng: Generator) -> Array:
    """Glottal pulses with a gliding pitch and breath noise, through three formants."""
    t = np.linspace(0, 1, int(rng.uniform(0.2, 0.9) * RATE))
    squeal = rng.random() < 0.3
    pitch = rng.uniform(400, 900) if squeal else rng.uniform(50, 140)
    cycles = np.cumsum(pitch * (1 + rng.uniform(-0.3, 0.3) * np.sin(np.pi * t))) / RATE
    source = np.diff(np.floor(cycles), prepend=0) + 0.04 * rng.standard_normal(len(t))
    hertz = np.linspace(0, RATE / 2, 200)
    formants = rng.uniform([300, 1000, 2200], [700, 1800, 3400]) * (1.6 if squeal else 1)
    gain = sum(1 / (1 + ((hertz - f) / (0.15 * f)) ** 2) / (i + 1) for i, f in enumerate(formants))
    envelope = np.sin(np.pi * t).clip(0) ** 0.3
    return _filtered(source, np.where(hertz > 0, gain, 0), hertz) * envelope


def fan(rng: Generator, samples: int) -> Array:
    """Rushing air with a hum at the blades' rate, of RMS 1."""
    hertz = np.geomspace(20, RATE / 2, 12)
    corner, slope = rng.uniform(100, 1000), rng.uniform(0.5, 1.2)
    gain = (1 + hertz / corner) ** -slope * rng.uniform(0.6, 1.4, len(hertz))
    phase = 2 * np.pi * rng.uniform(40, 160) * np.arange(samples) / RATE
    hum = sum(rng.uniform(0, 0.5) / k * np.sin(k * phase) for k in (1, 2, 3))
    noise = _filtered(rng.standard_normal(samples), gain, hertz) + hum
    return noise / noise.std()


def synthesize(
    clips: int = 40, *, seconds: float = 7.0, snr: float = 0.0, seed: int = 0
) -> list[Example]:
    """Synthetic labelled clips at 16 kHz, each under a fan of its own; `train` takes them as data.

    `snr` is the calls' power while they sound over the fan's, in dB.
    """
    check_int("synthesize", "clips", clips)
    samples = round(check_real("synthesize", "seconds", seconds, 1, 36_000) * RATE)
    rng, examples = np.random.default_rng(seed), []
    for _ in range(clips):
        mix, events = fan(rng, samples) * 10 ** (-snr / 20), []
        start = int(rng.uniform(0.3, 1.5) * RATE)
        sound = call(rng)
        while start + len(sound) < samples:
            mix[start : start + len(sound)] += sound * rng.uniform(0.7, 1.4)
            events.append(Span(start / RATE, (start + len(sound)) / RATE, "call"))
            start += len(sound) + int(rng.uniform(0.3, 2.0) * RATE)
            sound = call(rng)
        for at in rng.integers(samples - RATE // 4, size=rng.poisson(seconds / 7)):
            t = np.arange(RATE // 4) / RATE
            ring = np.sin(2 * np.pi * rng.uniform(800, 5000, (3, 1)) * t).sum(axis=0)
            mix[at : at + len(t)] += 2 * ring * np.exp(-t * rng.uniform(15, 40))
        mix *= rng.uniform(0.1, 0.9) / np.abs(mix).max()
        examples.append(Example(mix.astype(np.float32), RATE, events))
    return examples
