"""A task's public names, imported on first use so that `predict` never loads the training code."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

#: The names that every task has, each with the module that holds it.
HOMES = {
    "Model": "model",
    "train": "training",
    "predict": "prediction",
    "evaluate": "evaluation",
    "synthesize": "synthetic",
    "demo": "demonstration",
}


def lazy_exports(package: str, **homes: str) -> tuple[Callable[[str], Any], list[str]]:
    """A package's `__getattr__` and `__all__`: HOMES, and further names as name=module.

    A module is one of the package's own, or as in ".papers.vad" one beside the package.
    """
    modules = HOMES | homes

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f".{modules[name]}", package), name)

    return find, sorted(modules)
