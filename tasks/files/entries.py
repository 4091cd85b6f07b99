"""What the readers of label files share: options, rows, and times as people write them."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from nnlite import NnliteError
from nnlite.errors import check_choice
from nnlite.files import PathLike

from .numerals import readings, split_unit
from .units import factor

SAMPLES = "samples"
TIME_UNITS = ("s", "ms", "min", SAMPLES)
CLOCK_TIME = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):(\d\d?(?:[.,]\d+)?)")


@dataclass(frozen=True)
class LabelOptions:
    """How to read label files that do not say it themselves."""

    labels: PathLike | None = None  #: the label file, or their folder, if not with the recordings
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


class NotLabels(NnliteError):
    """Nothing in a file shows that it holds labels."""


def read_time(text: str, unit: str) -> float | None:
    """The time that 1.5, 1500 ms or 0:01.5 spells, in seconds; None if it spells none.

    A bare number is in `unit`. If that is SAMPLES, the result is in samples too.
    """
    clock = CLOCK_TIME.fullmatch(text)
    if clock and unit != SAMPLES:
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    values = readings(text)
    scale = factor(split_unit(text)[1] or unit, SAMPLES if unit == SAMPLES else "s")
    if not values or scale is None:
        return None
    if unit in ("ms", SAMPLES) and "." in values:  # 1,500 of these is no fraction
        return values["."] * scale
    return min(values.values(), key=abs) * scale


def read_times(where: str, cells: tuple[str, str], units: tuple[str, str]) -> tuple[float, float]:
    """`read_time` of a label's two cells. `where` names its file and line in an error."""
    first, second = map(read_time, cells, units)
    if first is None or second is None:
        raise NnliteError(
            f"{where}: start and end must be seconds, such as 1.25; "
            f"got {cells[0][:40]!r} and {cells[1][:40]!r}"
        )
    return first, second
