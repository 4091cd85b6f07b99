"""The threshold for a false-alarm probability (Pf), from scores of noise kept out of training."""

import math

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_real

RISK = 0.1  #: the chance that an unlucky calibration leaves the true Pf above its target
MAX_FITTED = 500  # decisions; more would add little to the scaler, and the threshold needs them


def check_pf(pf: float) -> float:
    """`pf` as a false-alarm probability for each decision."""
    return check_real("spectrum", "pf", pf, 1e-6, 0.5)


def split(noise: Array) -> tuple[Array, Array]:
    """Evenly spaced decisions, a quarter at most, to fit to; and the rest, for the threshold."""
    fitted = np.arange(len(noise)) % max(4, math.ceil(len(noise) / MAX_FITTED)) == 0
    return noise[fitted], noise[~fitted]


def decisions_needed(pf: float) -> int:
    """The fewest noise scores whose highest is a threshold for `pf`."""
    return math.ceil(math.log(RISK) / math.log1p(-check_pf(pf)))


def lowest_pf(count: int) -> float:
    """The inverse of `decisions_needed`, rounded up to two digits."""
    pf = 1 - RISK ** (1 / max(count, 1))
    unit = 10 ** (math.floor(math.log10(pf)) - 1)
    return float(f"{math.ceil(pf / unit) * unit:.2g}")


def check_support(count: int, pf: float, samples: int) -> None:
    """Refuse a Pf that `count` decisions of noise, of `samples` each, cannot vouch for."""
    needed = decisions_needed(pf)
    if count >= needed:
        return
    total = (needed + min(MAX_FITTED, needed // 3 + 2) + 1) * samples
    remedy = f"train on {total:,} samples of noise, or with a smaller `samples=`"
    if lowest_pf(count) <= 0.5:
        remedy = f"give `pf={lowest_pf(count):g}` or more, or {remedy}"
    raise NnliteError(
        f"the calibration noise is too short for a Pf of {pf:g}: {count} decisions set the "
        f"threshold, and that takes {needed}; {remedy}"
    )


def threshold_for(scores: Array, pf: float) -> float:
    """The lowest of the noise's sorted `scores` that holds `pf`, but for a chance of RISK.

    The score with k others above it fails if the noise gave only k or fewer in its top share
    `pf`, a number with a binomial law.
    """
    m = len(scores)
    k = np.arange(int(m * pf) + 1)
    log_ratios = np.log((m - k) / (k + 1) * pf / (1 - pf))  # of one binomial term to the last
    chance = np.cumsum(np.exp(m * math.log1p(-pf) + np.r_[0, np.cumsum(log_ratios)]))
    return float(scores[-max(1, int(np.count_nonzero(chance <= RISK)))])
