"""Numbers as people spell them: 1234.5, 1234,5, 1,234.5, 1.234,5, 1 234,5, 85 cm or 5'7"."""

import re
from collections.abc import Iterable
from unicodedata import normalize

from .units import UNITS, unit_name

#: The values that a text may spell, by the decimal mark that gives each. 1,234 has two.
Readings = dict[str, float]

LONGEST = 60  # characters
SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other}\s'’]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][+-]?\d\d?)?"
    )
    for mark, other in (".,", ",.")
}
WITH_UNIT = re.compile(r"(.*\d)(\s*)([^\W\d_]{1,12}\.?|[°%\"”]|''|′′)")
FEET_AND_INCHES = re.compile(
    r"(\d)\s*(?:['’′]|ft\.?|feet)\s*(\d\d?(?:\.\d+)?)\s*(?:[\"”]|''|′′|in\.?|inches)?"
)


class Stored(str):
    """The text of a number that a spreadsheet or a program holds as a number. Nobody typed its
    point, so that is never a thousands mark, and says nothing of the cells that were typed."""


def split_unit(text: str) -> tuple[str, str]:
    """A cell's number and its unit, or "". An unknown unit needs a space: 34B is a size."""
    text = normalize("NFKC", text).replace("\u2212", "-").strip().removeprefix("'")
    if len(text) > LONGEST:
        return "", ""
    height = FEET_AND_INCHES.fullmatch(text)
    if height:
        return f"{12 * int(height[1]) + float(height[2]):.4f}", "in"
    written = WITH_UNIT.fullmatch(text)
    if written and (written[2] or unit_name(written[3]) in (*UNITS, "°", "%")):
        return written[1], unit_name(written[3])
    return text, ""


def readings(text: str) -> Readings:
    """What `text` spells with a decimal point and with a decimal comma; empty if no number."""
    if isinstance(text, Stored):
        return dict.fromkeys(SPELLINGS, float(text))
    digits, _ = split_unit(text)
    return {
        mark: float(re.sub(rf"[^\d{mark}eE+-]", "", digits).replace(",", "."))
        for mark, spelling in SPELLINGS.items()
        if spelling.fullmatch(digits)
    }


def number(text: str) -> float | None:
    """The number that a text without a unit spells, or None. In 1,234 the mark is a decimal one."""
    if split_unit(text)[1]:
        return None
    return min(readings(text).values(), key=abs, default=None)


def is_doubtful(cell: Readings) -> bool:
    """Whether a number's value depends on the decimal mark, as that of 1,234 does."""
    return len(set(cell.values())) == 2


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that these cells show, or None if they show both or neither."""
    spelt = (readings(cell) for cell in set(cells) if not cell.isdecimal())
    return _only({mark for cell in spelt if len(cell) == 1 for mark in cell})


def mark_by_size(*columns: Iterable[str]) -> str | None:
    """Beside 985, the comma of 1,012 parts thousands: the mark under which sizes are alike."""
    marks = set()
    for column in columns:
        cells = list(filter(None, map(readings, set(column))))
        doubtful = list(filter(is_doubtful, cells))
        sure = sorted(abs(max(cell.values())) for cell in cells if not is_doubtful(cell))
        if not (doubtful and sure):
            continue
        middle = sure[len(sure) // 2]
        for mark in SPELLINGS:
            if all(middle / 10 < abs(cell[mark]) < middle * 10 for cell in doubtful):
                marks.add(mark)
    return _only(marks)


def _only(marks: set[str]) -> str | None:
    return marks.pop() if len(marks) == 1 else None
