"""Goodness of fit in plain NumPy. Equation numbers are the SNEG-LSTM paper's.

Phi is the standard normal distribution function, and z_1 <= ... <= z_n are Phi of a row's
standardised values.
"""

import numpy as np

from ..arrays import Array


def kolmogorov_smirnov(rows: Array, mean: float | None = 0.0, std: float | None = 1.0) -> Array:
    """Eq. 6: D = max_i max(i/n - z_i, z_i - (i - 1)/n). (..., n) to (...)."""
    from scipy.special import ndtr

    x, i, n = _standardised(rows, mean, std)
    z = ndtr(x)
    return np.max(np.maximum(i / n - z, z - (i - 1) / n), axis=-1)


def cramer_von_mises(rows: Array, mean: float | None = 0.0, std: float | None = 1.0) -> Array:
    """Eq. 9: W^2 = 1/(12n) + sum_i (z_i - (2i - 1)/(2n))^2. (..., n) to (...)."""
    from scipy.special import ndtr

    x, i, n = _standardised(rows, mean, std)
    return 1 / (12 * n) + np.sum((ndtr(x) - (2 * i - 1) / (2 * n)) ** 2, axis=-1)


def anderson_darling(rows: Array, mean: float | None = 0.0, std: float | None = 1.0) -> Array:
    """Eq. 16: A^2 = -n - (1/n) sum_i (2i - 1) (ln z_i + ln(1 - z_{n+1-i})). (..., n) to (...).

    1 - Phi(x) is taken as Phi(-x), whose log stays finite far into the tail.
    """
    from scipy.special import log_ndtr

    x, i, n = _standardised(rows, mean, std)
    return -n - np.sum((2 * i - 1) * (log_ndtr(x) + log_ndtr(-x[..., ::-1])), axis=-1) / n


def _standardised(rows: Array, mean: float | None, std: float | None) -> tuple[Array, Array, int]:
    """The sorted (rows - mean) / std, their ranks i, and n. None stands for the row's estimate."""
    n = rows.shape[-1]
    x = np.sort(rows) - (rows.mean(axis=-1, keepdims=True) if mean is None else mean)
    if std is None:
        freedom = n - 1 if mean is None else n
        std = np.sqrt(np.sum(x**2, axis=-1, keepdims=True) / freedom)
    return x / std, np.arange(1, n + 1), n
