"""Delivering a command's result: text, JSON or CSV, and a plot."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import nnlite
from nnlite import NnliteError
from nnlite.errors import check_int

from .. import plots, progress
from ..files.outputs import check_output
from ..report import Predictions, Report, to_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SOME_FAILED = 1  # an exit status


def prepare(args: Namespace, kind: str) -> None:
    """Apply the options that every command has, and check the outputs before any work is done.

    `kind` is that of -o, for `check_output`, unless the command has set `args.output_kind`.
    """
    progress.verbose = not args.quiet
    check_int("nnlite", "--seed", args.seed or 0, 0)
    if args.threads is not None:
        nnlite.set_num_threads(check_int("nnlite", "--threads", args.threads, 1, 256))
    inputs = []
    for value in vars(args).values():
        values = value if isinstance(value, list) else [value]
        inputs += [each for each in values if isinstance(each, Path)]
    target = getattr(args, "output", None)
    kind = vars(args).pop("output_kind", kind)
    if target:
        check_output(target, kind, inputs)
    if args.plot:
        plots.check_path(args.plot)
        check_output(args.plot, "plot", inputs)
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
