"""Reading CSV, TSV and xlsx tables as people and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import zipfile
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from nnlite import NnliteError
from nnlite.files import PathLike

from .text import key, read_text, unreadable

DELIMITERS = "\t;,|"  # on a tie the earlier wins, since commas may be decimal ones
Line = tuple[int, list[str]]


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

    def column(self, name: str) -> list[str]:
        """The cells of the column of that name."""
        if (index := self.find(name)) is None:
            shown = ", ".join(self.columns[:30]) + ", ..." * (len(self.columns) > 30)
            raise NnliteError(f"{self.path}: there is no column {name!r}; it has {shown}")
        return [row[index] for row in self.rows]


def read_table(path: PathLike, encoding: str | None = None) -> Table:
    """Read a table with a header. Titles above the header and empty rows are passed over."""
    path = Path(path)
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
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    lines: list[Line] = []
    start = 1
    try:
        for cells in reader:
            lines.append((start, cells))
            start = reader.line_num + 1
    except csv.Error as error:
        raise NnliteError(f"{path}, line {start}: {error}; look for an unclosed quote") from None
    return _with_header(path, lines, delimiter)


def _regular_rows(text: str, delimiter: str) -> int:
    """How many of the first rows have the commonest number of cells, if that is more than one."""
    try:
        rows = islice(
            csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 200
        )
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    except csv.Error:
        return 0


def _sheet(path: Path) -> list[Line]:
    """The first sheet's rows."""
    try:
        import openpyxl
    except ImportError:
        raise NnliteError(f"{path}: .xlsx needs openpyxl; install it, or save as CSV") from None
    try:
        with path.open("rb") as file:
            sheet = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets[0]
            sheet.reset_dimensions()
            rows = enumerate(sheet.iter_rows(values_only=True), 1)
            return [(n, ["" if v is None else str(v) for v in row]) for n, row in rows]
    except OSError as error:
        raise unreadable(path, error) from None
    except (zipfile.BadZipFile, LookupError, ValueError, SyntaxError) as error:
        raise NnliteError(
            f"{path}: this is not a readable .xlsx file ({error}); save it again"
        ) from None


def _with_header(path: Path, lines: list[Line], delimiter: str) -> Table:
    lines = [(n, cells) for n, raw in lines if any(cells := [cell.strip() for cell in raw])]
    if not lines:
        raise NnliteError(f"{path}: the table is empty; it needs a header and rows")
    # The header is the first row that is more than half as full as the fullest nearby.
    filled = [sum(map(bool, cells)) for _, cells in lines[:50]]
    first = next(i for i, count in enumerate(filled) if 2 * count > max(filled))
    columns, body = lines[first][1], lines[first + 1 :]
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
