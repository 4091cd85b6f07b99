"""Labelled recordings: a folder for each class or timed labels, and the split for validation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.files import PathLike

from .. import progress
from ..files.audio import Recording
from ..files.labels import REVIEWED, Span, find_labels, read_labels
from ..files.recordings import find_audio
from ..files.sources import Signal
from ..files.text import key
from .features import DEAD, MAGNITUDE, Features
from .states import UNKNOWN, named_state

MAX_HOURS, MAX_CLASSES = 48, 200
SHORTEST = 10  # frames; a shorter stretch is not learnt from
VALID_SHARE, GAP = 0.2, 2.0  # of each class; seconds between training and validation


class Labelled(NamedTuple):
    """A recording with its (start, end, class), in seconds. In memory, `source` is a `Signal`."""

    source: Recording | Signal
    spans: Sequence[Span]
    machine: str = ""  #: `reproduce` scores each apart


Data = PathLike | Iterable[Labelled]


class Piece(NamedTuple):
    """A stretch of one class in one recording."""

    rows: Array  # (frames, columns)
    frames: Array  # (frames,): their numbers in the recording
    label: int
    recording: int

    def cut(self, part: slice | Array) -> Piece:
        """The piece with only those frames."""
        return self._replace(rows=self.rows[part], frames=self.frames[part])


def read_data(
    data: Data,
    unlabelled: str | None = None,
    encoding: str | None = None,
    known: Sequence[str] = (),
    least: int = 1,
) -> tuple[list[Labelled], list[str]]:
    """The recordings, each with spans that do not overlap, and the class names, sorted.

    Time without a label is left out, or else takes the class `unlabelled`. `known` class names
    help to find the class folders. There must be `least` classes.
    """
    if isinstance(data, str) or not isinstance(data, Iterable):
        data = _from_files(Path(data), unlabelled, encoding, known)
    spelt: dict[str, str] = {}  # Idle and idle are one class
    found = []
    for item in data:
        if not isinstance(item, Labelled):
            raise NnliteError("machine: data must be one folder, or a list of Labelled recordings")
        spans = _disjoint(item.source, [Span(*span) for span in item.spans], unlabelled)
        if spans := [s._replace(label=spelt.setdefault(key(s.label), s.label)) for s in spans]:
            found.append(item._replace(spans=spans))
    if len(spelt) < least:
        raise NnliteError(
            f"the data have {f'only the class {min(spelt.values())!r}' if spelt else 'no labels'}; "
            "add a folder or labels for each class, or give the rest a class with --unlabelled"
        )
    if len(spelt) > MAX_CLASSES:
        raise NnliteError(
            f"the data name {len(spelt)} classes, and {MAX_CLASSES} is the most; a label or "
            "folder should name what the machine does, such as idle"
        )
    return found, sorted(spelt.values(), key=key)


def _from_files(
    root: Path, unlabelled: str | None, encoding: str | None, known: Sequence[str]
) -> Iterable[Labelled]:
    files = find_labels(find_audio(root))
    timed = next(filter(None, files.values()), None)
    places = {path: path.parent.parts[len(root.parts) :] for path in files}
    if key(own := root.resolve().name) in map(key, known) and not (timed or any(places.values())):
        places = dict.fromkeys(files, (own,))  # DATA is itself one class's folder
    depth = _class_depth(list(places.values()), {key(name) for name in known})
    for path, labels in files.items():
        recording = Recording(path)
        if labels or (timed and unlabelled):
            spans = read_labels(labels, encoding, recording.seconds) if labels else []
            yield Labelled(recording, spans, "/".join(places[path][:1]))
        elif timed:
            raise NnliteError(
                f"{path}: it has no label file, though another recording has ({timed}). Add "
                f"{path.stem}.txt, name the class of unlabelled time with --unlabelled, or move "
                f"{timed.name} away if it holds no labels"
            )
        elif places[path]:
            spans = [Span(0, np.inf, places[path][depth])]
            yield Labelled(recording, spans, "/".join(places[path][:depth]))
        else:
            raise NnliteError(
                f"{path}: it has no class; put it in a folder named for its class, such as "
                f"DATA/idle/, or put timed labels beside it in {path.stem}.txt"
            )


def _class_depth(places: list[tuple[str, ...]], known: set[str]) -> int:
    """How many folders down the classes are: where most names are known classes or states, as in
    MACHINE/idle/, or else where the paths first differ."""
    levels = [set(names) for names in zip(*places, strict=False)]
    for depth, names in enumerate(levels):
        if 2 * sum(key(name) in known or bool(named_state(name)) for name in names) > len(names):
            return depth
    return next((i for i, names in enumerate(levels) if len(names) > 1), max(len(levels) - 1, 0))


def _disjoint(source: Recording | Signal, spans: list[Span], unlabelled: str | None) -> list[Span]:
    """The reviewed time that has exactly one class, as stretches in order."""
    if points := sum(span.start == span.end for span in spans):
        progress.warn(f"{source.path}: {points} point label(s) have no length and are left out")
    spans = sorted((span for span in spans if span.end > span.start), reverse=True)
    if nameless := [span for span in spans if not key(span.label)]:
        raise NnliteError(
            f"{source.path}: the label at {nameless[-1].start:g} s has no text; name its class"
        )
    partly = any(key(span.label) == REVIEWED for span in spans)
    edges = sorted({0.0, source.seconds, *(min(t, source.seconds) for s in spans for t in s[:2])})
    result, active, disputed = list[Span](), list[Span](), 0.0
    for start, end in pairwise(edges):
        while spans and spans[-1].start <= start:
            active.append(spans.pop())
        active = [span for span in active if span.end > start]
        names = {key(span.label): span.label for span in active}
        if names.pop(REVIEWED, None) is None and partly:
            continue
        label = next(iter(names.values()), unlabelled)
        if len(names) > 1:
            disputed += end - start
        elif label and key(label) != UNKNOWN:
            joined = result and result[-1][1:] == (start, label)
            result.append(Span(result.pop().start if joined else start, end, label))
    if disputed > 1:
        progress.warn(f"{source.path}: {disputed:.1f} s have two classes at once and are left out")
    return result


def read_pieces(data: Sequence[Labelled], classes: list[str], features: Features) -> list[Piece]:
    """The rows of every labelled stretch, without digital silence. Each class must have some."""
    hours = sum(span.end - span.start for item in data for span in item.spans) / 3600
    if hours > MAX_HOURS:
        raise NnliteError(
            f"{hours:.0f} hours are labelled, and training holds at most {MAX_HOURS}; "
            "minutes of each class are enough, so choose some"
        )
    length, hop = features.preset.samples(features.rate)
    pieces = []
    for number, (source, spans, _) in enumerate(data):
        # The frames that lie wholly inside each span.
        samples = np.array([span[:2] for span in spans]) * features.rate
        first, stop = np.ceil((samples - [0, length - 1]) / hop).astype(int).T
        parts, seen = [list[Array]() for _ in spans], 0
        for rows in features.rows(source.blocks(features.rate)):
            for i in np.flatnonzero((first < seen + len(rows)) & (stop > seen)):
                parts[i].append(rows[max(first[i] - seen, 0) : stop[i] - seen])
            seen += len(rows)
        for span, start, blocks in zip(spans, first, parts, strict=True):
            rows = np.concatenate(blocks or [np.empty((0, 1))])
            piece = Piece(rows, start + np.arange(len(rows)), classes.index(span.label), number)
            if (alive := rows[:, MAGNITUDE] >= DEAD).sum() >= SHORTEST:
                pieces.append(piece.cut(alive))
    if empty := set(classes) - {classes[piece.label] for piece in pieces}:
        raise NnliteError(
            f"the class {min(empty)!r} has only digital silence or stretches of under "
            f"{SHORTEST * features.hop:.1f} s; record it with the microphone on, or remove it"
        )
    return pieces


def split(
    pieces: Sequence[Piece], classes: int, hop: float, seed: int
) -> tuple[list[Piece], list[Piece], list[str]]:
    """Training and validation pieces, and for each class how: "recording", "time" or "none"."""
    frames = np.zeros((1 + max(piece.recording for piece in pieces), classes))
    for piece in pieces:
        frames[piece.recording, piece.label] += len(piece.rows)
    shares, held, chosen = frames / frames.sum(axis=0).clip(1), np.zeros(classes), set()
    order = np.random.default_rng(seed).permutation(len(frames))
    for limit in (1.5 * VALID_SHARE, 0.6):  # a large share only for a class that has none yet
        for i in order:
            wanted = held[shares[i] > 0] < (0.75 * VALID_SHARE if limit < 0.5 else 1e-9)
            if i not in chosen and wanted.any() and (held + shares[i]).max() <= limit:
                chosen.add(i)
                held += shares[i]
    train = [piece for piece in pieces if piece.recording not in chosen and held[piece.label]]
    valid = [piece for piece in pieces if piece.recording in chosen]
    how, gap = ["recording"] * classes, round(GAP / hop)
    for label in np.flatnonzero(held == 0):
        total = int(frames[:, label].sum())
        how[label] = "time" if total >= 3 * gap else "none"
        cut = round((1 - VALID_SHARE) * total) if how[label] == "time" else total + gap
        for piece in (piece for piece in pieces if piece.label == label):
            train.append(piece.cut(slice(max(cut - gap, 0))))
            valid.append(piece.cut(slice(max(cut, 0), None)))
            cut -= len(piece.rows)
    return [p for p in train if len(p.rows)], [p for p in valid if len(p.rows)], how
