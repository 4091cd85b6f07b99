"""Fitting the default detector's stages to a receiver's noise, or to one channel of it."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from nnlite.arrays import Array

from ..pipeline.decisions import DecisionScorer, Threshold
from ..pipeline.noise_check import NoiseCheck
from ..pipeline.parts import Pipeline
from ..pipeline.radio import DB, LEVEL, RISE, SHAPE, ChannelLags, LagFeatures, Lags, Scaler, spectra
from .simulator import white

if TYPE_CHECKING:
    from numpy.random import Generator

DRIFT_DB = 1.0  #: how far the noise's power may rise above its calibration unnoticed
FALL_DB = 3.0  #: and how far it may fall
BURST_DB = 6.0  #: a decision this far above the quietest tenth is no noise
HANN_LOSS = math.sqrt(35 / 18)  #: a Hann window makes a block's measures so much less steady
SPREADS_BETWEEN_QUARTILES = 1.349  #: of a normal law


def step_count(samples: int) -> int:
    """Into how many equal blocks, the network's steps, a decision of `samples` is cut."""
    return math.gcd(samples, 4)


def lag_features(front: Lags | ChannelLags, offset: tuple[float, ...] | None = None) -> LagFeatures:
    """The features, with a 0 Hz carrier counted from -6 dB, or from where noise never gets."""
    values = front.width if isinstance(front, ChannelLags) else front.block
    return LagFeatures(offset, least=max(0.25, 32 / values))


def burst_level(levels: Array) -> float:
    """The level above which a decision is a burst, from the levels of a mostly quiet capture."""
    return float(np.quantile(levels, 0.1)) + BURST_DB * DB


def robust_spread(values: Array) -> float:
    """The standard deviation of normal values, from their quartiles, which impulses do not move."""
    lower, upper = np.quantile(values, [0.25, 0.75])
    return float(upper - lower) / SPREADS_BETWEEN_QUARTILES


def fit_scaler(noise: Array, known_level: bool = True) -> Scaler:
    """From the noise's features (decisions, steps, FEATURES). An unknown level is scaled by 0."""
    centre, spread = noise.mean(axis=(0, 1)), noise.std(axis=(0, 1))
    centre[LEVEL], spread[LEVEL] = np.median(noise[..., LEVEL]), robust_spread(noise[..., LEVEL])
    # A column is never trusted to be much steadier than the others: few decisions may mislead.
    spread = np.maximum(spread, max(np.median(spread) / 2, 1e-6))
    centre[RISE] = 0
    centre[LEVEL] += DRIFT_DB * DB + 2 * spread[LEVEL]
    scale = 1 / spread
    if not known_level:
        scale[LEVEL] = 0
    return Scaler(tuple(centre.tolist()), tuple(scale.tolist()))


def assemble(
    front: Lags | ChannelLags, features: LagFeatures, scaler: Scaler, steps: int, level: float
) -> Pipeline:
    """The default pipeline for noise of this `level`, before its threshold is known."""
    if scaler.scale[LEVEL]:
        ceiling = scaler.centre[LEVEL]
        floor = level - max(FALL_DB * DB, ceiling - level)
        check = NoiseCheck(floor, ceiling, patience=32, tolerance=2.0)
    else:  # such a model would miss a signal that fills the band, so it soon says so
        check = NoiseCheck(None, None, patience=4, tolerance=1.0)
    return Pipeline(front, (features, scaler), DecisionScorer(steps, check), Threshold(0.0))


def channel_noise(
    front: ChannelLags, spectrum: Array, steps: int, count: int, rng: Generator
) -> Array:
    """The frames (count, steps, columns) of Gaussian noise with this mean `spectrum` (block,).

    The bins are drawn directly. A Hann window mixes each with its two neighbours.
    """
    group, parts = max(1, (1 << 19) // (steps * front.block)), []
    drawn = slice(None) if front.relative else front.bins
    power = np.zeros((group * steps, front.block), np.float32)
    for _ in range(math.ceil(count / group)):
        X = white(rng, len(power), len(spectrum[drawn]) + 2)
        X = 2 * X[:, 1:-1] - X[:, :-2] - X[:, 2:]
        power[:, drawn] = (X.real**2 + X.imag**2) / 6 * spectrum[drawn]  # 6 = 2^2 + 1 + 1
        parts.append(front.from_spectra(power))
    return np.concatenate(parts).reshape(-1, steps, front.columns)[:count]


def spectrum_and_excess(noise: Array, block: int, rng: Generator) -> tuple[Array, float]:
    """Of the noise's samples: the mean power in each bin (block,), and how many times less steady
    their autocorrelation is than that of Gaussian noise with that spectrum."""
    spectrum = spectra(noise, block).mean(axis=0)
    real = Lags(block, limit=None).apply(noise)
    gaussian = channel_noise(ChannelLags(block, -0.5, 0.5), spectrum, 1, 400, rng)[:, 0]
    spreads = [LagFeatures().apply(each)[:, SHAPE].std(axis=0).mean() for each in (real, gaussian)]
    return spectrum, max(1.0, float(HANN_LOSS * spreads[0] / max(spreads[1], 1e-9)))


def with_margin(scaler: Scaler, excess: float, rise: float) -> Scaler:
    """A scaler of Gaussian noise, widened for noise that is `excess` times less steady, and whose
    rises over the whole band have the spread `rise`."""
    centre, scale = np.array(scaler.centre), np.array(scaler.scale)
    # Impulses move a channel's level further than the band's, as the window shortens a block.
    swing = 2 * (excess - 1) * rise
    centre[LEVEL] += 2 * swing
    scale[RISE] = 1 / (1 / scale[RISE] + swing)
    return replace(scaler, centre=tuple(centre.tolist()), scale=tuple((scale / excess).tolist()))
