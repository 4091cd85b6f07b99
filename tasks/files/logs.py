"""The columns of a sensor log in a table: its times, and the values of its channels."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from .numerals import readings
from .table_stream import TableStream
from .tables import Table
from .text import key
from .units import factor, split_header, unit_name

TIME = re.compile(
    r"((unix|epoch|elapsed|relative|sample|sensor|system|date) ?)?time( ?stamp)?|t|ts|epoch|elapsed"
    r"|zeit(stempel)?|时间戳?|secs?|seconds( elapsed)?|ms|millis(econds)?|micros(econds)?"
)
DATE = re.compile(r"date|datum|日期")
#: Columns that may hold numbers, but no measurements.
NO_CHANNEL = re.compile(
    r"#|unnamed: \d+|id|index|row|line|no\.?|sample|seq|sequence|counter"
    r"|(label|class|activity|state|target|subject|user|person|participant|device)( id)?"
)
CLOCK_TIME = re.compile(r"\d\d?:\d\d:\d\d([.,]\d+)?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")
DATE_FORMS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d-%b-%Y")
#: The units that a time column may have, in seconds.
TIME_UNITS = (1.0, 1e-3, 1e-6, 1e-9)
UNIX_TIMES = (1e9, 4e9)  # in seconds: from 2001 to 2096
SERIAL_DATES = (36_526, 73_051)  # in days, as spreadsheets count them: from 2000 to 2100
DAY = 86_400


class Columns(NamedTuple):
    """What each column of a log is."""

    channels: tuple[str, ...]
    time: str | None
    date: str | None  #: the day of a time such as 08:30:00.02
    #: The seconds in one unit of the time column; None if it is text, such as 2024-05-17 08:30:00.
    unit: float | None


def find_columns(head: Table, rate: float | None) -> Columns:
    """The columns of a log that begins with `head`. The `rate` in Hz that it is expected to have,
    if any, tells the unit of times that state none."""
    if all(map(readings, head.columns)):
        raise NnliteError(f"{head.path}: it has no header; add a first line that names each column")
    if not head.rows:
        raise NnliteError(f"{head.path}: it has a header but no rows; record it again")
    named = [name for name in head.columns if name]
    times = [name for name in named if TIME.fullmatch(key(split_header(name)[0]))]
    times += [name for name in named if CLOCK_TIME.search(head.column(name)[0])]
    dates = [name for name in named if DATE.fullmatch(key(name))]
    others = [name for name in named if name not in times + dates]
    channels = tuple(
        name
        for name in others
        if not NO_CHANNEL.fullmatch(key(name)) and any(map(readings, head.column(name)))
    )
    if not channels:
        raise NnliteError(f"{head.path}: no column holds measurements; give each channel a column")
    # Of several time columns, a logger's counter is finer than its clock.
    counters = [name for name in times if any(map(readings, head.column(name)))]
    if counters:
        return Columns(channels, counters[0], None, _time_unit(head, counters[0], rate))
    if not times:
        return Columns(channels, None, None, None)
    needs_date = dates and CLOCK_TIME.fullmatch(head.column(times[0])[0])
    return Columns(channels, times[0], dates[0] if needs_date else None, None)


def _time_unit(head: Table, name: str, rate: float | None) -> float:
    """The seconds in one unit of a column of times."""
    own_name = "us" if key(name) == "micros" else unit_name(name)  # as Arduino calls its clock
    written = factor(head.units(name)[0] or own_name, "s")
    if written:
        return written
    times = np.array([time for time in head.numbers(name) if math.isfinite(time)])
    for unit in TIME_UNITS:
        if UNIX_TIMES[0] < times[0] * unit < UNIX_TIMES[1]:
            return unit
    step = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
    may_be_days = SERIAL_DATES[0] < times[0] < SERIAL_DATES[1] and step < 5e-4
    for unit in (*TIME_UNITS, DAY) if may_be_days else TIME_UNITS:
        if rate and 0.1 < step * unit * rate < 10:
            return unit
    if may_be_days:
        raise NnliteError(
            f"{head.path}: {name!r} may hold seconds, or a spreadsheet's dates as numbers; name "
            f"the column '{name} (s)', or save it formatted as dates and times"
        )
    if step < 1:
        return 1.0
    raise NnliteError(
        f"{head.path}: {name!r} rises by {step:g} a row, which may be seconds, milliseconds or a "
        f"count; name the column '{name} (s)' or '{name} (ms)', or remove it and give `rate=HZ`"
    )


def read_rows(table: TableStream, columns: Columns) -> Iterator[tuple[Array | None, Array]]:
    """Each block's times (rows,) in seconds from the first row, or None if the log has no times,
    and its values (rows, channels), with NaN in an empty cell."""
    numeric = list(columns.channels)
    texts = [name for name in (columns.date, columns.time) if name]
    if columns.unit:
        numeric, texts = numeric + texts, []
    first = latest = None
    timestamps = _Timestamps()
    for cells, lines in table.blocks(numeric, texts):
        if not lines:
            continue
        values = np.stack([cells[name] for name in columns.channels], axis=1, dtype=np.float32)
        if columns.time is None:
            yield None, values
            continue
        try:
            if columns.unit:
                times = cells[columns.time] * columns.unit
            else:
                dates = cells[columns.date].tolist() if columns.date else None
                times = timestamps.seconds(cells[columns.time].tolist(), dates)
        except ValueError as error:
            raise NnliteError(
                f"{table.path}, from line {lines[0]} on: {error}; write times as seconds, or as "
                "2024-05-17 08:30:00.02"
            ) from None
        steps = np.diff(times, prepend=times[0] if latest is None else latest)
        wrong = np.flatnonzero(~(steps >= 0))
        if len(wrong):
            raise NnliteError(
                f"{table.path}, line {lines[wrong[0]]}: the time is missing or goes back; sort "
                "the rows by time, or split the log where the clock began again"
            )
        if first is None:
            first = times[0]
        latest = times[-1]
        yield times - first, values


class _Timestamps:
    """Turns one log's times, written as text, into seconds, a block at a time."""

    def __init__(self) -> None:
        self._date = ""  # of the latest row
        self._days = 0  # from the first row to the latest
        self._clock = 0.0  # the latest row's time of day, in seconds

    def seconds(self, times: list[str], dates: list[str] | None) -> Array:
        """The times (rows,) from some origin. Their `dates` may have a column of their own."""
        if dates is None and ISO_DATE.search(times[0]):
            with suppress(ValueError):
                return _iso_seconds(times)
            return _iso_seconds(_tidied(times))
        times = _tidied(times)
        dates = dates or [time.rpartition(" ")[0] for time in times]
        clocks = [time.rpartition(" ")[2] for time in times]
        clock = _iso_seconds([f"1970-01-01T{'0' + c if c[1:2] == ':' else c}" for c in clocks])
        if dates[0]:
            new_days = [self._days_until(date) for date in dates]
        else:  # at midnight the time falls by about a day
            new_days = np.where(np.diff(clock, prepend=self._clock) < -DAY / 2, 1, 0).tolist()
        days = self._days + np.cumsum(new_days)
        self._days, self._clock = days[-1], clock[-1]
        return clock + DAY * days

    def _days_until(self, date: str) -> int:
        """Days since the row before. 01/02 and 02/02 are a day apart, rather than a month."""
        before, self._date = self._date, date
        if before in ("", date):
            return 0
        steps = []
        for form in DATE_FORMS:
            with suppress(ValueError):
                later, earlier = (datetime.strptime(each.strip(), form) for each in (date, before))
                steps.append((later - earlier).days)
        if not steps:
            raise ValueError(f"{date!r} is not a date")
        return min(steps, key=abs)


def _tidied(times: list[str]) -> list[str]:
    return [time.strip().replace(",", ".") for time in times]


def _iso_seconds(texts: list[str]) -> Array:
    """Times such as 2024-05-17T08:30:00.02+02:00 as seconds since 1970; NaN for an empty one."""
    with warnings.catch_warnings(action="ignore"):  # that offsets are turned into UTC
        moments = np.array(texts, "datetime64[us]")
    return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s")
