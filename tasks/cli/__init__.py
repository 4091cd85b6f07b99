"""The `nnlite` command: arguments in, a public function called, its result printed."""

from .main import main

__all__ = ["main"]
