"""Draft labels, and how to tell that a person has been through them.

A folder of drafts has a hidden list with a stamp of each label file as nnlite wrote it.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nnlite import NnliteError
from nnlite.files import atomic

from .. import progress
from ..files.labels import REVIEWED, Span, audacity_line
from ..files.outputs import write_text
from ..pipeline.labelled import Labelled

LIST = ".nnlite-drafts.json"


class Stamp(NamedTuple):
    """A hash of a clip's label file, and when that and the clip were saved, in nanoseconds."""

    digest: str
    labels_saved: int
    clip_saved: int

    @classmethod
    def of(cls, clip: Path) -> Stamp:
        labels = clip.with_suffix(".txt")
        digest = hashlib.sha256(labels.read_bytes()).hexdigest()
        return cls(digest, labels.stat().st_mtime_ns, clip.stat().st_mtime_ns)


def _stamps(folder: Path) -> dict[str, Stamp]:
    if not (folder / LIST).exists():
        return {}
    try:
        return {name: Stamp(*row) for name, row in json.loads((folder / LIST).read_bytes()).items()}
    except (ValueError, TypeError, AttributeError):
        raise NnliteError(
            f"{folder / LIST}: this list of drafts is damaged; check all the labels in its "
            "folder, and then delete it"
        ) from None


def write_draft(clip: Path, events: Sequence[Span]) -> None:
    """Write Audacity labels beside a clip, and note that they are a draft."""
    write_text(clip.with_suffix(".txt"), "".join(f"{audacity_line(*event)}\n" for event in events))
    stamps = _stamps(clip.parent) | {clip.name: Stamp.of(clip)}
    with atomic(clip.parent / LIST) as file:
        file.write(json.dumps(stamps).encode())


def _is_draft(clip: Path, written: Stamp | None) -> bool:
    if written is None or not clip.with_suffix(".txt").exists():
        return False
    now = Stamp.of(clip)
    # Saving a draft that was right changes only its time. A copy changes the clip's time too.
    saved_again = now.labels_saved != written.labels_saved and now.clip_saved == written.clip_saved
    return now.digest == written.digest and not saved_again


def without_drafts(items: Sequence[Labelled]) -> list[Labelled]:
    """The recordings, less the clips whose labels nobody has saved since nnlite wrote them."""
    stamps = cache(_stamps)
    paths = [item.source.path for item in items]
    drafts = [path for path in paths if _is_draft(path, stamps(path.parent).get(path.name))]
    if not drafts:
        return list(items)
    problem = (
        f"{len(drafts)} of {progress.counted(len(items), 'recording')} still have draft labels "
        f"that were never corrected, such as {drafts[0].with_suffix('.txt')}"
    )
    remedy = (
        f"Check each and export its labels again (in a clip without events, label all of it "
        f"{REVIEWED!r}), or give `drafts='use'` if they are right as they are"
    )
    if len(drafts) == len(items):
        raise NnliteError(f"{problem}. {remedy}")
    progress.warn(f"{problem}; they are left out. {remedy}")
    return [item for item in items if item.source.path not in drafts]
