"""Writing a table as CSV, TSV or xlsx, and the user's own rows with their types added."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from nnlite import NnliteError
from nnlite.files import PathLike

from ..files.outputs import csv_line, open_output
from ..files.tables import Table
from ..files.text import key
from ..report import Row


def with_types(tables: Sequence[Table], records: Sequence[Row]) -> Table:
    """The tables' rows, one table after another, each with its type, probability and reason."""
    first = tables[0]
    rows = list(first.rows)
    for table in tables[1:]:
        if sorted(map(key, _headings(table))) != sorted(map(key, _headings(first))):
            raise NnliteError(
                f"{table.path}: its columns differ from those of {first.path}, so they cannot go "
                "into one table; predict each file by itself"
            )
        rows += map(list, zip(*map(table.column, first.columns), strict=True))
    columns = _headings(first)
    for name in ("type", "probability", "reason"):
        while name in map(key, columns):
            name = f"predicted {name}"
        columns.append(name)
    mark = first.decimal or ("," if first.delimiter == ";" else ".")
    for i, record in enumerate(records):
        probability = str(record["probability"] or "").replace(".", mark)
        rows[i] = [*rows[i], record["label"] or "", probability, record["reason"] or ""]
    return replace(first, columns=columns, rows=rows)


def _headings(table: Table) -> list[str]:
    """The columns' names, with any units that stood in a row of their own."""
    units = table.header_units
    return [f"{name} ({units[name]})" if name in units else name for name in table.columns]


def write_table(path: PathLike, table: Table) -> None:
    """Write an .xlsx file, or else UTF-8 text with the table's own separator; .tsv gets tabs."""
    suffix = Path(path).suffix.lower()
    if suffix == ".xlsx":
        return _write_sheet(path, table)
    if suffix in (".xls", ".xlsm", ".ods"):
        raise NnliteError(f"{path}: this kind of spreadsheet cannot be written; use .xlsx or .csv")
    delimiter = "\t" if suffix == ".tsv" else table.delimiter
    if suffix == ".csv" and delimiter == "\t":
        delimiter = ","
    text = "".join(csv_line(row, delimiter) + "\n" for row in [table.columns, *table.rows])
    with open_output(path) as file:  # Excel needs the byte-order mark
        file.write(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def _write_sheet(path: PathLike, table: Table) -> None:
    try:
        import openpyxl
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    except ImportError:
        raise NnliteError(f"{path}: .xlsx needs openpyxl; install it, or write CSV") from None
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("types")
    mark = table.decimal or "."
    number = re.compile(rf"-?(0|[1-9]\d{{0,10}})([{mark}]\d+)?")  # 007 and long ids stay text

    def typed(text: str) -> Any:
        if not text:
            return None
        if number.fullmatch(text):
            return float(text.replace(mark, "."))
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", text))
        cell.data_type = "s"  # never a formula
        return cell

    with open_output(path) as file:
        try:
            for row in [table.columns, *table.rows]:
                sheet.append(list(map(typed, row)))
            sheet.close()
        except OSError:  # in openpyxl's scratch file; left open, it fails again at exit
            with suppress(OSError, ValueError, StopIteration):
                sheet.close()
            raise
        packed = io.BytesIO()
        book.save(packed)
        file.write(packed.getbuffer())
