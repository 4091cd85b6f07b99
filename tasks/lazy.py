"""A task's public names, imported on first use so that `predict` never loads the training code."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

HOMES = {
    "Model": "model",
    "train": "training",
    "evaluate": "evaluation",
    "reproduce": "experiments",
    "synthesize": "synthetic",
    "demo": "demonstration",
}


def lazy_exports(package: str, **homes: str) -> tuple[Callable[[str], Any], list[str]]:
    """A package's `__getattr__` and `__all__`: the names that every task has, and name=module."""
    modules = HOMES | homes

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    return find, sorted(modules)
