"""Windows for training, drawn at random and varied as another day or microphone would."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from nnlite import Batch, pad
from nnlite.arrays import Array

from .data import Piece
from .features import MAGNITUDE, SPECTRUM, Features

if TYPE_CHECKING:
    from numpy.random import Generator

BATCH = 32
DECIBEL = math.log(10) / 10  # in natural logs of power
GAIN, RIPPLE = 8.0, 1.5  # standard deviations in dB: of the gain, and of each of the ripples
RIPPLES = 6  # cosines along the bands, which sum to a smooth random equaliser
SPLICED = 0.2  # the share of windows in which the class changes
MUFFLED = 0.15  # the share of windows that lose their upper bands, as to a lower sample rate


def windows_of(piece: Piece, size: int) -> list[Array]:
    """A piece's rows in whole windows (size, columns), or as they are if fewer."""
    starts = range(0, max(len(piece.rows) - size, 0) + 1, size)
    return [piece.rows[start : start + size] for start in starts]


def in_turn(pieces: Sequence[Piece], features: Features, most: int = 4096) -> list[Batch]:
    """The pieces' windows as they are, in batches; at most `most`, evenly spread."""
    pairs = [(rows, piece.label) for piece in pieces for rows in windows_of(piece, features.window)]
    pairs = pairs[:: len(pairs) // most + 1]
    batches = []
    for start in range(0, len(pairs), 4 * BATCH):
        windows, labels = zip(*pairs[start : start + 4 * BATCH], strict=True)
        rows, lengths = pad(windows)
        batches.append(Batch(features.inputs(rows), np.array(labels), lengths))
    return batches


def at_random(
    pieces: Sequence[Piece], features: Features, steps: int, vary: bool, rng: Generator
) -> Iterator[Batch]:
    """`steps` batches of windows that start anywhere, with every class equally likely."""
    labels = np.array([piece.label for piece in pieces])
    sizes = np.array([len(piece.rows) for piece in pieces])
    weights = sizes / np.bincount(labels, sizes)[labels]
    for chosen in rng.choice(len(pieces), (steps, BATCH), p=weights / weights.sum()):
        lengths = np.minimum(sizes[chosen], features.window)
        starts = rng.integers(sizes[chosen] - lengths + 1)
        rows, _ = pad(
            [pieces[i].rows[at : at + n] for i, at, n in zip(chosen, starts, lengths, strict=True)]
        )
        if vary:
            _splice(rows, lengths, rng)
            _vary(rows, features, rng)
        yield Batch(features.inputs(rows), labels[chosen], lengths)


def _splice(rows: Array, lengths: Array, rng: Generator) -> None:
    """Let another window take under half of some windows, in place. A window in which the state
    changes then goes to the longer part, not always to the busier sound."""
    for i in np.flatnonzero(rng.random(len(rows) - 1) < SPLICED):
        shared = min(lengths[i : i + 2])
        count = rng.integers(shared // 2 + 1)
        at = rng.integers(2) * (lengths[i] - count)
        rows[i, at : at + count] = rows[i + 1, :count]


def _vary(rows: Array, features: Features, rng: Generator) -> None:
    """Give each window of rows (batch, frames, columns) its own gain and equaliser, in place."""
    gain = rng.normal(0, GAIN * DECIBEL, (len(rows), 1))
    rows[..., MAGNITUDE] *= np.exp(gain / 2)
    if "mel" not in features.names:
        return
    bands = rows[..., SPECTRUM:]
    place = np.linspace(0, 1, bands.shape[-1])
    ripples = np.cos(np.pi * np.arange(1, RIPPLES + 1)[:, None] * place)
    curve = gain + rng.normal(0, RIPPLE * DECIBEL, (len(rows), RIPPLES)) @ ripples
    for i in np.flatnonzero(rng.random(len(rows)) < MUFFLED):
        curve[i] -= np.clip((place - rng.uniform(0.7, 1)) * 300, 0, 20)
    bands += curve[:, None].astype(np.float32)
    np.maximum(bands, math.log(features.preset.log_floor), out=bands)
