"""Training batches: random crops, changed as other animals, microphones and noises would.

It all happens on mel powers, where sounds add and a filter is a product, so it is cheap.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nnlite import Batch, dsp
from nnlite.arrays import Array

from .data import Piece
from .model import Model

if TYPE_CHECKING:
    from numpy.random import Generator


class Variety(NamedTuple):
    """How much the crops vary. A share is of all crops."""

    stretch: float = 0.35  # ± this, in ln of the tempo
    shift: int = 3  # ± this many mel bands
    gain: tuple[float, float] = (-28, 20)  # dB
    near: float = 0.3  # share with a quarter of that gain, so that loudness still tells a little
    equaliser: float = 4.0  # dB: the spread of the largest of a few ripples over the bands
    drift: float = 2.0  # dB: at most this spread of slow changes, as when a fan's load changes
    noisy: float = 0.25  # share with noise added
    noise: tuple[float, float] = (-10, 5)  # dB above the crop's own background
    noise_alone: float = 0.06  # share
    switched: float = 0.02  # share in which a loud noise switches on
    doubt: int = 75  # steps after that which are not judged: it could still be a long call
    hedge: float = 0.0  # the target of background that is as loud as an event


def gain(decibels: Any) -> Array:
    """Decibels as factors of power."""
    return np.exp(np.multiply(decibels, np.log(10) / 10, dtype=np.float32))


class Crops:
    """Draws batches from `pieces` of mel powers. `noises` are the user's, as mel powers too."""

    def __init__(
        self,
        model: Model,
        pieces: Sequence[Piece],
        noises: Sequence[Array],
        variety: Variety,
    ) -> None:
        self.model, self.variety, self.bands = model, variety, pieces[0].rows.shape[1]
        lengths = np.array([len(piece.rows) for piece in pieces])
        self.ends = np.cumsum(lengths)
        self.starts = self.ends - lengths
        self.targets = np.append(np.concatenate([p.targets for p in pieces]), np.float32("nan"))
        self.known = np.flatnonzero(self.targets >= 0)
        self.active = np.flatnonzero(self.targets > 0)
        level = np.log(
            np.concatenate([piece.rows.mean(axis=1) for piece in pieces] + [[0]]) + 1e-20
        )
        loud = (1 + (level - np.median(level[self.active])) / 7).clip(0, 1)  # over 30 dB
        self.targets = np.maximum(self.targets, variety.hedge * loud).astype(np.float32)
        margins = (0, 0), (variety.shift, variety.shift)
        power = np.concatenate([np.pad(self._averaged(p.rows), margins, "edge") for p in pieces])
        self.shifted = np.lib.stride_tricks.sliding_window_view(power, self.bands, axis=1)
        white = np.random.default_rng(0).standard_normal(round(30 * model.rate), np.float32)
        self.white = self._averaged(dsp.mel_spectrogram(white, model.rate, preset=model.preset))
        self.white_mean = self.white.mean(axis=0)
        self.noises = [self._averaged(noise) for noise in noises]
        self.slope = np.linspace(0, 1, self.bands, dtype=np.float32)
        self.ripples = np.cos(np.pi * np.arange(6, dtype=np.float32)[:, None] * self.slope)

    def _averaged(self, rows: Array) -> Array:
        """Row t becomes the mean of the network step that starts at frame t."""
        padded = np.pad(rows, ((0, self.model.step - 1), (0, 0)), "edge")
        return np.mean([padded[i : i + len(rows)] for i in range(self.model.step)], axis=0)

    def _cut(self, rng: Generator, count: int, steps: int) -> tuple[Array, Array]:
        """Powers (count, steps, bands) and targets (count, steps, step), stretched and shifted."""
        step, delay, v = self.model.step, self.model.delay, self.variety
        middle = self.known[rng.integers(len(self.known), size=count)]
        aimed = rng.random(count) < 0.5 - 5 * len(self.active) / len(
            self.known
        )  # if events are rare
        middle[aimed] = self.active[rng.integers(len(self.active), size=aimed.sum())]
        piece = np.searchsorted(self.ends, middle, "right")
        start, end = self.starts[piece, None], self.ends[piece, None]
        tempo = np.exp(rng.uniform(-v.stretch, v.stretch, (count, 1)))
        span = tempo * steps * step
        first = middle[:, None] - span * rng.random((count, 1))
        first = np.maximum(start, np.minimum(first, end - span + delay))
        heard = (first + tempo * np.arange(0, steps * step, step) + 0.5).astype(np.intp)
        power = self.shifted[
            np.minimum(heard, end - 1), rng.integers(2 * v.shift + 1, size=(count, 1))
        ]
        judged = np.floor(first + tempo * (np.arange(steps * step) - delay) + 0.5)
        inside = (judged >= first - 0.5) & (judged < end)
        targets = self.targets[np.where(inside, judged, -1).astype(np.intp)]
        # A crop that starts within an event would teach that recordings do: leave that event out.
        targets[np.logical_and.accumulate(~(targets < 1), axis=1) & (first > start)] = np.nan
        return power, targets.reshape(count, steps, step)

    def _shapes(self, rng: Generator, *shape: int, lowest: int = 1) -> Array:
        """Smooth random curves (*shape, bands), of five ripples from the `lowest`; 0 is flat."""
        weights = rng.standard_normal((*shape, 5), np.float32) / np.sqrt(
            np.arange(1, 6, dtype="f4")
        )
        return weights @ self.ripples[lowest : lowest + 5]

    def _noise(self, rng: Generator, steps: int) -> Array:
        """A steady noise (steps, bands) of mean power 1: the user's, or coloured with some hum."""
        own = self.noises and rng.random() < 0.6
        bank = self.noises[rng.integers(len(self.noises))] if own else self.white
        noise = bank.take(
            rng.integers(len(bank)) + self.model.step * np.arange(steps), 0, mode="wrap"
        )
        if not own:
            chance, strength = rng.random((2, self.bands))
            hum = np.convolve(
                (chance < 0.1 * rng.random()) * 100**strength, [rng.random(), 1, 0.01], "same"
            )
            noise += hum.astype(np.float32) * self.white_mean
            noise *= gain(rng.uniform(-40, 5) * self.slope + 4 * self._shapes(rng))
        return noise / max(noise.sum() / noise.size, np.float32(1e-20))

    def _add_noises(self, rng: Generator, power: Array, targets: Array) -> None:
        v, steps = self.variety, power.shape[1]
        loudness = np.sort(power[:, ::2] @ np.full(self.bands, 1 / self.bands, np.float32))
        for i, (kind, chance) in enumerate(rng.random((len(power), 2))):
            background = max(loudness[i, steps // 10], loudness[i, -1] * 1e-6)
            if kind < v.noise_alone:
                power[i], targets[i] = self._noise(rng, steps) * gain(rng.uniform(-70, 0)), 0
            elif kind < v.noise_alone + v.switched:
                since = np.arange(steps) - rng.integers(5, steps - v.doubt)
                ramp = (since / np.exp(rng.uniform(0, 3.5))).clip(0, 1).astype(np.float32)
                level = max(background, 1e-7) * gain(rng.uniform(3, 40)) * ramp**2
                power[i] += self._noise(rng, steps) * level[:, None]
                targets[i, (since >= 0) & (since < v.doubt)] = np.nan
                targets[i][(level > 10 * background)[:, None] & (targets[i] == 1)] = (
                    np.nan
                )  # drowned
            elif chance < v.noisy:
                power[i] += self._noise(rng, steps) * (background * gain(rng.uniform(*v.noise)))

    def _microphones(self, rng: Generator, count: int, steps: int) -> Array:
        """Factors (count, steps, bands): a gain, an equaliser, and a drift between random knots."""
        v, knots = self.variety, np.arange(steps // 16 + 2)
        level, chance = rng.uniform(*v.gain, (count, 1, 1)), rng.random((count, 1, 1))
        level = np.where(chance < v.near, level / 4, level)
        fixed = level + v.equaliser * self._shapes(rng, count, 1)
        moving = (
            v.drift
            * rng.random((count, 1, 1)) ** 2
            * self._shapes(rng, count, len(knots), lowest=0)
        )
        between = np.maximum(0, 1 - np.abs(np.arange(steps)[:, None] / 16 - knots))
        return gain(between.astype(np.float32) @ (fixed + moving).astype(np.float32))

    def batch(self, rng: Generator, count: int, steps: int) -> Batch:
        """`count` crops of `steps` network steps."""
        run_in = steps // 2 * int(rng.integers(2))  # steps that only the noise floor hears
        power, targets = self._cut(rng, count, run_in + steps)
        self._add_noises(rng, power, targets)
        power *= self._microphones(rng, count, run_in + steps)
        x = dsp.NoiseFloor(self.model.floor or dsp.FloorRates()).push(power)[:, run_in:]
        targets[:, run_in : run_in + self.model.delay // self.model.step] = np.nan
        return Batch(np.ascontiguousarray(x), np.ascontiguousarray(targets[:, run_in:]))
