"""The timed labels of recordings, from a file for each or from one table for many."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, cast

from nnlite import NnliteError
from nnlite.files import PathLike

from .entries import NOT_SECONDS, Entry
from .entries import LabelOptions as LabelOptions
from .finding import Inputs
from .sources import Timed
from .text import key, one_line

#: Spans with this label limit training and scoring to themselves.
REVIEWED = "reviewed"
LATE = 0.05  # seconds by which a label may start after its recording's end


class Span(NamedTuple):
    """A labelled stretch, in seconds. A point label has start == end."""

    start: float
    end: float
    label: str = ""


def labels_of(
    recordings: Sequence[Timed],
    options: LabelOptions | None = None,
    inputs: Inputs = (),
    refusal: str | None = None,
) -> list[list[Span] | None]:
    """Each recording's spans, sorted, or None if it has no labels.

    Label files are sought beside the recordings and at any depth of the folders in `inputs`. A
    recording takes the file that is named after it, or else its rows in a table that names it.
    Given a `refusal`, a recording without labels is an error, which ends with that advice.
    """
    from .label_search import Search  # `predict` needs only Span

    search = Search([each.path for each in recordings], options or LabelOptions(), inputs)
    search.report(refusal)
    return [_agreed_spans(each, search.found[each.path]) for each in recordings]


def _agreed_spans(recording: Timed, files: dict[Path, list[Entry]]) -> list[Span] | None:
    if not files:
        return None
    rate = recording.rate or 1.0
    spans = {file: _spans(file, files[file], recording.seconds, rate) for file in files}
    first, *others = spans
    for other in others:
        if spans[other] != spans[first]:
            fullest = max(spans, key=lambda file: len(spans[file]))
            choice = str(fullest)
            if fullest.name.startswith(recording.path.stem):
                choice = fullest.name.replace(recording.path.stem, "*", 1)
            raise NnliteError(
                f"{recording.path}: {first} and {other} give it different labels; join them in "
                f"one file, or say which count, as in `labels={choice!r}`"
            )
    return spans[first]


def read_labels(
    path: PathLike, encoding: str | None = None, seconds: float = math.inf
) -> list[Span]:
    """One label file's spans, sorted, each once. One that starts past `seconds` is an error."""
    from .label_formats import read_entries

    return _spans(Path(path), read_entries(Path(path), LabelOptions(encoding=encoding)), seconds, 1)


def _spans(file: Path, entries: list[Entry], seconds: float, rate: float) -> list[Span]:
    rows = []
    for entry in entries:
        if entry.times:
            start, end = (time / rate if entry.in_samples else time for time in entry.times)
            rows.append((entry.place, start, end, entry.label))
    return checked_spans(file, rows, seconds)


def checked_spans(
    origin: PathLike, rows: Iterable[tuple[str, Any, Any, Any]], seconds: float
) -> list[Span]:
    """Rows (place, start, end, label) as spans, sorted, each once. An error names the `origin`."""
    spans = set()
    for place, start, end, label in rows:
        where = f"{origin}, {place}"
        if not (_is_seconds(start) and _is_seconds(end)):
            raise NnliteError(f"{where}: {NOT_SECONDS} {str(start)[:40]!r} and {str(end)[:40]!r}")
        span = Span(float(start), float(end), "" if label is None else str(label).strip())
        if span.end < max(span.start, 0):
            raise NnliteError(
                f"{where}: the label runs from {span.start:g} to {span.end:g} s; give the start "
                "and then the end, not a duration, or add a header such as start,duration,label"
            )
        if span.start > seconds + LATE:
            raise NnliteError(
                f"{where}: the label starts at {span.start:g} s and the recording ends at "
                f"{seconds:.2f} s; check that it belongs to this recording, and if its times are "
                "not seconds, give `time_unit='ms'` or `time_unit='samples'`"
            )
        if span.start == span.end and key(span.label) == REVIEWED:
            raise NnliteError(
                f"{where}: {REVIEWED} marks a point; stretch it over what you checked"
            )
        spans.add(span._replace(start=max(span.start, 0.0)))
    return sorted(spans)


def _is_seconds(time: Any) -> bool:
    return isinstance(time, Real) and not isinstance(time, bool) and -1e9 < cast(float, time) < 1e9


def audacity_line(start: float, end: float, label: str) -> str:
    """One row of a label file that Audacity imports."""
    return f"{start:.6f}\t{end:.6f}\t{one_line(label)}"
