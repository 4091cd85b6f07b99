"""What a task's file in cli/ declares, and the options that the tasks share.

Such a file has `VERBS`, which maps train, predict, evaluate and reproduce to a `Verb`. Each option
is a parameter of the task's function of that name, and is passed only if the user gives it, so
defaults live in the Python functions alone.
"""

from __future__ import annotations

import re
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nnlite import NnliteError

from ..files.numerals import number

SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600}


class Option(NamedTuple):
    """The arguments of one `ArgumentParser.add_argument`."""

    flags: tuple[str, ...]
    settings: dict[str, Any]

    @property
    def parameter(self) -> str:
        """The name of its value in Python."""
        return self.settings.get("dest", self.flags[-1].lstrip("-").replace("-", "_"))


def option(*flags: str, **settings: Any) -> Option:
    """An option with a value. One of type Path is an input, which no output may replace."""
    return Option(flags, settings)


def flag(name: str, text: str) -> Option:
    """An option without a value: --paper gives paper=True, and --no-gate gives gate=False."""
    if name.startswith("--no-"):
        parameter = name.removeprefix("--no-").replace("-", "_")
        return option(name, dest=parameter, action="store_false", default=None, help=text)
    return option(name, action="store_true", default=None, help=text)


def output(metavar: str, text: str, required: bool = True) -> Option:
    """The -o option."""
    return option("-o", "--output", metavar=metavar, required=required, help=text)


def names(text: str) -> list[str]:
    """The type of an option that takes A,B,C."""
    return [name.strip() for name in text.split(",") if name.strip()]


def duration(text: str) -> float:
    """The type of an option that takes a time such as 90, 2ms, 90s, 5m or 1.5h; in seconds."""
    digits, unit = re.split(r"\s*(?=[a-z]*$)", text.strip().lower(), maxsplit=1)
    value = number(digits)
    if value is None or unit not in SECONDS:
        raise ArgumentTypeError(f"{text!r} is not a time such as 90s, 2ms, 5m or 1.5h")
    return value * SECONDS[unit]


def parsed_by(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """The type of an option whose text one of nnlite's functions reads, with its own message."""

    def convert(text: str) -> Any:
        try:
            return parse(text)
        except NnliteError as error:
            raise ArgumentTypeError(error) from None

    return convert


class Verb(NamedTuple):
    """One of a task's commands."""

    data: str  #: explains DATA, or INPUT for predict
    options: Sequence[Option] = ()  #: one that has the name of a usual one replaces it
    #: Runs in place of the task's function, given the parsed arguments and then that function's.
    run: Callable[..., Any] | None = None
    #: Sees the parsed arguments first, before the model is opened and the outputs are checked.
    prepare: Callable[[Namespace], None] | None = None


ABOUT = {
    "train": "learn a model from labelled data",
    "predict": "apply a model to new input",
    "evaluate": "score a model on labelled data, beside baselines",
    "reproduce": "run the paper's experiments, and write tables and plots",
}
MODEL = option("model", type=Path, metavar="MODEL", help="a .npz file that train wrote")
ENCODING = option("--encoding", help="of text files, unless UTF-8, UTF-16, GB18030 or cp1252")
PAPER = flag("--paper", "follow the paper's recipe to the letter, not our best")
INT8 = flag("--int8", "answer as `export --int8` will on a chip, bit for bit")
INPUTS = "recordings or sensor logs, folders of them, or - for raw PCM on standard input"
CHANNEL = option("--channel", type=int, metavar="N", help="use only this one, counted from 1")
LOG_RATE = option("--rate", type=float, metavar="HZ", help="of logs without a time column")
MODEL_RATE = option(
    "--rate",
    type=float,
    metavar="HZ",
    help="default: the lowest in the data, up to 16000; logs without a time column need it",
)
GROUP = option(
    "--group",
    metavar="PATTERN",
    help="validate on whole machines, people or animals: a regular expression for the part of a "
    "file's name or path that names one, as in 'user\\d+'",
)
PCM_OPTIONS = [
    option(
        "--rate",
        type=float,
        metavar="HZ",
        help="of standard input, or of logs without times; default: the model's",
    ),
    option("--format", choices=("s16", "s32", "u8", "f32"), help="of standard input; default s16"),
    option("--channels", type=int, metavar="N", help="of standard input; default 1"),
]
CLOCK_OPTIONS = [
    option(
        "--start",
        metavar="TIME",
        help="when the first recording began, as '2024-05-17 08:30' or 'now'; the others follow "
        "it without a break. Default: from each file's name, as in 20240517_083000.wav",
    ),
    option("--per", choices=("hour", "day"), help="give totals for each, across the files"),
    option("--timezone", metavar="ZONE", help="of the clock, as in Europe/Berlin"),
]
#: The fields of `files.labels.LabelOptions`.
LABEL_OPTIONS = [
    option("--labels", type=Path, metavar="PATH", help="a file, a folder, or as '*.csv'"),
    option("--label-column", metavar="NAME", help="the column, or Praat tier, with the class"),
    option("--start-column", metavar="NAME", help="the column with each label's start"),
    option("--end-column", metavar="NAME", help="the column with each label's end"),
    option("--duration-column", metavar="NAME", help="the column with each label's length"),
    option("--file-column", metavar="NAME", help="the column with each label's recording"),
    option("--time-unit", choices=("s", "ms", "min", "samples"), help="if no header says it"),
    ENCODING,
]
EVERYWHERE = [
    option("--seed", type=int, metavar="N", help="for all random choices (default 0)"),
    option("--threads", type=int, metavar="N", help="default: the cores, up to 4"),
    flag("--json", "print JSON"),
    option("--plot", metavar="FILE", help="draw the result: .png, .svg or .pdf"),
    flag("--quiet", "show no progress"),
]


def usual_options(name: str, data: str) -> list[Option]:
    """The arguments that the verb `name` has in every task. `data` explains its input."""
    labelled = option("data", type=Path, metavar="DATA", help=data)
    if name == "train":
        return [labelled, output("MODEL.npz", "where to save the model")]
    if name == "evaluate":
        return [MODEL, labelled]
    if name == "predict":
        return [
            MODEL,
            option("inputs", nargs="+", type=Path, metavar="INPUT", help=data),
            output("FILE", "write here; .json, .csv or .tsv sets the format", required=False),
            flag("--csv", "print CSV"),
        ]
    return [
        option("data", nargs="?", **labelled.settings),
        output("FOLDER", "where to write report.md, results.json and the plots"),
        flag("--quick", "a smaller, rougher run"),
    ]
