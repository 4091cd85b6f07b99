"""The types of the people in many tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnlite import NnliteError
from nnlite.files import PathLike

from ..files.tables import Table, find_tables, read_table
from ..parallel import each_file
from .model import Model

if TYPE_CHECKING:
    from concurrent.futures import Executor


def typed(
    model: Model, encoding: str | None, decimal: str | None, path: Path
) -> tuple[Table, list[dict[str, Any]]]:
    """A file's table, and a record for each of its rows."""
    table = read_table(path, encoding)
    return table, [{"file": str(path), **each} for each in model.predict(table, decimal=decimal)]


def predict(
    model: Model,
    inputs: PathLike | Iterable[PathLike],
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    failures: list[NnliteError] | None = None,
    executor: Executor | None = None,
) -> Iterator[dict[str, Any]]:
    """`Model.predict`'s records, with `file`, for each row of tables or folders of them, in order.

    Given a list of `failures`, an unreadable file's error goes there and the others go on.
    `executor` is any `concurrent.futures.Executor`; by default, local threads.
    """
    work = partial(typed, model, encoding, decimal)
    for _, (_, records) in each_file(work, find_tables(inputs), failures, executor):
        yield from records
