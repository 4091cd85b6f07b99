"""Remarks on standard error while a task works. Results go elsewhere."""

import sys
from collections.abc import Callable

#: None from Python: warnings, and bars in a terminal or notebook. The command line sets True,
#: which adds remarks, or False for --quiet, which leaves only warnings.
verbose: bool | None = None
#: Messages name Python's parameters. The command line sets a function that names its options.
respell: Callable[[str], str] = str


def say(text: str) -> None:
    """A remark on what is going on."""
    if verbose:
        print(respell(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    """Something that the user should know even with --quiet."""
    print(f"nnlite: {respell(text)}", file=sys.stderr, flush=True)


def bars() -> bool | None:
    """The `progress` argument for `nnlite.fit`, `nnlite.train` and `progress_bar`."""
    return False if verbose is False else None


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 event" and "2 events"."""
    if count == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith(("s", "ch")) else "s"
    return f"{count:,} {noun}{ending}"
