"""Anderson-Darling against NumPy and SciPy by hand."""

import numpy as np
from scipy.special import ndtr
from timing import Rivals, agree

from nnlite import dsp
from nnlite.reference import goodness


def anderson_darling(count, n) -> Rivals:
    """The faster peer takes one `ndtr` and one log a value, and so overflows in the tails."""
    rows = np.random.default_rng(0).standard_normal((count, n))
    weights = np.arange(1, 2 * n, 2) / n

    def by_hand():
        z = ndtr(np.sort(rows))
        return -n - np.log(z * (1 - z[:, ::-1])) @ weights

    agree("Anderson-Darling", dsp.anderson_darling(rows), by_hand(), 1e-9)
    return {
        "nnlite": lambda: dsp.anderson_darling(rows),
        "NumPy and ndtr": by_hand,
        "NumPy and log_ndtr": lambda: goodness.anderson_darling(rows),
    }
