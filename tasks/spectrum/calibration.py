"""Fitting the detector to a receiver's noise: the scaler, and the threshold for a chosen Pf."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_real

from .channel import Channel
from .features import DB, LEVEL, RISE, Scaler, measures

if TYPE_CHECKING:
    from numpy.random import Generator

DRIFT_DB = 1.0  #: how far the noise's power may rise above its calibration unnoticed
BURST_DB = 6.0  #: a decision this far above the quietest tenth is no noise
STEADY = 512  #: samples over which a real receiver's noise stays within that
RISK = 0.1  #: the chance that an unlucky calibration leaves the true Pf above its target
MAX_FITTED = 500  # decisions; more would add little to the scaler, and the threshold needs them


def check_pf(pf: float) -> float:
    """`pf` as a false-alarm probability for each decision."""
    return check_real("spectrum", "pf", pf, 1e-6, 0.5)


def decisions_needed(pf: float) -> int:
    """The fewest noise scores whose highest is a threshold for `pf`."""
    return math.ceil(math.log(RISK) / math.log1p(-check_pf(pf)))


def lowest_pf(count: int) -> float:
    """The inverse of `decisions_needed`, rounded up to two digits."""
    pf = 1 - RISK ** (1 / max(count, 1))
    unit = 10 ** (math.floor(math.log10(pf)) - 1)
    return float(f"{math.ceil(pf / unit) * unit:.2g}")


def check_support(count: int, pf: float, samples: int) -> None:
    """Refuse a Pf that `count` decisions of noise, kept out of training, cannot vouch for."""
    if count < (needed := decisions_needed(pf)):
        total = (needed + min(MAX_FITTED, needed // 3 + 2) + 1) * samples
        lower = f"give --pf {lowest_pf(count):g} or more, or " * (lowest_pf(count) <= 0.5)
        raise NnliteError(
            f"the calibration noise is too short for a Pf of {pf:g}: {count} decisions set the "
            f"threshold, and that takes {needed}; {lower}train on {total:,} samples of noise, "
            "or with a smaller --samples"
        )


def threshold(scores: Array, pf: float) -> float:
    """The lowest of the noise's sorted `scores` that holds `pf`, but for a chance of RISK.

    The score with k others above it fails if the noise gave only k or fewer in its top share
    `pf`, a number with a binomial law.
    """
    m = len(scores)
    k = np.arange(int(m * pf) + 1)
    log_ratios = np.log((m - k) / (k + 1) * pf / (1 - pf))  # of one binomial term to the last
    chance = np.cumsum(np.exp(m * math.log1p(-pf) + np.r_[0, np.cumsum(log_ratios)]))
    return float(scores[-max(1, int(np.count_nonzero(chance <= RISK)))])


def without_bursts(level: Array, samples: int = STEADY) -> Array:
    """Which decisions of a mostly quiet capture are noise, by their levels (decisions,).

    A burst's neighbours, which may hold its edges, are left out with it. Decisions of few
    `samples` are averaged first, or the noise's own peaks would pass for bursts.
    """
    if (reach := STEADY // samples // 2) > 0:
        power = np.pad(np.exp(level), reach, "edge")
        level = np.log(np.convolve(power, np.full(2 * reach + 1, 1 / (2 * reach + 1)), "valid"))
    loud = np.pad(level > np.quantile(level, 0.1) + BURST_DB * DB, 1)
    return np.asarray(~(loud[:-2] | loud[1:-1] | loud[2:]))


def split(noise: Array) -> tuple[Array, Array]:
    """Evenly spaced decisions, a quarter at most, to fit to; and the rest, for the threshold."""
    fitted = np.arange(len(noise)) % max(4, -(-len(noise) // MAX_FITTED)) == 0
    return noise[fitted], noise[~fitted]


def fit_scaler(noise: Array, known_level: bool) -> Scaler:
    """From the noise's measures (decisions, steps, WIDTH). An unknown level is scaled by 0."""
    centre, spread = noise.mean(axis=(0, 1)), noise.std(axis=(0, 1))
    # A column is never trusted to be much steadier than the others: few decisions may mislead.
    spread = np.maximum(spread, max(np.median(spread) / 2, 1e-6))
    centre[RISE] = 0
    centre[LEVEL] += DRIFT_DB * DB + 2 * spread[LEVEL]
    scale = 1 / spread
    scale[LEVEL] *= known_level
    return Scaler(centre, scale)


def channel_noise(
    spectrum: Array, channel: Channel, samples: int, count: int, relative: bool, rng: Generator
) -> Array:
    """The measures in `channel` of `count` decisions of Gaussian noise with this mean `spectrum`.

    The bins are drawn directly. A Hann window mixes each with its two neighbours.
    """
    from .simulator import white

    length, parts = len(spectrum), []
    steps, group = samples // length, max(1, (1 << 19) // samples)
    drawn = slice(None) if relative else channel.bins(length)
    power = np.zeros((group * steps, length), np.float32)
    for _ in range(-(-count // group)):
        X = white(rng, len(power), len(spectrum[drawn]) + 2)
        X = 2 * X[:, 1:-1] - X[:, :-2] - X[:, 2:]
        power[:, drawn] = (X.real**2 + X.imag**2) / 6 * spectrum[drawn]
        parts.append(measures(channel.moments(power, samples, relative)))
    return np.concatenate(parts)[:count]
