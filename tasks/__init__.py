"""The five pipelines. Each has `train`, `evaluate`, `reproduce` and a `Model`; `load` opens any."""

from importlib import import_module
from types import ModuleType

from .model import TASKS, TaskModel, load

__all__ = ["TaskModel", "load"]


def __getattr__(name: str) -> ModuleType:
    """`tasks.vad` and the others are imported on first use, which keeps commands quick to start."""
    if name not in TASKS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
