"""The anomaly score: how far a window lies from all that was seen in training."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from .parts import Part

#: This share of the features' mean variance is added to each one's, so that a feature which
#: happened to be steady in training does not decide alone.
SHRINKAGE = 0.1
LEAST_VARIANCE = 0.02  # is added too; in natural logs of power, a spread of 0.6 dB
USUAL = 0.99  # the share of a class's training windows that count as usual for it
MARGIN = 1.8  # a window is unknown this many times further from the classes than is usual


@dataclass(frozen=True)
class Novelty(Part):
    """The distance of a window's mean features u from the nearest of the classes' `centres`:

        score = min over k of  sqrt(sum over f of ((u[f] - centres[k][f]) scales[f])^2)

    That is the Mahalanobis distance for a diagonal covariance, in a unit that makes 1 the limit.
    """

    centres: tuple[tuple[float, ...], ...]
    scales: tuple[float, ...]

    def __post_init__(self) -> None:
        values = np.array([*self.centres, self.scales], float)
        if values.ndim != 2 or len(values) < 2 or not np.isfinite(values).all():
            raise NnliteError("the anomaly score's centres and scales do not fit; retrain it")

    @classmethod
    def fit(cls, classes: Sequence[Array]) -> Novelty:
        """Learn from each class's mean features (windows, features)."""
        centres = tuple(tuple(windows.mean(axis=0).tolist()) for windows in classes)
        variance = np.mean([windows.var(axis=0) for windows in classes], axis=0)
        scales = 1 / np.sqrt(variance + SHRINKAGE * variance.mean() + LEAST_VARIANCE)
        unscaled = cls(centres, tuple(scales.tolist()))
        usual = max(float(np.quantile(unscaled.score(windows), USUAL)) for windows in classes)
        # With few windows the centres lie too near them. A typical distance is sqrt(features).
        usual = max(usual, len(scales) ** 0.5)
        return cls(centres, tuple((scales / (MARGIN * usual)).tolist()))

    def score(self, means: Array) -> Array:
        """Windows' mean features (windows, features), of which the first count, to (windows,)."""
        return self.distances(means).min(axis=1)

    def distances(self, means: Array) -> Array:
        """The same windows' distances (windows, classes) from each class's centre."""
        centres, scales = self._arrays
        offsets = (means[:, : len(scales)] * scales)[:, None] - centres * scales
        return np.sqrt(np.einsum("wcf,wcf->wc", offsets, offsets))

    @cached_property
    def _arrays(self) -> tuple[Array, Array]:
        return np.array(self.centres, np.float32), np.array(self.scales, np.float32)
