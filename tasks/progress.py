"""Remarks on standard error while a task works. Results go elsewhere."""

import sys

#: None from Python: warnings, and bars in a terminal or notebook. The command line sets True,
#: which adds remarks, or False for --quiet, which leaves only warnings.
verbose: bool | None = None


def say(text: str) -> None:
    """A remark on what is going on."""
    if verbose:
        print(text, file=sys.stderr, flush=True)


def warn(text: str) -> None:
    """Something that the user should know even with --quiet."""
    print(f"nnlite: {text}", file=sys.stderr, flush=True)


def bars() -> bool | None:
    """The `progress` argument for `nnlite.fit`, `nnlite.train` and `progress_bar`."""
    return False if verbose is False else None
