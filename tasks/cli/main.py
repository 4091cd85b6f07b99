"""The `nnlite` command."""

from __future__ import annotations

import io
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any, NoReturn

import nnlite
from nnlite import NnliteError
from nnlite.errors import check_int

from .. import plots, progress
from ..files.folder import check_folder
from ..model import TASKS, Interrupted, from_contents, load, read
from ..report import Report, fields, one_line
from .options import ABOUT, MODEL, Verb, add_options, flag, option, output, usual_options
from .output import protect, show_records, show_report


def shape(text: str) -> tuple[int, ...]:
    """The type of --shape."""
    return tuple(check_int("nnlite", "--shape", int(size), 1, 10**4) for size in text.split(",", 2))


EXPORT = [
    MODEL,
    output("FOLDER", "where to write the C, its Makefile and its self-test"),
    option("--name", help="begins every public name in the C; default: from the model file's"),
    flag("--int8", "store the weights in 8 bits, which takes a quarter of the flash"),
    option("--data", type=Path, help="labelled data on which to show what --int8 loses"),
    option("--shape", type=shape, metavar="A,B", help="of a step, if the layers leave it open"),
]


class Parser(ArgumentParser):
    """Reports a mistake in one line."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # -50k:50k is a value, not an option
        self._retrying = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Options may stand between the other arguments, as in `predict MODEL --json INPUT`."""
        parsed, rest = super().parse_known_args(args, namespace)
        if not rest or self._retrying or self._subparsers:
            return parsed, rest
        self._retrying = True  # the call below comes back here
        try:
            return self.parse_known_intermixed_args(args)
        finally:
            self._retrying = False

    def error(self, message: str) -> NoReturn:
        raise NnliteError(f"{message}; see `{self.prog} --help`")


def build_parser(first_word: str) -> Parser:
    """The parser. Only the task that `first_word` names is imported, so that it starts fast."""
    parser = Parser(prog="nnlite", description=nnlite.__doc__)
    parser.add_argument("--version", action="version", version=f"nnlite {nnlite.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(group: Any, name: str, about: str, run: Any) -> Any:
        command = group.add_parser(name, help=about, description=about)
        command.set_defaults(run=run)
        return command

    for task, about in TASKS.items():
        verbs = add(commands, task, about, None).add_subparsers(metavar="VERB", required=True)
        if task != first_word:
            continue
        for name, verb in import_module(f"nnlite.tasks.cli.{task}").VERBS.items():
            command = add(verbs, name, ABOUT[name], partial(run_verb, task, name, verb))
            command.set_defaults(to_folder=name == "reproduce", prepare=verb.prepare)
            add_options(command, usual_options(name, verb), verb.options)
    which = option("task", nargs="?", default="vad", choices=TASKS, help="default: vad")
    add_options(add(commands, "demo", "train and test on synthetic data, and plot", demo), [which])
    add_options(add(commands, "info", "describe a model file", info), [MODEL])
    command = add(commands, "export", "write a model as plain C", partial(run_module, "export"))
    command.set_defaults(to_folder=True)
    add_options(command, EXPORT)
    seed = option("--seed", type=int, metavar="N", help="for the inputs; default: fresh ones")
    about = "check every formula's kernel against its equations"
    add_options(add(commands, "audit", about, partial(run_module, "audit")), [seed])
    return parser


def run_module(name: str, args: Namespace) -> int:
    """Run a command that has a package of its own."""
    return import_module(f"nnlite.tasks.cli.{name}").run(args)


def run_verb(task: str, name: str, verb: Verb, args: Namespace) -> int:
    """Run one of a task's four verbs. Returns the exit status."""
    if getattr(args, "model", None):
        args.model = load(args.model, task)
    if name == "predict":
        return show_records(verb.run(args), args)
    if name == "reproduce":
        check_folder(args.output, filter(None, [args.data]))
    try:
        result = verb.run(args)
    except Interrupted as stop:
        if name == "train":
            paths = (Path(args.output).with_suffix(f".interrupted{n or ''}.npz") for n in count())
            stop.model.save(path := next(path for path in paths if not path.exists()))
            progress.warn(f"interrupted; the best model so far is saved as {path}")
        raise
    if name != "evaluate":
        result.save(args.output)
        progress.say(f"saved {args.output}")
    return show_report(result.report if name == "train" else result, args)


def demo(args: Namespace) -> int:
    """Run a task's demonstration, and save its plot."""
    args.plot = args.plot or f"nnlite-demo-{args.task}.png"
    return show_report(import_module(f"nnlite.tasks.{args.task}").demo(args.seed), args)


def info(args: Namespace) -> int:
    """Describe a model file."""
    contents = read(args.model)
    net = contents.net
    model = from_contents(args.model, contents) if contents.task else None
    facts = model.describe() if model else {"task": None, "parameters": net.num_params}
    facts |= import_module("nnlite.tasks.export.budget").device_facts(model or net)
    return show_report(Report(facts | {"network": repr(net)}, f"{fields(facts)}\n{net!r}"), args)


def prepare(args: Namespace) -> None:
    """Apply the options that every command has, and check the outputs before any work is done."""
    progress.verbose = not args.quiet
    if getattr(args, "prepare", None):
        args.prepare(args)
    check_int("nnlite", "--seed", args.seed or 0, 0)
    if args.threads is not None:
        nnlite.set_num_threads(check_int("nnlite", "--threads", args.threads, 1, 256))
    values = [
        v for value in vars(args).values() for v in (value if type(value) is list else [value])
    ]
    inputs = [value for value in values if isinstance(value, Path)]
    if target := getattr(args, "output", None):
        protect(target, inputs, args.to_folder)
    if args.plot:
        plots.check_path(args.plot)
        protect(args.plot, inputs)
        if target and Path(target).resolve() == Path(args.plot).resolve():
            raise NnliteError(f"{target}: -o and --plot name the same file; name two")


def keep_interrupt(lost: sys.UnraisableHookArgs) -> None:
    """Python drops a Ctrl-C that lands in a finaliser, as in matplotlib it may: resend it."""
    if lost.exc_type is KeyboardInterrupt:
        import _thread
        import threading

        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0, 1 if some files failed, 2 for a mistake, 130 after Ctrl-C."""
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    hook, sys.unraisablehook = sys.unraisablehook, keep_interrupt
    try:
        args = build_parser(words[0]).parse_args(words)
        prepare(args)
        status: int = args.run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        progress.warn(one_line(f"{error.filename or 'standard output'}: {error.strerror or error}"))
    except ModuleNotFoundError as error:
        progress.warn(f"{error}; this command needs it, so install nnlite with its dependencies")
    except NnliteError as error:
        progress.warn(one_line(str(error)))
    except MemoryError:
        progress.warn("out of memory; use less data or a smaller model")
    except KeyboardInterrupt:
        return 130
    finally:
        progress.verbose, sys.unraisablehook = None, hook
    return 2
