"""Endless training examples for the default detector, drawn as features and not as samples.

A signal takes a share of the power, and moves the autocorrelation by that share towards its own.
After the limiter this still holds (Bussgang's theorem), but with another share: the limiter takes
more from impulsive noise than from a signal beneath it. That gain is measured, on the receiver's
own samples. The level is of unclipped samples, in which powers simply add.
"""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from nnlite import Batch, Loss, binary_cross_entropy, dsp
from nnlite.arrays import Array

from ..pipeline.parts import FrontEnd
from ..pipeline.radio import CHI2_16, CORRELATION, DB, FEATURES, LAGS, LEVEL, POWER, RISE, SHAPE
from .calibration import DRIFT_DB, burst_level, fit_scaler, robust_spread
from .simulator import MODULATIONS, transmit

SYMBOL_LENGTHS = (1, 2, 2, 3, 3, 4, 4, 4, 4, 5, 6, 8, 8, 12, 16, 32, 100, 1000)
ROLLOFFS = (None, 0.2, 0.35, 0.5)
#: The shares of the signals that lie near the centre, where users tune them; that are pairs, as
#: FSK is; that fill only some steps; and that are strong. The rest are at the edge of detection.
CENTRED, PAIRED, BRIEF, STRONG = 0.75, 0.15, 0.15, 0.2
PULSED = 0.05  #: the share of signals that are one pulse, which the limiter takes out of the shape
IMPULSIVE = 0.1  #: the share of blocks that get an impulse beyond the receiver's own
#: A narrow signal shows at a far lower SNR than a wide one, but so does a wandering spur. So an
#: autocorrelation's squared size counts as this at most, that of about 3 samples a symbol.
NARROW = 0.8
GLITCH_SPREADS = (1.5, 6.5)  #: how far a glitch moves each lag of its block
UNSEEN_GLITCHES = 4  #: join those that were seen, as a short calibration may miss them all
PROBE_SNR = 0.1  #: of the tone that measures the limiter's gain
MAX_MARGIN, BURST_MARGIN = 12, 24  #: see `margin_loss`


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


def _tones(rng: Generator, count: int) -> Array:
    """The autocorrelations (count, LAGS) of tones, most of them near the centre."""
    centred = rng.random(count) < CENTRED
    frequency = np.where(centred, rng.normal(0, 0.012, count), rng.random(count))
    return np.exp(2j * np.pi * np.outer(frequency, np.arange(1, LAGS + 1)))


class Examples:
    """Batches of scaled features, half of them with a signal, for one receiver.

    noise, real: the features (decisions, steps, FEATURES) of its noise and of any labelled signals.
    gain: its `limiter_gain`.
    """

    def __init__(self, noise: Array, real: Array, gain: float, rng: Generator) -> None:
        # With the level, even for the simulator's noise: a channel of it has a known level.
        self.scaler, self.real, self.gain = fit_scaler(noise), real, gain
        self.steps, self.signals = noise.shape[1], _signal_shapes(rng)

        shapes = noise[..., SHAPE].reshape(-1, 2 * LAGS)
        self.shape = shapes.mean(axis=0, dtype=float).view(complex)
        spread = 1 / np.array(self.scaler.scale[SHAPE])
        self.unit = float(np.median(spread))  # about the weakest share that one block can show
        # The covariance of few blocks is pulled towards its diagonal.
        trust = len(shapes) / (len(shapes) + 10 * FEATURES)
        covariance = trust * np.cov(shapes.T) + (1 - trust) * np.diag(spread**2)
        self.mixing = np.linalg.cholesky(covariance).T
        # In real noise, a single block may look like a weak tone: a glitch.
        distance = np.sum(self.scaler.apply(noise)[..., SHAPE] ** 2, axis=-1)
        glitches = np.count_nonzero(distance > CHI2_16) + UNSEEN_GLITCHES
        self.glitches = glitches / (distance.size + 2 * UNSEEN_GLITCHES)

        levels = noise[..., LEVEL]
        typical = np.median(levels, axis=1, keepdims=True)  # of each decision
        self.level, self.wander = np.median(typical), robust_spread(typical)
        self.jitters = (levels - typical).ravel()  # with the receiver's own impulses
        means = _mean_level(levels)
        self.burst = max(burst_level(means), means.max())

    def _shapes(self, rng: Generator, count: int) -> Array:
        """Signals' autocorrelations (count, LAGS), each at a frequency of its own."""
        return rng.choice(self.signals, count) * _tones(rng, count)

    def _signals(self, rng: Generator, count: int) -> tuple[Array, Array]:
        """Autocorrelations (count, LAGS), and the SNR that each step shows (count, steps)."""
        second = np.where(rng.random((count, 1)) < PAIRED, rng.random((count, 1)), 0)
        shape = (1 - second) * self._shapes(rng, count) + second * self._shapes(rng, count)
        first, last = np.sort(rng.integers(self.steps, size=(2, count, 1)), axis=0)
        on = (first <= np.arange(self.steps)) & (np.arange(self.steps) <= last)
        on |= rng.random((count, 1)) >= BRIEF
        # `edge` is the SNR that moves the features by one spread in all.
        size = np.minimum(np.sum(np.abs(shape) ** 2, axis=1), NARROW)
        visible = np.sqrt(size * on.sum(axis=1))
        edge = np.minimum(self.unit / visible, 0.3 * self.gain)
        strong = rng.random(count) < STRONG
        above = np.where(strong, rng.uniform(1.5, 10, count), rng.uniform(0.5, 1.5, count))
        return shape, np.where(on, (edge * np.exp(above))[:, None], 0)

    def _received_shapes(self, rng: Generator, signal: Array, snr: Array) -> Array:
        """The autocorrelations (count, steps, 2 LAGS) of `_signals` in the noise."""
        share = (snr / (1 + snr))[..., None]
        shape = (1 - share) * self.shape + share * signal[:, None]
        glitch = rng.random(snr.shape) < self.glitches
        count = int(glitch.sum())
        shape[glitch] += _tones(rng, count) * self.unit * rng.uniform(*GLITCH_SPREADS, (count, 1))
        return shape.view(float) + rng.standard_normal((*snr.shape, 2 * LAGS)) @ self.mixing

    def _received_levels(self, rng: Generator, snr: Array) -> Array:
        """The levels (count, steps) of the noise with signals of these true SNRs."""
        drift = np.exp(rng.uniform(-1, 1, (len(snr), 1)) * (DRIFT_DB * DB + self.wander))
        # The errors are alike with and without a signal, or the network would take calm for one.
        level = self.level + np.log(drift + snr) + rng.choice(self.jitters, snr.shape)
        impulses = rng.uniform(0, 5, snr.shape) / self.scaler.scale[LEVEL]
        return level + np.where(rng.random(snr.shape) < IMPULSIVE, impulses, 0)

    def batch(self, rng: Generator, size: int) -> Batch:
        """Scaled features (size, steps, FEATURES) and the targets of `margin_loss`."""
        occupied = np.arange(size) < size // 2
        pulsed = occupied & (rng.random(size) < PULSED)
        signal, shown = self._signals(rng, size)
        shown[pulsed | ~occupied] = 0
        snr, pulses = shown / self.gain, int(pulsed.sum())
        snr[pulsed, rng.integers(self.steps, size=pulses)] = np.exp(rng.uniform(1, 4, pulses))

        level = self._received_levels(rng, snr)
        x = np.empty((size, self.steps, FEATURES), np.float32)
        x[..., LEVEL], x[..., RISE] = level, np.diff(level, prepend=level[:, :1])
        x[..., SHAPE] = self._received_shapes(rng, signal, shown)
        if len(self.real):
            x[: size // 8] = rng.choice(self.real, size // 8)
        is_burst = _mean_level(x[..., LEVEL]) > self.burst  # whatever made it so loud
        x = self.scaler.apply(x)
        # A tenth lose their level, so that the shape alone suffices where the level is unknown.
        x[::10, :, LEVEL], is_burst[::10] = 0, False

        distance = np.sqrt(np.maximum(np.sum(x**2, axis=(1, 2)) - x[0].size, 0))
        margin = np.where(occupied, np.clip(0.5 * (distance - 6), 0, MAX_MARGIN), 0)
        occupied[is_burst], margin[is_burst] = True, BURST_MARGIN
        return Batch(x, (occupied, margin))


def _mean_level(levels: Array) -> Array:
    """The log of each decision's mean power, from its levels (decisions, steps)."""
    return np.log(np.exp(levels, dtype=float).mean(axis=1))


def margin_loss(logits: Array, targets: tuple[Array, Array]) -> Loss:
    """Cross-entropy of the logits less a margin, which grows with a signal's distance from noise.

    Without it the scores of clear signals stop rising at about 6, below the threshold of a low Pf.
    A burst has the largest, so as to outscore any weak signal that the calibration took for noise.
    """
    occupied, margin = targets
    return binary_cross_entropy(logits - margin[:, None], occupied)
