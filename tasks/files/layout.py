"""Finding a table's header and data among its titles, units and totals."""

import re

from .numerals import readings

UNITS = re.compile(r"[(\[].*[)\]]|units?|[cm]?m|in|inch(es)?|kg|lbs?|m?s|°|%|-|", re.IGNORECASE)
SUMMARY = re.compile(
    r"((grand )?totals?|summe|sum|mean|average|median|sd|std|min|max"
    r"|合计|总计|平均值?|标准差):?|```",
    re.IGNORECASE,
)
#: A line's number and its cells.
Line = tuple[int, list[str]]


def header_row(rows: list[list[str]]) -> int:
    """Which of the first rows is the header: the first that is over half as full as the fullest,
    unless it is narrower than most and a row of names that is not comes next, or it holds
    numbers that the row above names."""
    filled = [sum(map(bool, cells)) for cells in rows]
    full = [i for i, count in enumerate(filled) if 2 * count > max(filled)]
    numeric = {j for j, cell in enumerate(rows[full[0]]) if readings(cell)}
    if full[0] and len(numeric) > 1:
        above = rows[full[0] - 1]
        if numeric <= {j for j, cell in enumerate(above) if cell and not readings(cell)}:
            return full[0] - 1
    widths = {i: max(j for j, cell in enumerate(rows[i]) if cell) for i in full}
    usual = sorted(widths.values())[len(full) // 2]
    wide = next(i for i in full if widths[i] >= usual)
    return full[0] if wide > full[0] + 10 or any(map(readings, rows[wide])) else wide


def data_rows(lines: list[Line]) -> list[Line]:
    """The rows below the header, without units at the top or totals at the bottom."""
    if lines and all(map(UNITS.fullmatch, lines[0][1])):
        lines = lines[1:]
    footer = []
    for _, cells in lines[:0:-1]:
        name, *rest = filter(None, cells)
        if not (SUMMARY.fullmatch(name) and all(map(readings, rest))):
            break
        footer.append(name.lower())
    if footer[-1:] in (["min"], ["max"]) and not {"min", "max"} <= set(footer):
        footer.pop()  # Min or Max alone is a person
    if footer in (["sum"], ["sd"]) and _alike(lines[-1][1], lines[-2][1]):
        footer.pop()  # and so is a Sum or an SD of a person's size
    return lines[: len(lines) - len(footer)]


def _alike(row: list[str], other: list[str]) -> bool:
    """Whether two rows have numbers in the same columns, all within half of one another."""
    cells = zip(map(readings, row), map(readings, other), strict=False)
    pairs = [sorted((min(a.values()), min(b.values()))) for a, b in cells if a and b]
    return bool(pairs) and all(high < 1.5 * low for low, high in pairs)
