"""Cutting clips out of recordings: the events, or the stretches most worth a person's time."""

from __future__ import annotations

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.errors import check_int
from nnlite.files import PathLike

from ..files.audio import Recording
from ..files.clips import cut_clips
from ..files.labels import audacity_line
from ..files.outputs import write_text
from ..files.recordings import find_audio
from ..parallel import each_file
from . import baselines
from .model import Model
from .segmenter import covered, segment

if TYPE_CHECKING:
    from concurrent.futures import Executor

CLIP = 700  # frames
HOP, LEAD = 0.01, 0.0075  # seconds: of a frame, and before the first one's share of the time


class Proposal(NamedTuple):
    """A stretch of a recording and its draft events, in seconds."""

    worth: float
    start: float
    end: float
    events: list[tuple[float, float]]


def clip_stems(paths: Sequence[Path]) -> dict[Path, str]:
    """A name for each recording's clips; recordings of one name get numbers."""
    counts = Counter(path.stem.lower() for path in paths)
    return {p: p.stem + f"_{i}" * (counts[p.stem.lower()] > 1) for i, p in enumerate(paths, 1)}


def clip_path(folder: PathLike, stem: str, start: float, end: float) -> Path:
    """Where the clip from `start` to `end` seconds goes."""
    return Path(folder, f"{stem}_{start:09.3f}-{end:09.3f}.wav")


def _already_cut(folder: PathLike) -> defaultdict[str, set[tuple[float, float]]]:
    """The stretches, in seconds, that `folder` has clips or labels of, by recording."""
    spans = defaultdict(set)
    for file in Path(folder).glob("*"):
        if match := re.fullmatch(r"(.*)_(\d+\.\d{3})-(\d+\.\d{3})", file.stem, re.DOTALL):
            spans[match[1]].add((float(match[2]), float(match[3])))
    return spans


def _propose(model: Model | None, count: int, path: Path) -> list[Proposal]:
    recording = Recording(path)
    if model is None:  # where most happens
        rows = baselines.measures(recording)
        events = baselines.double_threshold(rows)
        worth = covered(events, len(rows)).astype(float)
    else:  # where the model is least sure
        p = np.concatenate(list(model.score_blocks(recording)))
        events, worth = segment(p, model.segmenter, model.hop), 4 * p * (1 - p)
    cuts = list(range(0, len(worth) - CLIP // 2, CLIP)) or [0]
    for i, cut in enumerate(cuts):  # move a cut that splits an event to just before it
        split = events[(events[:, 0] < cut) & (cut < events[:, 1])]
        if len(split) and cut - split[0, 0] < CLIP // 2:
            cuts[i] = max(split[0, 0] - 10, events[events[:, 1] <= split[0, 0], 1].max(initial=0))
    proposals = []
    for first, last in zip(cuts, [*cuts[1:], len(worth)], strict=True):
        start, end = first * HOP, last * HOP if last < len(worth) else recording.seconds
        inside = events[(events[:, 1] > first) & (events[:, 0] < last)]
        drafts = (inside * HOP + LEAD - start).clip(0, end - start).tolist()
        proposals.append(Proposal(float(worth[first:last].sum()) * HOP, start, end, drafts))
    return heapq.nlargest(count, proposals)


def review(
    model: Model | None,
    inputs: PathLike | Sequence[PathLike],
    count: int,
    folder: PathLike,
    *,
    failures: list[NnliteError] | None = None,
    executor: Executor | None = None,
) -> list[dict[str, Any]]:
    """Write the `count` clips of about 7 s most worth checking, each with draft Audacity labels.

    Those are where `model` is least sure, or without a model, where the double threshold finds
    most. A stretch is passed over if a clip in `folder` holds half of it, so nothing is checked
    twice and corrections are never lost.
    """
    check_int("review", "the number of clips", count)
    paths = [p for p in find_audio(inputs) if Path(folder).resolve() != p.resolve().parent]
    if not paths:
        raise NnliteError(
            f"{folder}: the recordings are in this folder; name another for the clips"
        )
    stems, done = clip_stems(paths), _already_cut(folder)
    # Cuts move with the events found, so an earlier clip may cover up to three proposals.
    propose = partial(_propose, model, count + 3 * max(map(len, done.values()), default=0))
    fresh = (
        (p, path, clip_path(folder, stems[path], p.start, p.end))
        for path, proposals in each_file(propose, paths, failures, executor)
        for p in proposals
        if all(
            min(p.end, end) - max(p.start, start) < (p.end - p.start) / 2 - 1e-3
            for start, end in done[stems[path]]
        )
    )
    records, label = [], model.label if model else "event"
    for (_, start, end, events), path, clip in heapq.nlargest(count, fresh):
        (clip,) = cut_clips(Recording(path), folder, [(start, end)])
        write_text(
            clip.with_suffix(".txt"), "".join(f"{audacity_line(*e, label)}\n" for e in events)
        )
        records.append(
            {"file": path, "start": start, "end": end, "drafts": len(events), "clip": clip}
        )
    return records
