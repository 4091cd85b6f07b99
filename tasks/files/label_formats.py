"""The kinds of label file: Audacity's rows, tables, JSON and Praat's TextGrid."""

import csv
import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from nnlite import NnliteError

from .cells import cell_texts
from .entries import (
    NOT_SECONDS,
    SAMPLES,
    Entry,
    LabelOptions,
    NotLabels,
    checked_time,
    names_audio,
    read_time,
)
from .label_tables import names_a_start, not_understood, table_entries
from .layout import HEAD_ROWS
from .numerals import decimal_mark, number
from .tables import SHEETS, Table, parse_table, read_table
from .text import key, read_text, text_lines

SEPARATORS = "\t;| ,"
TIME_LIKE = re.compile(r"\S?[.,]?\d[\d:.,]*\s?\w{0,3}")
MEASUREMENTS = re.compile(r"[\d eE+-]*[., ][\d., eE+-]+")  # a fraction, or several numbers
CONFIDENCE = re.compile(r"[01][.,]\d{4}")
FRACTION = re.compile(r"\d+[.,]\d+")
#: Praat reads only strings and numbers that stand free. All else, as `xmin =`, is comment.
PRAAT_TOKEN = re.compile(r'"((?:[^"]|"")*)"|!.*|(?<![^\s=])(-?[\d.]+(?:[eE][+-]?\d+)?)(?!\S)')


def read_entries(path: Path, options: LabelOptions) -> list[Entry]:
    """The rows of a label file of any kind."""
    if path.suffix.lower() in SHEETS:
        return list(table_entries(read_table(path), options))
    text = read_text(path, options.encoding)
    if not text.strip():
        return []
    if path.suffix.lower() == ".json":
        return list(_json(path, text, options))
    if path.suffix.lower() == ".textgrid" or text.startswith('File type = "ooTextFile'):
        return _textgrid(path, text, options)
    return list(_text(path, text.split("\n"), options))


def is_label_file(path: Path, options: LabelOptions | None = None) -> bool:
    """Whether a file begins as labels do, even faulty ones, and not as notes or a sensor's log."""
    options = options or LabelOptions()
    if path.suffix.lower() in (".json", ".textgrid", *SHEETS):
        try:
            return bool(read_entries(path, options))
        except NnliteError as error:
            return not isinstance(error, NotLabels)
    try:
        head = islice(text_lines(path, options.encoding), HEAD_ROWS)
        lines = [line.rstrip("\n") for line in head]
        first, mark = _beginning(path, lines, options)
    except NnliteError:
        return False
    if mark or first == len(lines):
        return True
    start, end, label, file = _cells(lines[first])
    if file:  # a list of recordings is no label file
        return any(_cells(line)[1] for line in lines[first:] if _is_row(line))
    return bool(end and read_time(start) is not None and not MEASUREMENTS.fullmatch(label))


def _text(path: Path, lines: list[str], options: LabelOptions) -> Iterator[Entry]:
    """Any table whose header names a start, or else Audacity's rows."""
    first, mark = _beginning(path, lines, options)
    if mark:
        return table_entries(_table_from(path, lines, first, mark), options)
    rows = [(n, _cells(line)) for n, line in enumerate(lines[first:], first + 1) if _is_row(line)]
    return _audacity(path, rows, options.time_unit or "s")


def _beginning(path: Path, lines: list[str], options: LabelOptions) -> tuple[int, str]:
    """The index of the header and its separator, or of the first label and "". Titles go before."""
    above: list[str] = []
    for i, line in enumerate(lines):
        if _is_row(line) and _looks_timed(_cells(line)):
            headers = _split(above[-1], _separator(line)) if above else []
            if sum(map(bool, headers)) >= max(2, sum(map(bool, _cells(line)))):
                raise not_understood(path, headers)
            return i, ""
        for mark in "\t;|, ":
            headers = _split(line.lstrip("# "), mark)
            if names_a_start(headers, options):
                return i, mark
        if _is_row(line):
            above.append(line)
    if len(above) > 1 and _separator(above[0]) in above[0].replace(" ", ""):
        raise not_understood(path, _split(above[0], _separator(above[0])))
    if above:
        line_number = lines.index(above[0]) + 1
        raise NotLabels(f"{path}, line {line_number}: {NOT_SECONDS} {above[0][:40]!r}")
    return len(lines), ""


def _is_row(line: str) -> bool:
    """Neither empty, nor a comment, nor the frequencies that Audacity writes below a label."""
    return bool(line.strip(' \t,;|"`')) and not line.lstrip(' "').startswith(("\\", "# "))


def _table_from(path: Path, lines: list[str], header: int, mark: str) -> Table:
    """The table whose header is lines[header]. Its rows keep their line numbers."""
    body = [line if _is_row(line) else "" for line in lines[header + 1 :]]
    rows = [lines[header].lstrip("# "), *body]
    if mark == " ":
        splits = len(rows[0].split()) - 1
        rows = ["\t".join(row.split(maxsplit=splits)) for row in rows]
    return parse_table(path, "\n" * header + "\n".join(rows))


def _split(line: str, mark: str) -> list[str]:
    cells = next(csv.reader([line.strip(" ")[:10_000]], delimiter=mark, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _separator(line: str) -> str:
    """The first separator that gives two times, or else the first that the line has."""
    present = [mark for mark in SEPARATORS if mark in line.strip(" ")]
    for mark in present:
        times = [read_time(cell) for cell in _split(line, mark)[:2]]
        if len(times) == 2 and None not in times:
            return mark
    return min(present, key=lambda mark: mark == " ", default="\t")


def _cells(line: str) -> list[str]:
    """A row as start, end, label and recording. It may have lacked any but the first."""
    mark = _separator(line)
    cells, file = _split(line, mark), ""
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    is_point = len(cells) == 1 or (len(cells) == 2 and not re.match(r"\W?\d", cells[1]))
    if names_audio(cells[0]):  # as DCASE's lists without a header, where a scene may come next
        file, *cells = cells
        cells = cells[1:4] if cells and cells[0] and number(cells[0]) is None else cells[:3]
    elif len(cells) > 3 and names_audio(cells[-1]):  # as nnlite prints for several recordings
        file = cells.pop()
    elif len(cells) == 4 and CONFIDENCE.fullmatch(cells[3]) and number(cells[2]) is None:
        cells[2:] = [cells[2].split(", ", 1)[-1]]  # BirdNET's "scientific name, common name"
    elif is_point and mark != " " and read_time(cells[0]) is not None:
        cells.insert(0, cells[0])
    start, end, *words = [*cells, "", ""]
    return [start, end, " ".join(words).strip(), file]


def _looks_timed(cells: list[str]) -> bool:
    """Whether a row is a label, or a mistyped one, and so no title."""
    start, end, label, file = cells
    if file or FRACTION.fullmatch(end):
        return True
    return bool(TIME_LIKE.fullmatch(start) and re.match(r"\W?\d", end or label))


def _audacity(path: Path, rows: list[tuple[int, list[str]]], unit: str) -> Iterator[Entry]:
    """Rows without a header: start, end and text."""
    if rows and all(file and not end for _, (_, end, _, file) in rows):
        raise NotLabels(f"{path}: it lists recordings, but no label's start and end")
    if rows and all(_ends_in_third_column(end, label) for _, (_, end, label, _) in rows):
        raise NnliteError(
            f"{path}, line {rows[0][0]}: its third column seems to hold times, and no header says "
            "which columns do; add a first line such as label,start,end"
        )
    decimal = decimal_mark(time for _, cells in rows for time in cells[:2])
    for n, (start, end, label, file) in rows:
        where = f"{path}, line {n}"
        if re.match(r"\d+ \d+ \d+ \d+( |$)", f"{start} {end} {label}"):
            raise NnliteError(
                f"{where}: it starts with four whole numbers, so its commas may be decimal ones; "
                "separate start, end and label with tabs"
            )
        times = None
        if start or end or not file:
            read = partial(checked_time, where, unit=unit, decimal=decimal)
            times = read(start), read(end)
        yield Entry(f"line {n}", times, label, file, unit == SAMPLES)


def _ends_in_third_column(second: str, rest: str) -> bool:
    third = rest.partition(" ")[0]
    return bool(FRACTION.fullmatch(third)) and (number(third) or 0) > (number(second) or 0)


def _json(path: Path, text: str, options: LabelOptions) -> Iterator[Entry]:
    """A list, or an object with one list, of objects with a table's columns or of short lists."""
    try:
        items = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise NotLabels(f"{path}: this is not valid JSON ({error}); correct it there") from None
    if isinstance(items, dict):
        lists = [value for value in items.values() if isinstance(value, list)]
        items = lists[0] if len(lists) == 1 and not names_a_start(list(items), options) else [items]
    records = []
    for n, item in enumerate(items if isinstance(items, list) else [items], 1):
        if isinstance(item, list) and len(item) in (2, 3):
            item = dict(zip(("start", "end", "label"), item, strict=False))
        if not isinstance(item, dict):
            raise NotLabels(
                f'{path}, item {n}: a label must look like {{"start": 1.5, "end": 2.0, "label": '
                '"call"} or [1.5, 2.0, "call"], in one list'
            )
        records.append({name: _only(value) for name, value in item.items()})
    spellings = {key(name): name for record in records for name in record}
    rows = []
    for record in records:
        values = {key(name): value for name, value in record.items()}
        rows.append(cell_texts(map(values.get, spellings)))
    if rows:
        table = Table(path, list(spellings.values()), rows, list(range(1, len(rows) + 1)), ",")
        yield from table_entries(table, options, "item")


def _only(value: Any) -> Any:
    """Some tools write a class as a list of one."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _textgrid(path: Path, text: str, options: LabelOptions) -> list[Entry]:
    """The labelled intervals or points of one tier, from Praat's long or short text format."""
    tokens = (match for match in PRAAT_TOKEN.finditer(text) if match.lastindex)

    def word() -> str:
        match = next(tokens)
        return match[2] or match[1].replace('""', '"').strip()

    tiers: dict[str, list[Entry]] = {}
    try:
        *_, tier_count = [word() for _ in ("file type", "class", "start", "end", "tiers")]
        for _ in range(int(tier_count)):
            kind, name, _, _, count = [word() for _ in range(5)]
            for n in range(1, int(count) + 1):
                start = float(word())
                end = float(word()) if kind == "IntervalTier" else start
                label = word()
                if label or kind != "IntervalTier":  # intervals without text fill the gaps
                    tiers.setdefault(name, []).append(Entry(f"{name} {n}", (start, end), label))
                elif name == options.label_column:
                    tiers.setdefault(name, [])
    except (StopIteration, ValueError):
        raise NnliteError(
            f"{path}: this is not a whole TextGrid; in Praat, use Save as text file"
        ) from None
    if options.label_column in tiers:
        return tiers[str(options.label_column)]
    if len(tiers) > 1 or (tiers and options.label_column):
        raise NnliteError(
            f"{path}: its tiers with labels are {', '.join(map(repr, tiers))}; "
            "say which counts with `label_column=NAME`"
        )
    return next(iter(tiers.values()), [])
