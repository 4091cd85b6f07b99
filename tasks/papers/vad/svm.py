"""The paper's learning rival: a linear support vector machine on each frame."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from nnlite import Standardize
from nnlite.arrays import Array


def linear_svm(x: Array, truth: Array, C: float) -> Callable[[Array], Array]:
    """Fit |w|^2 / 2 + C sum(max(0, 1 - y (w x + b))^2) to standardised rows x (frames, features).

    Returns the function from rows to decisions (frames,).
    """
    from scipy.optimize import minimize

    scale = Standardize(x.shape[1], "float64").fit(x)
    signed = np.column_stack([scale(x), np.ones(len(x))]) * np.where(truth, 1, -1)[:, None]

    def objective(w: Array) -> tuple[float, Array]:
        hinge = np.maximum(0, 1 - signed @ w)
        weights = np.append(w[:-1], 0)  # without the bias, which is not penalised
        return weights @ weights / 2 + C * hinge @ hinge, weights - 2 * C * hinge @ signed

    w = minimize(objective, np.zeros(signed.shape[1]), jac=True, method="L-BFGS-B").x
    return lambda rows: scale(rows) @ w[:-1] + w[-1] > 0
