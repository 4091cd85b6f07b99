"""A machine's data: a folder for each class or timed labels, as stretches of one class each."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from nnlite import NnliteError
from nnlite.files import PathLike

from .. import progress
from ..files.finding import class_depth
from ..files.labels import REVIEWED, Span
from ..files.sources import Source
from ..files.text import class_key, key
from ..parallel import in_order
from ..pipeline import splits
from ..pipeline.labelled import Labelled as Labelled
from ..pipeline.labelled import Piece, check_hours, read_pieces, recordings_with_labels
from ..pipeline.parts import FrontEnd
from ..pipeline.timeline import UNKNOWN
from ..pipeline.windows import class_of
from .states import NAMES

MAX_CLASSES = 200
SHORTEST = 0.2  # seconds; a shorter stretch is not learnt from
VALID_SHARE, MOST_VALID = 0.2, 0.6  # of each class: as a rule, and at most
GAP = 2.0  # seconds between training and validation in a split by time

Data = PathLike | Iterable[Labelled]


def read_data(
    data: Data, unlabelled: str | None = None, known: Sequence[str] = (), **reading: Any
) -> tuple[list[Labelled], list[str]]:
    """The recordings, each with spans that do not overlap, and the class names, sorted.

    Time without a label is left out, or else takes the class `unlabelled`. `known` class names
    help to find the class folders. `reading` is as for `recordings_with_labels`.
    """
    if isinstance(data, str | os.PathLike):
        data = _from_files(Path(data), unlabelled, known, reading)
    items = list(data) if isinstance(data, Iterable) else [data]
    if not all(isinstance(item, Labelled) for item in items):
        raise NnliteError("machine: data must be one folder, or a list of Labelled recordings")
    spelt: dict[str, str] = {}  # Idle and idle are one class
    found = []
    for item in items:
        spans = _disjoint(item.source, [Span(*span) for span in item.spans], unlabelled)
        spans = [s._replace(label=spelt.setdefault(class_key(s.label), s.label)) for s in spans]
        if spans:
            found.append(item._replace(spans=spans))
    if not found:
        raise NnliteError("the data have no labels; add a folder or labels for each class")
    if len(spelt) > MAX_CLASSES:
        raise NnliteError(
            f"the data name {len(spelt)} classes, and {MAX_CLASSES} is the most; a label or "
            "folder should name what the machine does, such as idle"
        )
    return found, sorted(spelt.values(), key=key)


def _from_files(
    root: Path, unlabelled: str | None, known: Sequence[str], reading: dict[str, Any]
) -> Iterator[Labelled]:
    found = recordings_with_labels(root, **reading)
    # The first recording that has timed labels, if any has.
    timed = next((source.path for source, spans in found if spans is not None), None)
    folders = [source.path.parent.parts[len(root.parts) :] for source, _ in found]
    if root.is_dir() and not (timed or any(folders)):  # DATA is itself one class's folder
        folders = [(root.resolve().name,)] * len(found)
    known_keys = {class_key(name) for name in chain(known, *NAMES.values())}
    depth = 0 if timed else class_depth(root, folders, known_keys)
    for (source, spans), place in zip(found, folders, strict=True):
        path = source.path
        if spans is not None or (timed and unlabelled):
            yield Labelled(source, spans or [], "/".join(place[:1]))
        elif timed:
            raise NnliteError(
                f"{path}: it has no label file, though {timed} has. Add {path.stem}.txt, or "
                "name the class of unlabelled time with `unlabelled=CLASS`"
            )
        elif place:
            yield Labelled(source, [Span(0, np.inf, place[depth])], "/".join(place[:depth]))
        else:
            raise NnliteError(
                f"{path}: it has no class; put it in a folder named for its class, such as "
                f"DATA/idle/, or put timed labels beside it in {path.stem}.txt"
            )


def _disjoint(source: Source, spans: list[Span], unlabelled: str | None) -> list[Span]:
    """The reviewed time that has exactly one class, as stretches in order."""
    points = [span for span in spans if span.start == span.end]
    if points:
        left_out = progress.counted(len(points), "point label")
        progress.warn(f"{source.path}: left out {left_out}, as a class needs a length")
    waiting = sorted((span for span in spans if span.end > span.start), reverse=True)
    for span in reversed(waiting):
        if not key(span.label):
            raise NnliteError(
                f"{source.path}: the label at {span.start:g} s has no text; name its class"
            )
    partly_reviewed = any(key(span.label) == REVIEWED for span in waiting)
    times = {min(time, source.seconds) for span in waiting for time in span[:2]}
    result, active, disputed = list[Span](), list[Span](), 0.0
    for start, end in pairwise(sorted({0.0, source.seconds, *times})):
        while waiting and waiting[-1].start <= start:
            active.append(waiting.pop())
        active = [span for span in active if span.end > start]
        names = {class_key(span.label): span.label for span in active}
        if partly_reviewed and REVIEWED not in names:
            continue
        names.pop(REVIEWED, None)
        label = next(iter(names.values()), unlabelled)
        if len(names) > 1:
            disputed += end - start
        elif result and (result[-1].end, result[-1].label) == (start, label):
            result[-1] = result[-1]._replace(end=end)
        elif label and key(label) != UNKNOWN:
            result.append(Span(start, end, label))
    if disputed > 1:
        progress.warn(f"{source.path}: {disputed:.1f} s have two classes at once and are left out")
    return result


def pieces_of(data: Sequence[Labelled], classes: Sequence[str], front: FrontEnd) -> list[Piece]:
    """The frames of every stretch, without digital silence and gaps. Each class must have some."""
    check_hours(sum(span.end - span.start for item in data for span in item.spans))

    def read(number: int) -> list[Piece]:
        item, kept = data[number], []
        stretches = front.timing.rows(np.array([span[:2] for span in item.spans]))
        spans = np.column_stack([stretches, [classes.index(span.label) for span in item.spans]])
        for piece in read_pieces(front, item.source, spans, stretches, number):
            has_signal = front.has_signal(piece.frames)
            count = int(has_signal.sum())
            if count * front.timing.period < SHORTEST:
                continue
            if count < len(has_signal):
                piece = piece._replace(frames=piece.frames[has_signal]).cut(0, count)
            kept.append(piece)
        return kept

    pieces = [piece for own in in_order(read, range(len(data))) for piece in own]
    empty = set(classes) - {classes[class_of(piece)] for piece in pieces}
    if empty:
        raise NnliteError(
            f"the class {min(empty)!r} has only digital silence, gaps or stretches of under "
            f"{max(SHORTEST, front.timing.period):.1f} s; record more of it"
        )
    return pieces


def split(
    pieces: Sequence[Piece], front: FrontEnd, seed: int, groups: Sequence[str] | None = None
) -> splits.Split:
    """About a fifth of each class is held out."""
    gap = round(max(GAP, front.length / front.rate) / front.timing.period)
    strata = [class_of(piece) for piece in pieces]
    return splits.split(
        pieces, strata, share=VALID_SHARE, most=MOST_VALID, gap=gap, seed=seed, groups=groups
    )
