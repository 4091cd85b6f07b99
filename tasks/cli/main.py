"""The `nnlite` command: choosing what to run, and telling a failure in one line."""

from __future__ import annotations

import errno
import io
import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module

import nnlite
from nnlite import NnliteError

from .. import progress
from ..files.text import one_line
from ..model import TASKS
from .output import prepare
from .parsing import choose, parse, respell
from .verbs import run_task

#: The commands beside the tasks. Each is a file here, with its `OPTIONS` and `run(args)`.
TOOLS = {
    "demo": "train and test on synthetic data, and plot",
    "info": "describe a model file",
    "export": "write a model as plain C, or to and from ONNX",
    "audit": "check every formula's kernel against its equations",
}
MISTAKE, INTERRUPTED = 2, 130  # exit statuses


def run(words: Sequence[str]) -> int:
    """Run the command that the first word names. Returns the exit status."""
    name = choose("nnlite", str(nnlite.__doc__), TASKS | TOOLS, words)
    if name in TASKS:
        return run_task(name, words[1:])
    tool = import_module(f"{__package__}.{name}")
    progress.respell = partial(respell, tool.OPTIONS)
    args = parse(f"nnlite {name}", TOOLS[name], tool.OPTIONS, words[1:])
    to_onnx = str(getattr(args, "output", "")).lower().endswith(".onnx")
    prepare(args, "export" if to_onnx else "folder")
    return tool.run(args)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0, 1 if some files failed, 2 for a mistake, 130 after Ctrl-C."""
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    usual_hook = sys.unraisablehook
    sys.unraisablehook = _resend_interrupt
    try:
        status = run(words)
        sys.stdout.flush()
        return status
    except OSError as error:
        if _is_closed_pipe(error):  # the reader, such as `head`, has had enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        progress.warn(one_line(f"{error.filename or 'standard output'}: {error.strerror or error}"))
    except ModuleNotFoundError as error:
        progress.warn(f"{error}; this command needs it, so install nnlite with its dependencies")
    except NnliteError as error:
        progress.warn(one_line(str(error)))
    except MemoryError:
        progress.warn("out of memory; use less data or a smaller model")
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        progress.verbose = None
        progress.respell = str
        sys.unraisablehook = usual_hook
    return MISTAKE


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports a closed pipe as an invalid argument, with no file's name."""
    return isinstance(error, BrokenPipeError) or (
        error.errno == errno.EINVAL and error.filename is None
    )


def _resend_interrupt(lost: sys.UnraisableHookArgs) -> None:
    """Python drops a Ctrl-C that lands in a finaliser, as in matplotlib it may: send it again."""
    if lost.exc_type is KeyboardInterrupt:
        import _thread
        import threading

        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)
