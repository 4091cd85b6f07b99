"""The classical detectors. Each maps decisions (count, samples) to scores (count,)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from nnlite import dsp
from nnlite.arrays import Array

from ..metrics import ratio, wilson


def energy(z: Array) -> Array:
    """Energy detection: the mean of |y|^2."""
    return dsp.block_energy(z.ravel(), z.shape[1])


def lag_one(z: Array) -> Array:
    """The size of the normalised autocorrelation at a lag of one sample."""
    R = dsp.block_autocovariance(z.ravel(), z.shape[1], 1)
    return np.abs(R[:, 1]) / (R[:, 0].real + 1e-30)


def raw_anderson_darling(z: Array) -> Array:
    """The distance of the I and Q values themselves from the law of noise of power 1."""
    return dsp.anderson_darling(np.ascontiguousarray(z).view(z.real.dtype), std=0.5**0.5)


BLIND: dict[str, Callable[[Array], Array]] = {"energy": energy, "lag-1 autocorrelation": lag_one}


def energy_threshold(pf: float, samples: int) -> float:
    """For noise of power 1, `samples` times the energy has a gamma law."""
    from scipy.special import gammainccinv

    return float(gammainccinv(samples, pf) / samples)


def energy_pd(snr: float, pf: float, samples: int) -> float:
    """Energy detection's closed form at a true `snr` in dB: a non-central chi-square tail."""
    from scipy.special import chndtr

    freedom = 2 * samples
    return 1 - float(
        chndtr(freedom * energy_threshold(pf, samples), freedom, freedom * 10 ** (snr / 10))
    )


def rate(name: str, flagged: Array) -> dict[str, Any]:
    """The share of True as `name`, and its 95% interval as `name`_interval."""
    hits = int(np.count_nonzero(flagged))
    return {name: ratio(hits, len(flagged)), f"{name}_interval": wilson(hits, len(flagged))}


def shown(row: Any, name: str) -> str:
    """A `rate` as a table's cell."""
    low, high = row[f"{name}_interval"]
    digits = 4 if 0 < row[name] < 0.01 else 3
    return f"{row[name]:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})" if row[name] >= 0 else "-"
