"""Synthetic clips: five sounds, or five gestures of a hand that holds an accelerometer."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.random import Generator

from nnlite.arrays import Array
from nnlite.errors import check_bool, check_int
from nnlite.files import PathLike

from ..files.audio import write_wav
from ..files.outputs import write_text
from ..files.sensors import SensorSignal
from ..files.sources import Signal
from .data import Clip

RATE, SENSOR_RATE = 8000, 50  # Hz
SOUNDS = ("falling", "hiss", "knocks", "rising", "warble")
GESTURES = ("circle", "lift", "lower", "rest", "shake")
GRAVITY = 9.81


def sound(label: str, rng: Generator) -> Array:
    """One sound (samples,) of its own length, pitch and level, in noise."""
    t = np.arange(int(rng.uniform(0.2, 1.2) * RATE)) / RATE
    done = t / t[-1]
    octaves = {
        "rising": rng.uniform(0.4, 1) * done,
        "falling": -rng.uniform(0.4, 1) * done,
        "warble": 0.2 * np.sin(2 * np.pi * rng.uniform(5, 9) * t),
    }
    pitch = rng.uniform(300, 700) * 2 ** octaves.get(label, 0 * t)
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    x = np.sin(phase) + rng.uniform(0, 0.7) * np.sin(2 * phase)
    if label == "hiss":
        x = np.diff(rng.normal(0, 0.5, len(t) + 1))
    if label == "knocks":
        x *= 2 * np.exp(-60 * (t % rng.uniform(0.08, 0.2)))
    x = np.pad(x * np.minimum(1, 20 * done * (1 - done)), rng.integers(RATE // 5, size=2))
    x += rng.normal(0, rng.uniform(0.02, 0.4), len(x))
    return x * rng.uniform(0.02, 0.9) / np.abs(x).max()


def gesture(label: str, rng: Generator) -> Array:
    """One gesture's acceleration (samples, 3) in m/s², with gravity and a tilt."""
    turn = np.linspace(0, 2 * np.pi, int(rng.uniform(1, 2.5) * SENSOR_RATE))
    still = np.zeros_like(turn)
    motions = {
        "circle": (np.sin(turn), np.cos(turn), still),
        "lift": (still, still, np.sin(turn)),
        "lower": (still, still, -np.sin(turn)),
        "rest": (still, still, still),
        "shake": (2 * np.sin(rng.uniform(5, 9) * turn), still, still),
    }
    motion = rng.uniform(2, 5) * np.column_stack(motions[label])
    return motion + rng.normal([0, 0, GRAVITY], 0.7) + rng.normal(0, 0.3, motion.shape)


def synthesize(
    clips: int = 200, *, sensors: bool = False, folder: PathLike | None = None, seed: int = 0
) -> list[Clip]:
    """Synthetic labelled clips, which `train` and `evaluate` take as data.

    They are sounds at 8 kHz, or with `sensors` gestures at 50 Hz, with the classes in turn.
    Given a `folder`, they are written there too, as CLASS/NAME.wav or CLASS/NAME.csv.
    """
    check_int("synthesize", "clips", clips)
    check_bool("synthesize", "sensors", sensors)
    rng = np.random.default_rng(check_int("synthesize", "seed", seed, 0))
    labels = GESTURES if sensors else SOUNDS
    made = []
    for number in range(clips):
        label = labels[number % len(labels)]
        name = f"{label}_{number}"
        source: SensorSignal | Signal
        if sensors:
            source = SensorSignal(gesture(label, rng), SENSOR_RATE, name, "xyz")
        else:
            source = Signal(sound(label, rng), RATE, name)
        made.append(Clip(source, label))
        if folder is not None:
            _write(Path(folder, label, name), source.samples)
    return made


def _write(stem: Path, samples: Array) -> None:
    if samples.ndim == 1:
        write_wav(stem.with_suffix(".wav"), samples, RATE)
        return
    lines = ["time (s),x,y,z\n"]
    for row, (x, y, z) in enumerate(samples):
        lines.append(f"{row / SENSOR_RATE:.2f},{x:.3f},{y:.3f},{z:.3f}\n")
    write_text(stem.with_suffix(".csv"), "".join(lines))
