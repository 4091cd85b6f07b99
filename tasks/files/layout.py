"""Finding a table's header among its titles and units, and the totals below its data."""

import math
import re
from collections.abc import Callable
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from .cells import NOT_CALCULATED
from .numerals import number, readings
from .units import UNITS, split_header, unit_name

HEAD_ROWS = 50  # the header is sought among these
BRACKETS = re.compile(r"[(\[].*[)\]]")
NO_UNIT = ("", "-", "unit", "units")
SUMMARY = re.compile(
    r"(grand )?totals?|summe|mean|average|median|std|合计|总计|平均值?|标准差", re.IGNORECASE
)
#: Summaries that are also people's names, so their numbers must bear them out.
STATISTICS: dict[str, Callable[[list[float]], float]] = {
    "min": min,
    "max": max,
    "sum": sum,
    "sd": lambda values: float(np.std(values, ddof=min(1, len(values) - 1))),
}


class Header(NamedTuple):
    """A table's column names, their units by name, and the index of the first row of data."""

    names: list[str]
    units: dict[str, str]
    end: int


def find_header(rows: list[list[str]]) -> Header:
    """The header among a table's first rows. It may take two rows, and have a row of units."""
    at = _header_row(rows)
    header = Header(rows[at], {}, at + 1)
    if _heads_groups(rows[at : at + 3]):
        header = _joined(rows[at], rows[at + 1], at + 2)
    elif at and _heads_groups(rows[at - 1 : at + 2]):
        header = _joined(rows[at - 1], rows[at], at + 1)
    below = rows[header.end :]
    if below and _holds_units(header.names, below[0], below[1:]):
        for name, cell in zip(header.names, below[0], strict=False):
            if cell != name and unit_name(cell) not in NO_UNIT:
                header.units[name] = unit_name(cell)
        return header._replace(end=header.end + 1)
    return header


def _header_row(rows: list[list[str]]) -> int:
    """The first row that is over half as full as the fullest, unless it is a title or data."""
    filled = [sum(map(bool, cells)) for cells in rows]
    full = [i for i, count in enumerate(filled) if 2 * count > max(filled)]
    first = full[0]
    numeric = {j for j, cell in enumerate(rows[first]) if readings(cell)}
    if first and len(numeric) > 1:  # it is data if the row above names its numbers
        named = {j for j, cell in enumerate(rows[first - 1]) if cell and not readings(cell)}
        if numeric <= named:
            return first - 1
    widths = {i: max(j for j, cell in enumerate(rows[i]) if cell) for i in full}
    usual = sorted(widths.values())[len(full) // 2]
    wide = next(i for i in full if widths[i] >= usual)
    if wide > first + 10 or any(map(readings, rows[wide])):
        return first
    return wide  # a row of names, and any narrower rows above it are titles


def _heads_groups(rows: list[list[str]]) -> bool:
    """Whether of three rows the first names groups of columns, as merged cells do, the second the
    columns within them, and the third holds numbers."""
    if len(rows) < 3 or any(map(readings, rows[0] + rows[1])):
        return False
    columns = list(zip_longest(*rows, fillvalue=""))
    grouped = any(not upper and lower and readings(data) for upper, lower, data in columns)
    named_above = any(upper and lower in ("", upper) and data for upper, lower, data in columns)
    return grouped and (named_above or sum(map(bool, rows[0])) > 1)


def _joined(groups: list[str], members: list[str], end: int) -> Header:
    """One name for each column of a header in two rows. A name that recurs gets its group's."""
    header, group = Header([], {}, end), ""
    for upper, lower in zip_longest(groups, members, fillvalue=""):
        group = upper or group
        name = lower or upper
        if lower and members.count(lower) > 1:
            name = f"{split_header(group)[0]} {lower}"
        header.names.append(name)
        if lower and split_header(group)[1] in UNITS and not split_header(lower)[1]:
            header.units[name] = split_header(group)[1]
    return header


def _holds_units(names: list[str], row: list[str], below: list[list[str]]) -> bool:
    """Whether `row` has nothing but units, with mostly numbers below each."""
    if set(row) <= {"-", ""}:  # no column has a unit, if every dash stands over a number
        return bool(below) and all(
            readings(value) for cell, value in zip(row, below[0], strict=False) if cell
        )
    over_numbers = False
    for j, (name, cell) in enumerate(zip_longest(names, row, fillvalue="")):
        if cell == name or unit_name(cell) in NO_UNIT:
            continue
        column = [cells[j] for cells in below if j < len(cells) and cells[j]]
        numeric = len(list(filter(readings, column))) > len(column) / 2
        known = unit_name(cell) in (*UNITS, "°", "%", "years") or BRACKETS.fullmatch(cell)
        if not (known and numeric):
            return False
        over_numbers = True
    return over_numbers


def summary_rows(rows: list[list[str]]) -> list[int]:
    """The indices of the last rows that are named as totals, means and so on, and hold numbers."""
    first = len(rows)
    while first > 1 and _named_as_summary(rows[first - 1]):
        first -= 1
    data = rows[:first]
    while first < len(rows) and not _sums_up(rows[first], data):
        first += 1
    return list(range(first, len(rows)))


def _name(row: list[str]) -> str:
    return next(filter(None, row), "").removesuffix(":").lower()


def _named_as_summary(row: list[str]) -> bool:
    values = [cell for cell in row if cell][1:]
    numeric = all(readings(cell) or cell == NOT_CALCULATED for cell in values)
    named = SUMMARY.fullmatch(_name(row)) or _name(row) in STATISTICS
    return bool(named and values and numeric)


def _sums_up(row: list[str], data: list[list[str]]) -> bool:
    """Whether a row that is named as a summary is one, and not a person or a class so called."""
    if any(_name(other) == _name(row) for other in data):
        return False
    if _name(row) not in STATISTICS:
        return True
    for j, cell in enumerate(row):
        value = number(cell)
        if value is None:
            continue
        column = [each for each in (number(other[j]) for other in data) if each is not None]
        # A spreadsheet rounds, and has two formulas for the standard deviation.
        tolerance = 0.3 if _name(row) == "sd" else 0.01
        if column and not math.isclose(value, STATISTICS[_name(row)](column), rel_tol=tolerance):
            return False
    return True
