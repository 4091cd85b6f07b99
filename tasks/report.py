"""Results, as JSON values for programs and as text and figures for people."""

from __future__ import annotations

import csv
import io
import json
import math
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.files import PathLike, atomic

from . import plots, progress
from .files.folder import DATA, write_folder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = Mapping[str, Any]
Figures = Mapping[str, Callable[[], "Figure"]]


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


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as file:
        file.write(text.encode(errors="surrogateescape"))


def one_line(text: str) -> str:
    """Users' text with its line breaks, tabs and control characters turned into spaces."""
    return "".join(" " if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c for c in text)


def cell(value: Any, digits: int = 3) -> str:
    """A value as a table shows it."""
    value = plain(value)
    if isinstance(value, float):
        return f"{value:.{digits}f}" if value == 0 or abs(value) >= 10**-digits else f"{value:.2g}"
    return "-" if value is None else one_line(str(value))


def table(rows: Sequence[Row], digits: int = 3) -> str:
    """Rows as an aligned Markdown table, with their keys as the heading."""
    names = list({name: None for row in rows for name in row})
    lines = [[cell(name) for name in names]]
    lines += [[cell(row.get(name), digits).replace("|", "\\|") for name in names] for row in rows]

    def width(text: str) -> int:
        return len(text) + sum(unicodedata.east_asian_width(c) in "WF" for c in text)

    widths = [max(width(line[i]) for line in lines) for i in range(len(names))]
    left = [any(isinstance(row.get(name), str) for row in rows) for name in names]
    lines.insert(1, ["-" * size for size in widths])
    return "\n".join(
        "".join(
            f"| {text}{' ' * (size - width(text))} " if text_column
            else f"| {' ' * (size - width(text))}{text} "
            for text, size, text_column in zip(line, widths, left, strict=True)
        ) + "|"
        for line in lines
    )  # fmt: skip


def fields(values: Row, indent: str = "") -> str:
    """Settings, one to a line; nested ones are indented, and long lists cut short."""
    lines = []
    for name, value in plain(values).items():
        if isinstance(value, dict) and value:
            lines += [f"{indent}{cell(name)}:", fields(value, indent + "  ")]
            continue
        items = value if isinstance(value, list) else [value]
        shown = [f"{item:g}" if isinstance(item, float) else cell(item) for item in items[:20]]
        more = f", ... ({len(items)} in all)" * (len(items) > 20)
        lines.append(f"{indent}{cell(name)}: {', '.join(shown)}{more}")
    return "\n".join(lines)


def csv_line(values: Iterable[Any], delimiter: str = ",") -> str:
    """One row of CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def safe(value: Any) -> Any:
        if not (isinstance(value, str) and value.lstrip()[:1] in ("=", "+", "-", "@")):
            return value
        return value if not value.strip("+-0123456789.,eE ") else f"'{value}"

    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow(map(safe, plain(list(values))))
    return line.getvalue()[:-2]
