"""Batches for a window scorer, from pieces that each have one class."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.random import Generator

from nnlite import Batch, pad
from nnlite.arrays import Array

from .labelled import Piece
from .parts import Pipeline

BATCH = 32  # windows
MOST_WINDOWS = 4096  # that validation looks at
#: Changes a batch of frames (windows, frames, columns) with their lengths (windows,), in place.
Augment = Callable[[Array, Array, Generator], None]


def class_of(piece: Piece) -> int:
    """The class of a piece that has one throughout."""
    return int(piece.spans[0, 2])


def whole_windows(piece: Piece, size: int) -> list[Array]:
    """A piece's frames in whole windows (size, columns), or as they are if fewer."""
    starts = range(0, max(len(piece.frames) - size, 0) + 1, size)
    return [piece.frames[start : start + size] for start in starts]


def fixed_batches(pieces: Sequence[Piece], pipeline: Pipeline, size: int) -> list[Batch]:
    """The pieces' windows as they are; at most MOST_WINDOWS, evenly spread."""
    pairs = [(frames, class_of(piece)) for piece in pieces for frames in whole_windows(piece, size)]
    pairs = pairs[:: len(pairs) // MOST_WINDOWS + 1]
    batches = []
    for start in range(0, len(pairs), 4 * BATCH):
        windows, labels = zip(*pairs[start : start + 4 * BATCH], strict=True)
        frames, lengths = pad(windows)
        batches.append(Batch(pipeline.network_input(frames), np.array(labels), lengths))
    return batches


def random_batches(
    pieces: Sequence[Piece],
    pipeline: Pipeline,
    size: int,
    count: int,
    augment: Augment,
    class_power: float,
    rng: Generator,
) -> Iterator[Batch]:
    """`count` batches of windows that start anywhere.

    A class is drawn in proportion to its frames to the power `class_power`.
    """
    labels = np.array([class_of(piece) for piece in pieces])
    sizes = np.array([len(piece.frames) for piece in pieces])
    weights = sizes / np.bincount(labels, sizes)[labels] ** (1 - class_power)
    for chosen in rng.choice(len(pieces), (count, BATCH), p=weights / weights.sum()):
        lengths = np.minimum(sizes[chosen], size)
        starts = rng.integers(sizes[chosen] - lengths + 1)
        places = zip(chosen, starts, starts + lengths, strict=True)
        frames, _ = pad([pieces[i].frames[start:end] for i, start, end in places])
        augment(frames, lengths, rng)
        yield Batch(pipeline.network_input(frames), labels[chosen], lengths)
