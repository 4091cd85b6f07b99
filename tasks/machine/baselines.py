"""What a model must beat: always the commonest class, and the class by loudness alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nnlite.arrays import Array

from .smoothing import Window

LEAST_SPREAD = 0.5  # dB


def fit_baselines(magnitudes: Sequence[Array]) -> dict[str, Any]:
    """From each class's window magnitudes (windows,): its share, and a Gaussian of its dB."""
    levels = [20 * np.log10(values) for values in magnitudes]
    return {
        "share": [len(values) / sum(map(len, levels)) for values in levels],
        "level": [float(values.mean()) for values in levels],
        "spread": [max(float(values.std()), LEAST_SPREAD) for values in levels],
    }


def by_majority(fitted: Mapping[str, Any], window: Window) -> Window:
    """The window, decided for the class with the most training time."""
    p = np.arange(len(fitted["share"])) == np.argmax(fitted["share"])
    return window._replace(p=p.astype(float).tolist()) if window.p else window


def by_loudness(fitted: Mapping[str, Any], window: Window) -> Window:
    """The window, with the probabilities that Bayes' rule gives from its level."""
    if not window.p:
        return window
    z = (20 * np.log10(window.magnitude) - np.array(fitted["level"])) / fitted["spread"]
    logs = np.log(np.divide(fitted["share"], fitted["spread"])) - z**2 / 2
    p = np.exp(logs - logs.max())
    return window._replace(p=(p / p.sum()).tolist())
