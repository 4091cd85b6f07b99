"""`nnlite machine train|predict|evaluate|reproduce`."""

from __future__ import annotations

import re
from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterator
from typing import Any

from nnlite import NnliteError

from .. import machine
from ..files.clock import Clock
from ..files.numerals import number
from ..machine.features import NAMES
from ..machine.hours import Hours, readable
from ..machine.states import STATES, UNKNOWN
from ..report import Row, cell
from .legacy import Records, Verb, format_of, given, sources
from .options import CLOCK_OPTIONS, ENCODING, INPUTS, PCM_OPTIONS, flag, names, option

UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def duration(text: str) -> float:
    """90, 90s, 5m or 1.5h, in seconds."""
    digits, unit = re.split(r"\s*(?=[a-z]*$)", text.strip().lower(), maxsplit=1)
    if (value := number(digits)) is None or unit not in UNITS:
        raise ArgumentTypeError(f"{text!r} is not a time such as 90s, 5m or 1.5h")
    return value * UNITS[unit]


def _states(args: Namespace) -> dict[str, list[str]]:
    states: dict[str, list[str]] = {}
    for text in args.state or []:
        state, _, classes = text.partition("=")
        if not names(classes):
            raise NnliteError(f"--state: {text!r} names no class; write idle=sleeping,waiting")
        states.setdefault(state, []).extend(names(classes))
    return states


def _train(args: Namespace) -> Any:
    options = given(args, "paper", "seed", "cell", "rate", "features", "epochs", *READING)
    return machine.train(args.data, states=_states(args), gate=not args.no_gate, **options)


def _predict(args: Namespace) -> Records:
    inputs, failures = sources(args), list[NnliteError]()
    clock = Clock(inputs if isinstance(inputs, list) else [inputs.path], args.start, args.per)
    model = args.model.with_states(_states(args))
    hours = Hours(model, clock, **given(args, "smooth", "long_idle"))
    live = not isinstance(inputs, list)
    timeline = (
        hours.add_files(inputs, failures) if isinstance(inputs, list) else hours.add_source(inputs)
    )
    show = args.show or ("totals" if args.per else "timeline")
    if show == "idle" and "idle" not in model.states.values():
        raise NnliteError("--show idle: no class is idle; say which with --state idle=A,B")

    def rows() -> Iterator[Row]:
        for row in timeline:
            if show == "timeline":
                yield row
        yield from hours.totals() if show == "totals" else hours.idle() if show == "idle" else []

    records = Records(
        rows(), _columns(hours, show), figure=hours.plot, live=live, failures=failures
    )
    if format_of(args) in (".csv", ".tsv"):
        records.rows = ({**row, **_by_class(row.get("labels", {}))} for row in rows())
    elif format_of(args) != ".json":  # the summary holds the other two tables
        records.rows = (readable(row) for row in rows() if show == "timeline")
        records.summary = lambda: "\n" * (show == "timeline") + hours.text()
        records.line = (lambda row: "\t".join(map(cell, list(row.values())[1:]))) if live else None
    return records


def _by_class(seconds: Row) -> Row:
    return {f"class {name}": value for name, value in seconds.items() if name not in STATES}


def _columns(hours: Hours, show: str) -> list[str]:
    place = ["file", "start", "end"]
    when = ["time"] * hours.clock.known
    if show != "totals":
        return place + (["seconds"] if show == "idle" else ["label", "state"]) + when
    total = hours.total()
    first, last = ("period", []) if hours.clock.per else ("file", ["skipped"])
    states = [name for name in (*STATES, "other", UNKNOWN) if name in total]
    return [first, "seconds", *states, "utilisation", *last, *_by_class(total["labels"])]


def _evaluate(args: Namespace) -> Any:
    options = given(args, "smooth", *READING)
    return machine.evaluate(args.model, args.data, states=_states(args), **options)


def _reproduce(args: Namespace) -> Any:
    return machine.reproduce(args.data, **given(args, "quick", "seed", *READING))


DATA = "a folder with a folder for each class, or of recordings with timed labels beside them"
READING = ("unlabelled", "encoding")
READ = [
    option(
        "--unlabelled", metavar="CLASS", help="the class of time without a label; default: none"
    ),
    ENCODING,
]
STATE = option(
    "--state",
    action="append",
    metavar="STATE=A,B",
    help="the classes that count as working, idle or stopped, as in idle=sleeping,waiting",
)
SMOOTH = option(
    "--smooth", type=duration, metavar="TIME", help="ignore a shorter excursion; default 3s"
)
TRAIN = [
    option("--cell", choices=("gru", "lstm"), type=str.lower, help="default: gru"),
    option("--rate", type=int, metavar="HZ", help="default: 16000, or the lowest in the data"),
    option("--features", type=names, metavar="A,B", help=f"of {', '.join(NAMES)}; default: mel"),
    option("--epochs", type=int, metavar="N", help="default: 40"),
    flag("--no-gate", "run the network in silence too"),
]
PREDICT = [
    option(
        "--show",
        choices=("timeline", "totals", "idle"),
        help="the rows of CSV or JSON; default: the timeline, or with --per the totals",
    ),
    option("--long-idle", type=duration, metavar="TIME", help="list longer idling; default 5m"),
]

VERBS = {
    "train": Verb(_train, DATA, [STATE, *TRAIN, *READ]),
    "predict": Verb(_predict, INPUTS, [*PREDICT, *CLOCK_OPTIONS, STATE, SMOOTH, *PCM_OPTIONS]),
    "evaluate": Verb(_evaluate, DATA, [STATE, SMOOTH, *READ]),
    "reproduce": Verb(_reproduce, f"{DATA}; default: a synthetic site", READ),
}
