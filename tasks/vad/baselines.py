"""A detector that needs no training: the double threshold on energy and zero crossings."""

from __future__ import annotations

import numpy as np

from nnlite import dsp
from nnlite.arrays import Array

from ..files.sources import Source
from ..metrics import runs
from ..pipeline.parts import FrontEnd


def measures(source: Source, front: FrontEnd) -> Array:
    """Energy and zero crossings (frames, 2) in the frames of a front end, without DC."""
    held, rows = np.empty(0, np.float32), []
    for block in source.blocks(front.rate):
        held = np.concatenate([held, block])
        cut = dsp.frame(held, front.length, front.hop, edges="drop")
        cut = cut - cut.mean(axis=1, keepdims=True)
        held = held[len(cut) * front.hop :]
        rows.append(np.column_stack([dsp.short_time_energy(cut), dsp.zero_crossing_rate(cut)]))
    return np.concatenate(rows)


def double_threshold(rows: Array) -> Array:
    """Events (count, 3) of class 0, in frames, from `measures`; the thresholds adapt to those.

    An event is a stretch above the low energy threshold, or with unusually many zero crossings,
    that somewhere passes the high one. The quietest fifth of the frames stands for the noise.
    """
    energy, crossings = rows.T
    sounding = energy > 0
    if not sounding.any():
        return np.empty((0, 3), np.intp)
    quiet = sounding & (energy <= np.quantile(energy[sounding], 0.2))
    noise, peak = energy[quiet].mean(), np.quantile(energy[sounding], 0.99)
    low = max(1.6 * noise, noise + 0.01 * (peak - noise))
    high = max(1.4 * low, noise + 0.1 * (peak - noise))
    hissing = crossings > crossings[quiet].mean() + 3 * crossings[quiet].std()
    stretches = runs((energy > low) | hissing)
    kept = [(a, b, 0) for a, b in stretches if b - a >= 5 and energy[a:b].max() > high]
    return np.array(kept, np.intp).reshape(-1, 3)
