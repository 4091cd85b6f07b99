"""The types of the people in many tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from nnlite import NnliteError
from nnlite.files import PathLike

from .. import plots, progress
from ..files.finding import Inputs
from ..files.table_output import write_table
from ..files.tables import Table, find_tables, read_table
from ..files.text import key
from ..parallel import each_file
from ..report import Predictions, Row
from .model import Model

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.figure import Figure

#: A table, and the record of each of its rows.
Typed = tuple[Table, Sequence[Row]]


class Types(Predictions):
    """A record for each row of the tables. `plot()` draws how many people each type has."""

    def __init__(self, classes: Sequence[str], files: Sequence[Typed]) -> None:
        super().__init__(record for _, records in files for record in records)
        self.classes, self.tables = classes, [table for table, _ in files]
        self.columns = ["line", "label", "probability", "reason"]
        if any("id" in records[0] for _, records in files):
            self.columns.insert(1, "id")
        if len(files) > 1:
            self.columns.insert(0, "file")

    def save(self, path: PathLike, kind: str | None = None) -> None:
        """Write the user's own rows with their types, as CSV, TSV or xlsx; or the JSON records."""
        if kind == "json" or Path(path).suffix.lower() == ".json" or not self.tables:
            super().save(path, kind)
        else:
            write_table(path, _with_types(self.tables, list(self)))

    def plot(self) -> Figure:
        counts = Counter(record["label"] for record in self)
        fig, (ax,) = plots.figure(size=(6, 3.8))
        names = [plots.literal(name) for name in self.classes]
        ax.bar_label(ax.bar(names, [counts[name] for name in self.classes]))
        ax.set(xlabel="type", ylabel="people")
        ax.locator_params(axis="y", integer=True)
        return fig


def _with_types(tables: Sequence[Table], records: Sequence[Row]) -> Table:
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


def _type_file(model: Model, encoding: str | None, decimal: str | None, path: Path) -> Typed:
    table = read_table(path, encoding)
    return table, [{"file": str(path), **each} for each in model.predict(table, decimal=decimal)]


def predict(
    model: Model,
    inputs: Inputs,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    failures: list[NnliteError] | None = None,
    executor: Executor | None = None,
) -> Types:
    """`Model.predict`'s records, with `file`, for each row of tables or folders of them, in order.

    failures: given a list, an unreadable file's error goes there and the others go on.
    executor: any `concurrent.futures.Executor`; by default, local threads.
    """
    Model.check(model)
    work = partial(_type_file, model, encoding, decimal)
    files = []
    for path, (table, records) in each_file(work, find_tables(inputs), failures, executor):
        files.append((table, records))
        untyped = [record for record in records if record["reason"]]
        if untyped:
            progress.warn(
                f"{path}: {len(untyped)} of {len(records)} rows got no type; on line "
                f"{untyped[0]['line']}, {untyped[0]['reason']}"
            )
    return Types(model.classes, files)
