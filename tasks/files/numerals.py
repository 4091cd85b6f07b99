"""Numbers as tables spell them: 1234.5, 1234,5, 1,234.5, 1.234,5, 1 234,5 or 85 cm."""

import re
from collections.abc import Collection

#: The values that a text may spell, by the decimal mark that gives each. 1,234 has two.
Readings = dict[str, float]

NARROW = str.maketrans("−－．，０１２３４５６７８９", "--.,0123456789")
UNIT = re.compile(r"(?<=\d)\s*(mm|cm|m|in|kg|lbs?|°)$", re.IGNORECASE)
SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other}\s'’]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][+-]?\d\d?)?"
    )
    for mark, other in (".,", ",.")
}


def readings(text: str) -> Readings:
    """What `text` spells with a decimal point and with a decimal comma; empty if no number."""
    text = UNIT.sub("", text[:60].translate(NARROW).removeprefix("'"))
    return {
        mark: float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", "."))
        for mark, spelling in SPELLINGS.items()
        if spelling.fullmatch(text)
    }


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
