"""Cutting out the stretches most worth a person's time, with draft labels to correct."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nnlite import NnliteError, Standardize, dsp
from nnlite.arrays import Array
from nnlite.errors import check_int
from nnlite.files import PathLike

from ..files.audio import Recording
from ..files.clips import CutClips, cut_clips
from ..files.finding import Inputs
from ..files.labels import Span
from ..files.outputs import check_output
from ..files.recordings import find_audio
from ..parallel import each_file
from ..pipeline.audio import Mel
from ..pipeline.labelled import covered
from ..pipeline.parts import Timing
from ..report import Predictions, Row
from . import baselines
from .classes import UNNAMED
from .drafts import write_draft
from .model import Model, with_segmenter_options

if TYPE_CHECKING:
    from concurrent.futures import Executor

CLIP_SECONDS, CLIP_FRAMES = 7, 700  # a clip has at least both
MARGIN = 10  # frames of background before an event at which a clip may begin
MOST_COMPARED = 2000  # stretches, in a round without a model


class Proposal(NamedTuple):
    """A stretch of a recording and its draft events, in seconds from the stretch's start.

    `traits` tell how unsure the model is there, or without a model what the stretch sounds like.
    """

    path: Path
    start: float
    end: float
    events: list[Span]
    traits: list[float]


class Drafts(Predictions):
    """A record for each clip, the most worth checking first: its path, its recording and stretch,
    and how many draft events it has."""

    columns = ("clip", "file", "start", "end", "drafts")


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

    Those are where `model` is least sure. Without a model they are a cross-section of the sounds,
    and the double threshold drafts them. A stretch is passed over if a clip in `folder` holds half
    of it, so nothing is checked twice and corrections are never lost. The other arguments are as
    for `predict`.
    """
    check_int("review", "the number of clips", count)
    check_output(folder, "folder")
    if model is not None:
        model, segmenter = with_segmenter_options(model, segmenter)
        if model.reader().sensors:
            raise NnliteError("a review cuts clips of sound, and this model reads sensor logs")
    if segmenter:
        raise NnliteError(f"`{min(segmenter)}=` does not apply to this review; leave it out")
    paths = [path for path in find_audio(inputs) if Path(folder).resolve() != path.resolve().parent]
    if not paths:
        raise NnliteError(
            f"{folder}: the recordings are in this folder; name another for the clips"
        )
    propose = partial(_propose, model, CutClips(folder), channel)
    proposals = [each for _, own in each_file(propose, paths, failures, executor) for each in own]
    if model is None:
        chosen = _cross_section(proposals, count)
    else:
        chosen = sorted(proposals, key=lambda proposal: proposal.traits, reverse=True)[:count]
    return Drafts(_write(chosen, folder, channel))


def _write(chosen: Sequence[Proposal], folder: PathLike, channel: int | None) -> list[Row]:
    clips = {}
    for path in dict.fromkeys(proposal.path for proposal in chosen):
        own = [proposal for proposal in chosen if proposal.path == path]
        stretches = [(proposal.start, proposal.end) for proposal in own]
        written = cut_clips(Recording(path, channel), folder, stretches)
        for proposal, clip in zip(own, written, strict=True):
            write_draft(clip, proposal.events)
            clips[path, proposal.start] = str(clip)
    return [
        {
            "file": str(path),
            "start": start,
            "end": end,
            "drafts": len(events),
            "clip": clips[path, start],
        }
        for path, start, end, events, _ in chosen
    ]


def _propose(
    model: Model | None, done: CutClips, channel: int | None, path: Path
) -> list[Proposal]:
    """A recording's stretches that are not yet cut."""
    recording = Recording(path, channel)
    if model is None:
        front = Mel(recording.rate, dsp.PRESETS["paper"])  # for its frames alone
        rows, timing, classes = baselines.measures(recording, front), front.timing, [UNNAMED]
        events = baselines.double_threshold(rows)
    else:
        rows = np.concatenate(list(model.score_blocks(recording)))
        timing, classes = model.timing, model.classes
        events = model.segmenter.find(rows, model.hop)
    cuts, earlier = _cuts(events, len(rows), timing), done.of(recording)
    proposals = []
    for first, last in zip(cuts, [*cuts[1:], len(rows)], strict=True):
        start = round(first * timing.period, 6)
        end = round(last * timing.period, 6) if last < len(rows) else recording.seconds
        overlaps = [min(end, b) - max(start, a) for a, b in earlier]
        if max(overlaps, default=0) < (end - start) / 2 - 1e-3:
            inside = events[(events[:, 1] > first) & (events[:, 0] < last)]
            drafts = [
                Span(max(timing.edge(a) - start, 0), min(timing.edge(b), end) - start, classes[c])
                for a, b, c in inside.tolist()
            ]
            own = (inside[:, :2] - first).clip(0, last - first)
            traits = _uncertainty(rows[first:last]) if model else _character(rows[first:last], own)
            proposals.append(Proposal(path, start, end, drafts, traits))
    return proposals


def _cuts(events: Array, frames: int, timing: Timing) -> list[int]:
    """Where clips begin: at even steps, or just before an event that this would split."""
    cuts, length = [], max(CLIP_FRAMES, round(CLIP_SECONDS / timing.period))
    for cut in range(0, frames - length // 2, length) or [0]:
        onsets = events[(events[:, 0] < cut) & (cut < events[:, 1]), 0]
        if len(onsets) and cut - onsets[0] < length // 2:
            last_offset = events[events[:, 1] <= onsets[0], 1].max(initial=0)
            cut = int(max(onsets[0] - MARGIN, last_offset))
        cuts.append(cut)
    return cuts


def _uncertainty(scores: Array) -> list[float]:
    """Largest where the probabilities (frames, classes) are a half."""
    return [float((scores * (1 - scores)).sum())]


def _character(measures: Array, events: Array) -> list[float]:
    """Logs of a stretch's events: their peak's height above the quiet frames, that peak's
    energy, their number, usual length and zero crossings. Nothing for a stretch without events."""
    if not len(events):
        return []
    energy, crossings = measures.T.astype(float)
    inside = covered(events, len(energy))
    peak, quiet = energy[inside].max(), np.quantile(energy, 0.2)
    height = peak / max(quiet, 1e-6 * peak)
    pitch = np.average(crossings[inside], weights=energy[inside] + 1e-20)
    length = np.median(events[:, 1] - events[:, 0])
    return np.log(np.array([height, peak, len(events), length, pitch]) + 1e-10).tolist()


def _cross_section(proposals: Sequence[Proposal], count: int) -> list[Proposal]:
    """Stretches such that every other is as like one of them as can be; quiet ones come last.

    A stretch counts for more the further its sounds stand above its background.
    """
    sounding = [proposal for proposal in proposals if proposal.traits]
    quiet = [proposal for proposal in proposals if not proposal.traits]
    sounding = sounding[:: 1 + len(sounding) // max(MOST_COMPARED, 2 * count)]
    chosen: list[int] = []
    if sounding:
        from scipy.spatial.distance import cdist

        traits = np.array([proposal.traits for proposal in sounding])
        points = Standardize(traits.shape[1]).fit(traits)(traits)
        distances = cdist(points, points)
        weights = 1 + traits[:, 0].argsort().argsort()  # the rank of its height
        nearest = np.full(len(points), np.inf)  # from each stretch to a chosen one
        for _ in range(min(count, len(points))):
            totals = np.minimum(distances, nearest) @ weights
            totals[chosen] = np.inf
            chosen.append(int(totals.argmin()))
            nearest = np.minimum(nearest, distances[chosen[-1]])
    return [*(sounding[i] for i in chosen), *quiet[:: max(1, len(quiet) // count)]][:count]
