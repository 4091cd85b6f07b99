"""Labelled recordings: finding them, their targets per frame, and the split for validation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_choice
from nnlite.files import PathLike

from .. import progress
from ..files.audio import Recording
from ..files.labels import REVIEWED, Span, checked_spans, find_labels, read_labels
from ..files.recordings import find_audio
from ..files.sources import Signal, Source
from ..files.text import key
from ..metrics import runs
from .model import Model
from .segmenter import covered

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

UNLABELLED = ("refuse", "skip", "empty")
#: Labels that name the absence of an event. They count only if `label` asks for them.
BACKGROUND = ("sil", "silence", "background", "noise", "none", "non speech", "nonspeech")
POINT, AROUND_POINT = 0.05, 0.3  # seconds either side of a point label: event; unknown
MAX_HOURS = 48
MANY_RECORDINGS = 8  # with events; fewer are split by time
GAP = 25  # frames left out at such a split


class Example(NamedTuple):
    """A recording in memory: samples (samples,), their rate in Hz, and (start, end[, label])s."""

    samples: ArrayLike
    rate: float
    events: Sequence[Sequence[float] | Span]


Data = PathLike | Iterable[PathLike] | Iterable[Example]


class Labelled(NamedTuple):
    """A recording, with its events and its reviewed spans (none: all of it), (count, 2) seconds."""

    source: Source
    events: Array
    reviewed: Array


class Piece(NamedTuple):
    """A stretch of a recording, frame by frame."""

    rows: Array  # (frames, columns): features, or (frames,) probabilities
    targets: Array  # (frames,): 1 in an event, 0 outside, NaN where unknown
    events: Array  # (count, 2), in frames

    def cut(self, start: int, end: int) -> Piece:
        """The frames from `start` to `end`, with the events whose middles lie there."""
        middle = self.events.mean(axis=1)
        events = self.events[(middle >= start) & (middle < end)].clip(start, end) - start
        return Piece(self.rows[start:end], self.targets[start:end], events)


def read_data(
    data: Data, label: Sequence[str] = (), unlabelled: str = "refuse", encoding: str | None = None
) -> tuple[list[Labelled], Counter[str]]:
    """The recordings with their events, and how often each label that counts occurs."""
    check_choice("vad", "unlabelled", unlabelled, UNLABELLED)
    items: list[Any] = (
        list(data) if isinstance(data, Iterable) and not isinstance(data, str) else [data]
    )
    found: list[tuple[Source, list[Span]]] = []
    if all(isinstance(item, str | Path) for item in items):
        found += _from_files(find_audio(items), unlabelled, encoding)
    else:
        found += (_from_memory(f"example {i}", item) for i, item in enumerate(items))
    if not found:
        raise NnliteError("there are no labelled recordings; put NAME.txt beside each NAME.wav")
    wanted = {key(name) for name in ([label] if isinstance(label, str) else label)}
    names = Counter(
        span.label for _, spans in found for span in spans if key(span.label) != REVIEWED
    )
    chosen = Counter({
        name: count for name, count in names.items()
        if (key(name) in wanted if wanted else key(name) not in BACKGROUND)
    })  # fmt: skip
    if left := [name for name in names if name not in chosen]:
        progress.say(f"counted as background: the labels {', '.join(map(repr, left[:10]))}")
    if points := sum(s.start == s.end and s.label in chosen for _, spans in found for s in spans):
        progress.warn(f"{points} point label(s) count as events of {2 * POINT:g} s")
    if wanted and names and not chosen:
        raise NnliteError(
            f"no label is {' or '.join(map(repr, sorted(wanted)))}; the labels are "
            f"{', '.join(map(repr, list(names)[:20]))}. Choose among them with --label"
        )
    return [
        Labelled(
            source,
            np.array([span[:2] for span in spans if span.label in chosen], float).reshape(-1, 2),
            np.array([span[:2] for span in spans if key(span.label) == REVIEWED]).reshape(-1, 2),
        )
        for source, spans in found
    ], chosen


def _from_memory(name: str, example: Any) -> tuple[Source, list[Span]]:
    try:
        samples, rate, events = example
        spans = [Span(*event) for event in events]
    except (TypeError, ValueError):
        raise NnliteError(
            f"{name}: data must be a list of (samples, rate, [(start, end), ...]), or of paths"
        ) from None
    signal = Signal(samples, rate, name)
    entries = ((f"event {n}", *span) for n, span in enumerate(spans))
    return signal, checked_spans(name, entries, signal.seconds)


def _from_files(
    paths: list[Path], unlabelled: str, encoding: str | None
) -> Iterable[tuple[Source, list[Span]]]:
    files = find_labels(paths)
    missing = [path for path in paths if files[path] is None]
    if missing and unlabelled == "refuse":
        Recording(missing[0])  # a wrong path is the likelier mistake
        others = f" (nor do {len(missing) - 1} more)" * (len(missing) > 1)
        raise NnliteError(
            f"{missing[0]}: it has no label file{others}. Add {missing[0].stem}.txt, empty if "
            "nothing happens in it, or say what such files mean: --unlabelled empty, or skip"
        )
    for path, labels in files.items():
        if labels or unlabelled == "empty":
            recording = Recording(path)
            yield recording, read_labels(labels, encoding, recording.seconds) if labels else []


def annotate(model: Model, item: Labelled, rows: Array) -> Piece:
    """The whole recording as a piece, given its rows."""
    count, point = len(rows), (item.events[:, 0] == item.events[:, 1])[:, None]
    events = model.frames(item.events + point * [-POINT, POINT]).clip(max=count)
    events[:, 1] = np.maximum(events[:, 1], events[:, 0] + 1)  # the shortest still get a frame
    unsure = model.frames(item.events[point[:, 0]] + [-AROUND_POINT, AROUND_POINT])
    targets = np.where(covered(events, count), 1, np.where(covered(unsure, count), np.nan, 0))
    if len(item.reviewed):
        targets[~covered(model.frames(item.reviewed), count)] = np.nan
    return Piece(rows, targets.astype(np.float32), events)


def reviewed_parts(model: Model, item: Labelled, rows: Array) -> list[Piece]:
    """The recording as one piece, or a piece for each stretch that was reviewed."""
    whole = annotate(model, item, rows)
    if not len(item.reviewed):
        return [whole.cut(0, len(rows))] if len(rows) else []
    inside = covered(model.frames(item.reviewed), len(rows))
    return [whole.cut(start, end) for start, end in runs(inside)]


def features(model: Model, source: Source) -> Array:
    """The front end's rows (frames, columns) for a whole source."""
    front = model.front_end()
    return np.concatenate([*map(front.push, source.blocks(model.rate)), front.flush()])


def has_both(pieces: Sequence[Piece]) -> bool:
    """Whether there are frames of events and frames of background."""
    return all(any((piece.targets == kind).any() for piece in pieces) for kind in (0, 1))


def has_onset(piece: Piece) -> bool:
    """Whether some event comes after background."""
    return bool((np.logical_or.accumulate(piece.targets == 0) & (piece.targets == 1)).any())


def split(
    recordings: list[list[Piece]], seed: int, share: float = 0.12
) -> tuple[list[Piece], list[Piece], str]:
    """Training pieces, validation pieces, and how they were divided."""
    eventful = [any(len(piece.events) for piece in pieces) for pieces in recordings]
    if sum(eventful) >= MANY_RECORDINGS:
        train: list[Piece] = []
        valid: list[Piece] = []
        rng = np.random.default_rng(seed)
        for kind in (True, False):  # those with events and those without, each in proportion
            group = rng.permutation(np.flatnonzero(np.equal(eventful, kind)))
            for place, index in enumerate(group):
                (valid if place < round(share * len(group)) else train).extend(recordings[index])
        if has_both(train) and has_both(valid):
            return train, valid, "by recording"
    pieces = [piece for pieces in recordings for piece in pieces]
    return *_by_time(pieces, max(share, 0.2)), "by time"


def _by_time(pieces: list[Piece], share: float) -> tuple[list[Piece], list[Piece]]:
    """The last `share` of each piece is held out, and of those with one event, the last pieces."""
    lone = [i for i, piece in enumerate(pieces) if len(piece.events) == 1]
    held = lone[len(lone) - max(len(lone) > 1, round(share * len(lone))) :]
    train, valid = [], []
    for i, piece in enumerate(pieces):
        frames, events = len(piece.rows), piece.events
        at = round(frames * (1 - share))
        if len(events) > 1:  # the last events, wherever in the recording they lie
            first = len(events) - max(1, round(share * len(events)))
            at = (events[first - 1, 1] + events[first, 0]) // 2
        elif len(events):
            at = 0 if i in held else frames + GAP
        train.append(piece.cut(0, max(0, at - GAP)))
        valid.append(piece.cut(min(at, frames), frames))
    return [p for p in train if len(p.rows)], [p for p in valid if len(p.rows)]
