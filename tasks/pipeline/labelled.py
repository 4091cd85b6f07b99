"""Labelled recordings, and their frames in pieces for training."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from ..files.finding import Inputs
from ..files.labels import LabelOptions, Span, labels_of
from ..files.signals import Reader
from ..files.sources import Source
from .model import SignalModel
from .parts import FrontEnd

MAX_HOURS = 48  # that training takes
#: A long recording is cut into pieces of about this many frames, so that no work on a piece needs
#: more memory than on a short file.
LONGEST_PIECE = 6000
UNSURE = -1  # the class of a span whose frames teach nothing, and are not scored
TO_THE_END = 2**62  # a frame beyond any recording's last


class Labelled(NamedTuple):
    """A recording with its (start, end, class), in seconds. In memory, `source` is a `Signal`."""

    source: Source
    spans: Sequence[Span]
    group: str = ""  #: the animal, machine or person, if that is known


class Piece(NamedTuple):
    """A stretch of a recording, frame by frame."""

    frames: Array  #: (frames, columns): the front end's, or a model's probabilities
    spans: Array  #: (count, 3): each one's first frame, the frame after its last, and its class
    recording: int = 0  #: its number in the data

    @property
    def events(self) -> Array:
        """The spans that have a class."""
        return self.spans[self.spans[:, 2] != UNSURE]

    @property
    def labelled(self) -> Array:
        """Whether each frame (frames,) has a class."""
        return covered(self.events, len(self.frames))

    def targets(self, classes: int) -> Array:
        """(frames, classes): 1 in a span of that class, 0 outside, and NaN where unsure."""
        targets = np.zeros((len(self.frames), classes), np.float32)
        targets[covered(self.spans, len(targets)) & ~self.labelled] = np.nan
        for first, end, label in self.events.tolist():
            targets[first:end, label] = 1
        return targets

    def cut(self, first: int, end: int) -> Piece:
        """The frames from `first` to `end`, with what lies there of each span."""
        frames = self.frames[first:end]
        return Piece(frames, _within(self.spans, first, first + len(frames)), self.recording)


def covered(spans: Array, frames: int) -> Array:
    """Whether each frame (frames,) lies in one of the spans, whose rows begin (first, end)."""
    inside = np.zeros(frames, bool)
    for first, end in spans[:, :2].tolist():
        inside[first:end] = True
    return inside


def _within(spans: Array, first: int, end: int) -> Array:
    """The spans cut down to the frames from `first` to `end`, and counted from `first`."""
    spans = spans[np.maximum(spans[:, 0], first) < np.minimum(spans[:, 1], end)]
    return np.column_stack([spans[:, :2].clip(first, end) - first, spans[:, 2]])


def recordings_with_labels(
    data: Inputs,
    channel: int | None = None,
    *,
    rate: float | None = None,
    model: SignalModel | None = None,
    refusal: str | None = None,
    **reading: Any,
) -> list[tuple[Source, list[Span] | None]]:
    """The recordings or logs in files or folders, each with its labels, or None if it has none.

    `channel` and `rate` are as for `Reader`, and `reading` as for `LabelOptions`. Given a `model`,
    the files are those of the kind that it takes. `refusal` is as for `labels_of`.
    """
    options = LabelOptions(**reading)
    if model:
        reader = model.reader(channel, rate, options.encoding)
    else:
        reader = Reader.for_data(data, channel, rate, options.encoding)
    sources = [reader.open(path) for path in reader.find(data, labelled=True)]
    return list(zip(sources, labels_of(sources, options, data, refusal), strict=True))


def check_hours(seconds: float, most: float = MAX_HOURS) -> None:
    """Refuse more signal than can be held in memory."""
    if seconds > most * 3600:
        raise NnliteError(
            f"the data hold {seconds / 3600:.3g} hours, and {most:.3g} is the most; "
            "give a part of them"
        )


def read_pieces(
    front: FrontEnd, source: Source, spans: Array, stretches: Array, recording: int
) -> list[Piece]:
    """The `stretches` (count, 2) of a source's frames as pieces, with their `spans` (count, 3).

    The stretches are in order and do not overlap. Frames outside them are not kept.
    """
    expected = int(front.timing.rows(np.array(source.seconds)))
    waiting = [part for a, b in stretches.tolist() for part in _parts(a, b, expected, spans)]
    waiting.reverse()
    pieces, blocks, seen = [], [], 0
    for frames, last in front.blocks(source):
        while waiting and (last or waiting[-1][0] < seen + len(frames)):
            first, end = waiting[-1]
            blocks.append(frames[max(first - seen, 0) : max(end - seen, 0)])
            if end > seen + len(frames) and not last:
                break
            kept = np.concatenate(blocks)
            if len(kept):
                pieces.append(Piece(kept, _within(spans, first, first + len(kept)), recording))
            blocks = []
            waiting.pop()
        seen += len(frames)
    return pieces


def _parts(first: int, end: int, frames: int, spans: Array) -> list[tuple[int, int]]:
    """A stretch in parts of about LONGEST_PIECE, each cut where it is furthest from any span."""
    edges = [first]
    while min(end, frames) - edges[-1] > 1.5 * LONGEST_PIECE:
        earliest, width = edges[-1] + LONGEST_PIECE // 2, LONGEST_PIECE // 2
        taken = np.flatnonzero(covered(_within(spans, earliest, earliest + width), width))
        taken = np.concatenate([[0], taken, [width]])
        widest = int(np.argmax(np.diff(taken)))
        edges.append(earliest + int(taken[widest] + taken[widest + 1]) // 2)
    return list(pairwise([*edges, end]))
