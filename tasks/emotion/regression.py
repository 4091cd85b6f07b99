"""The score of an utterance without its context: logistic regression, cross-fitted.

Its weights are (1 + columns, classes), with the bias first.
"""

from functools import cache

import numpy as np

from nnlite import cross_entropy
from nnlite.arrays import Array

from .features import Features

ITERATIONS = 50
#: The weights' prior variances to try, as in scikit-learn's C; the search starts in the middle.
VARIANCES = [1.2 * 3.0**n for n in range(-3, 5)]
BIAS_INPUT = 0.5  # the constant that the bias multiplies: about as large as the other inputs


def logits(x: Features, weights: Array) -> Array:
    """(utterances, classes)."""
    return x.times(weights[1:]) + BIAS_INPUT * weights[0]


def fit(x: Features, targets: Array, classes: int, variance: float) -> Array:
    """The weights that minimise the summed cross-entropy + |weights|^2 / (2 variance)."""
    from scipy.optimize import minimize

    def objective(flat: Array) -> tuple[float, Array]:
        loss = cross_entropy(logits(x, flat.reshape(-1, classes).astype(np.float32)), targets)
        dz = loss.gradient * loss.weight
        slope = np.vstack([BIAS_INPUT * dz.sum(axis=0), x.transposed_times(dz)]).ravel()
        # Not flat @ flat: that wakes NumPy's BLAS threads, which then compete with SciPy's.
        penalty = np.square(flat).sum() / (2 * variance)
        return loss.value * loss.weight + penalty, slope + flat / variance

    start = np.zeros((1 + x.sparse.shape[1] + x.dense.shape[1]) * classes)
    limits = {"maxiter": ITERATIONS, "maxcor": 5}
    best = minimize(objective, start, jac=True, method="L-BFGS-B", options=limits)
    return best.x.reshape(-1, classes).astype(np.float32)


def cross_fit(x: Features, targets: Array, classes: int, fold: Array) -> tuple[Array, Array, float]:
    """Fit without each fold in turn. Gives the mean weights, each row's logits from the fit that
    did not see it, and the variance, which is chosen on the first fold.

    A fit scores its own training rows too well, and a network that learnt from those scores would
    trust them too much. The held-out scores are as good as those of new dialogues, and no better.
    """

    @cache
    def fit_without(k: int, variance: float) -> Array:
        return fit(x.take(fold != k), targets[fold != k], classes, variance)

    def first_fold_loss(choice: int) -> float:
        if not 0 <= choice < len(VARIANCES):
            return np.inf
        z = logits(x.take(fold == 0), fit_without(0, VARIANCES[choice]))
        return cross_entropy(z, targets[fold == 0]).value

    choice = VARIANCES.index(1.2)
    for direction in (1, -1):
        while first_fold_loss(choice + direction) < first_fold_loss(choice):
            choice += direction
    fits = [fit_without(k, VARIANCES[choice]) for k in range(fold.max() + 1)]
    held_out = np.zeros((len(targets), classes), np.float32)
    for k, weights in enumerate(fits):
        held_out[fold == k] = logits(x.take(fold == k), weights)
    return np.mean(fits, axis=0), held_out, VARIANCES[choice]
