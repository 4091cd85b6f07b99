"""When recordings began, and totals per hour or day across them.

A time with an offset from UTC, or in a named time zone, follows that zone's clock changes. Any
other time is taken as it is written.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, tzinfo
from datetime import timezone as fixed_zone
from itertools import pairwise
from pathlib import Path

from nnlite import NnliteError
from nnlite.errors import check_choice
from nnlite.files import PathLike

from .. import progress
from .finding import natural_order

PERIODS = ("hour", "day")
#: Recorders start a file up to this long before or after the end of the one before.
SLACK = timedelta(seconds=2)
#: Two times in a name are a start and an end if the second follows within this.
LONGEST_RECORDING = timedelta(days=7)

# The year comes first, since 01-02-2024 is two different days.
DATE = r"(?<!\d)(?P<year>(?:19|20)\d\d)([-_./]?)(?P<month>\d\d)\2(?P<day>\d\d)"
TIME = (
    r"(?:[-_ T/$]{0,3}|\sat\s)(?!(?:19|20)\d\d[-_.][01]\d[-_.][0-3]\d)"  # no second date
    r"(?P<hour>\d\d|\d(?=[.:h]))(?P<mark>[-_.:h ]?)(?P<minute>\d\d)"
    r"(?:(?:(?P=mark)|m)(?P<second>\d\d)(?:\d{3}|\.\d+)?)?(?!\d)"
    r"(?:[\s_-]?(?P<half>[ap])m(?![a-z]))?"
)
# A hyphen also comes before a counter or an end time, so it must give a zone that is in use.
OFFSET = (
    r"(?:[ _(-]{0,2}(?:UTC|GMT)|[ _](?=\+)| )?"
    r"(?:\+(?:0\d|1[0-4])(?:[-_:]?(?:00|30|45))?|-(?:(?:0\d|1[01])[-_:]?00|0[239][-_:]?30)"
    r"|Z|(?<=UTC|GMT)(?:[+-](?:1[0-4]|0?\d))?)(?![\da-z])"
)
MOMENT = re.compile(rf"{DATE}{TIME}(?P<offset>{OFFSET})?", re.IGNORECASE)


def _moment(match: re.Match[str] | None) -> datetime | None:
    """What a match of MOMENT spells; None if there is no such day or time."""
    if match is None:
        return None
    year, month, day, hour, minute, second = (
        int(match[part] or 0) for part in ("year", "month", "day", "hour", "minute", "second")
    )
    if match["half"] and hour <= 12:
        hour = hour % 12 + {"a": 0, "p": 12}[match["half"].lower()]
    zone = None
    if match["offset"] and not _is_end_time(match):
        zone = _fixed_zone(match["offset"])
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=zone)
    except ValueError:
        return None


def _is_end_time(match: re.Match[str]) -> bool:
    """Whether the offset is rather the end of a range, as in 20240517_0800-0900."""
    is_plain = re.fullmatch(r"-\d{4}", match["offset"]) and "T" not in match[0]
    return bool(is_plain and not match["second"] and match["mark"] != ":")


def _fixed_zone(offset: str) -> tzinfo:
    """The zone of an offset such as +02:00, -0500, UTC+2 or Z."""
    parts = re.search(r"([+-])(\d\d?)[-_:]?(\d\d)?$", offset)
    if parts is None:
        return UTC
    ahead = timedelta(hours=int(parts[2]), minutes=int(parts[3] or 0))
    return fixed_zone(ahead if parts[1] == "+" else -ahead)


def time_in_name(path: PathLike) -> datetime | None:
    """The date and time in a file's name, such as 20240517_083000 or 2024-05-17 08.30+0200.

    The date may be the name of the file's folder. None if there is no time, or two unrelated ones.
    """
    file = Path(path)
    moments = _moments_in(file.name)
    dated_folder = re.search(f"{DATE}$", file.parent.name)
    if dated_folder and not moments:
        moments = _moments_in(f"{dated_folder[0]}/{file.name}")
    if not moments:
        return None
    length = moments[-1].replace(tzinfo=None) - moments[0].replace(tzinfo=None)
    return moments[0] if timedelta(0) <= length <= LONGEST_RECORDING else None


def _moments_in(text: str) -> list[datetime]:
    """Sought from the right, so that in 20230101_2024-05-17_08-30 the year is no time of day."""
    moments, end = list[datetime](), len(text)
    for start in reversed(range(len(text))):
        moment = _moment(MOMENT.match(text, start, end))
        if moment:
            moments.insert(0, moment)
            end = start
    return moments


def parse_time(text: str, zone: tzinfo | None = None) -> datetime:
    """The moment that `text` gives: "now", in `zone`; a date, at midnight; or a date and a time."""
    if text.strip().lower() == "now":
        return datetime.now(zone).replace(microsecond=0)
    for spelling in (text.strip(), f"{text.strip()} 00:00"):
        moment = _moment(MOMENT.fullmatch(spelling))
        if moment:
            return moment
    raise NnliteError(
        f"{text!r} is not a date and time with the year first; give `start='2024-05-17 08:30'`"
    )


def parse_zone(name: str) -> tzinfo:
    """The time zone of a name such as Europe/Berlin, or of an offset such as +02:00."""
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    if re.fullmatch(OFFSET, name, re.IGNORECASE):
        return _fixed_zone(name)
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise NnliteError(
            f"there is no time zone {name!r}; give one such as `timezone='Europe/Berlin'`"
        ) from None


def later(moment: datetime, seconds: float) -> datetime:
    """What the clock shows `seconds` after `moment`, even if it was put forward or back."""
    if moment.tzinfo is None:
        return moment + timedelta(seconds=seconds)
    return (moment.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(moment.tzinfo)


def _instant(moment: datetime) -> datetime:
    """A moment as it is compared; Python compares two of one zone by their clock faces."""
    return moment.astimezone(UTC) if moment.tzinfo else moment


def stamp(start: datetime, seconds: float = 0.0) -> str:
    """The moment `seconds` after `start`, to the nearest second, as 2024-05-17 08:30:00.

    Its offset from UTC follows if that is known.
    """
    return later(start, seconds + 0.5).isoformat(" ", "seconds")


@dataclass
class Period:
    """One hour or day. A span's seconds are shared among the periods that it crosses; as an
    event it counts once, where it starts."""

    name: str  #: as 2024-05-17 08:00 or 2024-05-17; hours show their offsets if these differ
    recorded: float = 0.0  #: seconds
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    events: Counter[str] = field(default_factory=Counter)


class Clock:
    """Places the recordings `names` in time, and totals their spans `per` "hour" or "day".

    With `start`, the first begins then and each of the others where the one before ends. Without
    it, their names give the times; if they do not, `per` is refused before any work is done.
    `timezone` is the zone of times that have no offset, and the one in which all are reported.

        clock = Clock(paths, start, per, timezone)
        for path in clock.order:
            clock.add(path, seconds, spans)
        rows = [{"period": period.name, **period.events} for period in clock.periods()]
    """

    def __init__(
        self,
        names: Iterable[PathLike],
        start: str | datetime | None = None,
        per: str | None = None,
        timezone: str | None = None,
    ) -> None:
        check_choice("clock", "per", per, [None, *PERIODS])
        self.per = per
        self.order = [Path(name) for name in names]  #: in which the recordings must be added
        self._zone = None if timezone is None else parse_zone(timezone)
        self._next: datetime | None = None
        self._named: dict[Path, datetime] = {}
        if start is None:
            self._named = self._times_in_names()
        else:
            self._next = self._in_zone(_as_moment(start, self._zone))
            self.order = _as_counted(self.order)
        self.known = bool(self._next or self._named)  #: whether the recordings have times
        self._periods: dict[datetime, Period] = {}
        self._added: list[tuple[datetime, datetime, Path]] = []
        self._warned = False

    def _in_zone(self, moment: datetime) -> datetime:
        if self._zone is None:
            return moment
        if moment.tzinfo:
            return moment.astimezone(self._zone)
        moment = moment.replace(tzinfo=self._zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            progress.warn(
                f"the clocks change at {moment:%Y-%m-%d %H:%M} in {self._zone}, so it is taken as "
                f"{moment:%H:%M%z}; write the offset after the time to settle it"
            )
        return moment

    def _times_in_names(self) -> dict[Path, datetime]:
        """Every recording's time, or none if one lacks it."""
        times = {}
        for path in self.order:
            moment = time_in_name(path)
            if moment is None and self.per:
                raise NnliteError(
                    f"{path}: `per=` needs to know when it began; give `start='2024-05-17 08:30'`, "
                    "or put one time in each file's name, as in 20240517_083000.wav"
                )
            if moment is None:
                return {}
            times[path] = self._in_zone(moment)
        plain = [path for path, moment in times.items() if moment.tzinfo is None]
        if len(plain) in (0, len(times)):
            return times
        if self.per:
            raise NnliteError(
                f"{plain[0]}: other names have an offset from UTC, and this one has none; "
                "give its zone, as in `timezone='Europe/Berlin'`"
            )
        return {}

    def start_of(self, name: PathLike) -> datetime | None:
        """When a recording began, or None. Ask after adding those before it, and before itself."""
        if self._next is None:
            return self._named.get(Path(name))
        due = self.order[len(self._added)]
        if due != Path(name):
            raise NnliteError(
                f"{due}: it could not be read, so `start=` cannot place the files after it; "
                "mend it, or put each file's time in its name"
            )
        return self._next

    def add(
        self, name: PathLike, seconds: float, spans: Iterable[tuple[float, float, str]]
    ) -> None:
        """Count a recording of `seconds`, with its (start, end, label) in seconds into it."""
        began = self.start_of(name)
        if began is None:
            return
        ended = later(began, seconds)
        self._added.append((_instant(began), _instant(ended), Path(name)))
        if self._next is not None:
            self._next = ended
        if self.per is None:
            return
        for period, share in self._shares(began, 0.0, seconds):
            period.recorded += share
        for start, end, label in spans:
            self._period_of(later(began, start)).events[label] += 1
            for period, share in self._shares(began, start, end):
                period.seconds[label] += share

    def _shares(self, began: datetime, start: float, end: float) -> Iterator[tuple[Period, float]]:
        """A stretch cut at every full hour: the period and the seconds of each piece."""
        while start < end:
            now = later(began, start)
            past_the_hour = 60 * now.minute + now.second + now.microsecond / 1e6
            until = min(end, start + 3600 - past_the_hour)
            yield self._period_of(now), until - start
            start = until

    def _period_of(self, moment: datetime) -> Period:
        if self.per == "day":
            opens = datetime(moment.year, moment.month, moment.day)
            return self._periods.setdefault(opens, Period(f"{opens:%Y-%m-%d}"))
        opens = moment.replace(minute=0, second=0, microsecond=0)
        return self._periods.setdefault(_instant(opens), Period(opens.isoformat(" ", "minutes")))

    def periods(self) -> list[Period]:
        """The hours or days in which anything was recorded, in order."""
        for (_, end, first), (start, _, second) in pairwise(sorted(self._added)):
            if start + SLACK < end and not self._warned:
                progress.warn(f"{first} and {second} overlap in time; the totals count both")
                self._warned = True
        periods = [self._periods[opens] for opens in sorted(self._periods)]
        width = len("2024-05-17 08:00")
        if len({period.name[width:] for period in periods}) == 1:
            return [replace(period, name=period.name[:width]) for period in periods]
        return periods


def _as_moment(start: object, zone: tzinfo | None) -> datetime:
    if isinstance(start, datetime):
        return start
    if isinstance(start, str):
        return parse_time(start, zone)
    raise NnliteError(f"`start=` must be text or a datetime; got {type(start).__name__}")


def _as_counted(paths: list[Path]) -> list[Path]:
    """A shell expands part*.wav to part1, part10, part2: undo that, but keep a person's order."""
    names = [str(path) for path in paths]
    without_punctuation = [re.sub(r"[\W_]", "", name).lower() for name in names]  # as locales sort
    if names == sorted(names) or without_punctuation == sorted(without_punctuation):
        return sorted(paths, key=natural_order)
    return paths
