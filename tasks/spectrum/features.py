"""The default detector's input: from samples to moments, to measures, to calibrated features.

A decision is cut into up to four blocks, which are the LSTM's steps. Decisions share no state.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from nnlite import dsp
from nnlite.arrays import Array

LAGS = 8
LEVEL, RISE, SHAPE = 0, 1, slice(2, None)  # the columns of measures and features
WIDTH = 2 + 2 * LAGS
TINY = 1e-30  #: a block of no more power than this is silent
LIMIT = 12.0  #: features are clipped to this many spreads of the noise
DB = math.log(10) / 10  #: one decibel, in the natural log of power


def step_count(samples: int) -> int:
    """Into how many equal blocks a decision of `samples` is cut."""
    return math.gcd(samples, 4)


def moments(z: Array, samples: int) -> Array:
    """Complex samples to each block's autocovariance R: (decisions, steps, LAGS + 1)."""
    steps = step_count(samples)
    R = dsp.block_autocovariance(z[: len(z) // samples * samples], samples // steps, LAGS)
    return R.reshape(-1, steps, LAGS + 1)


def measures(R: Array) -> Array:
    """Moments to (decisions, steps, WIDTH). Only the first column depends on the gain.

    level: ln(R[0] + TINY). rise: the level less the step before's, or 0 at the first step.
    shape: the real and imaginary parts of R[k] / (R[0] + TINY), for k = 1..LAGS in turn.
    """
    power = R[..., :1].real + TINY
    level = np.log(power)
    rise = np.diff(level, axis=1, prepend=level[:, :1])
    shape = np.ascontiguousarray(R[..., 1:]).view(power.dtype) / power
    return np.concatenate([level, rise, shape], axis=2, dtype=np.float32)


def silent(measured: Array) -> Array:
    """Which decisions hold nothing but a constant in each block: (decisions,)."""
    return np.all(measured[..., LEVEL] <= math.log(2 * TINY), axis=1)


class Scaler(NamedTuple):
    """Where the noise's measures lie and one over their spread, each (WIDTH,).

    The level's centre is a ceiling, above the noise and its drift: only what exceeds it counts.
    """

    centre: Array
    scale: Array

    def __call__(self, measured: Array) -> Array:
        """Measures to the network's features: (measured - centre) * scale, clipped to ±LIMIT, and
        the level to 0..LIMIT."""
        x = np.clip((measured - self.centre) * self.scale, -LIMIT, LIMIT)
        x[..., LEVEL] = np.maximum(x[..., LEVEL], 0)
        return x


def decision_level(measured: Array) -> Array:
    """ln of each decision's mean power: (decisions,)."""
    return np.log(np.exp(measured[..., LEVEL], dtype=float).mean(axis=1))


def gapless(measured: Array) -> Array:
    """Which decisions have no silent block: (decisions,)."""
    return np.all(measured[..., LEVEL] > math.log(2 * TINY), axis=1)
