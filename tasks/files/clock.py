"""When recordings began, and totals per hour or day across them.

Times are taken as they are written: no time zone or daylight-saving rule is applied.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

from nnlite import NnliteError
from nnlite.errors import check_choice
from nnlite.files import PathLike

from .. import progress
from ..cli.options import option

PERIODS = {"hour": timedelta(hours=1), "day": timedelta(days=1)}
#: Recorders start a file up to this long before or after the end of the one before.
SLACK = timedelta(seconds=2)

CLOCK_OPTIONS = [
    option(
        "--start",
        metavar="TIME",
        help="when the first recording began, as '2024-05-17 08:30' or 'now'; the others follow "
        "it without a break. Default: from each file's name, as in 20240517_083000.wav",
    ),
    option("--per", choices=PERIODS, help="give totals for each hour or day, across the files"),
]

# Year first, since 01-02-2024 is two different days.
DATE = r"(?<!\d)(?P<year>(?:19|20)\d\d)([-_./]?)(?P<month>\d\d)\2(?P<day>\d\d)"
TIME = (
    r"(?:[-_ T/$]{0,3}|\sat\s)(?P<hour>\d\d|\d(?=[.:h]))(?P<mark>[-_.:h ]?)(?P<minute>\d\d)"
    r"(?:(?:(?P=mark)|m)(?P<second>\d\d)(?:\d{3})?)?(?!\d)(?:[\s_-]?(?P<half>[ap])m(?![a-z]))?"
)


def _moment(match: re.Match[str] | None) -> datetime | None:
    if match is None:
        return None
    year, month, day, hour, minute, second = (
        int(match[part] or 0) for part in ("year", "month", "day", "hour", "minute", "second")
    )
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"].lower() == "p")
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None


def time_in_name(path: PathLike) -> datetime | None:
    """The date and time in a file's name, such as 20240517_083000 or 2024-05-17 08.30; or None.

    The date may be the name of the file's folder.
    """
    file = Path(path)
    dated_folder = re.search(f"{DATE}$", file.parent.name)
    for text in [file.name] + ([f"{dated_folder[0]}/{file.name}"] if dated_folder else []):
        for match in re.finditer(DATE + TIME, text, re.IGNORECASE):
            if moment := _moment(match):
                return moment
    return None


def parse_time(text: str) -> datetime:
    """The moment that `text` gives: "now", a date (its midnight), or a date and a time."""
    if text.strip().lower() == "now":
        return datetime.now().replace(microsecond=0)
    pattern = rf"{DATE}(?:{TIME}(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?)?"
    if moment := _moment(re.fullmatch(pattern, text.strip(), re.IGNORECASE)):
        return moment
    raise NnliteError(
        f"--start: {text!r} is not a date and time with the year first; write '2024-05-17 08:30:00'"
    )


def stamp(start: datetime, seconds: float = 0.0) -> str:
    """The moment `seconds` after `start`, to the nearest second, as 2024-05-17 08:30:00."""
    return (start + timedelta(seconds=seconds + 0.5)).isoformat(" ", "seconds")


@dataclass
class Period:
    """One hour or day. A span's seconds are shared among the periods that it crosses; as an
    event it counts once, where it starts."""

    name: str  #: as 2024-05-17 08:00, or 2024-05-17
    recorded: float = 0.0  #: seconds of audio
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    events: Counter[str] = field(default_factory=Counter)


class Clock:
    """Places the recordings `names` in time, and totals their spans `per` "hour" or "day".

    With `start`, the first begins then and each of the others where the one before ends; without
    it, their names give the times. If they do not, `per` is refused before any work is done.

        clock = Clock(paths, args.start, args.per)
        for path in paths:
            clock.add(path, seconds, spans)
        rows = [{"period": period.name, **period.events} for period in clock.periods()]
    """

    def __init__(
        self, names: Iterable[PathLike], start: str | datetime | None = None, per: str | None = None
    ) -> None:
        check_choice("clock", "per", per, [None, *PERIODS])
        self.per, self._names = per, [str(name) for name in names]
        self._next = parse_time(start) if isinstance(start, str) else start
        self._named = {name: time_in_name(name) for name in self._names if start is None}
        self._periods: dict[datetime, Period] = {}
        self._added: list[tuple[datetime, datetime, str]] = []
        self._warned = False
        if untimed := [name for name, moment in self._named.items() if moment is None]:
            if per:
                raise NnliteError(
                    f"{untimed[0]}: --per needs to know when it began; give --start "
                    "'2024-05-17 08:30', or name the files as in 20240517_083000.wav"
                )
            self._named = {}
        self.known = start is not None or not untimed  #: whether the recordings have times

    def start_of(self, name: PathLike) -> datetime | None:
        """When a recording began, or None. Ask after adding those before it, and before itself."""
        if self._next is None:
            return self._named.get(str(name))
        if (due := self._names[len(self._added)]) != str(name):
            raise NnliteError(
                f"{due}: it could not be read, so --start cannot place the files after it; "
                "mend it, or put each file's time in its name"
            )
        return self._next

    def add(
        self, name: PathLike, seconds: float, spans: Iterable[tuple[float, float, str]]
    ) -> None:
        """Count a recording of `seconds`, with its (start, end, label) in seconds into it."""
        if (began := self.start_of(name)) is None:
            return
        self._added.append((began, began + timedelta(seconds=seconds), str(name)))
        if self._next is not None:
            self._next = self._added[-1][1]
        if self.per is None:
            return
        for period, share in self._shares(began, 0.0, seconds):
            period.recorded += share
        for start, end, label in spans:
            shares = self._shares(began, start, end)
            shares[0][0].events[label] += 1
            for period, share in shares:
                period.seconds[label] += share

    def _shares(self, began: datetime, start: float, end: float) -> list[tuple[Period, float]]:
        """The periods that a stretch touches, each with its seconds of the stretch."""
        daily, shares = self.per == "day", list[tuple[Period, float]]()
        opens = (began + timedelta(seconds=start)).replace(minute=0, second=0, microsecond=0)
        opens = opens.replace(hour=0) if daily else opens
        while start < end or not shares:
            closes = opens + PERIODS[str(self.per)]
            until = min(end, (closes - began).total_seconds())
            if opens not in self._periods:
                self._periods[opens] = Period(f"{opens:%Y-%m-%d}" + f" {opens:%H:%M}" * (not daily))
            shares.append((self._periods[opens], until - start))
            opens, start = closes, until
        return shares

    def periods(self) -> list[Period]:
        """The hours or days in which anything was recorded, in order."""
        pairs = pairwise(sorted(self._added))
        if not self._warned and (both := [(a[2], b[2]) for a, b in pairs if b[0] + SLACK < a[1]]):
            progress.warn(f"{' and '.join(both[0])} overlap in time; the totals count both")
            self._warned = True
        return [self._periods[opens] for opens in sorted(self._periods)]
