"""Learning the paper's gate: a window of low magnitude and few crossings skips the network."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from nnlite.arrays import Array

from ..pipeline.audio import MAGNITUDE
from ..pipeline.window_scorer import GATE_MARGIN, Gate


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
    label = quietest([means[:, MAGNITUDE] for means in windows])
    magnitude, crossings = GATE_MARGIN * np.quantile(windows[label], 0.9, axis=0)
    gate = Gate(float(magnitude), float(crossings) + 1, label, confirm)
    catches = [i for i, means in enumerate(windows) if gate.is_quiet(*means.T).any()]
    return gate, [i for i in catches if i != label]
