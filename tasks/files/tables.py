"""Reading CSV, TSV and xlsx tables as people and spreadsheets save them."""

from __future__ import annotations

import io
import math
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nnlite import NnliteError
from nnlite.files import PathLike

from .. import progress
from .cells import (
    NOT_CALCULATED,
    SAMPLE_LINES,
    Line,
    cell_texts,
    check_size,
    delimiter_of,
    sheet_lines,
    split_lines,
)
from .finding import Inputs, find_files
from .layout import HEAD_ROWS, find_header, summary_rows
from .numerals import decimal_mark, is_doubtful, mark_by_size, readings, split_unit
from .text import key, read_text
from .units import UNITS, split_header

SHEETS = (".xlsx", ".xlsm")
TABLES = (".csv", ".tsv", *SHEETS)
NOT_AVAILABLE = re.compile(r"#?n[./]?a\.?|nan|null", re.IGNORECASE)
PLAIN_NUMBERS = re.compile(r"[0-9.eE+-]*")


@dataclass
class Table:
    """A table's cells as text, without surrounding spaces. `lines` has each row's line number."""

    path: Path
    columns: list[str]
    rows: list[list[str]]
    lines: list[int]
    delimiter: str
    #: By column, the units that stand above or below the header.
    header_units: dict[str, str] = field(default_factory=dict)

    def find(self, name: str) -> int | None:
        """The index of the column of that name, in any letter case and with any known unit."""
        for spelling in (str, key, _without_unit):
            found = [i for i, each in enumerate(self.columns) if spelling(each) == spelling(name)]
            if len(found) > 1:
                raise NnliteError(
                    f"{self.path}: {len(found)} columns are named {name!r}; rename all but one"
                )
            if found:
                return found[0]
        return None

    def index(self, name: str) -> int:
        """The index of the column of that name, which must be there."""
        index = self.find(name)
        if index is None:
            from difflib import get_close_matches

            names = self.columns
            if len(names) > 30:
                names = [*get_close_matches(name, names, n=10, cutoff=0), "..."]
            raise NnliteError(
                f"{self.path}: there is no column {name!r}; it has {', '.join(names)}"
            )
        return index

    def column(self, name: str) -> list[str]:
        """The cells of the column of that name."""
        index = self.index(name)
        cells = [row[index] for row in self.rows]
        if NOT_CALCULATED in cells:
            for i, cell in enumerate(cells):
                if cell == NOT_CALCULATED and i not in self.summary_rows:
                    raise NnliteError(
                        f"{self.path}, line {self.lines[i]}: the formula under {name!r} has no "
                        "stored value; open the file in a spreadsheet program and save it"
                    )
        return cells

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the first rows show, or None if they show both or neither."""
        return decimal_mark(cell for row in self.rows[:SAMPLE_LINES] for cell in row)

    @property
    def is_comma_separated(self) -> bool:
        """Whether commas part its cells, which they do only where the decimal mark is a point."""
        return self.delimiter == "," and self.path.suffix.lower() not in SHEETS

    def numbers(self, name: str, decimal: str | None = None) -> list[float]:
        """A column as numbers in their written `units`, with NaN for a cell that spells none.

        A cell such as 1,234 is read with the mark `decimal`, or else the one that its column
        shows, or else the table. If none does, it is an error.
        """
        cells = self.column(name)
        if (decimal or self.decimal) == "." and PLAIN_NUMBERS.fullmatch("".join(cells)):
            with suppress(ValueError):  # the quick way, for a long column of plain numbers
                plain = [float(cell) for cell in cells]
                if math.isfinite(sum(plain)):
                    return plain
        read = {cell: readings(cell) for cell in dict.fromkeys(cells)}
        doubtful = [cell for cell, values in read.items() if is_doubtful(values)]
        mark = decimal
        if doubtful and not mark:
            mark = decimal_mark(read) or mark_by_size(read) or self.decimal
        if doubtful and not mark and self.is_comma_separated and "." in doubtful[0]:
            mark = "."
        if doubtful and not mark:
            mark = mark_by_size(*zip(*self.rows[:SAMPLE_LINES], strict=True))
        if doubtful and not mark:
            small, large = sorted(read[doubtful[0]].values(), key=abs)
            raise NnliteError(
                f"{self.path}, line {self.lines[cells.index(doubtful[0])]}: {doubtful[0]!r} under "
                f"{name!r} may be {small:g} or {large:g}; save the table without thousands "
                "separators, or give `decimal='point'` or `decimal='comma'`"
            )
        value = {
            cell: values.get(mark or ".", next(iter(values.values()), math.nan))
            for cell, values in read.items()
        }
        return [value[cell] for cell in cells]

    def units(self, name: str) -> list[str]:
        """The unit of each of a column's `numbers`: the cell's own, else the header's, else ""."""
        header = self.columns[self.index(name)]
        usual = self.header_units.get(header) or split_header(header)[1]
        cells = self.column(name)
        if PLAIN_NUMBERS.fullmatch("".join(cells)):  # the quick way, as in `numbers`
            return [usual] * len(cells)
        own = {cell: split_unit(cell)[1] for cell in set(cells)}
        own = {cell: unit for cell, unit in own.items() if unit and readings(cell)}
        return [own.get(cell, usual) for cell in cells]

    @cached_property
    def summary_rows(self) -> list[int]:
        """The indices of the last rows, if they look like totals or means of those above."""
        return summary_rows(self.rows)

    def without_summaries(self) -> Table:
        """The table without its `summary_rows`, each of which is named in a warning."""
        for i in self.summary_rows:
            name = next(filter(None, self.rows[i]))
            progress.warn(f"{self.path}, line {self.lines[i]}: left out as a summary ({name})")
        count = len(self.rows) - len(self.summary_rows)
        return replace(self, rows=self.rows[:count], lines=self.lines[:count])


def _without_unit(header: str) -> str:
    name, unit = split_header(header)
    return key(name if unit in UNITS else header)


def class_name(text: str) -> str:
    """The class that a label's cell names: 1.0 is 1, and NA is empty."""
    return "" if NOT_AVAILABLE.fullmatch(text) else re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def find_tables(inputs: Inputs) -> list[Path]:
    """Files as they are named, and the tables in folders, without Excel's lock files."""
    found = find_files(inputs, TABLES, "table")
    return [path for path in found if not path.name.startswith("~$")] or found


def as_table(data: Any, encoding: str | None = None) -> Table:
    """The table in a file, or of columns by name: a dict of sequences, or a data frame."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return read_table(data, encoding)
    if not hasattr(data, "keys"):
        raise NnliteError(
            f"data must be a file's path or a dict of columns; got {type(data).__name__}"
        )
    columns = [cell_texts(np.array(data[name], object, ndmin=1)) for name in data]
    if len(set(map(len, columns))) != 1:
        raise NnliteError("data needs one or more columns, all of one length")
    rows = list(map(list, zip(*columns, strict=True)))
    return Table(Path("data"), list(map(str, data)), rows, list(range(1, len(rows) + 1)), ",")


def read_table(path: PathLike, encoding: str | None = None) -> Table:
    """Read a table with a header. Titles above it, empty rows and a row of units are no data."""
    path = Path(path)
    if path.is_dir():
        raise NnliteError(f"{path}: this is a folder; name one table in it")
    if path.suffix.lower() in SHEETS:
        return table_of(path, ",", sheet_lines(path))
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise NnliteError(
            f"{path}: this kind of spreadsheet cannot be read; save it as .xlsx or CSV"
        )
    return parse_table(path, read_text(path, encoding))


def parse_table(path: Path, text: str) -> Table:
    """The table that `text`, read from `path`, holds."""
    delimiter = delimiter_of(io.StringIO(text))
    check_size(path, text.count(delimiter) + text.count("\n"))
    return table_of(path, delimiter, list(split_lines(path, io.StringIO(text), delimiter)))


def table_of(path: Path, delimiter: str, lines: list[Line]) -> Table:
    """The rows below the header, without the columns that have neither a name nor a value."""
    table = with_header(path, delimiter, lines)
    names, rows = table.columns, table.rows
    used = [i for i, name in enumerate(names) if name or any(row[i] for row in rows)]
    if len(used) == len(names):
        return table
    rows = [[cells[i] for i in used] for cells in rows]
    return replace(table, columns=[names[i] for i in used], rows=rows)


def with_header(path: Path, delimiter: str, lines: list[Line]) -> Table:
    """The table that a file's first lines hold, with every column."""
    if not lines:
        raise NnliteError(f"{path}: the table is empty; it needs a header and rows")
    header = find_header([cells for _, cells in lines[:HEAD_ROWS]])
    empty = Table(path, list(map(str, header.names)), [], [], delimiter, header.units)
    return with_rows(empty, lines[header.end :])


def with_rows(table: Table, lines: list[Line]) -> Table:
    """A table with the same header, and these lines as its rows."""
    width = len(table.columns)
    if width > 1:  # files joined end to end repeat the header; in one column it may be data
        lines = [line for line in lines if line[1] != table.columns]
    check_size(table.path, width * len(lines))
    rows = [_fitted(table.path, number, cells, width, table.delimiter) for number, cells in lines]
    return replace(table, rows=rows, lines=[number for number, _ in lines])


def _fitted(path: Path, line: int, cells: list[str], width: int, delimiter: str) -> list[str]:
    """A row with as many cells as the header."""
    if len(cells) == width:
        return cells
    if any(cells[width:]):
        raise NnliteError(
            f"{path}, line {line}: it has {len(cells)} cells and the header has {width}; "
            f"put quotes around any cell that holds {delimiter!r}"
        )
    return (cells + [""] * width)[:width]
