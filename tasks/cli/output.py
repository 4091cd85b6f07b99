"""Delivering a command's result: text, JSON or CSV, and a plot."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import nnlite
from nnlite import NnliteError
from nnlite.errors import check_int
from nnlite.files import PathLike

from .. import plots, progress
from ..report import Predictions, Report, to_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SOME_FAILED = 1  # an exit status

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


def prepare(args: Namespace, to_folder: bool) -> None:
    """Apply the options that every command has, and check the outputs before any work is done."""
    progress.verbose = not args.quiet
    check_int("nnlite", "--seed", args.seed or 0, 0)
    if args.threads is not None:
        nnlite.set_num_threads(check_int("nnlite", "--threads", args.threads, 1, 256))
    inputs = []
    for value in vars(args).values():
        values = value if isinstance(value, list) else [value]
        inputs += [each for each in values if isinstance(each, Path)]
    target = getattr(args, "output", None)
    if target:
        protect(target, inputs, vars(args).pop("to_folder", to_folder))
    if args.plot:
        plots.check_path(args.plot)
        protect(args.plot, inputs)
    if target and args.plot and Path(target).resolve() == Path(args.plot).resolve():
        raise NnliteError(f"{target}: -o and --plot name the same file; name two")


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
        print(to_json(report, indent=1) if args.json else progress.respell(report.text), flush=True)
    finally:  # even if the reader, such as `head`, has had enough
        draw(report.plot if report.figures else None, args.plot)
    return 0


def show_predictions(found: Predictions, failures: list[NnliteError], args: Namespace) -> int:
    """Print or write predictions, then name the files that failed. Returns the exit status."""
    kind = None
    if args.json or args.csv:
        kind = "json" if args.json else "csv"
    only_failures = bool(failures) and not any(found.records())
    if not args.output:
        for line in found.formatted(kind or "text"):
            print(line, flush=found.live)
    elif only_failures:
        progress.warn(f"{args.output}: not written, since files failed and the rest gave nothing")
    else:
        found.save(args.output, kind)
    summary = "" if kind else found.summary()
    if summary:
        print(progress.respell(summary))
    for failure in failures:
        progress.warn(str(failure))
    draw(None if only_failures else found.plot, args.plot)
    return SOME_FAILED if failures else 0
