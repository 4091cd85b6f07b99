"""Numbers as people spell them: 1234.5, 1234,5, 1,234.5, 1.234,5, 1 234,5, 85 cm or 5'7"."""

import re
from collections.abc import Collection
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


def decimal_mark(cells: Collection[Readings]) -> str | None:
    """The decimal mark that these cells show, or None if they show both or neither."""
    marks = {mark for cell in cells if len(cell) == 1 for mark in cell}
    return marks.pop() if len(marks) == 1 else None


def mark_by_size(cells: Collection[Readings]) -> str | None:
    """Beside 985, the comma of 1,012 parts thousands: the mark under which sizes are alike."""
    sure = sorted(abs(cell["."]) for cell in cells if len(cell) == 2 and cell["."] == cell[","])
    middle = sure[len(sure) // 2] if sure else 0
    doubtful = [cell for cell in cells if len(set(cell.values())) == 2]
    marks = [m for m in ".," if all(middle / 10 < abs(cell[m]) < middle * 10 for cell in doubtful)]
    return marks[0] if len(marks) == 1 else None
