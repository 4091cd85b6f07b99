"""Batches of crops: stretches of the clips, each at a tempo of its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from nnlite import Batch
from nnlite.arrays import Array

from ..pipeline.labelled import Piece
from ..pipeline.windows import BATCH, class_of

CROP = 64  # frames, at most
TEMPO = 0.25  # a crop is played up to e^TEMPO times faster or slower
TRIM = 0.2  # and may lose this share of its frames at either end


class Crops:
    """Draws crops from pieces that are each a whole clip.

    A class is drawn in proportion to the square root of its number of clips, and its clips equally
    often. `interest(frames)` says how likely a crop is to be taken around each frame of a clip.
    A clip that is shorter than a crop may get up to `margin` frames of zeros at either end.
    """

    def __init__(
        self, pieces: Sequence[Piece], interest: Callable[[Array], Array], margin: int, classes: int
    ) -> None:
        self._margin = margin
        padding = np.zeros_like(pieces[0].frames[:1])
        self._frames = np.concatenate([*(piece.frames for piece in pieces), padding])
        self._labels = np.array([class_of(piece) for piece in pieces])
        self._one_hot = np.eye(classes, dtype=np.float32)
        self._sizes = np.array([len(piece.frames) for piece in pieces])
        self._starts = np.cumsum(self._sizes) - self._sizes
        shares = np.bincount(self._labels)[self._labels] ** -0.5
        chances = []
        for piece, share in zip(pieces, shares, strict=True):
            own = interest(piece.frames)
            chances.append(own * (share / own.sum()))
        self._chance_so_far = np.cumsum(np.concatenate(chances))

    def draw(self, rng: Generator) -> Batch:
        """Frames (crops, frames, columns) padded with zeros, one-hot targets, and the lengths."""
        chosen = np.searchsorted(self._chance_so_far, rng.random(BATCH) * self._chance_so_far[-1])
        clips = np.searchsorted(self._starts, chosen, "right") - 1
        starts, sizes = self._starts[clips], self._sizes[clips]
        tempo = np.exp(rng.uniform(-TEMPO, TEMPO, BATCH))
        # Before it is trimmed, a crop holds its chosen frame, and lies within its clip.
        span = np.minimum(sizes, CROP * tempo)
        first = np.clip(chosen - starts - rng.random(BATCH) * span, 0, sizes - span)
        before, after = TRIM * span * rng.random((2, BATCH)) ** 2
        room = np.minimum(self._margin, (CROP * tempo - span) / 2)
        before, after = (before, after) - room * rng.uniform(-1, 1, (2, BATCH)).clip(0)
        lengths = ((span - before - after) / tempo).astype(np.intp).clip(1)
        steps = np.arange(lengths.max())
        places = (first + before + rng.random(BATCH))[:, None] + tempo[:, None] * steps
        rows = starts[:, None] + np.minimum(places.astype(np.intp), sizes[:, None] - 1)
        outside = (places < 0) | (places >= sizes[:, None] + 1) | (steps >= lengths[:, None])
        rows[outside] = -1  # the padding
        return Batch(self._frames.take(rows, axis=0), self._one_hot[self._labels[clips]], lengths)
