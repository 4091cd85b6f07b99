"""Goodness of fit: how far each row of values lies from a normal law.

Below, z_1 <= ... <= z_n are a row's values put through that law's distribution function.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nnlite.arrays import FLOAT64, Array, check_finite, floats
from nnlite.errors import NnliteError

from .kernels import compiled
from .signals import as_rows

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

LONG_ROW = 256  # beyond this, NumPy sorts faster than the kernel's sorting network


def anderson_darling(
    rows: ArrayLike, mean: ArrayLike | None = 0.0, std: ArrayLike | None = 1.0
) -> Array:
    """A^2 = -n - (1/n) sum_i (2i - 1) (ln z_i + ln(1 - z_{n+1-i})) of rows (..., n): (...).

    `mean` and `std` are numbers, or one for each row. None estimates them from each row (std
    with n - 1); `p_value` and `critical_value` then need `estimated=True`. The result is float64,
    and stays finite far into the tails:

    >>> round(float(anderson_darling([-1, 0, 40])), 4)
    267.4907
    """
    return _distances("anderson_darling", "ad", rows, mean, std)


def cramer_von_mises(
    rows: ArrayLike, mean: ArrayLike | None = 0.0, std: ArrayLike | None = 1.0
) -> Array:
    """W^2 = 1/(12n) + sum_i (z_i - (2i - 1)/(2n))^2 of rows (..., n): (...).

    `mean` and `std` are as for `anderson_darling`.
    """
    return _distances("cramer_von_mises", "cvm", rows, mean, std)


def kolmogorov_smirnov(
    rows: ArrayLike, mean: ArrayLike | None = 0.0, std: ArrayLike | None = 1.0
) -> Array:
    """D = max_i max(i/n - z_i, z_i - (i - 1)/n) of rows (..., n): (...).

    `mean` and `std` are as for `anderson_darling`.
    """
    return _distances("kolmogorov_smirnov", "ks", rows, mean, std)


def _per_row(owner: str, name: str, value: ArrayLike, shape: tuple[int, ...]) -> Array:
    array = floats(owner, name, value, FLOAT64)
    check_finite(owner, name, np.atleast_1d(array))
    if array.shape not in ((), shape):
        raise NnliteError(f"{owner}: {name} must be a number or shaped {shape}; got {array.shape}")
    return np.full(shape, array).ravel()


def _distances(
    owner: str, test: str, rows: ArrayLike, mean: ArrayLike | None, std: ArrayLike | None
) -> Array:
    x, shape = as_rows(owner, "rows", floats(owner, "rows", rows, FLOAT64))
    n = x.shape[1]
    mu = x.mean(axis=1) if mean is None else _per_row(owner, "mean", mean, shape)
    if std is not None:
        sigma = _per_row(owner, "std", std, shape)
    else:
        constant = (x == x[:, :1]).all(axis=1)
        if constant.any():
            raise NnliteError(
                f"{owner}: row {constant.argmax()} is constant, so its spread cannot be estimated; "
                "give std, or leave the row out"
            )
        freedom = n - 1 if mean is None else n
        sigma = np.sqrt(np.square(x - mu[:, None]).sum(axis=1) / freedom)
    if not (sigma > 0).all():
        raise NnliteError(f"{owner}: std must be above 0; got {sigma.min()}")
    in_order = n > LONG_ROW
    if in_order:
        x = np.sort(x)
    result = compiled(FLOAT64).distances(test, x, mu, sigma, in_order)
    return result.reshape(shape)[()]  # for one row, a number rather than an array
