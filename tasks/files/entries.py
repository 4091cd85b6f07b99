"""What the readers of label files share: options, rows, and times as people write them."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from nnlite import NnliteError
from nnlite.errors import check_choice
from nnlite.files import PathLike

from .audio import SUFFIXES
from .numerals import readings, split_unit
from .units import factor

SAMPLES = "samples"
TIME_UNITS = ("s", "ms", "min", SAMPLES)
FINE_UNITS = ("ns", "us", "ms", SAMPLES)
NOT_SECONDS = "start and end must be seconds, such as 1.25; got"
CLOCK_TIME = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):(\d\d?(?:[.,]\d+)?)")


@dataclass(frozen=True)
class LabelOptions:
    """How to read label files that do not say it themselves."""

    labels: PathLike | None = None  #: the label file or folder, or *.txt for each NAME.txt
    encoding: str | None = None
    label_column: str | None = None  #: or the tier of a TextGrid; "none" if there is no class
    start_column: str | None = None
    end_column: str | None = None
    duration_column: str | None = None
    file_column: str | None = None
    time_unit: str | None = None  #: one of TIME_UNITS, for times whose header gives none

    def __post_init__(self) -> None:
        check_choice("labels", "`time_unit=`", self.time_unit, [None, *TIME_UNITS])


class Entry(NamedTuple):
    """A label as its file gives it. One without times only says that `file` was looked at."""

    place: str  #: such as "line 3"
    times: tuple[float, float] | None  #: the start and the end
    label: str = ""
    file: str = ""  #: the recording, if the row names it
    in_samples: bool = False  #: and not in seconds
    remark: str = ""  #: what the user should know of how it was read


class NotLabels(NnliteError):
    """Nothing in a file shows that it holds labels."""


def names_audio(cell: str) -> bool:
    """Whether a cell is the name of a recording."""
    return cell.lower().endswith(tuple(SUFFIXES))


def read_time(text: str, unit: str = "s", decimal: str | None = None) -> float | None:
    """The time that 1.5, 1500 ms or 0:01.5 spells, in seconds; None if it spells none.

    A bare number is in `unit`. If that is SAMPLES, the result is in samples too. Unless the file
    shows its `decimal` mark, 1,250 is a fraction of seconds, but thousands of a finer unit.
    """
    clock = CLOCK_TIME.fullmatch(text)
    if clock and unit != SAMPLES:
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    values, written = readings(text), split_unit(text)[1] or unit
    scale = factor(written, SAMPLES if unit == SAMPLES else "s")
    if not values or scale is None:
        return None
    usual = max if written in FINE_UNITS else min
    return round(values.get(decimal or "", usual(values.values(), key=abs)) * scale, 9)


def checked_time(where: str, text: str, unit: str, decimal: str | None) -> float:
    """`read_time` of a cell that must hold a time. `where` names its file and line."""
    time = read_time(text, unit, decimal)
    if time is None:
        raise NnliteError(f"{where}: {NOT_SECONDS} {text[:40]!r}")
    return time
