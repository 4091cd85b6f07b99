"""Endless training examples for the default detector, drawn as moments and not as samples.

Autocovariances of independent signals add. So an occupied decision is the receiver's mean moments,
plus a simulated signal's times its power, with errors like those of the receiver's own blocks.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nnlite import Batch, Loss, binary_cross_entropy
from nnlite.arrays import Array

from .calibration import fit_scaler
from .features import DB, LAGS, LEVEL, SHAPE, WIDTH, measures, moments
from .simulator import MODULATIONS, transmit

if TYPE_CHECKING:
    from numpy.random import Generator

SYMBOL_LENGTHS = (1, 2, 2, 3, 3, 4, 4, 4, 4, 5, 6, 8, 8, 12, 16, 32, 100, 1000)


class Examples:
    """Batches of features, half of them occupied, for the receiver whose noise was measured.

    noise: measures (decisions, steps, WIDTH). real: measures of occupied decisions, if any.
    """

    def __init__(self, noise: Array, real: Array, rng: Generator) -> None:
        # With the level, even for the simulator's noise: a channel of it has a known level.
        self.scaler, self.real, self.steps = fit_scaler(noise, True), real, noise.shape[1]
        blocks = noise.reshape(-1, WIDTH)
        self.level, self.mean = blocks[:, LEVEL].mean(), blocks[:, SHAPE].mean(axis=0)
        spread = 1 / self.scaler.scale[SHAPE]
        # The covariance of few blocks is pulled towards its diagonal.
        trust = len(blocks) / (len(blocks) + 10 * WIDTH)
        covariance = trust * np.cov(blocks[:, SHAPE].T) + (1 - trust) * np.diag(spread**2)
        self.mixing = np.linalg.cholesky(covariance).T
        self.unit = float(np.median(spread))  # about the weakest SNR that one block can show
        self.jitter = noise[..., LEVEL].std(axis=1, ddof=1).mean() if self.steps > 1 else 0
        self.wander = noise[..., LEVEL].mean(axis=1).std()
        signals = [
            transmit(rng, 1, 8192, modulation, sps, rng.choice([0, 0.2, 0.35, 0.5]) or None)[0]
            for modulation in MODULATIONS
            for sps in SYMBOL_LENGTHS * 2
        ]
        # Off the centre, so that AM keeps its carrier when the block's mean is taken away.
        turn = np.exp(0.5j * np.pi * np.arange(8192))
        R = np.stack([moments(z * turn, 8192).mean(axis=(0, 1)) for z in signals])
        self.signals = R / R[:, :1] / turn[: LAGS + 1]

    def _noise(self, rng: Generator, count: int) -> Array:
        """The noise's mean moments (count, steps, LAGS + 1), at a level that drifts."""
        level = self.level + rng.uniform(-1, 1, (count, 1, 1)) * (DB + self.wander)
        return (
            np.repeat(np.exp(level), self.steps, 1)
            * np.r_[1, self.mean.astype(float).view(complex)]
        )

    def _estimated(self, rng: Generator, R: Array) -> Array:
        """The measures that a block's samples give of true moments R. They err alike with and
        without a signal, or the network would take calm noise for one."""
        size = R.shape[:2]
        measured = measures(R * np.exp(rng.normal(0, self.jitter, (*size, 1))))
        measured[..., SHAPE] += rng.standard_normal((*size, 2 * LAGS)) @ self.mixing
        return measured

    def _shapes(self, rng: Generator, count: int) -> Array:
        """Signals' moments (count, LAGS + 1). Most lie near the centre, where users tune them."""
        offset = np.where(rng.random(count) < 0.7, rng.normal(0, 0.012, count), rng.random(count))
        turns = np.exp(2j * np.pi * np.outer(offset, np.arange(LAGS + 1)))
        return rng.choice(self.signals, count) * turns

    def _signal(self, rng: Generator, count: int) -> Array:
        """Mostly at the edge of detection; some strong, some in pairs as FSK is, some brief."""
        R = self._shapes(rng, count)
        share = rng.random((count, 1)) * (rng.random((count, 1)) < 0.15)
        R = (1 - share) * R + share * self._shapes(rng, count)
        on = rng.integers(self.steps + 1, size=(count, 2, 1))
        on = (on.min(axis=1) <= np.arange(self.steps)) & (np.arange(self.steps) <= on.max(axis=1))
        on |= ~on.any(axis=1, keepdims=True) | (rng.random((count, 1)) < 0.75)
        # `edge` is the SNR that moves the features one spread in all.
        visible = np.sqrt(np.sum(np.abs(R[:, 1:]) ** 2, axis=1) * on.sum(axis=1))
        edge = np.minimum(self.unit / visible, 0.3)
        strong = rng.random(count) < 0.2
        snr = edge * np.exp(
            np.where(strong, rng.uniform(1.5, 10, count), rng.uniform(0.5, 1.5, count))
        )
        return np.exp(self.level) * (snr[:, None] * on)[..., None] * R[:, None]

    def batch(self, rng: Generator, size: int) -> Batch:
        """Features (size, steps, WIDTH) and the targets of `margin_loss`."""
        R, half = self._noise(rng, size), size // 2
        R[:half] += self._signal(rng, half)
        measured = self._estimated(rng, R)
        if len(self.real):
            measured[: half // 4] = rng.choice(self.real, half // 4)
        x = self.scaler(measured)
        # A tenth lose their level, so that the shape alone suffices where the level is unknown.
        x[::10, :, LEVEL] = 0
        occupied = np.arange(size) < half
        distance = np.sqrt(np.maximum(np.sum(x**2, axis=(1, 2)) - x[0].size, 0))
        return Batch(x, (occupied, occupied * np.clip(0.5 * (distance - 6), 0, 15)))


def margin_loss(logits: Array, targets: tuple[Array, Array]) -> Loss:
    """Cross-entropy of the logits less a margin, which grows with a signal's distance from noise.

    Without it the scores of clear signals stop rising at about 6, below the threshold of a low Pf.
    """
    occupied, margin = targets
    return binary_cross_entropy(logits - margin[:, None], occupied)
