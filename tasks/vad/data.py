"""A detector's data: which labels are events, their frames, and the split for validation."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_choice
from nnlite.files import PathLike

from .. import progress
from ..files.labels import REVIEWED, Span, checked_spans
from ..files.sources import Signal
from ..files.text import class_key, key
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

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

UNLABELLED = ("refuse", "skip", "empty")
#: Labels that name the absence of an event. They count only if `label` asks for them.
BACKGROUND = ("sil", "silence", "background", "noise", "none", "non speech", "nonspeech")
POINT, AROUND_POINT = 0.05, 0.3  # seconds either side of a point label: event; unsure
VALID_SHARE, MOST_VALID = 0.12, 0.3  # of the recordings: as a rule, and at most
GAP = 25  # frames left out at a split by time


class Example(NamedTuple):
    """A recording in memory: samples (samples,), their rate in Hz, and (start, end[, label])s."""

    samples: ArrayLike
    rate: float
    events: Sequence[Sequence[float] | Span]


Data = PathLike | Iterable[PathLike] | Iterable[Example]


def read_data(
    data: Data, label: Sequence[str] = (), unlabelled: str = "refuse", **reading: Any
) -> tuple[list[Labelled], Counter[str]]:
    """The recordings with their events and reviewed spans, and how often each label occurs."""
    check_choice("vad", "unlabelled", unlabelled, UNLABELLED)
    items: list[Any] = [data]
    if isinstance(data, Iterable) and not isinstance(data, str):
        items = list(data)
    if all(isinstance(item, str | os.PathLike) for item in items):
        found = _from_files(items, unlabelled, reading)
    else:
        found = [_from_memory(f"example {i}", item) for i, item in enumerate(items)]
    if not found:
        raise NnliteError("there are no labelled recordings; put NAME.txt beside each NAME.wav")

    spans = [span for item in found for span in item.spans if not _is_reviewed(span)]
    counts = _counted_labels(Counter(span.label for span in spans), label)
    points = sum(span.start == span.end for span in spans if span.label in counts)
    if points:
        progress.warn(f"{points} point label(s) count as events of {2 * POINT:g} s")
    return [
        item._replace(spans=[s for s in item.spans if s.label in counts or _is_reviewed(s)])
        for item in found
    ], counts


def _is_reviewed(span: Span) -> bool:
    return key(span.label) == REVIEWED


def _counted_labels(counts: Counter[str], label: Sequence[str]) -> Counter[str]:
    """Those that `label` names, or else all but the names of background."""
    wanted = {class_key(name) for name in ([label] if isinstance(label, str) else label)}
    if wanted:
        chosen = [name for name in counts if class_key(name) in wanted]
    else:
        chosen = [name for name in counts if key(name) not in BACKGROUND]
    if wanted and counts and not chosen:
        raise NnliteError(
            f"no label is {' or '.join(map(repr, sorted(wanted)))}; the labels are "
            f"{', '.join(map(repr, list(counts)[:20]))}. Choose among them with `label=`"
        )
    left_out = [name for name in counts if name not in chosen]
    if left_out:
        progress.say(f"counted as background: the labels {', '.join(map(repr, left_out[:10]))}")
    return Counter({name: counts[name] for name in chosen})


def _from_memory(name: str, example: Any) -> Labelled:
    try:
        samples, rate, events = example
        spans = [Span(*event) for event in events]
    except (TypeError, ValueError):
        raise NnliteError(
            f"{name}: data must be a list of (samples, rate, [(start, end), ...]), or of paths"
        ) from None
    signal = Signal(samples, rate, name)
    entries = ((f"event {n}", *span) for n, span in enumerate(spans))
    return Labelled(signal, checked_spans(name, entries, signal.seconds))


def _from_files(paths: list[PathLike], unlabelled: str, reading: dict[str, Any]) -> list[Labelled]:
    found = recordings_with_labels(paths, **reading)
    missing = [source.path for source, spans in found if spans is None]
    if missing and unlabelled == "refuse":
        others = f" (nor do {len(missing) - 1} more)" if len(missing) > 1 else ""
        raise NnliteError(
            f"{missing[0]}: it has no label file{others}. Name its labels {missing[0].stem}.txt, "
            "or say where they are with `labels=`; the file is empty if nothing happens. Or leave "
            "such recordings out with `unlabelled='skip'`"
        )
    kept = [(source, spans) for source, spans in found if spans is not None or unlabelled != "skip"]
    return [Labelled(source, spans or []) for source, spans in kept]


def frame_spans(item: Labelled, timing: Timing) -> Array:
    """A recording's events, and the unsure time around its point labels, as a piece's spans."""
    rows = []
    for span in item.spans:
        if span.start == span.end:
            rows.append((span.start - POINT, span.end + POINT, 0))
            rows.append((span.start - AROUND_POINT, span.end + AROUND_POINT, UNSURE))
        elif not _is_reviewed(span):
            rows.append((span.start, span.end, 0))
    table = np.array(rows, float).reshape(-1, 3)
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


def pieces_of(items: Sequence[Labelled], front: FrontEnd) -> list[Piece]:
    """The frames of all that was labelled."""

    def read(number: int) -> list[Piece]:
        item, timing = items[number], front.timing
        spans, stretches = frame_spans(item, timing), reviewed_stretches(item, timing)
        return read_pieces(front, item.source, spans, stretches, number)

    return [piece for pieces in in_order(read, range(len(items))) for piece in pieces]


def split(pieces: Sequence[Piece], seed: int, share: float = VALID_SHARE) -> splits.Split:
    """Recordings with events and those without are each held out in proportion."""
    with_events = {piece.recording for piece in pieces if len(piece.events)}
    strata = [0 if piece.recording in with_events else 1 for piece in pieces]
    return splits.split(pieces, strata, share=share, most=MOST_VALID, gap=GAP, seed=seed)
