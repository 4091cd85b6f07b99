"""The command builder: what a task declares in its `commands` module, and the shared options.

A task's `commands` module has `VERBS`, which maps train, predict, evaluate and reproduce to a
`Verb`. The builder adds each verb's usual arguments, opens and saves the model, protects the
inputs, and prints the result.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nnlite import NnliteError

from ..report import Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Option = tuple[tuple[str, ...], dict[str, Any]]


def option(*flags: str, **settings: Any) -> Option:
    """The arguments of one `ArgumentParser.add_argument`. With type=Path it counts as an input."""
    return flags, settings


def flag(name: str, text: str) -> Option:
    """An option without a value."""
    return option(name, action="store_true", help=text)


def names(text: str) -> list[str]:
    """The type of an option that takes A,B,C."""
    return [name.strip() for name in text.split(",") if name.strip()]


def given(args: Namespace, *options: str) -> dict[str, Any]:
    """The options that the user set, so that defaults live in the Python functions alone."""
    return {name: value for name in options if (value := getattr(args, name)) is not None}


class Verb(NamedTuple):
    """`run` takes the parsed arguments, in which `model` is the opened model, and returns:

    train: a TaskModel with its `report`. predict: Records. evaluate, reproduce: a Report.
    `data` explains DATA, or INPUT for predict. An option replaces a usual one of the same name.
    """

    run: Callable[[Namespace], Any]
    data: str
    options: Sequence[Option] = ()
    #: Sees the arguments first, before the model is opened. It may set `to_folder`, if -o is one.
    prepare: Callable[[Namespace], None] | None = None


@dataclass
class Records:
    """What `predict` gives. `rows` is read once; the other parts are used after it, so a
    generator may fill them in as it goes."""

    rows: Iterable[Row]
    columns: Sequence[str]  #: for CSV
    line: Callable[[Row], str] | None = None  #: a row as text; None: all rows as one table
    summary: Callable[[], str] | None = None  #: text after the rows, unless JSON or CSV
    figure: Callable[[], Figure] | None = None
    live: bool = False  #: from standard input: print each row as it comes
    failures: list[NnliteError] = field(default_factory=list)
    write: Callable[[Path], None] | None = None  #: writes -o FILE, if not as it would be printed


ENCODING = option("--encoding", help="of text files, unless UTF-8, UTF-16, GB18030 or cp1252")

EVERYWHERE = [
    option("--seed", type=int, default=0, metavar="N", help="for all random choices (default 0)"),
    option("--threads", type=int, metavar="N", help="default: the cores, up to 4"),
    flag("--json", "print JSON"),
    option("--plot", metavar="FILE", help="draw the result: .png, .svg or .pdf"),
    flag("--quiet", "show no progress"),
]
MODEL = option("model", type=Path, metavar="MODEL", help="a .npz file that train wrote")

ABOUT = {
    "train": "learn a model from labelled data",
    "predict": "apply a model to new input",
    "evaluate": "score a model on labelled data, beside baselines",
    "reproduce": "run the paper's experiments, and write tables and plots",
}


def output(metavar: str, text: str, required: bool = True) -> Option:
    """The -o option."""
    return option("-o", "--output", metavar=metavar, required=required, help=text)


def usual_options(name: str, verb: Verb) -> list[Option]:
    """The arguments that a verb has in every task."""
    data: dict[str, Any] = {"type": Path, "metavar": "DATA", "help": verb.data}
    return {
        "train": [
            option("data", **data),
            output("MODEL.npz", "where to save the model"),
            flag("--paper", "follow the paper's recipe to the letter, not our best"),
        ],
        "predict": [
            MODEL,
            option("inputs", nargs="+", **data | {"metavar": "INPUT"}),
            output("FILE", "write here; .json, .csv or .tsv sets the format", False),
            flag("--csv", "print CSV"),
        ],
        "evaluate": [MODEL, option("data", **data)],
        "reproduce": [
            option("data", nargs="?", **data),
            output("FOLDER", "where to write report.md, results.json and the plots"),
            flag("--quick", "a smaller, rougher run"),
        ],
    }[name]


def add_options(parser: ArgumentParser, *groups: Sequence[Option]) -> None:
    """Add groups of options, then those that every command has. A later group overrides."""
    merged = {flags[0]: (flags, how) for group in groups for flags, how in group}
    merged |= {flags[0]: (flags, how) for flags, how in EVERYWHERE if flags[0] not in merged}
    for flags, how in merged.values():
        parser.add_argument(*flags, **how)
