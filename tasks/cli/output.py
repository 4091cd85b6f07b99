"""Delivering a command's result: text, JSON or CSV, a plot, and never over an input."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from nnlite import NnliteError
from nnlite.files import PathLike, atomic

from .. import plots, progress
from ..report import Report, csv_line, table, to_json
from .options import Records

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What a command may replace inside a folder that it reads: nothing that it could have read.
OWN_KINDS = (".npz", *plots.FORMATS)


def protect(target: PathLike, inputs: Iterable[PathLike], folder: bool = False) -> None:
    """Refuse, before any work, an output that would replace an input or that cannot be written."""
    path = Path(target)
    if path.exists() and path.is_dir() != folder:
        kinds = ("a file", "a folder") if folder else ("a folder", "a file")
        raise NnliteError(f"{path}: this is {kinds[0]}, and the output is {kinds[1]}; name another")
    for source in map(Path, inputs):
        if folder or not (path.is_file() and source.exists()):
            continue
        inside = source.resolve() in path.resolve().parents and path.suffix.lower() not in OWN_KINDS
        beside = path.resolve().parent == source.resolve().parent and path.name.startswith(
            f"{source.stem}."
        )
        if inside or path.samefile(source):
            raise NnliteError(f"{path}: writing there would replace an input; name another file")
        if beside and path.suffix.lower() in (".txt", ".json", ".sigmf-meta", ".sigmf-data"):
            raise NnliteError(
                f"{path}: writing there would replace the labels of {source.name}; "
                "name another file, or delete that one first"
            )
    parent = next(p for p in path.absolute().parents if p.exists())
    if not path.exists() and not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise NnliteError(f"{path}: cannot write into {parent}; choose another place")


def draw(figure: Callable[[], Figure] | None, path: str | None) -> None:
    """Save the plot, if one was asked for."""
    if path is None:
        return
    if figure is None:
        progress.warn(f"this result has no plot, so {path} was not written")
    elif not plots.available():
        progress.warn(plots.MISSING)
    else:
        plots.save(figure(), path)
        progress.say(f"plot saved as {path}")


def show_report(report: Report, args: Namespace) -> int:
    """Print a report and draw its main figure. Returns the exit status."""
    try:
        print(to_json(report, indent=1) if args.json else report.text, flush=True)
    finally:  # even if the reader, such as `head`, has had enough
        draw(report.plot if report.figures else None, args.plot)
    return 0


def _lines(records: Records, kind: str) -> Iterator[str]:
    if kind == ".json" and records.live:
        yield from map(to_json, records.rows)
    elif kind == ".json":
        yield "[" + ",\n ".join(map(to_json, records.rows)) + "]"
    elif mark := {".csv": ",", ".tsv": "\t"}.get(kind):
        yield csv_line(records.columns, mark)
        yield from (csv_line(map(row.get, records.columns), mark) for row in records.rows)
    else:
        if records.line:
            yield from map(records.line, records.rows)
        elif rows := [{name: row.get(name) for name in records.columns} for row in records.rows]:
            yield table(rows)
        if records.summary:
            yield records.summary()


def format_of(args: Namespace) -> str:
    """What `predict` was asked to write: ".json", ".csv", ".tsv", or anything else for text."""
    return ".json" if args.json else ".csv" if args.csv else Path(args.output or "").suffix.lower()


def show_records(records: Records, args: Namespace) -> int:
    """Print or write predictions, then name the files that failed. Returns the exit status."""
    kind = format_of(args)
    if kind in (".xlsx", ".xls", ".ods") and not records.write:
        raise NnliteError(f"{args.output}: this task writes no spreadsheet; name a .csv file")
    if args.output:  # when all that there is to tell is failure, keep the earlier output
        first = list(islice(rows := iter(records.rows), 1))
        records.rows = chain(first, rows)
    if args.output and records.failures and not first:
        progress.warn(f"{args.output}: not written, since files failed and the rest gave nothing")
    elif args.output and records.write and kind != ".json":
        records.write(Path(args.output))
    elif args.output:
        with atomic(args.output) as file:
            for line in _lines(records, kind):
                file.write(f"{line}\n".encode(errors="surrogateescape"))
    else:
        for line in _lines(records, kind):
            print(line, flush=records.live)
    for failure in records.failures:
        progress.warn(str(failure))
    draw(records.figure, args.plot)
    return 1 if records.failures else 0
