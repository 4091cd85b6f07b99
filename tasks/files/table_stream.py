"""A table of any length, a block at a time, with a fast way through blocks of plain numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.kernels import _rows

from .cells import SAMPLE_LINES, delimiter_of, split_lines
from .layout import HEAD_ROWS, SUMMARY
from .tables import NOT_AVAILABLE, SHEETS, Table, read_table, with_header, with_rows
from .text import text_lines

BLOCK_LINES = 10_000
LARGEST = 1e30  # a value that still fits a 32-bit float
LONGEST_TEXT, ASCII = 40, 128  # the quick way takes texts of so many letters, with lower codes
#: Some rows: each column by its name, and the rows' line numbers.
Block = tuple[dict[str, Array], Sequence[int]]


class TableStream:
    """A table's file. `head` is the table of its first rows, or the whole of a spreadsheet."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self._encoding = path, encoding
        if path.suffix.lower() in SHEETS:
            self.head = read_table(path)
            return
        top = list(islice(text_lines(path, encoding), SAMPLE_LINES))
        delimiter = delimiter_of(top)
        rows = islice(split_lines(path, top, delimiter), HEAD_ROWS)
        self.head = with_header(path, delimiter, list(rows))

    def blocks(self, numeric: Sequence[str], texts: Sequence[str] = ()) -> Iterator[Block]:
        """The `numeric` columns, with NaN in an empty cell, and the columns of `texts`."""
        if self.path.suffix.lower() in SHEETS:
            yield self._spelt(self.head, numeric, texts)
            return
        first = self.head.lines[0]
        body = islice(text_lines(self.path, self._encoding), first - 1, None)
        for lines in iter(lambda: list(islice(body, BLOCK_LINES)), []):
            columns = self._plain(lines, numeric, texts)
            if columns:
                yield columns, range(first, first + len(lines))
            else:
                rows = list(split_lines(self.path, lines, self.head.delimiter, first))
                yield self._spelt(with_rows(self.head, rows), numeric, texts)
            first += len(lines)

    def _plain(
        self, lines: list[str], numeric: Sequence[str], texts: Sequence[str]
    ) -> dict[str, Array] | None:
        """The columns, quickly; None unless every row is full and plainly written."""
        head = self.head
        if SUMMARY.match(lines[-1]) or head.decimal == head.delimiter:
            return None
        places = np.full((len(head.columns), 2), -1, np.intc)
        for kind, names in enumerate((numeric, texts)):
            places[[head.index(name) for name in names], kind] = range(len(names))
        values = np.empty((len(numeric), len(lines)))
        letters = np.zeros((len(texts), len(lines), LONGEST_TEXT), np.uint8)
        text, decimal = "".join([*lines, "\n"]).encode(), ord(head.decimal or ".")
        if _rows.parse(text, ord(head.delimiter), decimal, places, values, letters) < len(lines):
            return None
        # Where nothing shows the decimal mark, 1.234 may be over a thousand.
        certain = head.decimal or head.delimiter == "," or (values == values.round()).all()
        if not (certain and np.abs(values).max() < LARGEST and letters.max(initial=0) < ASCII):
            return None
        cells = letters.astype(np.uint32).view(f"U{LONGEST_TEXT}")[..., 0]
        return dict(zip([*numeric, *texts], [*values, *cells], strict=True))

    def _spelt(self, table: Table, numeric: Sequence[str], texts: Sequence[str]) -> Block:
        """The columns, however their numbers are spelt."""
        table = table.without_summaries()
        columns = {name: np.array(table.column(name), str) for name in texts}
        for name in numeric:
            cells = table.column(name)
            columns[name] = np.array(table.numbers(name, self.head.decimal))
            for i in np.flatnonzero(~(np.abs(columns[name]) < LARGEST)):
                if cells[i] and not NOT_AVAILABLE.fullmatch(cells[i]):
                    raise NnliteError(
                        f"{self.path}, line {table.lines[i]}: {cells[i]!r} under {name!r} is no "
                        "measurement; correct it, or leave the cell empty"
                    )
        return columns, table.lines
