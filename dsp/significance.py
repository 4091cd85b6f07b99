"""P-values and critical values of the goodness-of-fit statistics.

Each statistic's law is tabulated once, as values x and ln P(statistic > x), and read both ways.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from nnlite.arrays import FLOAT64, Array, check_finite, floats
from nnlite.errors import check_bool, check_choice, check_int, check_real

from .goodness import kolmogorov_smirnov

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def p_value(statistic: ArrayLike, n: int, test: str = "ad", *, estimated: bool = False) -> Array:
    """How often `n` normal values give a larger statistic; shaped like `statistic`.

    test: "ad", "cvm" or "ks". estimated: the mean and std both came from the row itself.
    From n = 20 it errs by under 0.02, and near p = 0.05 by under 0.002. Far into the tail it
    gives the order of magnitude only. `n` is at least 5. Needs SciPy.
    """
    values = floats("p_value", "statistic", statistic, FLOAT64)
    check_finite("p_value", "statistic", np.atleast_1d(values))
    return np.exp(np.interp(values, *_law("p_value", test, n, estimated)))


def critical_value(alpha: float, n: int, test: str = "ad", *, estimated: bool = False) -> float:
    """The statistic whose `p_value` is `alpha`.

    For Anderson-Darling at 5% and large n it is 2.492, or 0.752 with estimated parameters.
    """
    check_real("critical_value", "alpha", alpha, 0, 1, "()")
    x, log_p = _law("critical_value", test, n, estimated)
    return float(np.interp(-np.log(alpha), -log_p, x))


def _law(owner: str, test: str, n: int, estimated: bool) -> tuple[Array, Array]:
    """The tabulated law, with x adjusted to n values: by Stephens's factors where the parameters
    are estimated, and by Vrbik's shift for Kolmogorov's law."""
    from scipy.special import kolmogorov

    check_choice(owner, "test", test, ("ad", "cvm", "ks"))
    estimated = check_bool(owner, "estimated", estimated)
    root = np.sqrt(check_int(owner, "n", n, 5, 2**53))
    if test == "ks" and estimated:
        simulated = min(n, 100)
        x, log_p = _lilliefors_law(simulated)
        return x * _lilliefors_factor(simulated) / _lilliefors_factor(n), log_p
    if test == "ks":
        x = np.linspace(0, 18, 9000)
        return x / root, np.log(kolmogorov(x + 1 / (6 * root) + (x - 1) / (4 * n)))
    x, log_p = _quadratic_law(test, estimated)
    if not estimated:
        return x, log_p
    if test == "ad":
        return x / (1 + 0.75 / n + 2.25 / n**2), log_p
    return x / (1 + 0.5 / n), log_p


def _lilliefors_factor(n: int) -> float:
    """D times this has nearly the same law for every n."""
    return math.sqrt(n) - 0.01 + 0.85 / math.sqrt(n)


@lru_cache
def _quadratic_law(test: str, estimated: bool) -> tuple[Array, Array]:
    """For large n, A^2 and W^2 are sums of lambda_j chi^2_1, where the lambdas are the eigenvalues
    of the empirical distribution's covariance. Smirnov's formula gives the tail of such a sum."""
    from scipy.special import ndtr

    s, step = np.linspace(-6.5, 6.5, 600, retstep=True)
    z, density = ndtr(s), np.exp(-s * s / 2) / np.sqrt(2 * np.pi)
    covariance = np.minimum.outer(z, z) - np.outer(z, z)
    if estimated:
        covariance -= np.outer(density, density) * (1 + np.outer(s, s) / 2)
    weight = np.sqrt(step * density)
    if test == "ad":
        weight /= np.sqrt(z * (1 - z))
    lambdas = np.linalg.eigvalsh(covariance * np.outer(weight, weight))[::-1]
    x = lambdas[0] * np.geomspace(0.05, 1300, 2000)
    # P = (1/pi) sum_k (-1)^k integral of exp(-x u / 2) / (u sqrt|prod_j (1 - lambda_j u)|) du,
    # each from one 1 / lambda to the next, here by Gauss-Chebyshev quadrature.
    nodes = np.cos(np.pi * (np.arange(64) + 0.5) / 64)
    p = np.zeros_like(x)
    for k, (low, high) in enumerate(1 / lambdas[:60].reshape(-1, 2)):
        u = (low + high + (high - low) * nodes) / 2
        product = np.abs(np.prod(1 - np.outer(u, lambdas), axis=1))
        height = np.sqrt((u - low) * (high - u) / product) / u
        p += (-1) ** k * np.exp(-np.outer(x, u) / 2) @ height / len(nodes)
    p = np.maximum.accumulate(p[::-1])[::-1]  # the series, cut short, sags at the smallest x
    return x, np.log(np.minimum(p, 1))


@lru_cache
def _lilliefors_law(n: int) -> tuple[Array, Array]:
    """D with estimated parameters has no closed form, so it is simulated, from a fixed seed.
    Below p = 0.001 the tail falls as exp(-n D^2 / 2v), v being the process's largest variance."""
    rows = np.random.default_rng(0).standard_normal((100_000, n))
    p = np.geomspace(1, 0.001, 500)
    x = np.quantile(kolmogorov_smirnov(rows, None, None), 1 - p)
    v = 1 / 4 - 1 / (2 * np.pi)
    tail = x[-1] * np.geomspace(1.01, 10, 200)
    tail_log_p = np.log(p[-1]) - n * (tail**2 - x[-1] ** 2) / (2 * v)
    return np.concatenate([x, tail]), np.concatenate([np.log(p), tail_log_p])
