"""Cutting out the stretches most worth a person's time, with draft labels to correct."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_int
from nnlite.files import PathLike

from ..files.audio import Recording
from ..files.clips import CutClips, cut_clips
from ..files.finding import Inputs
from ..files.labels import audacity_line
from ..files.outputs import check_output, write_text
from ..files.recordings import find_audio
from ..parallel import each_file
from ..pipeline.labelled import covered
from ..report import Predictions, Row
from . import baselines
from .model import Model, with_segmenter_options

if TYPE_CHECKING:
    from concurrent.futures import Executor

CLIP = 700  # frames
HOP, LEAD = 0.01, 0.0075  # seconds: of a frame, and before the first one's share of the time
MARGIN = 10  # frames of background before an event at which a clip may begin


class Proposal(NamedTuple):
    """A stretch of a recording and its draft events, in seconds."""

    worth: float
    start: float
    end: float
    events: list[tuple[float, float]]


class Drafts(Predictions):
    """A record for each clip: its path, its recording and stretch, and how many draft events."""

    columns = ("clip", "file", "start", "end", "drafts")

    def __init__(self, clips: list[Row]) -> None:
        self.clips = clips

    def records(self) -> Iterator[Row]:
        """Each clip, the most worth checking first."""
        return iter(self.clips)


def review(
    model: Model | None,
    inputs: Inputs,
    count: int,
    folder: PathLike,
    *,
    channel: int | None = None,
    failures: list[NnliteError] | None = None,
    executor: Executor | None = None,
    **segmenter: Any,
) -> Drafts:
    """Write the `count` clips of about 7 s most worth checking, each with draft Audacity labels.

    Those are where `model` is least sure, or without a model, where the double threshold finds
    most. A stretch is passed over if a clip in `folder` holds half of it, so nothing is checked
    twice and corrections are never lost. The other arguments are as for `predict`.
    """
    check_int("review", "the number of clips", count)
    check_output(folder, "folder")
    if model is not None:
        model, segmenter = with_segmenter_options(model, segmenter)
    if segmenter:
        raise NnliteError(f"`{min(segmenter)}=` does not apply to this review; leave it out")
    paths = [path for path in find_audio(inputs) if Path(folder).resolve() != path.resolve().parent]
    if not paths:
        raise NnliteError(
            f"{folder}: the recordings are in this folder; name another for the clips"
        )
    propose = partial(_propose, model, count, CutClips(folder), channel)
    results = each_file(propose, paths, failures, executor)
    best = heapq.nlargest(count, ((p, path) for path, proposals in results for p in proposals))
    records: list[Row] = []
    label = model.classes[0] if model else "event"
    for (_, start, end, events), path in best:
        (clip,) = cut_clips(Recording(path, channel), folder, [(start, end)])
        lines = [f"{audacity_line(*event, label)}\n" for event in events]
        write_text(clip.with_suffix(".txt"), "".join(lines))
        place = {"file": str(path), "start": start, "end": end}
        records.append(place | {"drafts": len(events), "clip": str(clip)})
    return Drafts(records)


def _propose(
    model: Model | None, count: int, done: CutClips, channel: int | None, path: Path
) -> list[Proposal]:
    """A recording's best stretches that are not yet cut."""
    recording = Recording(path, channel)
    if model is None:  # where most happens
        rows = baselines.measures(recording)
        events = baselines.double_threshold(rows)
        worth = covered(events, len(rows)).astype(float)
    else:  # where the model is least sure
        p = np.concatenate(list(model.score_blocks(recording)))[:, 0]
        events = model.segmenter.find(p, model.hop)
        worth = 4 * p * (1 - p)
    cuts, earlier = _cuts(events, len(worth)), done.of(recording)
    proposals = []
    for first, last in zip(cuts, [*cuts[1:], len(worth)], strict=True):
        start = first * HOP
        end = last * HOP if last < len(worth) else recording.seconds
        overlaps = [min(end, b) - max(start, a) for a, b in earlier]
        if max(overlaps, default=0) < (end - start) / 2 - 1e-3:
            inside = events[(events[:, 1] > first) & (events[:, 0] < last)]
            drafts = (inside * HOP + LEAD - start).clip(0, end - start).tolist()
            proposals.append(Proposal(float(worth[first:last].sum()) * HOP, start, end, drafts))
    return heapq.nlargest(count, proposals)


def _cuts(events: Array, frames: int) -> list[int]:
    """Where clips begin: every CLIP frames, or just before an event that this would split."""
    cuts = []
    for cut in range(0, frames - CLIP // 2, CLIP) or [0]:
        onsets = events[(events[:, 0] < cut) & (cut < events[:, 1]), 0]
        if len(onsets) and cut - onsets[0] < CLIP // 2:
            last_offset = events[events[:, 1] <= onsets[0], 1].max(initial=0)
            cut = int(max(onsets[0] - MARGIN, last_offset))
        cuts.append(cut)
    return cuts
