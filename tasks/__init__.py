"""The tasks. Each has `train`, `predict`, `evaluate` and a `Model`; `load` opens any model."""

from importlib import import_module
from types import ModuleType

from .model import TASKS, TaskModel, load
from .report import Predictions, Report

__all__ = ["Predictions", "Report", "TaskModel", "load"]


def __getattr__(name: str) -> ModuleType:
    """`tasks.vad` and the others are imported on first use, which keeps commands quick to start."""
    if name not in TASKS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
