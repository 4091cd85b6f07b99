"""Results, as JSON values for programs and as text and figures for people."""

from __future__ import annotations

import json
import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.files import PathLike

from . import plots, progress
from .files.folder import DATA, write_folder
from .files.outputs import csv_line, write_lines, write_log
from .files.text import one_line

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = Mapping[str, Any]
Figures = Mapping[str, Callable[[], "Figure"]]
LISTED = 20  # the most items of a list that `fields` shows
DELIMITERS = {"csv": ",", "tsv": "\t"}


class Report(dict[str, Any]):
    """A dict of results that prints as readable text. `plot()` draws it.

    `figures` maps names to functions that draw them; the first is the main one.
    """

    def __init__(self, data: Row, text: str, figures: Figures | None = None) -> None:
        super().__init__(plain(data))
        self.text, self.figures = text, dict(figures or {})

    def __repr__(self) -> str:
        return self.text

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.text)

    def plot(self, name: str | None = None) -> Figure:
        """The figure of that name, or the main one, as a matplotlib Figure."""
        name = name or next(iter(self.figures), "")
        if name not in self.figures:
            raise NnliteError(
                f"there is no such plot; this result has {list(self.figures) or 'none'}"
            )
        return self.figures[name]()

    def save(self, folder: PathLike) -> None:
        """Write report.md, results.json and a PNG of each figure into `folder`."""
        text, files = self.text, {DATA: f"{to_json(self, indent=1)}\n".encode()}
        if not plots.available():
            progress.warn(plots.MISSING)
        else:
            for name, draw in self.figures.items():
                files[f"{name}.png"] = plots.render(draw(), "png")
                text += f"\n\n![{name}]({name}.png)"
        write_folder(folder, text, files)


class Predictions:
    """What every task's `predict` gives. It prints as text, and iterates over its records.

    A subclass sets `columns` and defines `plot`. It hands its records to this constructor, or
    else defines `records`.
    """

    #: The names of a record's values that a table or a CSV file shows.
    columns: Sequence[str] = ()
    #: The input is still arriving, so reading the records waits for each.
    live = False

    def __init__(self, records: Iterable[Row]) -> None:
        self._records = list(records)

    def records(self) -> Iterator[Row]:
        """Each finding as a dict of JSON values."""
        return iter(self._records)

    def plot(self) -> Figure:
        """A picture of the findings, as a matplotlib Figure."""
        raise NnliteError("this result has no plot")

    def rows(self) -> Iterator[Row]:
        """The records as a CSV file holds them: just the `columns`."""
        for record in self.records():
            yield {name: record.get(name) for name in self.columns}

    def lines(self) -> Iterator[str]:
        """The records as text for people; by default, as one table."""
        rows = list(self.rows())
        if rows:
            yield table(rows)

    def summary(self) -> str:
        """Any text that follows the `lines` on the screen."""
        return ""

    def formatted(self, kind: str) -> Iterator[str]:
        """The lines of a file of that kind: "json", "csv", "tsv" or "text"."""
        if kind == "text":
            yield from self.lines()
        elif kind == "json" and self.live:
            yield from map(to_json, self.records())
        elif kind == "json":
            yield "[" + ",\n ".join(map(to_json, self.records())) + "]"
        else:
            yield csv_line(self.columns, DELIMITERS[kind])
            for row in self.rows():
                yield csv_line(row.values(), DELIMITERS[kind])

    def save(self, path: PathLike, kind: str | None = None) -> None:
        """Write the records. By default the name's ending sets the `kind`, as for `formatted`."""
        kind = kind or kind_by_name(path)
        lines = self.formatted(kind)
        if self.live:
            write_log(path, lines, header=next(lines) if kind in DELIMITERS else None)
        else:
            write_lines(path, lines)

    def __iter__(self) -> Iterator[Any]:
        return self.records()

    def __repr__(self) -> str:
        if self.live:
            return "Predictions of a live input; iterate over them"
        return "\n".join([*self.lines(), self.summary()]).rstrip()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


def kind_by_name(path: PathLike) -> str:
    """The kind of file that a name asks for: "json", "csv", "tsv", or else "text"."""
    ending = Path(path).suffix.lower().removeprefix(".")
    if ending in ("xlsx", "xls", "ods"):
        raise NnliteError(f"{path}: this task writes no spreadsheet; name a .csv file")
    return ending if ending in ("json", *DELIMITERS) else "text"


def plain(value: Any) -> Any:
    """`value` as JSON values: lists for arrays, and None for NaN."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def to_json(value: Any, indent: int | None = None) -> str:
    """Strict JSON, in ASCII so that it survives any terminal."""
    return json.dumps(plain(value), indent=indent)


def cell(value: Any, digits: int = 3) -> str:
    """A value as a table shows it."""
    value = plain(value)
    if isinstance(value, float):
        return f"{value:.{digits}f}" if value == 0 or abs(value) >= 10**-digits else f"{value:.2g}"
    return "-" if value is None else one_line(str(value))


def _width(text: str) -> int:
    """How many columns of a terminal the text takes; a Chinese character takes two."""
    wide = [c for c in text if unicodedata.east_asian_width(c) in "WF"]
    return len(text) + len(wide)


def table(rows: Sequence[Row], digits: int = 3) -> str:
    """Rows as a Markdown table, with their keys as the heading. Numbers stand to the right."""
    columns = []
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        texts = [cell(value, digits).replace("|", "\\|") for value in [name, *values]]
        width = max(map(_width, texts))
        if any(isinstance(value, str) for value in values):
            texts = [text + " " * (width - _width(text)) for text in texts]
        else:
            texts = [" " * (width - _width(text)) + text for text in texts]
        columns.append([texts[0], "-" * width, *texts[1:]])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def fields(values: Row, indent: str = "") -> str:
    """Settings, one to a line; nested ones are indented, and long lists cut short."""
    lines = []
    for name, value in plain(values).items():
        if isinstance(value, dict) and value:
            lines += [f"{indent}{cell(name)}:", fields(value, indent + "  ")]
            continue
        items = value if isinstance(value, list) else [value]
        shown = [f"{item:g}" if isinstance(item, float) else cell(item) for item in items[:LISTED]]
        if len(items) > LISTED:
            shown.append(f"... ({len(items)} in all)")
        lines.append(f"{indent}{cell(name)}: {', '.join(shown)}")
    return "\n".join(lines)
