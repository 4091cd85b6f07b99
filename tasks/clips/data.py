"""Labelled clips: a folder for each class. A clip that cannot be used is named."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.files import PathLike

from .. import progress
from ..classes import class_numbers
from ..files.finding import class_depth
from ..files.signals import Reader
from ..files.sources import Source
from ..files.text import class_key
from ..parallel import Item, Result, each_file
from ..pipeline.clip import trimmed
from ..pipeline.labelled import Piece, check_hours
from ..pipeline.parts import FrontEnd
from ..pipeline.windows import class_of
from .model import check_whole_band, no_signal


class Clip(NamedTuple):
    """A clip with its class. In memory, `source` is a `Signal` or a `SensorSignal`."""

    source: Source
    label: str


Data = PathLike | Iterable[Clip]


def read_clips(
    data: Data,
    reader_for: Callable[[Path], Reader],
    failures: list[NnliteError],
    known: Sequence[str] = (),
) -> list[Clip]:
    """The clips in a folder. `failures` takes the error of each file that cannot be opened.

    The names of `known` classes help to find the classes' folders.
    """
    if not isinstance(data, str | os.PathLike):
        items = list(data) if isinstance(data, Iterable) else []
        if not items or not all(isinstance(item, Clip) for item in items):
            raise NnliteError("clips: data must be one folder, or a list of Clip(source, label)")
        return [Clip(source, str(label)) for source, label in items]
    root = Path(data)
    if not root.is_dir():
        raise NnliteError(f"{root}: this is no folder; give one that holds a folder for each class")
    reader = reader_for(root)
    paths = reader.find(root, labelled=True)
    labels = dict(zip(paths, _folder_labels(root, paths, known), strict=True))
    return [Clip(source, labels[path]) for path, source in readable(reader.open, paths, failures)]


def clip_pieces(
    clips: Sequence[Clip], classes: Sequence[str], front: FrontEnd, failures: list[NnliteError]
) -> list[Piece]:
    """The frames of each clip that has any. Each class must have such a clip."""
    check_hours(sum(clip.source.seconds for clip in clips))

    def read(number: int) -> Array:
        source = clips[number].source
        check_whole_band(source, front.rate)
        frames = trimmed(front, np.concatenate([block for block, _ in front.blocks(source)]))
        if not len(frames):
            raise NnliteError(f"{source.path}: {no_signal(source, front)}")
        return frames

    labels = class_numbers([clip.label for clip in clips], classes)
    pieces = [
        Piece(frames, np.array([[0, len(frames), labels[number]]]), number)
        for number, frames in readable(read, range(len(clips)), failures)
    ]
    empty = set(classes) - {classes[class_of(piece)] for piece in pieces}
    if empty:
        raise NnliteError(f"the class {min(empty)!r} has no clip that can be used; add some")
    return pieces


def readable(
    read: Callable[[Item], Result], items: Sequence[Item], failures: list[NnliteError]
) -> list[tuple[Item, Result]]:
    """Each item with what `read` makes of it. Those that fail are named, unless all do."""
    errors: list[NnliteError] = []
    results = list(each_file(read, items, errors))
    if not results:
        raise errors[0]
    for error in errors:
        progress.warn(f"left out {error}")
    failures += errors
    return results


def _folder_labels(root: Path, paths: Sequence[Path], known: Sequence[str]) -> list[str]:
    """Each file's class: the name of a folder that it lies in."""
    keys = {class_key(name) for name in known}
    places = [path.parent.relative_to(root).parts for path in paths]
    if class_key(root.resolve().name) in keys and not any(places):  # one class's own folder
        return [root.resolve().name] * len(paths)
    depth = class_depth(root, [place for place in places if place], keys)
    for path, place in zip(paths, places, strict=True):
        if len(place) <= depth:
            raise NnliteError(
                f"{path}: it has no class; put it in a folder named for its class, such as "
                f"{path.parent / 'dog'}"
            )
    return [place[depth] for place in places]
