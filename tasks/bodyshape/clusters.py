"""Clustering the people: k-means, its ANOVA, and how stable its types are.

Throughout, z is (people, indicators), standardised, and centres are (types, indicators).
"""

from __future__ import annotations

import math

import numpy as np

from nnlite.arrays import Array

from ..metrics import confusion

SAMPLE = 3000  # people in the restarts and resamples; the final centres use everyone
RESAMPLES = 20


def distances(z: Array, centres: Array) -> Array:
    """Squared distances (people, types)."""
    return (z * z).sum(axis=1, keepdims=True) - 2 * z @ centres.T + (centres * centres).sum(axis=1)


def nearest(z: Array, centres: Array) -> Array:
    """Each person's nearest centre (people,)."""
    return distances(z, centres).argmin(axis=1)


def _start(z: Array, k: int, rng: np.random.Generator) -> Array:
    """k-means++: each further centre is a person drawn by squared distance from those so far."""
    chosen = [int(rng.integers(len(z)))]
    while len(chosen) < k:
        weights = np.maximum(distances(z, z[chosen]).min(axis=1), 1e-30)
        chosen.append(rng.choice(len(z), p=weights / weights.sum()))
    return z[chosen]


def k_means(z: Array, k: int, restarts: int = 20) -> Array:
    """The best centres of several runs, from the smallest mean indicator to the largest.

    The starts are fixed, so that the types belong to the table and not to a seed.
    """
    from scipy.cluster.vq import kmeans

    rng = np.random.default_rng(k)
    some = z[:: math.ceil(len(z) / SAMPLE)]
    runs = (kmeans(some, _start(some, k, rng), check_finite=False)[0] for _ in range(restarts))
    best = min(runs, key=lambda centres: round(distances(some, centres).min(axis=1).mean(), 10))
    centres = kmeans(z, best, thresh=1e-10)[0]
    return centres[np.argsort(centres.mean(axis=1), kind="stable")]


def means(x: Array, types: Array, count: int) -> Array:
    """The mean (types, measures) of x (people, measures) in each type."""
    return np.array([x[types == t].mean(axis=0) for t in range(count)])


def anova(z: Array, types: Array) -> tuple[Array, Array]:
    """One-way ANOVA of each indicator between the types: F and p, each (indicators,)."""
    from scipy.special import fdtrc

    n, k = len(z), types.max() + 1
    fitted = means(z, types, k)[types]
    between = ((fitted - z.mean(axis=0)) ** 2).sum(axis=0) / (k - 1)
    within = ((z - fitted) ** 2).sum(axis=0) / (n - k)
    f = between / np.maximum(within, 1e-12)
    return f, fdtrc(k - 1, n - k, f)


def stability(z: Array, centres: Array, rng: np.random.Generator) -> Array:
    """How well each type comes back (types,), in 0..1, when k-means runs on resampled people.

    It is the mean Jaccard overlap of the type's members with the most similar new type's.
    """
    k, types = len(centres), nearest(z, centres)
    overlaps = []
    for _ in range(RESAMPLES):
        again = k_means(z[rng.integers(len(z), size=min(len(z), SAMPLE))], k, restarts=3)
        both = confusion(types, nearest(z, again), k)
        either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
        overlaps.append((both / either).max(axis=1))
    return np.mean(overlaps, axis=0)
