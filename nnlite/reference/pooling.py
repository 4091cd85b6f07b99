"""The pooling layers. Kernel: kernels/pooling.pxi.

They have no weights `w`. Each function returns y, and `backward(dy) -> (dx, [])`.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from .feedforward import Backward


def mean_and_max(x: Array, w: Sequence[Array] = ()) -> tuple[Array, Backward]:
    """y = the mean of each column of x (N, C), then its maximum: (2 C).

    The rows are a frame's bands for FrequencyPool, and a sequence's steps for TimePool.
    """
    N, C = x.shape

    def backward(dy: Array) -> tuple[Array, list[Array]]:
        dmean, dmax = dy[:C], dy[C:]
        dx = np.tile(dmean / N, (N, 1))
        dx[x.argmax(axis=0), np.arange(C)] += dmax
        return dx, []

    return np.concatenate([x.mean(axis=0), x.max(axis=0)]), backward


def pool_in_parts(x: Array, w: Sequence[Array], span: int) -> tuple[Array, Backward]:
    """y = the sum of (steps / N) mean_and_max(part), over the parts of `span` rows of x (N, C)."""
    parts = np.split(x, range(span, len(x), span))
    results = [(len(part) / len(x), *mean_and_max(part)) for part in parts]

    def backward(dy: Array) -> tuple[Array, list[Array]]:
        return np.vstack([part_backward(share * dy)[0] for share, _, part_backward in results]), []

    return np.sum([share * y for share, y, _ in results], axis=0), backward


def max_pool(
    x: Array, w: Sequence[Array], size: int, stride: int, padding: tuple[int, int]
) -> tuple[Array, Backward]:
    """y[t] = the maximum over k below `size` of padded[t stride + k], for x (T, C)."""
    T, C = x.shape
    padded, before = np.pad(x, (padding, (0, 0))), padding[0]
    starts = range(0, len(padded) - size + 1, stride)
    y = np.zeros((len(starts), C))
    for t, start in enumerate(starts):
        y[t] = padded[start : start + size].max(axis=0)

    def backward(dy: Array) -> tuple[Array, list[Array]]:
        dpadded = np.zeros_like(padded)
        for t, start in enumerate(starts):
            dpadded[start + padded[start : start + size].argmax(axis=0), np.arange(C)] += dy[t]
        return dpadded[before : before + T], []

    return y, backward
