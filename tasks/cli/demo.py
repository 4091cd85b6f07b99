"""`nnlite demo`."""

from argparse import Namespace
from importlib import import_module

from ..model import TASKS
from .options import option
from .output import show_report

OPTIONS = [option("task", nargs="?", default="vad", choices=TASKS, help="default: vad")]


def run(args: Namespace) -> int:
    """Run a task's demonstration, and save its plot."""
    args.plot = args.plot or f"nnlite-demo-{args.task}.png"
    return show_report(import_module(f"nnlite.tasks.{args.task}").demo(args.seed or 0), args)
