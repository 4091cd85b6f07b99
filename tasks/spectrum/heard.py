"""Gathering what training learns from: a receiver's noise and labelled signals, or white noise."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.training import progress_bar

from .. import progress
from . import calibration, sneg
from . import paper as recipe
from .channel import Channel, spectra
from .data import Capture, coverage
from .features import SHAPE, decision_level, gapless, step_count
from .model import CHUNK, measure
from .simulator import Receiver

if TYPE_CHECKING:
    from numpy.random import Generator

USUAL_DECISIONS = 30_000
MAX_SIMULATED = 10**10  # samples of noise, which take about three minutes


class Heard:
    """The measures of the noise and of the labelled signals that training is given."""

    def __init__(
        self, samples: int, paper: bool, band: tuple[float, float] | None, rate: float | None
    ) -> None:
        self.samples, self.paper, self.band, self.rate = samples, paper, band, rate
        self.block = samples // step_count(samples)
        self.channel: Channel | None = None
        self.noise: list[Array] = []
        self.occupied: list[Array] = []
        self.left_out = 0
        self._spectra: list[tuple[Array, int]] = []  # sums, with how many decisions are in each
        self._whole: list[Array] = []  # with a channel, some of the noise over the whole band

    def add(self, capture: Capture, labelled: bool) -> None:
        """Sort a capture's decisions into noise and signal: by its labels, or else by level."""
        if self.rate and capture.rate not in (None, self.rate):
            raise NnliteError(
                f"{capture.name}: its rate is {capture.rate:.0f} Hz, and was {self.rate:.0f} "
                "before; a model is calibrated for one receiver at one rate"
            )
        self.rate = self.rate or capture.rate
        if self.band:
            self.channel = Channel.of(self.band, capture.known_rate(), capture.centre)
        spans = capture.labels() if labelled else []
        parts, sums = [], []
        for index, z in enumerate(capture.blocks(self.samples)):
            parts.append(part := measure(z, self.samples, self.channel, False, self.paper))
            # The spectrum needs far fewer samples than the threshold, so ever fewer are taken.
            if len(part) and not self.paper and index % (1 + index // 128) == 0:
                power = spectra(z[: len(part) * self.samples], self.block)
                whole = measure(z, self.samples) if self.channel else part
                sums.append((index, power.reshape(len(part), -1, self.block).mean(axis=1), whole))
        measured = np.concatenate(parts)
        covered = coverage(spans, len(measured), self.samples)
        quiet = (covered == 0) & gapless(measured)
        if not labelled:
            if not quiet.any():
                raise NnliteError(f"{capture.name}: its samples are constant; record real noise")
            quiet[quiet] = calibration.without_bursts(decision_level(measured[quiet]), self.samples)
            self.left_out += int(np.count_nonzero(~quiet))
        starts = np.cumsum([0, *map(len, parts)])
        for index, power, whole in sums:
            kept = quiet[starts[index] : starts[index + 1]]
            self._spectra.append((power[kept].sum(axis=0), int(kept.sum())))
            if self.channel:
                self._whole.append(whole[kept])
        self.noise.append(measured[quiet])
        self.occupied.append(measured[covered >= 0.5])

    def simulate(self, pf: float, rng: Generator) -> None:
        """Hear white noise: enough for `pf`, and for a lower one where decisions are short."""
        count = max(
            2 * calibration.decisions_needed(pf), min(10**8 // self.samples, USUAL_DECISIONS), 500
        )
        if self.paper:
            setting = recipe.Setting(0, steps=(1, self.samples // (sneg.N * sneg.BLOCK)))
            count, size = max(count, 5000), setting.steps[1] * sneg.N
        else:
            size = self.samples
        if count * size > MAX_SIMULATED // (100 if self.paper else 1):
            raise NnliteError(
                f"train: a Pf of {pf:g} needs too much noise; raise it, or lower --samples"
            )
        if self.paper:
            self.noise.append(np.log(setting.energies(rng, count, False)[..., None], dtype="f4"))
            return
        if self.band:
            if not self.rate:
                raise NnliteError("train: --band needs the sample rate; give --rate or --noise")
            self.channel = Channel.of(self.band, self.rate)
        for z in _white_noise(count, self.samples, rng):
            self.noise.append(measure(z, self.samples, self.channel, True))

    def spectrum(self) -> Array:
        """The noise's mean power in each bin of a block."""
        totals, counts = zip(*self._spectra, strict=True)
        return np.sum(totals, axis=0) / max(1, sum(counts))

    def excess(self, noise: Array, rng: Generator) -> float:
        """How many times less steady the noise's shape is than that of Gaussian noise.

        It is of the whole band: one channel may look steady where another is not.
        """
        noise = np.concatenate(self._whole) if self.channel else noise
        gaussian = calibration.channel_noise(
            self.spectrum(), Channel(-0.5, 0.5), self.samples, 100, False, rng
        )
        ours, theirs = (m[..., SHAPE].std(axis=(0, 1)).mean() for m in (noise, gaussian))
        window = (35 / 18) ** 0.5  # the Hann window's loss
        return max(1.0, float(window * ours / max(theirs, 1e-9)))


def _white_noise(count: int, samples: int, rng: Generator) -> Iterator[Array]:
    group = max(1, CHUNK // samples)
    starts = range(0, count, group)
    with progress_bar(len(starts), "simulating noise", "block", progress.bars()) as advance:
        for start in starts:
            yield Receiver().noise(rng, min(group, count - start), samples).ravel()
            advance()
