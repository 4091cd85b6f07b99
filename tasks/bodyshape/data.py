"""A table of people: its numbers in one unit a column, and which columns are measurements."""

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
from ..files.units import factor

#: A file, a Table, or columns by name: a dict of sequences, or a data frame.
Data = PathLike | Table | Any

MAX_PEOPLE = 200_000
MAX_COLUMNS = 1000
ALIKE = 1.5  # typical values within this factor are in one unit; 1 kg is 2.2 lb
MARKS = {None: None, "point": ".", "comma": ","}
MISSING = re.compile(rf"{NOT_AVAILABLE.pattern}|missing|[-–—.?]*|-999+([.,]0*)?", re.I)
ID = re.compile(
    r"(.* )?(id|no|nr|num|number)\.?|id .*|#|index|row|subject|unnamed.*|.*[编編序学學][号號]|"
)
NAME = re.compile(rf"{ID.pattern}|name|customer|姓名")
CODE = re.compile(
    r"(.* )?(code|zip|phone|year|date|sex|gender|ethnicity|group|class|type|label|cluster)"
    r"|.*race|age( .*)?|size|年龄|性别"
)


class People:
    """The rows of a table. Unless `every_row` is wanted, totals and means at its end are left out,
    and their lines are in `summary_lines`."""

    def __init__(
        self,
        data: Data,
        encoding: str | None = None,
        decimal: str | None = None,
        every_row: bool = False,
    ) -> None:
        check_choice("bodyshape", "`decimal=`", decimal, MARKS)
        table = as_table(data, encoding)
        self.path, self.mark = table.path, MARKS[decimal]
        if not table.rows:
            raise NnliteError(f"{self.path}: it has a header and no rows; add one for each person")
        if len(table.rows) > MAX_PEOPLE or len(table.columns) > MAX_COLUMNS:
            raise NnliteError(
                f"{self.path}: a table may hold {MAX_PEOPLE:,} people and {MAX_COLUMNS:,} columns; "
                "split it"
            )
        if len(list(filter(readings, table.columns))) > len(table.columns) / 2:
            raise NnliteError(f"{self.path}: it starts with numbers; add a row of column names")
        self.table = table if every_row else table.without_summaries()
        self.summary_lines = table.lines[len(self) :]
        self._numbers: dict[str, Array] = {}

    def __len__(self) -> int:
        return len(self.table.rows)

    def name(self, name: str) -> str:
        """A column's name as the table spells it."""
        return self.table.columns[self.table.index(name)]

    def numbers(self, name: str) -> Array:
        """A column (people,) as written, with NaN for text and for missing values such as -999."""
        if name not in self._numbers:
            values = np.array(self.table.numbers(name, self.mark))
            self._numbers[name] = np.where(np.isin(values, (-999, -9999, -99999)), np.nan, values)
        return self._numbers[name]

    def converted(self, name: str, unit: str = "") -> tuple[Array, str]:
        """A column (people,) in one unit, and that unit: `unit`, or else its commonest, or "".

        A value is NaN if its unit cannot be converted. Numbers without a unit have that of the
        cells of their size, or else `unit`.
        """
        values = self.numbers(name).copy()
        each_unit = self.table.units(name)
        if not any(each_unit):
            return values, unit
        units = np.array(each_unit)
        counts = Counter(units[~np.isnan(values)].tolist())
        medians = {each: abs(np.nanmedian(values[units == each])) for each in counts}
        written = sorted(filter(None, counts), key=lambda each: (-counts[each], each))
        if not written:
            return values, unit
        if "" in counts:
            alike = [u for u in written if medians[u] / ALIKE <= medians[""] <= medians[u] * ALIKE]
            if not (alike or unit):
                raise NnliteError(
                    f"{self.path}, line {self.table.lines[np.argmax(units == written[0])]}: {name} "
                    f"is in {written[0]}, but its numbers without a unit are of another size; "
                    "write their unit in the header, in brackets"
                )
            units = np.where(units == "", [*alike, unit][0], units)
        unit = unit or written[0]
        for each in written:
            values[units == each] *= factor(each, unit) or np.nan
        return values, unit

    def labels(self, name: str) -> list[str]:
        """A column of types, in which a missing one is empty."""
        return ["" if MISSING.fullmatch(c) else class_name(c) for c in self.table.column(name)]

    def ids(self) -> list[str] | None:
        """The cells of the first column of ids or names, if there is one."""
        for i, name in enumerate(self.table.columns):
            if NAME.fullmatch(_words(name)):
                return [row[i] for row in self.table.rows]
        return None

    def why_no_measurement(self, name: str) -> str | None:
        """Why a column should be left out, or None if it looks like a measurement."""
        if ID.fullmatch(_words(name)):
            return "an id"
        values = self.numbers(name)[~np.isnan(self.numbers(name))]
        if len(values) < 0.8 * len(self):
            filled = [cell for cell in self.table.column(name) if not MISSING.fullmatch(cell)]
            return "text" if len(values) < len(filled) / 2 else "over a fifth of it is missing"
        distinct = np.unique(values)
        if len(distinct) == 1:
            return "constant"
        whole = (values % 1 == 0).all()
        if whole and len(distinct) == len(values):
            consecutive = np.median(np.diff(distinct)) == 1
            rising = len(values) >= 100 and (np.diff(values) > 0).all()
            if consecutive or rising or name.lower().endswith("id"):
                return "an id"
        few = len(distinct) == 2 or (distinct[0] in (0, 1) and len(distinct) <= 12)
        if CODE.fullmatch(_words(name)) or (whole and few):
            return "a code, not a body measurement"
        return None


def _words(name: str) -> str:
    """SubjectId as "subject id"."""
    return key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
