"""Endless training examples for the default detector, drawn as features and not as samples.

A signal takes a share of the power, and moves the autocorrelation by that share towards its own.
After the limiter this still holds (Bussgang's theorem), but with another share: the limiter takes
more from impulsive noise than from a signal beneath it. That gain is measured, on the receiver's
own samples. The level is of unclipped samples, in which powers simply add.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nnlite import Batch, Loss, binary_cross_entropy, dsp
from nnlite.arrays import Array

from ..pipeline.parts import FrontEnd
from ..pipeline.radio import CORRELATION, DB, FEATURES, LAGS, LEVEL, POWER, RISE, SHAPE
from .calibration import fit_scaler
from .simulator import MODULATIONS, transmit

if TYPE_CHECKING:
    from numpy.random import Generator

SYMBOL_LENGTHS = (1, 2, 2, 3, 3, 4, 4, 4, 4, 5, 6, 8, 8, 12, 16, 32, 100, 1000)
ROLLOFFS = (None, 0.2, 0.35, 0.5)
#: The shares of the signals that lie near the centre, where users tune them; that are pairs, as
#: FSK is; that fill only some steps; and that are strong. The rest are at the edge of detection.
CENTRED, PAIRED, BRIEF, STRONG = 0.7, 0.15, 0.25, 0.2
IMPULSIVE = 0.1  #: the share of blocks that get an impulse beyond the receiver's own
#: A narrow signal shows at a far lower SNR than a wide one, but so does a receiver's wandering spur.
#: So an autocorrelation's squared size counts as this at most, that of 4 or 5 samples a symbol.
NARROW = 1.5
PROBE_SNR = 0.1  #: of the tone that measures the limiter's gain


def limiter_gain(front: FrontEnd, noise: Array) -> float:
    """A weak signal's SNR in the autocorrelation, over its true SNR, in these samples of noise."""
    frames = front.apply(noise)
    wave = np.exp(0.5j * np.pi * np.arange(len(noise))).astype(np.complex64)
    tone = np.sqrt(PROBE_SNR * frames[:, POWER].mean()) * wave
    before, after = (_mean_shape(each) for each in (frames, front.apply(noise + tone)))
    towards = wave[1 : LAGS + 1] - before
    share = np.vdot(towards, after - before).real / np.vdot(towards, towards).real
    share = np.clip(share, 0.01, 0.9)
    return float(share / (1 - share) / PROBE_SNR)


def _mean_shape(frames: Array) -> Array:
    return frames[:, CORRELATION].mean(axis=0, dtype=float).view(complex)


def _signal_shapes(rng: Generator) -> Array:
    """The normalised autocorrelations (signals, LAGS) of simulated signals at 0 Hz."""
    length, shapes = 8192, []
    # Off the centre, so that AM keeps its carrier when the block's mean is taken away.
    turn = np.exp(0.5j * np.pi * np.arange(length))
    for modulation in MODULATIONS:
        for sps in SYMBOL_LENGTHS * 2:
            (z,) = transmit(rng, 1, length, modulation, sps, ROLLOFFS[rng.integers(len(ROLLOFFS))])
            (R,) = dsp.block_autocovariance(z * turn, length, LAGS) / turn[: LAGS + 1]
            shapes.append(R[1:] / R[0])
    return np.array(shapes)


class Examples:
    """Batches of scaled features, half of them occupied, for one receiver.

    noise, real: the features (decisions, steps, FEATURES) of its noise and of any labelled signals.
    gain: its `limiter_gain`.
    """

    def __init__(self, noise: Array, real: Array, gain: float, rng: Generator) -> None:
        # With the level, even for the simulator's noise: a channel of it has a known level.
        self.scaler, self.real, self.gain = fit_scaler(noise), real, gain
        self.steps, self.signals = noise.shape[1], _signal_shapes(rng)
        shapes, levels = noise[..., SHAPE].reshape(-1, 2 * LAGS), noise[..., LEVEL]
        self.shape, self.level = shapes.mean(axis=0, dtype=float).view(complex), levels.mean()
        spread = 1 / np.array(self.scaler.scale[SHAPE])
        # The covariance of few blocks is pulled towards its diagonal.
        trust = len(shapes) / (len(shapes) + 10 * FEATURES)
        covariance = trust * np.cov(shapes.T) + (1 - trust) * np.diag(spread**2)
        self.mixing = np.linalg.cholesky(covariance).T
        self.unit = float(np.median(spread))  # about the weakest share that one block can show
        # How far a block's level lies from its decision's, impulses and all, and that from the mean.
        self.jitters = (levels - levels.mean(axis=1, keepdims=True)).ravel()
        self.jitters *= np.sqrt(self.steps / max(self.steps - 1, 1))
        self.wander = levels.mean(axis=1).std()

    def _shapes(self, rng: Generator, count: int) -> Array:
        """Signals' autocorrelations (count, LAGS), each at a frequency of its own."""
        centred = rng.random(count) < CENTRED
        frequency = np.where(centred, rng.normal(0, 0.012, count), rng.random(count))
        turns = np.exp(2j * np.pi * np.outer(frequency, np.arange(1, LAGS + 1)))
        return rng.choice(self.signals, count) * turns

    def _signals(self, rng: Generator, count: int) -> tuple[Array, Array]:
        """Autocorrelations (count, LAGS), and the SNR that each step shows (count, steps)."""
        second = np.where(rng.random((count, 1)) < PAIRED, rng.random((count, 1)), 0)
        shape = (1 - second) * self._shapes(rng, count) + second * self._shapes(rng, count)
        first, last = np.sort(rng.integers(self.steps + 1, size=(2, count, 1)), axis=0)
        on = (first <= np.arange(self.steps)) & (np.arange(self.steps) <= last)
        on |= ~on.any(axis=1, keepdims=True) | (rng.random((count, 1)) >= BRIEF)
        # `edge` is the SNR that moves the features by one spread in all.
        size = np.minimum(np.sum(np.abs(shape) ** 2, axis=1), NARROW)
        visible = np.sqrt(size * on.sum(axis=1))
        edge = np.minimum(self.unit / visible, 0.3 * self.gain)
        strong = rng.random(count) < STRONG
        above = np.where(strong, rng.uniform(1.5, 10, count), rng.uniform(0.5, 1.5, count))
        return shape, np.where(on, (edge * np.exp(above))[:, None], 0)

    def batch(self, rng: Generator, size: int) -> Batch:
        """Scaled features (size, steps, FEATURES) and the targets of `margin_loss`."""
        occupied, blocks = np.arange(size) < size // 2, (size, self.steps)
        signal, snr = self._signals(rng, size)
        snr[~occupied] = 0
        share = (snr / (1 + snr))[..., None]
        shape = (1 - share) * self.shape + share * signal[:, None]
        drift = np.exp(rng.uniform(-1, 1, (size, 1)) * (DB + self.wander))
        level = self.level + np.log(drift + snr / self.gain)
        # The errors are alike with and without a signal, or the network would take calm for one.
        impulses = rng.uniform(0, 5, blocks) / self.scaler.scale[LEVEL]
        level += rng.choice(self.jitters, blocks)
        level += np.where(rng.random(blocks) < IMPULSIVE, impulses, 0)
        x = np.empty((*blocks, FEATURES), np.float32)
        x[..., LEVEL], x[..., RISE] = level, np.diff(level, prepend=level[:, :1])
        x[..., SHAPE] = shape.view(float) + rng.standard_normal((*blocks, 2 * LAGS)) @ self.mixing
        if len(self.real):
            x[: size // 8] = rng.choice(self.real, size // 8)
        x = self.scaler.apply(x)
        # A tenth lose their level, so that the shape alone suffices where the level is unknown.
        x[::10, :, LEVEL] = 0
        distance = np.sqrt(np.maximum(np.sum(x**2, axis=(1, 2)) - x[0].size, 0))
        margin = np.where(occupied, np.clip(0.5 * (distance - 6), 0, 15), 0)
        return Batch(x, (occupied, margin))


def margin_loss(logits: Array, targets: tuple[Array, Array]) -> Loss:
    """Cross-entropy of the logits less a margin, which grows with a signal's distance from noise.

    Without it the scores of clear signals stop rising at about 6, below the threshold of a low Pf.
    """
    occupied, margin = targets
    return binary_cross_entropy(logits - margin[:, None], occupied)
