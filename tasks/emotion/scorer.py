"""The score of an utterance without its context: logistic regression, cross-fitted."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from nnlite import cross_entropy
from nnlite.arrays import Array

from ..metrics import classification
from .features import Rows

FOLDS, ITERATIONS = 5, 50
#: The weights' prior variances to try, as in scikit-learn's C; the search starts at START.
VARIANCES, START = [1.2 * 3.0**n for n in range(-3, 5)], 3
BALANCES = (0.0, 0.15, 0.3, 0.45)
BIAS_INPUT = 0.5  # the constant that the bias multiplies: about as large as the other inputs


class Scorer(NamedTuple):
    """`weights` is (1 + columns, classes), the bias first. `held_out` has each training row's
    logits from the fit that did not see its dialogue."""

    weights: Array
    held_out: Array
    variance: float


def logits(x: Rows, weights: Array) -> Array:
    """(utterances, classes)."""
    return x.times(weights[1:]) + BIAS_INPUT * weights[0]


def regress(x: Rows, targets: Array, classes: int, variance: float) -> Array:
    """The weights that minimise the summed cross-entropy + |weights|^2 / (2 variance)."""
    from scipy.optimize import minimize

    def objective(flat: Array) -> tuple[float, Array]:
        loss = cross_entropy(logits(x, flat.reshape(-1, classes).astype(np.float32)), targets)
        dz = loss.gradient * loss.weight
        slope = np.vstack([BIAS_INPUT * dz.sum(axis=0), x.transposed_times(dz)]).ravel()
        # Not flat @ flat: that wakes NumPy's BLAS threads, which then compete with SciPy's.
        penalty = np.square(flat).sum() / (2 * variance)
        return loss.value * loss.weight + penalty, slope + flat / variance

    start, limits = np.zeros((1 + x.width) * classes), {"maxiter": ITERATIONS, "maxcor": 5}
    best = minimize(objective, start, jac=True, method="L-BFGS-B", options=limits)
    return best.x.reshape(-1, classes).astype(np.float32)


def cross_fit(x: Rows, targets: Array, classes: int, fold: Array) -> Scorer:
    """Fit without each fold in turn, and average the weights.

    A fit scores its own training rows too well, and a network that learnt from those scores would
    trust them too much. The held-out scores are as good as those of new dialogues, and no better.
    """

    @cache
    def without(variance: float, k: int) -> Array:
        return regress(x.take(fold != k), targets[fold != k], classes, variance)

    def first_fold_loss(step: int) -> float:
        z = logits(x.take(fold == 0), without(VARIANCES[step], 0))
        return cross_entropy(z, targets[fold == 0]).value

    step = START
    for way in (1, -1):
        while 0 <= step + way < len(VARIANCES) and (
            first_fold_loss(step + way) < first_fold_loss(step)
        ):
            step += way
    fits = [without(VARIANCES[step], k) for k in range(fold.max() + 1)]
    held_out = np.zeros((len(targets), classes), np.float32)
    for k, weights in enumerate(fits):
        held_out[fold == k] = logits(x.take(fold == k), weights)
    return Scorer(np.mean(fits, axis=0), held_out, VARIANCES[step])


def best_balance(z: Array, targets: Array, shares: Array) -> float:
    """The power b for which dividing the probabilities by shares^b gives the best weighted F1.

    The likeliest class is best for accuracy; F1 gains when the rare classes are named more often.
    """
    labelled, names = targets >= 0, [str(i) for i in range(len(shares))]

    def f1(power: float) -> float:
        chosen = (z[labelled] - power * np.log(shares)).argmax(axis=1)
        return classification(targets[labelled], chosen, names)["weighted_f1"]

    return max(BALANCES, key=f1)
