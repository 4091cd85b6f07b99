"""What a model must beat: always the commonest class, and the class by loudness alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from nnlite.arrays import Array

from ..pipeline.audio import MAGNITUDE
from ..pipeline.window_scorer import Classifier, window_means

LEAST_SPREAD = 0.5  # dB
Fitted = Mapping[str, Sequence[float]]


def fit_baselines(magnitudes: Sequence[Array], is_sound: bool) -> Fitted:
    """From each class's window magnitudes (windows,): its share, and for sound a Gaussian of its
    level in dB."""
    fitted = {"share": [len(values) / sum(map(len, magnitudes)) for values in magnitudes]}
    if is_sound:
        levels = [20 * np.log10(values) for values in magnitudes]
        fitted["level"] = [float(values.mean()) for values in levels]
        fitted["spread"] = [max(float(values.std()), LEAST_SPREAD) for values in levels]
    return fitted


def classifiers(fitted: Fitted) -> dict[str, Classifier]:
    """The baselines by name. They stand in for the network, and take the front end's frames."""

    def by_loudness(frames: Array, lengths: Array) -> Array:
        """Bayes' rule."""
        level = 20 * np.log10(window_means(frames[..., MAGNITUDE, None], lengths))
        z = (level - fitted["level"]) / fitted["spread"]
        return np.log(np.divide(fitted["share"], fitted["spread"])) - z**2 / 2

    def by_majority(frames: Array, lengths: Array) -> Array:
        logits = np.zeros((len(frames), len(fitted["share"])))
        logits[:, np.argmax(fitted["share"])] = 100
        return logits

    if "level" in fitted:
        return {"loudness only": by_loudness, "majority": by_majority}
    return {"majority": by_majority}
