"""The timed labels of recordings, from a file for each or from one table for many."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, cast

from nnlite import NnliteError
from nnlite.files import PathLike

from .. import progress
from .entries import Entry, LabelOptions
from .finding import Inputs, as_paths
from .outputs import is_own_records
from .pairing import Names, label_files, paired_files, unpaired_files
from .sources import Timed
from .text import key, one_line

__all__ = [
    "REVIEWED",
    "LabelOptions",
    "Span",
    "audacity_line",
    "checked_spans",
    "labels_of",
    "read_labels",
]

#: Spans with this label limit training and scoring to themselves.
REVIEWED = "reviewed"
LATE = 0.05  # seconds by which a label may start after its recording's end
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")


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
    search = _Search([each.path for each in recordings], options or LabelOptions(), inputs)
    missing = [each.path for each in recordings if not search.found[each.path]]
    if missing and refusal is not None:
        raise search.no_labels(missing, refusal)
    for file in search.stray:
        progress.warn(f"{file}: these labels are not used, as they name no recording")
    return [_agreed_spans(each, search.found[each.path]) for each in recordings]


class _Search:
    """Gives the files that may hold labels to the recordings."""

    def __init__(self, paths: list[Path], options: LabelOptions, inputs: Inputs) -> None:
        from .label_formats import is_label_file, read_entries  # `predict` needs only Span

        self._read = cache(partial(read_entries, options=options))
        self._names = Names(paths)
        #: Each recording's entries, by label file.
        self.found: dict[Path, dict[Path, list[Entry]]] = {path: {} for path in paths}
        self._naming_others: list[Path] = []
        self.stray: list[Path] = []  #: label files that belong to no recording
        self.unread: list[Path] = []  #: files that do not look like labels
        given = Path(options.labels) if options.labels else None
        if given is None:
            files = label_files(paths, as_paths(inputs))
        else:
            files = label_files([], [given]) if given.is_dir() else [given]
        paired = paired_files(paths, files)
        if files == [given] and len(paths) == 1:
            paired = {paths[0]: files}
        for path, own_files in paired.items():
            for file in own_files:
                self._add_own(path, file)
        labelled = {path for path in paths if self.found[path]}
        if len(labelled) == len(self.found):
            return
        shared = set(self._naming_others)
        for file in unpaired_files(paths, files):
            if file != given and is_own_records(file):
                continue  # what a model found is nobody's labels
            if file == given or is_label_file(file, options):
                shared.add(file)
            else:
                self.unread.append(file)
        for file in sorted(shared):
            self._add_shared(file, labelled)

    def _by_recording(self, file: Path) -> tuple[dict[Path, list[Entry]], Counter[str]]:
        """A table's entries by the recording that they name, and the names that match none."""
        known, unknown = defaultdict(list), Counter[str]()
        meant = cache(partial(self._names.in_cell, table=file))
        for entry in self._read(file):
            if len(meant(entry.file)) > 1:
                first, second, *_ = meant(entry.file)
                raise NnliteError(
                    f"{file}, {entry.place}: {entry.file!r} could be {first} or {second}; "
                    "write its folder too"
                )
            if meant(entry.file):
                known[meant(entry.file)[0]].append(entry)
            else:
                unknown[entry.file] += 1
        if known and "" in unknown:
            place = next(entry.place for entry in self._read(file) if not entry.file)
            raise NnliteError(f"{file}, {place}: it names no recording, as other rows do; add one")
        return known, unknown

    def _add_own(self, path: Path, file: Path) -> None:
        """A file that is named after a recording may still name it, or others, in its rows."""
        named = {entry.file for entry in self._read(file)}
        meant = [self._names.in_cell(name, file) for name in named]
        if len(named) < 2 and all(not each or path in each for each in meant):
            self.found[path][file] = self._read(file)  # it may have been renamed since
            return
        self._naming_others.append(file)
        known, _ = self._by_recording(file)
        if path in known:
            self.found[path][file] = known[path]

    def _add_shared(self, file: Path, labelled: set[Path]) -> None:
        known, unknown = self._by_recording(file)
        for path in known.keys() - labelled:
            self.found[path][file] = known[path]
        if known and unknown:
            progress.warn(
                f"{file}: {progress.counted(len(unknown), 'recording')} that it names "
                f"cannot be found, such as {min(unknown)}"
            )
        elif unknown:
            self.stray.append(file)

    def no_labels(self, missing: list[Path], advice: str) -> NnliteError:
        """Labels that are there but were not paired come first, so that nobody discards them."""
        path = missing[0]
        problem = f"{path}: it has no label file"
        if len(missing) > 1:
            problem += f" (nor do {len(missing) - 1} more)"
        if self.stray:
            return NnliteError(
                f"{problem}, and the labels in {self.stray[0]} name no recording. Name that file "
                f"after its recording, as in {path.stem}{self.stray[0].suffix}, or list each "
                "row's recording in a column, and give `file_column=NAME`"
            )
        tables = [file for file in self.unread if file.suffix.lower() in TABLE_SUFFIXES]
        if tables:
            return NnliteError(
                f"{problem}. If {tables[0]} holds the labels, its header was not understood: give "
                "`start_column=NAME`, `end_column=NAME` and `file_column=NAME`. If not, add "
                f"{path.stem}.txt"
            )
        return NnliteError(f"{problem}. Add {path.stem}.txt, {advice}")


def _agreed_spans(recording: Timed, files: dict[Path, list[Entry]]) -> list[Span] | None:
    if not files:
        return None
    rate = recording.rate or 1.0
    spans = {file: _spans(file, files[file], recording.seconds, rate) for file in files}
    first, *others = spans
    for other in others:
        if spans[other] != spans[first]:
            raise NnliteError(
                f"{recording.path}: {first} and {other} give it different labels; join them in "
                "one file, or name the one that counts with `labels=FILE`"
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
            raise NnliteError(
                f"{where}: start and end must be seconds, such as 1.25; "
                f"got {str(start)[:40]!r} and {str(end)[:40]!r}"
            )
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


def find_labels(paths: Sequence[Path]) -> dict[Path, Path | None]:
    """For the callers that do not use `labels_of` yet."""
    paired = paired_files(paths, label_files(paths, []))
    return {path: next(iter(files), None) for path, files in paired.items()}
