"""A table of labels, read by the meaning of its header and never by the order of its columns."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nnlite import NnliteError

from .entries import (
    FINE_UNITS,
    SAMPLES,
    Entry,
    LabelOptions,
    NotLabels,
    checked_time,
    names_audio,
    read_time,
)
from .numerals import decimal_mark, number
from .tables import Table, class_name
from .text import key
from .units import factor, unit_name

# A header is compared by its letters, without its unit: "Begin Time (s)" is "begintime".
OF = "(event|segment|selection|call|label|t|time)?"
START = re.compile(rf"{OF}(start|begin(ning)?|onset|from|anfang|beginn|开始)(time|时间)?|[tx]min")
END = re.compile(rf"{OF}(end(ing)?|stop|offset|to|finish|ende|结束)(time|时间)?|[tx]max")
DURATION = re.compile(rf"{OF}(dur(ation)?|length|delta|dauer|时长)(time)?")
#: The start in a table without one of the others: Kaleidoscope's OFFSET, or a point's time.
MOMENT = re.compile("offset|time(stamp)?|t")
FILE_OFFSET = re.compile("fileoffset")  # Raven's start within the file that the row names
FILE = re.compile(
    r"(begin|in|audio|sound|wav|notated|recording)?(file(name|path)?s?|path)|fname|wav|audio"
    r"|recording(name)?|clip|文件名?"
)
#: Names of the class's column. Those of an earlier line go before those of a later one.
CLASS = [
    re.compile(r"(event|sound)?(labels?|(label|class)name|class)|标签|类别"),
    re.compile("commonname"),  # BirdNET gives each species in two or three ways
    re.compile(
        r"(event|sound|call|song|trial)?(type|name)?|annotation|text|species|category|tags?|state"
        r"|activity|behaviou?r|syllable|description|cluster|speciescode|scientificname"
    ),
    re.compile(r"(label|class|category)(id|index|no|number)"),
]
NEVER_CLASS = re.compile(
    r"(selection|event|row|uu)?(id|no|nr|number|index)?|unnamed\d*|view|channel|tier|sequence"
    r"|notes?|comments?|remarks?|confidence|score|probability|annotator|observer|quality"
    r"|.*(file|path|date|time|folder|dir)"
)
SAMPLE_WORDS = ("sample", "samples", "samp", "ind")
#: In DCASE's few-shot tables each class has a column of these.
PRESENCE = {"POS", "NEG", "UNK"}


class Times(NamedTuple):
    """A column of times: its name, its cells, their unit and any decimal mark that they show."""

    name: str
    cells: list[str]
    unit: str
    decimal: str | None

    def values(self) -> tuple[float | None, ...]:
        """Each row's time, or None where it has none."""
        return tuple(read_time(cell, self.unit, self.decimal) for cell in self.cells)

    def at(self, i: int, where: str) -> float:
        """The time in row i."""
        return checked_time(where, self.cells[i], self.unit, self.decimal)


def _meaning(header: str) -> tuple[str, str]:
    """A header's letters, and the unit of time that it names, or ""."""
    header = re.sub(r"[(\[]\w+:[\w:.]+[)\]]", "", header)  # such as (mm:ss)
    words = re.findall(r"[^\W_]+", key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)))
    unit = unit_name(words[-1]) if len(words) > 1 else ""
    if unit in SAMPLE_WORDS:
        unit = SAMPLES
    elif not factor(unit, "s") or words[-2] in ("t", "x"):  # t_min is no number of minutes
        return "".join(words), ""
    return "".join(word for word in words[:-1] if word != "in"), unit


def _is_known(header: str) -> bool:
    """Whether a header names the class, or something that is surely no time."""
    letters = _meaning(header)[0]
    return "time" not in letters and any(p.fullmatch(letters) for p in (*CLASS, NEVER_CLASS))


def names_a_start(headers: Sequence[str], options: LabelOptions) -> bool:
    """Whether a row is a header with a start, and an end or nothing that could be one."""
    if options.start_column and key(options.start_column) in map(key, headers):
        return True
    letters = [_meaning(header)[0] for header in headers]
    starts = [each for each in letters if START.fullmatch(each) or MOMENT.fullmatch(each)]
    if not starts or len(headers) < 2:
        return False
    letters.remove(starts[0])
    if any(END.fullmatch(each) or DURATION.fullmatch(each) for each in letters):
        return True
    named_end = options.end_column or options.duration_column
    return bool(named_end) or sum(not _is_known(header) for header in headers) == 1


def not_understood(path: Path, headers: Sequence[str]) -> NotLabels:
    """The error for a header that does not name a label's start and end."""
    return NotLabels(
        f"{path}: its header ({', '.join(headers[:12])}) does not say where labels start and end; "
        "give `start_column=NAME`, and `end_column=NAME` or `duration_column=NAME`"
    )


class _Columns:
    """Finds a table's columns by meaning. Each is given out once."""

    def __init__(self, table: Table, options: LabelOptions) -> None:
        self.table, self.options = table, options
        self._usual_unit = "s"  # in start_ms,end the start's unit holds for both
        named = [options.start_column, options.end_column, options.duration_column]
        named += [options.file_column, options.label_column]
        self.free = [
            name for name in table.columns if key(name) not in map(key, filter(None, named))
        ]

    def take(self, pattern: re.Pattern[str], option: str | None) -> list[str]:
        """The column that an option names, or else those that match; the filled ones if any are."""
        if option and self.table.find(option) is not None:
            return [self.table.columns[self.table.index(option)]]
        found = [name for name in self.free if name and pattern.fullmatch(_meaning(name)[0])]
        self.free = [name for name in self.free if name not in found]
        return [name for name in found if self.filled(name)] or found

    def filled(self, name: str) -> bool:
        """Whether a column holds anything."""
        return any(class_name(cell) not in ("", "None") for cell in self.table.column(name))

    def times(self, pattern: re.Pattern[str], role: str) -> Times | None:
        """The column of times that matches. If several do, they must agree."""
        found = []
        for name in self.take(pattern, getattr(self.options, f"{role}_column", None)):
            written = _meaning(name)[1] or self.table.header_units.get(name)
            unit = written or self.options.time_unit or self._usual_unit
            cells = self.table.column(name)
            decimal = decimal_mark(cells)
            if not decimal and unit in FINE_UNITS and self.table.is_comma_separated:
                decimal = "."
            found.append(Times(name, cells, unit, decimal))
        # Beside its seconds, crowsetta has a column of samples, and Raven one of the day's hour.
        found = [each for each in found if each.unit not in (SAMPLES, "h")] or found
        if len({each.values() for each in found}) > 1:
            raise self.ambiguous([each.name for each in found], role)
        if not found:
            return None
        self._usual_unit = found[0].unit
        return found[0]

    def classes(self) -> list[str]:
        """The class's column, or none; or a column for each class, as DCASE's few-shot task has."""
        chosen = self.options.label_column
        if chosen and chosen.lower() == "none" and self.table.find(chosen) is None:
            return []
        if chosen:
            return [self.table.columns[self.table.index(chosen)]]
        filled = [name for name in self.free if name and self.filled(name)]
        presence = [name for name in filled if set(self.table.column(name)) <= PRESENCE]
        if presence:
            return presence
        tiers = [[name for name in filled if p.fullmatch(_meaning(name)[0])] for p in CLASS]
        unknown = [name for name in filled if self._may_be_class(name)]
        texts = [name for name in unknown if number(self.table.column(name)[0]) is None]
        found = next(filter(None, tiers), texts)
        if len(found) > 1 or (unknown and not found):
            raise self.ambiguous(found or unknown, "label")
        return found

    def _may_be_class(self, name: str) -> bool:
        """Text may be, and so may whole numbers that recur; an id or a measurement may not."""
        if NEVER_CLASS.fullmatch(_meaning(name)[0]):
            return False
        values = [number(cell) for cell in self.table.column(name) if class_name(cell)]
        if None in values:
            return True
        if "(" in name:  # a unit
            return False
        return len(set(values)) < len(values) and all(v is not None and v % 1 == 0 for v in values)

    def ambiguous(self, names: list[str], role: str) -> NnliteError:
        """The error for a role that the header does not settle."""
        otherwise = ", or `label_column='none'`" if role == "label" else ""
        return NnliteError(
            f"{self.table.path}: {' or '.join(map(repr, names))} could hold the {role}; "
            f"say which with `{role}_column=NAME`{otherwise}"
        )


def table_entries(table: Table, options: LabelOptions, place: str = "line") -> Iterator[Entry]:
    """A table's labels. `place` is what its `lines` count."""
    columns = _Columns(table, options)
    files = _files(columns)
    times = _times(columns, len(set(files)) > 1)
    classes = {name: table.column(name) for name in columns.classes()}
    by_presence = any(set(cells) <= PRESENCE for cells in classes.values())
    remark = ""
    if by_presence and any("UNK" in cells for cells in classes.values()):
        remark = "what is marked UNK counts as unlabelled"
    elif not (by_presence or options.label_column or all(map(_is_known, classes))):
        remark = (
            f"{min(classes)!r} is taken for the class; if it is not, give `label_column=NAME` "
            "or `label_column='none'`"
        )
    for i, line in enumerate(table.lines):
        if by_presence:
            labels = [name for name, cells in classes.items() if cells[i] == "POS"]
        else:
            labels = [class_name(cells[i]) for cells in classes.values()] or [""]
        where = f"{place} {line}"
        if i in table.summary_rows and times.is_total(i):
            continue
        if labels in ([], ["nocall"]) or times.absent(i, labels[0]):  # BirdNET writes nocall
            yield Entry(where, None, file=files[i], remark=remark)
            continue
        span = times.of_row(i, f"{table.path}, {where}")
        for label in labels:
            yield Entry(where, span, label, files[i], times.start.unit == SAMPLES, remark)


def _files(columns: _Columns) -> list[str]:
    """The recording that each row names, or "". Of two columns, the fuller path counts."""
    table = columns.table
    names = columns.take(FILE, columns.options.file_column)
    if not names and table.rows:  # whatever its header, a column of names such as a.wav
        first = zip(table.columns, table.rows[0], strict=True)
        names = [name for name, cell in first if name in columns.free and names_audio(cell)]
        columns.free = [name for name in columns.free if name not in names]
    found = [table.column(name) for name in names]
    cells = max(found, key=lambda each: sum(map(len, each)), default=[""] * len(table.rows))
    return ["" if cell == "None" else cell for cell in cells]


class _RowTimes(NamedTuple):
    """The columns that place a label. With neither an end nor a duration it is a point."""

    start: Times
    end: Times | None
    duration: Times | None
    file_offset: Times | None

    def absent(self, i: int, label: str) -> bool:
        """DCASE lists a quiet recording without times, and DAS a class that never occurs."""
        if self.start.name == "start_seconds":
            return not class_name(self.start.cells[i])
        return not (label or any(class_name(each.cells[i]) for each in self if each))

    def is_total(self, i: int) -> bool:
        """Whether row i has no start, or the sum of those above it."""
        *above, own = self.start.values()[: i + 1]
        return own is None or math.isclose(own, sum(filter(None, above)), rel_tol=1e-4)

    def of_row(self, i: int, where: str) -> tuple[float, float]:
        """Row i's start and end in its recording."""
        start = end = self.start.at(i, where)
        if self.end:
            end = self.end.at(i, where)
        elif self.duration:
            end = start + self.duration.at(i, where)
        shift = self.file_offset.at(i, where) - start if self.file_offset else 0.0
        return round(start + shift, 9), round(end + shift, 9)


def _times(columns: _Columns, many_files: bool) -> _RowTimes:
    table, options = columns.table, columns.options
    start = columns.times(START, "start") or columns.times(MOMENT, "start")
    end = None if options.duration_column else columns.times(END, "end")
    duration = None if end else columns.times(DURATION, "duration")
    file_offset = columns.times(FILE_OFFSET, "file offset")
    # Labels are points only if no other column could be their end.
    could_be_end = [name for name in columns.free if not _is_known(name)]
    if start is None or (could_be_end and not end and not duration):
        raise not_understood(table.path, table.columns)
    times = _RowTimes(start, end, duration, file_offset)
    if len({each.unit == SAMPLES for each in times if each}) > 1:
        raise NnliteError(f"{table.path}: it mixes samples with seconds; give all times in one")
    if many_files and "Selection" in table.columns and file_offset is None:
        raise NnliteError(
            f"{table.path}: Raven counts these times across several recordings; add its "
            "measurement File Offset (s), and save the table again"
        )
    return times
