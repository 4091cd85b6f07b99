"""A detector's data: which labels are events, their frames, and the split for validation."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_choice
from nnlite.files import PathLike

from .. import progress
from ..files.labels import REVIEWED, Span, checked_spans
from ..files.sources import Signal, Source
from ..files.text import key
from ..metrics import runs
from ..parallel import in_order
from ..pipeline import splits
from ..pipeline.labelled import (
    TO_THE_END,
    UNSURE,
    Labelled,
    Piece,
    covered,
    read_pieces,
    recordings_with_labels,
)
from ..pipeline.parts import FrontEnd, Timing
from .classes import label_key, listed
from .drafts import without_drafts

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

UNLABELLED = ("refuse", "skip", "empty")
#: Labels that name the absence of an event. They count only if `label` asks for them.
BACKGROUND = ("sil", "silence", "background", "noise", "none", "non speech", "nonspeech")
POINT_FRAMES = 10  # the length of a point label's event
AROUND_POINT = 30  # frames on either side of a point label that are not taken for background
VALID_SHARE, MOST_VALID = 0.12, 0.3  # of the recordings: as a rule, and at most
MOST_VALID_GROUPS = 0.7  # so that one of two unequal groups can be held out
GAP = 25  # frames left out at a split by time


class Example(NamedTuple):
    """A recording in memory: samples (samples,), their rate in Hz, and (start, end[, label])s."""

    samples: ArrayLike
    rate: float
    events: Sequence[Sequence[float] | Span]


Data = PathLike | Iterable[PathLike] | Iterable[Example]


def read_data(
    data: Data,
    label: Sequence[str] = (),
    unlabelled: str = "refuse",
    drafts: str = "skip",
    **reading: Any,
) -> list[Labelled]:
    """The recordings with their events and reviewed spans.

    `reading` is as for `recordings_with_labels`.
    """
    check_choice("vad", "unlabelled", unlabelled, UNLABELLED)
    check_choice("vad", "drafts", drafts, ("skip", "use"))
    items: list[Any] = [data]
    if isinstance(data, Iterable) and not isinstance(data, str):
        items = list(data)
    if all(isinstance(item, str | os.PathLike) for item in items):
        found = _from_files(items, unlabelled, reading)
        if drafts == "skip":
            found = without_drafts(found)
    else:
        model = reading.get("model")
        signal = model.pipeline.front.signal if model else Signal
        found = [_from_memory(f"example {i}", item, signal) for i, item in enumerate(items)]
    if not found:
        raise NnliteError("there are no labelled recordings; put NAME.txt beside each NAME.wav")

    counted = _counted_labels(label_counts(found), label)
    found = [_with_only(item, counted) for item in found]
    points = sum(span.start == span.end for item in found for span in events_of(item))
    if points:
        progress.warn(f"{points} point label(s) count as events of {POINT_FRAMES} frames")
    return found


def _is_reviewed(span: Span) -> bool:
    return key(span.label) == REVIEWED


def events_of(item: Labelled) -> list[Span]:
    """A recording's spans, but for those that mark what was reviewed."""
    return [span for span in item.spans if not _is_reviewed(span)]


def label_counts(items: Sequence[Labelled]) -> Counter[str]:
    """How many events have each label."""
    return Counter(span.label for item in items for span in events_of(item))


def relabelled(items: Sequence[Labelled], names: Mapping[str, str]) -> list[Labelled]:
    """The recordings with each event's label replaced by its entry in `names`."""

    def renamed(span: Span) -> Span:
        return span if _is_reviewed(span) else span._replace(label=names[span.label])

    return [item._replace(spans=sorted(set(map(renamed, item.spans)))) for item in items]


def _counted_labels(counts: Counter[str], label: Sequence[str]) -> list[str]:
    """Those that `label` names, or else all but the names of background."""
    wanted = {label_key(name) for name in ([label] if isinstance(label, str) else label)}
    if wanted:
        chosen = [name for name in counts if label_key(name) in wanted]
    else:
        chosen = [name for name in counts if key(name) not in BACKGROUND]
    if wanted and counts and not chosen:
        raise NnliteError(
            f"no label is {' or '.join(map(repr, sorted(wanted)))}; the labels are "
            f"{listed(counts)}. Choose among them with `label=`"
        )
    left_out = Counter({name: count for name, count in counts.items() if name not in chosen})
    if left_out and wanted:
        progress.say(f"counted as background: {listed(left_out)}")
    elif left_out:
        progress.warn(f"counted as background: {listed(left_out)}; `label=` makes classes of them")
    return chosen


def _with_only(item: Labelled, labels: Sequence[str]) -> Labelled:
    """A recording with the events that have these labels, and lie in what was reviewed."""
    reviewed = [span for span in item.spans if _is_reviewed(span)]
    events = [span for span in events_of(item) if span.label in labels]
    if reviewed:
        starts, ends = np.array([span[:2] for span in reviewed]).T
        inside = [span for span in events if ((span.start < ends) & (span.end > starts)).any()]
        if len(inside) < len(events):
            outside = progress.counted(len(events) - len(inside), "event")
            progress.warn(f"{item.source.path}: left out {outside} outside the {REVIEWED!r} spans")
        events = inside
    return item._replace(spans=sorted(events + reviewed))


def _from_memory(name: str, example: Any, signal: Callable[..., Source]) -> Labelled:
    try:
        samples, rate, events = example
        spans = [Span(*event) for event in events]
    except (TypeError, ValueError):
        raise NnliteError(
            f"{name}: data must be a list of (samples, rate, [(start, end), ...]), or of paths"
        ) from None
    try:
        source = signal(samples, rate)
    except NnliteError as error:
        raise NnliteError(f"{name}: {error}") from None
    source.path = Path(name)  # type: ignore[misc]
    entries = ((f"event {n}", *span) for n, span in enumerate(spans))
    return Labelled(source, checked_spans(name, entries, source.seconds))


def _from_files(paths: list[PathLike], unlabelled: str, reading: dict[str, Any]) -> list[Labelled]:
    refusal = None
    if unlabelled == "refuse":
        refusal = "which is empty if nothing happens, or leave it out with `unlabelled='skip'`"
    found = recordings_with_labels(paths, refusal=refusal, **reading)
    kept = [(source, spans) for source, spans in found if spans is not None or unlabelled != "skip"]
    return [Labelled(source, spans or []) for source, spans in kept]


def event_times(item: Labelled, hop: float, classes: Sequence[str]) -> Array:
    """A recording's events (count, 3): the start and end in seconds, and the class's number."""
    numbers = {name: number for number, name in enumerate(classes)}
    rows = [(span.start, span.end, numbers[span.label]) for span in events_of(item)]
    events = np.array(rows, float).reshape(-1, 3)
    events[events[:, 0] == events[:, 1], :2] += np.array([-0.5, 0.5]) * POINT_FRAMES * hop
    return events


def frame_spans(item: Labelled, timing: Timing, classes: Sequence[str]) -> Array:
    """A recording's events, and the unsure time around its point labels, as a piece's spans."""
    reach = AROUND_POINT * timing.period
    points = [span.start for span in events_of(item) if span.start == span.end]
    unsure = [(point - reach, point + reach, UNSURE) for point in points]
    table = np.vstack([event_times(item, timing.period, classes), *unsure])
    first, end = timing.rows(table[:, :2]).T
    end = np.maximum(end, first + 1)  # the shortest still get a frame
    return np.column_stack([first, end, table[:, 2].astype(np.intp)])


def reviewed_stretches(item: Labelled, timing: Timing) -> Array:
    """The stretches (count, 2) of frames that were labelled: those marked so, or else all."""
    marked = [span[:2] for span in item.spans if _is_reviewed(span)]
    if not marked:
        return np.array([[0, TO_THE_END]])
    stretches = timing.rows(np.minimum(marked, item.source.seconds))
    return runs(covered(stretches, stretches.max()))


def labelled_seconds(item: Labelled) -> float:
    """How much of a recording was labelled."""
    reviewed = sum(span.end - span.start for span in item.spans if _is_reviewed(span))
    return min(reviewed or math.inf, item.source.seconds)


def pieces_of(items: Sequence[Labelled], front: FrontEnd, classes: Sequence[str]) -> list[Piece]:
    """The frames of all that was labelled."""

    def read(number: int) -> list[Piece]:
        item, timing = items[number], front.timing
        spans, stretches = frame_spans(item, timing, classes), reviewed_stretches(item, timing)
        whole = read_pieces(front, item.source, spans, stretches, number)
        pieces = [part for piece in whole for part in _between_gaps(piece)]
        warn_of_lost_events(item, sum(len(piece.events) for piece in pieces))
        return pieces

    return [piece for pieces in in_order(read, range(len(items))) for piece in pieces]


def _between_gaps(piece: Piece) -> list[Piece]:
    """A sensor log's frames are NaN where it has a gap."""
    return [piece.cut(first, end) for first, end in runs(~np.isnan(piece.frames[:, 0])).tolist()]


def warn_of_lost_events(item: Labelled, kept: int) -> None:
    """Say so if a recording has more events than were `kept`."""
    lost = len(events_of(item)) - kept
    if lost > 0:
        progress.warn(
            f"{item.source.path}: left out {progress.counted(lost, 'event')} in a gap, or past "
            "the last whole frame"
        )


def split(
    pieces: Sequence[Piece],
    seed: int,
    share: float = VALID_SHARE,
    groups: Sequence[str] | None = None,
) -> splits.Split:
    """Recordings, or their `groups`, with events and without are each held out in proportion."""
    with_events = {piece.recording for piece in pieces if len(piece.events)}
    strata = [0 if piece.recording in with_events else 1 for piece in pieces]
    most = MOST_VALID if groups is None else MOST_VALID_GROUPS
    return splits.split(pieces, strata, share=share, most=most, gap=GAP, seed=seed, groups=groups)
