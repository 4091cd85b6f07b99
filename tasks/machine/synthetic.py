"""Synthetic building sites: four kinds of engine that stand, idle and work."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nnlite.arrays import Array
from nnlite.errors import check_int, check_real
from nnlite.files import PathLike

from ..files.audio import write_wav
from ..files.labels import Span, audacity_line
from ..files.outputs import write_text
from ..files.sources import Signal
from .data import Labelled
from .states import STATES

RATE = 8000


class Engine(NamedTuple):
    """What sets one kind of machine apart; all in Hz but `revs`."""

    firing: float  #: at idle
    revs: float  #: the speed under load, as a multiple of idle
    body: float  #: the resonance of the cab
    whine: float  #: of the hydraulic pump under load
    cycle: float  #: of the load


ENGINES = {
    "roller": Engine(27, 1.35, 110, 620, 2.0),
    "loader": Engine(38, 1.6, 190, 1500, 0.5),
    "excavator": Engine(45, 1.2, 260, 2300, 0.8),
    "truck": Engine(32, 1.8, 150, 1100, 0.3),
}


def _wander(rng: Generator, count: int, hertz: float) -> Array:
    """A random line (count,) of spread about 1 that turns `hertz` times a second."""
    knots = rng.normal(size=int(count / RATE * hertz) + 2)
    return np.interp(np.arange(count) * hertz / RATE, np.arange(len(knots)), knots)


def _coloured(signal: Array, centre: float, width: float) -> Array:
    """`signal` through a resonance at `centre` Hz, scaled to a power of 1."""
    size = 1 << len(signal).bit_length()
    hertz = np.fft.rfftfreq(size, 1 / RATE)
    shaped = np.fft.irfft(np.fft.rfft(signal, size) / np.hypot(1, (hertz - centre) / width))
    return shaped[: len(signal)] / shaped[: len(signal)].std()


def _sound(engine: Engine, state: str, count: int, rng: Generator) -> Array:
    """`count` samples of a state: wind, a pulse for each firing, and under load pump and clanks."""
    wind = _coloured(rng.normal(size=count), 0, 120) * np.exp(0.4 * _wander(rng, count, 0.7))
    if state == "stopped":
        return 0.12 * wind
    load = np.exp(0.4 * _wander(rng, count, 2 * engine.cycle))
    if state == "idle":
        load[:] = 0
    idle_speed = rng.uniform(0.93, 1.07)
    speed = idle_speed * (1 + (engine.revs - 1) * load + 0.004 * _wander(rng, count, 3))
    turns = np.cumsum(speed) / RATE
    pulses = np.exp(12 * np.cos(2 * np.pi * engine.firing * turns) - 12)
    pulses = (pulses - pulses.mean()) * (1 + 0.6 * rng.normal(size=count))
    motor = _coloured(pulses, engine.body, engine.body) * (1 + 0.4 * load)
    whine = 0.08 * load * np.sin(2 * np.pi * engine.whine / engine.revs * turns)
    clanks = np.maximum(_wander(rng, count, 15) - 1.3, 0) * rng.normal(size=count) * load
    return 0.12 * wind + motor + whine + 0.6 * clanks


def synthesize(
    folder: PathLike | None = None, *, recordings: int = 12, seconds: float = 45, seed: int = 0
) -> list[Labelled]:
    """Synthetic recordings at 8000 Hz with timed labels, of each kind of engine in turn and at
    gains within ±6 dB. Given a `folder`, they are written there too, as KIND/NAME.wav and .txt.
    """
    count = round(check_real("synthesize", "seconds", seconds, 3, 3600) * RATE)
    rng = np.random.default_rng(check_int("synthesize", "seed", seed, 0))
    made = []
    for i in range(check_int("synthesize", "recordings", recordings)):
        kind = list(ENGINES)[i % len(ENGINES)]
        states = rng.permutation(STATES).tolist() * max(1, round(seconds / 45))
        lengths = np.cumsum([0, *rng.uniform(1, 2, len(states))])
        edges = np.round(lengths / lengths[-1] * count).astype(int).tolist()
        parts = list(zip(edges[:-1], edges[1:], states, strict=True))
        samples = np.concatenate([_sound(ENGINES[kind], s, b - a, rng) for a, b, s in parts])
        samples = (0.04 * 2 ** rng.uniform(-1, 1) * samples).clip(-1, 1).astype(np.float32)
        spans = [Span(start / RATE, end / RATE, state) for start, end, state in parts]
        made.append(Labelled(Signal(samples, RATE, f"{kind}-{i + 1}"), spans, kind))
        if folder is not None:
            path = Path(folder, kind, f"{kind}-{i + 1}.wav")
            write_wav(path, samples, RATE)
            write_text(path.with_suffix(".txt"), "".join(f"{audacity_line(*s)}\n" for s in spans))
    return made
