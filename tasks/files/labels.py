"""Timed labels beside a recording: Audacity exports, Raven tables and JSON."""

from __future__ import annotations

import csv
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from nnlite import NnliteError
from nnlite.files import PathLike

from .finding import Inputs
from .numerals import number
from .sources import Source
from .tables import parse_table
from .text import key, one_line, read_text

#: Spans with this label limit training and scoring to themselves.
REVIEWED = "reviewed"
STARTS = ("start", "begin time (s)", "begin", "onset", "start time", "start (s)")
ENDS = ("end", "end time (s)", "stop", "offset", "end time", "end (s)")
TEXTS = ("label", "annotation", "text", "species", "class", "type", "name")
RAVEN_OWN = re.compile(r"selection|view|channel|.*\((s|hz|db.*)\)|(begin|end) (file|path)")
RAVEN_NAME = re.compile(r"\.table\.\d+\.selections\.txt$|\.selections\.txt$")
TIME_LIKE = re.compile(r"\S?[.,]?\d[\d:.,]*\s?\w{0,3}")
SUFFIXES = (".txt", ".json", ".csv", ".tsv")


class Span(NamedTuple):
    """A labelled stretch, in seconds. A point label has start == end."""

    start: float
    end: float
    label: str = ""


@dataclass(frozen=True)
class LabelOptions:
    """How to read label files that do not say it themselves."""

    labels: PathLike | None = None
    encoding: str | None = None
    label_column: str | None = None
    start_column: str | None = None
    end_column: str | None = None
    duration_column: str | None = None
    file_column: str | None = None
    time_unit: str | None = None


def labels_of(
    recordings: Sequence[Source], options: LabelOptions | None = None, inputs: Inputs = ()
) -> list[list[Span] | None]:
    """Each recording's spans, or None if it has no labels."""
    files = find_labels([each.path for each in recordings])
    encoding = options.encoding if options else None
    found = [(files[each.path], each.seconds) for each in recordings]
    return [path and read_labels(path, encoding, seconds) for path, seconds in found]


def find_labels(recordings: Sequence[Path]) -> dict[Path, Path | None]:
    """Each recording's label file, or None. For NAME.wav it is NAME.txt, .json, .csv or .tsv, or
    NAME.Table.1.selections.txt, in any letter case; NAME may keep its .wav."""
    index: defaultdict[tuple[Path, str], list[Path]] = defaultdict(list)
    for folder in {path.parent for path in recordings if path.parent.is_dir()}:
        for file in sorted(folder.iterdir()):
            if file.suffix.lower() in SUFFIXES:
                index[folder, RAVEN_NAME.sub(".txt", file.name.lower()).rpartition(".")[0]].append(
                    file
                )
    found = {}
    for path in recordings:
        files = index[path.parent, path.name.lower()] or index[path.parent, path.stem.lower()]
        files = [file for file in files if file.name.startswith(path.stem)] or files
        if len(files) > 1:
            raise NnliteError(
                f"{path}: both {files[0].name} and {files[1].name} could be its labels; keep one"
            )
        found[path] = files[0] if files else None
    return found


def read_labels(
    path: PathLike, encoding: str | None = None, seconds: float = math.inf
) -> list[Span]:
    """A label file's spans, sorted, each once. One that starts past `seconds` is an error."""
    path = Path(path)
    text = read_text(path, encoding)
    if not text.strip():
        return []
    parse = _json if path.suffix.lower() == ".json" else _text
    return checked_spans(path, parse(path, text), seconds)


def checked_spans(path: PathLike, entries: Iterable[Entry], seconds: float) -> list[Span]:
    """Entries as spans, sorted, each once. `path` names their origin in an error."""
    spans = set()
    for place, start, end, label in entries:
        times: list[Any] = [
            number(value) if isinstance(value, str) else value for value in (start, end)
        ]
        if not all(_is_seconds(time) for time in times):
            raise NnliteError(
                f"{path}, {place}: start and end must be seconds, such as 1.25; "
                f"got {str(start)[:40]!r} and {str(end)[:40]!r}"
            )
        span = Span(float(times[0]), float(times[1]), str("" if label is None else label).strip())
        if span.end < max(span.start, 0):
            raise NnliteError(
                f"{path}, {place}: the label runs from {span.start:g} to {span.end:g} s; "
                "give the start and then the end, not a duration"
            )
        if span.start > seconds + 0.05:
            raise NnliteError(
                f"{path}, {place}: the label starts at {span.start:g} s and the recording ends at "
                f"{seconds:.2f} s; check that the times are seconds and belong to this recording"
            )
        if span.start == span.end and key(span.label) == REVIEWED:
            raise NnliteError(
                f"{path}, {place}: {REVIEWED} marks a point; stretch it over what you checked"
            )
        spans.add(span._replace(start=max(span.start, 0.0)))
    return sorted(spans)


def _is_seconds(time: Any) -> bool:
    real = isinstance(time, Real) and not isinstance(time, bool)
    return real and bool(abs(time) < 1e9)


Entry = tuple[str, Any, Any, Any]  # where it stands, start, end, label


def _text(path: Path, text: str) -> Iterator[Entry]:
    """Audacity's rows, or any table whose header names a start and an end."""
    rows = [
        (n, _cells(line))
        for n, line in enumerate(text.split("\n"), 1)
        if line.strip(' \t,;|"`') and not line.lstrip(' "').startswith(("\\", "# "))
    ]
    # Rows above the first label, or the first that looks like a mistyped one, are a title.
    first = next((i for i, (_, cells) in enumerate(rows) if _timed(*cells[:2])), None)
    for _, cells in rows[:first]:
        if _first(STARTS, names := [key(cell) for cell in cells]) and _first(ENDS, names):
            yield from _table(path, text)
            return
    for n, (start, end, *rest) in rows[first:]:
        if len(rest) > 1 and all(cell.isdigit() for cell in (start, end, *rest[:2])):
            raise NnliteError(
                f"{path}, line {n}: it starts with four whole numbers, so its commas may be "
                "decimal ones; separate start, end and label with tabs"
            )
        yield f"line {n}", start, end, " ".join(rest)


def _timed(start: str, end: str) -> bool:
    return bool(end and (TIME_LIKE.fullmatch(start) or re.fullmatch(r"\d+[.,]\d+", end)))


def _cells(line: str) -> list[str]:
    """At least two cells. The separator is the first that gives two numbers, if any does."""
    splits = []
    for mark in (mark for mark in "\t;| ," if mark in line):
        cells = next(csv.reader([line.strip(" ")[:10_000]], delimiter=mark, skipinitialspace=True))
        splits += [[cell.strip() for cell in cells]] * (len(cells) > 1)
    timed = [cells for cells in splits if None not in map(number, cells[:2])]
    headed = [cells for cells in splits if _first(STARTS, [key(cell) for cell in cells])]
    return (timed or headed or splits or [[line.strip(), ""]])[0]


def _table(path: Path, text: str) -> Iterator[Entry]:
    table = parse_table(path, text)
    names = [key(column) for column in table.columns]
    others = [name for name in names if name not in STARTS + ENDS and not RAVEN_OWN.fullmatch(name)]
    start, end, label = (_first(choices, names) for choices in (STARTS, ENDS, (*TEXTS, *others)))
    for line, row in zip(table.lines, table.rows, strict=True):
        cells = dict(zip(names, row, strict=True))
        yield f"line {line}", cells.get(start), cells.get(end), cells.get(label)


def _first(choices: Iterable[str], present: Iterable[str]) -> str:
    return next((name for name in choices if name in present), "")


def _json(path: Path, text: str) -> Iterator[Entry]:
    """A list, or an object with one list, of {"start", "end", "label"} or [start, end, label]."""
    try:
        items = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise NnliteError(f"{path}: this is not valid JSON ({error}); correct it there") from None
    if isinstance(items, dict):
        lists = [value for value in items.values() if isinstance(value, list)]
        items = lists[0] if len(lists) == 1 else [items]
    for n, item in enumerate(items if isinstance(items, list) else [items], 1):
        named = {key(name): value for name, value in item.items()} if isinstance(item, dict) else {}
        if isinstance(item, list) and len(item) in (2, 3):
            yield f"item {n}", item[0], item[1], item[2] if len(item) == 3 else ""
        elif (start := _first(STARTS, named)) and (end := _first(ENDS, named)):
            yield f"item {n}", named[start], named[end], named.get(_first(TEXTS, named))
        else:
            raise NnliteError(
                f'{path}, item {n}: a label must look like {{"start": 1.5, "end": 2.0, "label": '
                '"call"} or [1.5, 2.0, "call"], in one list'
            )


def audacity_line(start: float, end: float, label: str) -> str:
    """One row of a label file that Audacity imports."""
    return f"{start:.6f}\t{end:.6f}\t{one_line(label)}"
