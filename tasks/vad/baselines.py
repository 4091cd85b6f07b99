"""The paper's two rivals: the double threshold on energy and zero crossings, and a linear SVM."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from nnlite import Standardize, dsp
from nnlite.arrays import Array

from ..files.sources import Source
from ..metrics import runs

RATE, LENGTH, HOP = 16_000, 400, 160


def measures(source: Source, frames: int | None = None) -> Array:
    """Short-time energy and zero crossings (frames, 2) of 25 ms frames every 10 ms, without DC.

    With `frames`, the last row repeats until there are that many.
    """
    held, rows = np.empty(0, np.float32), []
    for block in source.blocks(RATE):
        held = np.concatenate([held, block])
        cut = dsp.frame(held, LENGTH, HOP, edges="drop")
        cut, held = cut - cut.mean(axis=1, keepdims=True), held[len(cut) * HOP :]
        rows.append(np.column_stack([dsp.short_time_energy(cut), dsp.zero_crossing_rate(cut)]))
    whole = np.concatenate(rows)
    return whole if frames is None else whole.take(np.arange(frames), 0, mode="clip")


def double_threshold(rows: Array) -> Array:
    """Events (count, 2), in frames, from `measures`. The thresholds adapt to each recording.

    An event is a stretch above the low energy threshold, or with unusually many zero crossings,
    that somewhere passes the high one. The quietest fifth of the frames stands for the noise.
    """
    energy, crossings = rows.T
    if not (sounding := energy > 0).any():
        return np.empty((0, 2), np.intp)
    quiet = sounding & (energy <= np.quantile(energy[sounding], 0.2))
    noise, peak = energy[quiet].mean(), np.quantile(energy[sounding], 0.99)
    low = max(1.6 * noise, noise + 0.01 * (peak - noise))
    high = max(1.4 * low, noise + 0.1 * (peak - noise))
    hissing = crossings > crossings[quiet].mean() + 3 * crossings[quiet].std()
    stretches = runs((energy > low) | hissing)
    kept = [(a, b) for a, b in stretches if b - a >= 5 and energy[a:b].max() > high]
    return np.array(kept, np.intp).reshape(-1, 2)


def linear_svm(x: Array, truth: Array, C: float) -> Callable[[Array], Array]:
    """Fit |w|^2 / 2 + C sum(max(0, 1 - y (w x + b))^2) to standardised rows x (frames, features).

    Returns the function from rows to decisions (frames,).
    """
    from scipy.optimize import minimize

    scale = Standardize(x.shape[1], "float64").fit(x)
    signed = np.column_stack([scale(x), np.ones(len(x))]) * np.where(truth, 1, -1)[:, None]

    def objective(w: Array) -> tuple[float, Array]:
        short, free = np.maximum(0, 1 - signed @ w), np.append(w[:-1], 0)
        return free @ free / 2 + C * short @ short, free - 2 * C * short @ signed

    w = minimize(objective, np.zeros(signed.shape[1]), jac=True, method="L-BFGS-B").x
    return lambda rows: scale(rows) @ w[:-1] + w[-1] > 0
