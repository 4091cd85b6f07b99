"""Running a task's verb: train, predict, evaluate or reproduce."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

from nnlite import NnliteError

from .. import progress
from ..files.folder import check_folder
from ..model import TASKS, Interrupted, load, package_of
from .options import ABOUT, PAPER, Verb, usual_options
from .output import prepare, show_predictions, show_report
from .parsing import choose, parse, respell

#: The options that say how to run and what to do with the result. All others go to the function.
DELIVERY = ("output", "json", "csv", "plot", "quiet", "threads")
OUTPUT_KINDS = {"train": "model", "reproduce": "folder"}


def run_task(task: str, words: Sequence[str]) -> int:
    """Run `nnlite TASK WORDS`. Only that task is imported, so that it starts fast."""
    verbs: dict[str, Verb] = import_module(f"{__package__}.{task}").VERBS
    name = choose(f"nnlite {task}", TASKS[task], {name: ABOUT[name] for name in verbs}, words)
    verb = verbs[name]
    options = [*usual_options(name, verb.data), *verb.options]
    if name == "train" and "reproduce" in verbs:
        options.append(PAPER)
    every_option = [option for each in verbs.values() for option in each.options]
    progress.respell = partial(respell, [*every_option, *options, PAPER])
    args = parse(f"nnlite {task} {name}", ABOUT[name], options, words[1:])
    if verb.prepare:
        verb.prepare(args)
    prepare(args, OUTPUT_KINDS.get(name, "records"))
    if getattr(args, "model", None):
        args.model = load(args.model, task)

    given = {key: value for key, value in vars(args).items() if value is not None}
    parameters = {key: value for key, value in given.items() if key not in DELIVERY}
    if name in ("predict", "evaluate") and not any("--seed" in o.flags for o in verb.options):
        parameters.pop("seed", None)  # they draw nothing at random
    function = partial(verb.run, args) if verb.run else getattr(package_of(task), name)
    return RUNNERS[name](partial(function, **parameters), args)


def _train(train: Any, args: Namespace) -> int:
    try:
        model = train()
    except Interrupted as stop:
        path = _spare_name(Path(args.output))
        stop.model.save(path)
        progress.warn(f"interrupted; the unfinished model is saved as {path}, with {stop.weights}")
        raise
    model.save(args.output)
    progress.say(f"saved {args.output}")
    return show_report(model.report, args)


def _spare_name(model: Path) -> Path:
    """MODEL.interrupted.npz, with a number if that is taken."""
    paths = (model.with_suffix(f".interrupted{number or ''}.npz") for number in count())
    return next(path for path in paths if not path.exists())


def _predict(predict: Any, args: Namespace) -> int:
    failures: list[NnliteError] = []
    return show_predictions(predict(failures=failures), failures, args)


def _evaluate(evaluate: Any, args: Namespace) -> int:
    return show_report(evaluate(), args)


def _reproduce(reproduce: Any, args: Namespace) -> int:
    check_folder(args.output, [args.data] if args.data else [])
    report = reproduce()
    report.save(args.output)
    progress.say(f"saved {args.output}")
    return show_report(report, args)


RUNNERS = {"train": _train, "predict": _predict, "evaluate": _evaluate, "reproduce": _reproduce}
