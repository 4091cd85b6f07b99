"""`nnlite demo`."""

from argparse import Namespace

from ..model import TASKS, package_of
from .options import option
from .output import show_report

OPTIONS = [option("task", nargs="?", default="vad", choices=TASKS, help="default: vad")]


def run(args: Namespace) -> int:
    """Run a task's demonstration, and save its plot."""
    args.plot = args.plot or f"nnlite-demo-{args.task}.png"
    return show_report(package_of(args.task).demo(args.seed or 0), args)
