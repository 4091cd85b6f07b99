"""The paper's gate: a window of low magnitude and few threshold crossings skips the network."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnlite.arrays import Array

MARGIN = 1.4  # 3 dB


class Gate(NamedTuple):
    """Limits on a window's mean magnitude and mean threshold ZCR, and the class below them."""

    magnitude: float
    crossings: float
    label: int
    #: Skip only after the network has named `label`, and while the sound grows no more than
    #: MARGIN louder than it was then. So a quieter microphone does not stop the machine.
    confirm: bool

    def quiet(self, magnitude: Array, crossings: Array) -> Array:
        """Which windows lie under both limits; (windows,) each."""
        return (magnitude <= self.magnitude) & (crossings <= self.crossings)


def quietest(magnitudes: Sequence[Array]) -> int:
    """The class of the lowest median magnitude, given each class's magnitudes (count,)."""
    return int(np.argmin([np.median(values) for values in magnitudes]))


def crossing_threshold(magnitudes: Sequence[Array]) -> float:
    """T for the threshold ZCR. Gaussian noise like the quietest class stays inside ±T for 98% of
    the time. `magnitudes` are each class's, (frames,)."""
    return 3 * float(np.median(magnitudes[quietest(magnitudes)]))


def learn_gate(windows: Sequence[Array], confirm: bool) -> tuple[Gate, list[int]]:
    """The gate for the quietest class, and the other classes of which it would catch any window.

    `windows` holds each class's (windows, 2): mean magnitude and mean threshold ZCR.
    """
    label = quietest([means[:, 0] for means in windows])
    magnitude, crossings = MARGIN * np.quantile(windows[label], 0.9, axis=0)
    gate = Gate(float(magnitude), float(crossings) + 1, label, confirm)
    return gate, [i for i, means in enumerate(windows) if i != label and gate.quiet(*means.T).any()]
