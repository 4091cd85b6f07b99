"""A table's file as rows of text cells, before anything is known of its header."""

import csv
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any
from unicodedata import normalize

from nnlite import NnliteError

from .numerals import Stored
from .text import unreadable

DELIMITERS = "\t;,|"  # on a tie the earlier wins, since commas may be decimal ones
SAMPLE_LINES = 200  # the first lines, which show the delimiter and the decimal mark
NUMBER = re.compile(r"-?[\d.]{1,60}(e[+-]\d+)?")  # as Python writes a finite one
MAX_CELLS = 20_000_000
#: The cell of a formula that a program wrote and no spreadsheet has calculated yet.
NOT_CALCULATED = "#NOT CALCULATED"
#: What openpyxl raises for a file that is damaged or of another kind.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)

#: A line's number and its cells, of which at least one is filled.
Line = tuple[int, list[str]]


def check_size(path: Path, cells: int) -> None:
    """Refuse a table that is too large to hold as text."""
    if cells > MAX_CELLS:
        raise NnliteError(f"{path}: a table may hold {MAX_CELLS:,} cells; split it")


def _tidy(cells: list[str]) -> list[str]:
    if not "".join(cells).isascii():
        cells = [normalize("NFC", cell).replace("\xa0", " ") for cell in cells]
    return list(map(str.strip, cells))


def cell_texts(values: Iterable[Any]) -> list[str]:
    """The values of a spreadsheet, a data frame or JSON as cells. None and NaN become empty."""
    return [_cell_text(value) for value in values]


def _cell_text(value: Any) -> str:
    if isinstance(value, str):
        return _tidy([value])[0]
    if isinstance(value, Real) and NUMBER.fullmatch(str(value)):
        return Stored(value)
    return "" if str(value) in ("None", "nan", "<NA>") else str(value).strip()


def delimiter_of(text: Iterable[str]) -> str:
    """The delimiter that gives the first lines of a text the most regular rows."""
    lines = list(islice(text, SAMPLE_LINES))
    return max(DELIMITERS, key=lambda delimiter: _regular_share(lines, delimiter))


def _regular_share(lines: list[str], delimiter: str) -> float:
    """What share of the rows has the commonest number of cells, if that is more than one."""
    try:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if row)
    except csv.Error:
        return 0
    return max((n / widths.total() for width, n in widths.items() if width > 1), default=0)


def split_lines(path: Path, text: Iterable[str], delimiter: str, first: int = 1) -> Iterator[Line]:
    """The rows in the lines of `text`, of which the first has the number `first` in its file."""
    taken: list[str] = []  # the lines of the row that is being read

    def remembered() -> Iterator[str]:
        for line in text:
            taken.append(line)
            yield line

    reader = csv.reader(remembered(), delimiter=delimiter, skipinitialspace=True)
    number = first
    try:
        for raw in reader:
            if len(taken) > 1:  # a stray quote must not swallow the rows below it
                next(csv.reader(taken, reader.dialect, strict=True))
                if delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in raw):
                    last = number + len(taken) - 1
                    raise csv.Error(f"a quoted cell takes in the rows to line {last}")
            cells = _tidy(raw)
            if any(cells) and cells != ["```"]:  # the fence around a table copied from Markdown
                yield number, cells
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        raise NnliteError(f"{path}, line {number}: {error}; look for an unclosed quote") from None


def sheet_lines(path: Path) -> list[Line]:
    """The rows of a workbook's first visible sheet that holds more than a cover's notes."""
    try:
        import openpyxl
    except ImportError:
        raise NnliteError(f"{path}: .xlsx needs openpyxl; install it, or save as CSV") from None
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles
            first: list[Line] = []
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                lines = _read_sheet(path, sheet) if sheet.sheet_state == "visible" else []
                if sum(sum(map(bool, cells)) > 1 for _, cells in lines) > 1:
                    return lines
                first = first or lines
            return first
    except OSError as error:
        raise unreadable(path, error) from None
    except NnliteError:
        raise
    except DAMAGE as error:
        raise NnliteError(
            f"{path}: this is not a readable .xlsx file ({error}); save it again"
        ) from None


def _read_sheet(path: Path, sheet: Any) -> list[Line]:
    """A cell that is merged down over several rows stands in each of them."""
    from openpyxl.utils.cell import range_boundaries

    sheet.reset_dimensions()
    rows, size = [], 0
    for values in sheet.iter_rows(values_only=True):
        size += len(values) + 1
        check_size(path, size)
        rows.append(cell_texts(values))
    for kind, reference in _formulas_and_merges(sheet):
        left, top, _, bottom = range_boundaries(reference)
        covered = rows[top - 1 : bottom]
        for cells in covered:
            cells += [""] * (left - len(cells))
            cells[left - 1] = NOT_CALCULATED if kind == "formula" else covered[0][left - 1]
    return [(number, cells) for number, cells in enumerate(rows, 1) if any(cells)]


def _formulas_and_merges(sheet: Any) -> Iterator[tuple[str, str]]:
    """Where formulas without a value and merged cells lie. openpyxl tells that only when it holds
    a whole sheet in memory, so they are looked up in the sheet's XML."""
    from xml.etree.ElementTree import iterparse

    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag.endswith("}mergeCell"):
                yield "merge", element.attrib["ref"]
            elif element.tag.endswith("}row"):
                for formula in element.iterfind("{*}c[{*}f]"):
                    if not formula.findtext("{*}v") and formula.get("t") != "str":
                        yield "formula", formula.attrib["r"]
                element.clear()
