"""Writing a table as CSV, TSV or xlsx."""

import io
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from nnlite import NnliteError
from nnlite.files import PathLike

from .numerals import Stored
from .outputs import csv_line, open_output
from .tables import Table


def write_table(path: PathLike, table: Table) -> None:
    """Write an .xlsx file, or else UTF-8 text with the table's own separator; .tsv gets tabs."""
    suffix = Path(path).suffix.lower()
    if suffix == ".xlsx":
        _write_sheet(path, table)
        return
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
        if isinstance(text, Stored) or number.fullmatch(text):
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
