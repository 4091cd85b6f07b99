"""A table of people: opening it, and telling measurements from ids, codes and text."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_choice
from nnlite.files import PathLike

from ..files.numerals import readings
from ..files.tables import NOT_AVAILABLE, Table, as_table, class_name
from ..files.text import key

#: A file, a Table, or columns by name: a dict of sequences, or a data frame.
Data = PathLike | Table | Any

MAX_PEOPLE, MAX_COLUMNS = 200_000, 1000
MARKS = {None: None, "point": ".", "comma": ","}
MISSING = re.compile(rf"{NOT_AVAILABLE.pattern}|none|missing|[-–—.?]*|-999+([.,]0*)?", re.I)
ID = re.compile(
    r"(.* )?(id|no|nr|num|number)\.?|id .*|#|index|row|subject|unnamed.*|.*[编編序学學][号號]|"
)
NAME = re.compile(rf"{ID.pattern}|name|customer|姓名")
CODE = re.compile(
    r"(.* )?(code|zip|phone|year|date|sex|gender|ethnicity|group|class|type|label|cluster)"
    r"|.*race|age( .*)?|size|年龄|性别"
)


class People:
    """The rows of a table, with each column read as numbers when it is first needed."""

    def __init__(self, data: Data, encoding: str | None = None, decimal: str | None = None) -> None:
        check_choice("bodyshape", "decimal", decimal, MARKS)
        self.table = table = as_table(data, encoding)
        self.path, self.mark = table.path, MARKS[decimal]
        if not table.rows:
            raise NnliteError(
                f"{self.path}: it has a header and no rows; add a row for each person"
            )
        if len(table.rows) > MAX_PEOPLE or len(table.columns) > MAX_COLUMNS:
            raise NnliteError(
                f"{self.path}: a table may hold {MAX_PEOPLE:,} people and {MAX_COLUMNS:,} columns; "
                "split it"
            )
        if 2 * sum(bool(readings(name)) for name in table.columns) > len(table.columns):
            raise NnliteError(f"{self.path}: it starts with numbers; add a row of column names")
        self._id = [i for i, name in enumerate(table.columns) if NAME.fullmatch(_words(name))]
        self._numbers: dict[str, Array] = {}

    def __len__(self) -> int:
        return len(self.table.rows)

    def name(self, name: str) -> str:
        """A column's name as the table spells it."""
        return self.table.columns[self.table.index(name)]

    def numbers(self, name: str) -> Array:
        """A column (people,), with NaN for text and for missing values, -999 among them."""
        if name not in self._numbers:
            values = np.array(self.table.numbers(name, self.mark))
            self._numbers[name] = np.where(np.isin(values, (-999, -9999, -99999)), np.nan, values)
        return self._numbers[name]

    def labels(self, name: str) -> tuple[Array, list[str]]:
        """Each person's class number (people,), -1 if missing, and the classes in natural order.

        Spellings that differ only in letter case are one class, named by the commonest.
        """
        cells = list(map(class_name, self.table.column(name)))
        spelt = {label_key(cell): cell for cell, _ in Counter(cells).most_common()[::-1]}
        order = sorted(
            (
                k
                for k, cell in spelt.items()
                if cell.lower() == "none" or not MISSING.fullmatch(cell)
            ),
            key=lambda text: re.sub(r"\d+", lambda digits: digits[0].zfill(9), text),
        )
        number = {k: i for i, k in enumerate(order)}
        return np.array([number.get(label_key(c), -1) for c in cells]), [spelt[k] for k in order]

    def identify(self, row: int) -> dict[str, Any]:
        """Where to find a person: the line, and the cell of the first id or name column if any."""
        place: dict[str, Any] = {"line": self.table.lines[row]}
        return place | {"id": self.table.rows[row][self._id[0]]} if self._id else place

    def why_no_measurement(self, name: str) -> str | None:
        """Why a column should be left out, or None if it looks like a measurement."""
        if ID.fullmatch(_words(name)):
            return "an id"
        filled = sum(not MISSING.fullmatch(cell) for cell in self.table.column(name))
        values = self.numbers(name)
        values = values[~np.isnan(values)]
        distinct, whole = np.unique(values), bool((values % 1 == 0).all())
        if 2 * len(values) < filled:
            return "text"
        if len(values) < 0.8 * len(self):
            return "over a fifth of it is missing"
        if len(distinct) == 1:
            return "constant"
        if whole and len(distinct) == len(values):
            counted = np.median(np.diff(distinct)) == 1
            if (
                counted
                or name.lower().endswith("id")
                or (len(values) > 99 and min(np.diff(values)) > 0)
            ):
                return "an id"
        few = len(distinct) == 2 or (distinct[0] in (0, 1) and len(distinct) <= 12)
        return (
            "a code, not a body measurement"
            if CODE.fullmatch(_words(name)) or (whole and few)
            else None
        )


def label_key(label: str) -> str:
    """A type's name as it is compared. A+ and A- stay apart."""
    return " ".join(label.casefold().split())


def _words(name: str) -> str:
    return key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
