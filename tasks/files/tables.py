"""Reading CSV, TSV and xlsx tables as people and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import math
import os
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from nnlite import NnliteError
from nnlite.files import PathLike

from .finding import find_files
from .layout import Line, data_rows, header_row
from .numerals import decimal_mark, mark_by_size, readings
from .text import key, read_text, unreadable

DELIMITERS = "\t;,|"  # on a tie the earlier wins, since commas may be decimal ones
MAX_CELLS = 20_000_000
NOT_AVAILABLE = re.compile(r"#?n[./]?a\.?|nan|null", re.IGNORECASE)


@dataclass
class Table:
    """A table's cells as text, without surrounding spaces. `lines` has each row's line number."""

    path: Path
    columns: list[str]
    rows: list[list[str]]
    lines: list[int]
    delimiter: str

    def find(self, name: str) -> int | None:
        """The index of the column of that name, in any letter case; None if there is none."""
        found = [i for i, column in enumerate(self.columns) if key(column) == key(name)]
        exact = [i for i in found if self.columns[i] == name]
        if len(found) > 1 and len(exact) != 1:
            raise NnliteError(
                f"{self.path}: {len(found)} columns are named {name!r}; rename all but one"
            )
        return next(iter(exact or found), None)

    def index(self, name: str) -> int:
        """The index of the column of that name, which must be there."""
        if (index := self.find(name)) is None:
            from difflib import SequenceMatcher

            names = self.columns
            if len(names) > 30:  # the likeliest first
                names = sorted(
                    names, key=lambda n: -SequenceMatcher(None, key(n), key(name)).ratio()
                )
                names = [*names[:10], "..."]
            raise NnliteError(
                f"{self.path}: there is no column {name!r}; it has {', '.join(names)}"
            )
        return index

    def column(self, name: str) -> list[str]:
        """The cells of the column of that name."""
        index = self.index(name)
        return [row[index] for row in self.rows]

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the first rows show, or None if they show both or neither."""
        return decimal_mark([readings(c) for c in {c for row in self.rows[:200] for c in row}])

    def numbers(self, name: str, decimal: str | None = None) -> list[float]:
        """The column of that name as numbers, with NaN for a cell that spells none.

        A cell such as 1,234 is read with the mark `decimal`, or else the one that its column
        shows, or else the table. If none does, it is an error.
        """
        cells = self.column(name)
        read = {cell: readings(cell) for cell in dict.fromkeys(cells)}
        mark = "."
        if doubt := next((cell for cell, r in read.items() if len(set(r.values())) == 2), None):
            shown = decimal_mark(read.values()) or mark_by_size(read.values()) or self.decimal
            usual = "." if self.delimiter == "," and "." in doubt else ""
            if not (mark := decimal or shown or usual):
                small, large = sorted(read[doubt].values(), key=abs)
                raise NnliteError(
                    f"{self.path}, line {self.lines[cells.index(doubt)]}: {doubt!r} under {name!r} "
                    f"may be {small:g} or {large:g}; save the table without thousands separators, "
                    "or give --decimal point or --decimal comma"
                )
        value = {cell: r.get(mark, next(iter(r.values()), math.nan)) for cell, r in read.items()}
        return [value[cell] for cell in cells]


def class_name(text: str) -> str:
    """The class that a label's cell names: 1.0 is 1, and NA is empty."""
    return "" if NOT_AVAILABLE.fullmatch(text) else re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def find_tables(inputs: PathLike | Iterable[PathLike]) -> list[Path]:
    """Files as they are named, and the tables in folders, without Excel's lock files."""
    found = find_files(inputs, (".csv", ".tsv", ".xlsx", ".xlsm"), "table")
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


def cell_texts(values: Iterable[Any]) -> list[str]:
    """Python values as cells. What data frames hold for an empty cell becomes empty."""
    texts = ((value, str(value).strip()) for value in values)
    empty = ("None", "nan", "<NA>")
    return ["" if text in empty and not isinstance(value, str) else text for value, text in texts]


def read_table(path: PathLike, encoding: str | None = None) -> Table:
    """Read a table with a header. Titles, empty rows, a row of units below the header and
    totals below the data are passed over."""
    path = Path(path)
    if path.is_dir():
        raise NnliteError(f"{path}: this is a folder; name one table in it")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _with_header(path, _sheet(path), ",")
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise NnliteError(
            f"{path}: this kind of spreadsheet cannot be read; save it as .xlsx or CSV"
        )
    return parse_table(path, read_text(path, encoding))


def parse_table(path: Path, text: str) -> Table:
    """The table that `text`, read from `path`, holds."""
    delimiter = max(DELIMITERS, key=lambda candidate: _regular_rows(text[:500_000], candidate))
    _check_size(path, text.count(delimiter) + text.count("\n"))
    source = io.StringIO(text).readlines()
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    lines: list[Line] = []
    start = 1
    try:
        for cells in reader:
            if reader.line_num > start:  # a stray quote must not swallow the rows below it
                next(csv.reader(source[start - 1 : reader.line_num], reader.dialect, strict=True))
                if delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                    raise csv.Error(f"a quoted cell takes in the rows to line {reader.line_num}")
            lines.append((start, cells))
            start = reader.line_num + 1
    except csv.Error as error:
        raise NnliteError(f"{path}, line {start}: {error}; look for an unclosed quote") from None
    return _with_header(path, lines, delimiter)


def _regular_rows(text: str, delimiter: str) -> float:
    """What share of the first rows has the commonest number of cells, if that is more than one."""
    try:
        rows = islice(
            csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 200
        )
        widths = Counter(len(row) for row in rows if row)
        return max((n / widths.total() for width, n in widths.items() if width > 1), default=0)
    except csv.Error:
        return 0


def _check_size(path: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise NnliteError(f"{path}: a table may hold {MAX_CELLS:,} cells; split it")


def _sheet(path: Path) -> list[Line]:
    """The rows of the first visible sheet that holds more than a cover's notes."""
    try:
        import openpyxl
    except ImportError:
        raise NnliteError(f"{path}: .xlsx needs openpyxl; install it, or save as CSV") from None
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles
            first: list[Line] = []
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()
                    lines = _sheet_lines(path, sheet.iter_rows(values_only=True))
                    if sum(sum(map(bool, cells)) > 1 for _, cells in lines) > 1:
                        return lines
                    first = first or lines
            return first
    except OSError as error:
        raise unreadable(path, error) from None
    except NnliteError:
        raise
    except (
        zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, SyntaxError,
        TypeError, ValueError,
    ) as error:  # fmt: skip
        raise NnliteError(
            f"{path}: this is not a readable .xlsx file ({error}); save it again"
        ) from None


def _sheet_lines(path: Path, rows: Iterable[tuple[object, ...]]) -> list[Line]:
    lines, size = [], 0
    for n, row in enumerate(rows, 1):
        _check_size(path, size := size + len(row) + 1)
        if any(cells := ["" if value is None else str(value) for value in row]):
            lines.append((n, cells))
    return lines


def _tidy(cell: str) -> str:
    cell = cell.strip()
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell).replace("\xa0", " ")


def _with_header(path: Path, lines: list[Line], delimiter: str) -> Table:
    lines = [(n, cells) for n, raw in lines if any(cells := list(map(_tidy, raw)))]
    if not lines:
        raise NnliteError(f"{path}: the table is empty; it needs a header and rows")
    first = header_row([cells for _, cells in lines[:50]])
    columns = lines[first][1]
    body = lines[first + 1 :]
    if len(columns) > 1:  # in a lone column, "Total", "(laughs)" or the header's word may be data
        body = data_rows([line for line in body if line[1] != columns])  # joined files repeat it
    _check_size(path, len(columns) * len(body))
    for n, cells in body:
        if any(cells[len(columns) :]):
            raise NnliteError(
                f"{path}, line {n}: it has {len(cells)} cells and the header has {len(columns)}; "
                f"put quotes around any cell that holds {delimiter!r}"
            )
    rows = [(cells + [""] * len(columns))[: len(columns)] for _, cells in body]
    used = [i for i, name in enumerate(columns) if name or any(row[i] for row in rows)]
    if len(used) < len(columns):
        columns, rows = [columns[i] for i in used], [[row[i] for i in used] for row in rows]
    return Table(path, columns, rows, [n for n, _ in body], delimiter)
